// Checks of what authors pass in. The bindings would wrap a bad number round, or trap without a word.

import { show } from "./show.js";
import { encodeText } from "./text.js";

const MOST_SHOWN = 60;
const MOST_U32 = 0xffff_ffff;
const MOST_U64 = 0xffff_ffff_ffff_ffffn;

/**
 * @param {string} what
 * @param {string} expected
 * @param {unknown} value
 * @returns {never}
 */
export function refuse(what, expected, value) {
  const shown = show(value);
  const brief = shown.length > MOST_SHOWN ? `${shown.slice(0, MOST_SHOWN)}…` : shown;
  throw new TypeError(`${what} must be ${expected}, not ${brief}`);
}

/**
 * @param {string} what
 * @param {any} value
 * @returns {number}
 */
export function whole(what, value, least = 0, most = MOST_U32) {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  return refuse(what, `a whole number from ${least} to ${most}`, value);
}

/**
 * A 64-bit integer, which may be given as a number if that is exact.
 * @param {string} what
 * @param {any} value
 * @returns {bigint}
 */
export function wide(what, value, least = 0n, most = MOST_U64) {
  const exact = Number.isSafeInteger(value) ? BigInt(value) : value;
  if (typeof exact === "bigint" && exact >= least && exact <= most) return exact;
  return refuse(what, `a BigInt or a safe integer from ${least} to ${most}`, value);
}

/**
 * @param {string} what
 * @param {unknown} value
 */
export function number(what, value) {
  return typeof value === "number" ? value : refuse(what, "a number", value);
}

/**
 * @param {string} what
 * @param {unknown} value
 */
export function flag(what, value) {
  return typeof value === "boolean" ? value : refuse(what, "true or false", value);
}

/**
 * @param {string} what
 * @param {unknown} value
 */
export function text(what, value) {
  if (typeof value !== "string") return refuse(what, "a string", value);
  return value.isWellFormed() ? value : refuse(what, "free of lone surrogates", value);
}

/**
 * @param {string} what
 * @param {any} value
 * @param {readonly string[]} choices
 * @returns {string}
 */
export function choice(what, value, choices) {
  return choices.includes(value) ? value : refuse(what, `one of "${choices.join('", "')}"`, value);
}

/**
 * @param {string} what
 * @param {unknown} value
 */
export function id(what, value) {
  if (typeof value === "bigint" && value >= 0n && value <= MOST_U64) return value;
  return refuse(what, "an entity id, which is a BigInt", value);
}

/**
 * @param {string} what
 * @param {unknown} values
 * @returns {bigint[]}
 */
export function ids(what, values) {
  const items = many(what, values);
  const each = `each of ${what}`;
  for (let index = 0; index < items.length; index++) id(each, items[index]);
  return items;
}

/**
 * @param {string} what
 * @param {any} values
 * @returns {any[]}
 */
export function many(what, values) {
  if (Array.isArray(values)) return values;
  if (typeof values === "object" && values?.[Symbol.iterator]) return [...values];
  return refuse(what, "an array or another iterable", values);
}

/**
 * @param {bigint[]} entities
 * @param {unknown} values
 */
export function oneEach(entities, values) {
  const items = many("the values", values);
  if (items.length === entities.length) return items;
  throw new RangeError(`there must be a value for each of ${entities.length} entities, not ${items.length}`);
}

/**
 * Bytes, or text as UTF-8.
 * @param {string} what
 * @param {unknown} value
 */
export function payload(what, value) {
  if (value instanceof Uint8Array) return value;
  if (typeof value === "string") return encodeText(text(what, value));
  return refuse(what, "a string or a Uint8Array", value);
}

/**
 * @param {string} what
 * @param {unknown} value
 * @returns {Record<string, any>}
 */
export function object(what, value) {
  if (typeof value === "object" && value !== null && !Array.isArray(value)) return value;
  return refuse(what, "an object", value);
}

/**
 * @param {string} what
 * @param {unknown} value
 * @param {readonly string[]} known
 */
export function options(what, value, known) {
  const given = object(`the options of ${what}`, value);
  for (const key in given) {
    if (!known.includes(key)) {
      throw new TypeError(`${what} has no option \`${key}\`; its options are ${known.join(", ")}`);
    }
  }
  return given;
}

/**
 * For options that may be given once or as an array.
 * @param {unknown} value
 * @returns {unknown[]}
 */
export function oneOrMany(value) {
  return Array.isArray(value) ? value : [value];
}

/**
 * Throws unless the condition holds.
 * @param {unknown} condition
 * @returns {asserts condition}
 */
export function assert(condition, message = "an assertion failed") {
  if (!condition) throw new Error(message);
}
