// Values as one line of text, for logs and errors. JSON would not do, since ids are BigInts.

const MOST_ITEMS = 32;
const MOST_DEPTH = 4;

/**
 * @param {unknown} value
 * @returns {string}
 */
export function show(value, depth = 0) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return `[function ${value.name}]`;
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Error || value instanceof Date || value instanceof RegExp) return String(value);
  if (depth === MOST_DEPTH) return "…";
  if (Symbol.iterator in value && ("length" in value || "size" in value)) {
    return `[${join(/** @type {Iterable<unknown>} */ (value), (item) => show(item, depth + 1))}]`;
  }
  const entries = join(Object.entries(value), ([key, item]) => `${key}: ${show(item, depth + 1)}`);
  return entries ? `{ ${entries} }` : "{}";
}

/**
 * @template T
 * @param {Iterable<T>} items
 * @param {(item: T) => string} showItem
 */
function join(items, showItem) {
  const shown = [];
  for (const item of items) {
    if (shown.length === MOST_ITEMS) return `${shown.join(", ")}, …`;
    shown.push(showItem(item));
  }
  return shown.join(", ");
}
