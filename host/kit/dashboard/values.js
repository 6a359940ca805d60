// A field's value as its type says, with a link for each entity in it.

import { addressOf } from "./address.js";
import { html } from "./dom.js";
import { plain } from "./format.js";

/** @import { Child } from "./dom.js" */

/** @param {string} id */
export const entityLink = (id) =>
  Object.assign(html("a", "mono", id), { href: addressOf("inspector", { entity: id }) });

/**
 * @param {unknown} value
 * @param {string} type As `docs/plugins.md` spells types.
 * @returns {Child[]}
 */
export function valueNodes(value, type) {
  if (value === null) return ["none"];
  if (type === "entity") return [value === "0" ? "none" : entityLink(String(value))];
  if (!type.includes("entity")) return [plain(value)];
  const inner = /^(?:option<(.*)>|list<(.*), \d+>|\[(.*); \d+\]|struct\{(.*)\})$/.exec(type) ?? [];
  const [, optional, listed, repeated, members] = inner;
  if (optional) return valueNodes(value, optional);
  if (Array.isArray(value)) {
    return ["[", ...joined(value.map((item) => valueNodes(item, listed ?? repeated ?? ""))), "]"];
  }
  if (!members || typeof value !== "object") return [plain(value)];
  return recordNodes(value, memberTypes(members));
}

/**
 * @param {object} record A struct, or a component's fields.
 * @param {Map<string, string>} types
 * @returns {Child[]}
 */
export function recordNodes(record, types) {
  const members = Object.entries(record).map(([name, it]) => [`${name}: `, ...valueNodes(it, types.get(name) ?? "")]);
  return ["{", ...joined(members), "}"];
}

/** @param {Child[][]} items */
const joined = (items) => items.flatMap((item, index) => (index > 0 ? [", ", ...item] : item));

/**
 * Splits `a: T, b: U` at the commas that no bracket encloses.
 * @param {string} text
 */
function memberTypes(text) {
  /** @type {Map<string, string>} */
  const types = new Map();
  let [depth, start] = [0, 0];
  for (let at = 0; at <= text.length; at++) {
    if (at === text.length || (text[at] === "," && depth === 0)) {
      const colon = text.indexOf(":", start);
      types.set(text.slice(start, colon).trim(), text.slice(colon + 1, at).trim());
      start = at + 1;
    } else {
      depth += Number("<[{".includes(text[at])) - Number(">]}".includes(text[at]));
    }
  }
  return types;
}
