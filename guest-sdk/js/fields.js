// The types of fields. Each knows its layout, and the code that reads and writes it.

import * as check from "./check.js";

/** @import { Code } from "./codec.js" */

/**
 * In `read` and `write`, the strings are expressions: `at` for the offset in bytes, `value` for a
 * variable that holds the value, and `what` for the field's name in an error.
 * @typedef {object} Layout
 * @property {string} name As the host spells it.
 * @property {number} size
 * @property {number} align
 * @property {number} [maxBytes] The capacity of a string or of bytes.
 * @property {(code: Code, at: string) => string} read Gives an expression for the value.
 * @property {(code: Code, at: string, value: string, what: string) => void} write
 */

export class FieldType {
  /** @param {Layout} layout */
  constructor({ name, size, align, maxBytes, read, write }) {
    this.name = name;
    this.size = size;
    this.align = align;
    this.maxBytes = maxBytes;
    this.read = read;
    this.write = write;
  }
}

/** The `uint32_t` that leads a bounded value. */
const LENGTH_BYTES = 4;

/**
 * @param {number} size
 * @param {number} align
 */
function roundUp(size, align) {
  return Math.ceil(size / align) * align;
}

/**
 * Sets each part's offset as in a C struct, so that typed arrays can reach every one.
 * @param {{ type: FieldType, offset: number }[]} parts
 */
export function layOut(parts) {
  let [end, align] = [0, 1];
  for (const part of parts) {
    part.offset = roundUp(end, part.type.align);
    end = part.offset + part.type.size;
    align = Math.max(align, part.type.align);
  }
  return { size: roundUp(end, align), align };
}

/**
 * @param {string} name
 * @param {{ name: string, BYTES_PER_ELEMENT: number }} array
 * @param {(slot: string, value: string, what: string) => string} store
 */
function scalar(name, array, store, load = (/** @type {string} */ slot) => slot) {
  return new FieldType({
    name,
    size: array.BYTES_PER_ELEMENT,
    align: array.BYTES_PER_ELEMENT,
    read: (code, at) => load(code.slot(array, at)),
    write: (code, at, value, what) => code.add(store(code.slot(array, at), value, what)),
  });
}

/**
 * Whatever does not fit reads back as something else.
 * @param {string} name
 * @param {{ name: string, BYTES_PER_ELEMENT: number }} array
 */
function integer(name, array) {
  const values = 2 ** (8 * array.BYTES_PER_ELEMENT);
  const least = name.startsWith("i") ? -values / 2 : 0;
  return scalar(
    name,
    array,
    (slot, value, what) =>
      `if (typeof ${value} !== "number" || (${slot} = ${value}, ${slot} !== ${value}))` +
      ` check.whole(${what}, ${value}, ${least}, ${least + values - 1});`,
  );
}

/**
 * @param {string} name
 * @param {{ name: string, BYTES_PER_ELEMENT: number }} array
 * @param {(value: string, what: string) => string} convert
 */
function wideInteger(name, array, convert) {
  return scalar(
    name,
    array,
    (slot, value, what) =>
      `if (typeof ${value} !== "bigint" || (${slot} = ${value}, ${slot} !== ${value}))` +
      ` ${slot} = ${convert(value, what)};`,
  );
}

export const u8 = integer("u8", Uint8Array);
export const u16 = integer("u16", Uint16Array);
export const u32 = integer("u32", Uint32Array);
export const i8 = integer("i8", Int8Array);
export const i16 = integer("i16", Int16Array);
export const i32 = integer("i32", Int32Array);

export const u64 = wideInteger("u64", BigUint64Array, (value, what) => `check.wide(${what}, ${value})`);
export const entity = wideInteger("entity", BigUint64Array, (value, what) => `check.id(${what}, ${value})`);
export const i64 = wideInteger(
  "i64",
  BigInt64Array,
  (value, what) => `check.wide(${what}, ${value}, ${-(2n ** 63n)}n, ${2n ** 63n - 1n}n)`,
);

export const f32 = scalar(
  "f32",
  Float32Array,
  (slot, value, what) =>
    `if (typeof ${value} !== "number" || ${value} * ${value} > 1e76) checkSingle(${what}, ${value});` +
    ` ${slot} = ${value};`,
);

export const f64 = scalar(
  "f64",
  Float64Array,
  (slot, value, what) => `${slot} = typeof ${value} === "number" ? ${value} : check.number(${what}, ${value});`,
);

export const bool = scalar(
  "bool",
  Uint8Array,
  (slot, value, what) =>
    `if (${value} === true) ${slot} = 1; else if (${value} !== false) check.flag(${what}, ${value});`,
  (slot) => `${slot} !== 0`,
);

/**
 * @param {string} what
 * @param {unknown} type
 */
export function fieldType(what, type) {
  return type instanceof FieldType ? type : check.refuse(what, "a field type, such as f32 or string(16)", type);
}

/**
 * @param {Code} code
 * @param {FieldType} item
 * @param {string} at
 * @param {string} length
 */
function readItems(code, item, at, length) {
  const [items, index] = [code.variable("[]"), code.variable("0")];
  code.add(`for (; ${index} < ${length}; ${index}++) {`);
  code.add(`${items}[${index}] = ${item.read(code, `${at} + ${index} * ${item.size}`)}; }`);
  return items;
}

/**
 * @param {Code} code
 * @param {FieldType} item
 * @param {string} at
 * @param {string} items
 * @param {string} what
 */
function writeItems(code, item, at, items, what) {
  const index = code.variable("0");
  code.add(`for (; ${index} < ${items}.length; ${index}++) {`);
  const value = code.variable(`${items}[${index}]`);
  item.write(code, `${at} + ${index} * ${item.size}`, value, `${what} + "[" + ${index} + "]"`);
  code.add("}");
}

/**
 * @param {Code} code
 * @param {string} at
 * @param {number} capacity
 */
function readLength(code, at, capacity) {
  const length = code.variable(code.slot(Uint32Array, at));
  code.add(`if (${length} > ${capacity}) ${length} = ${capacity};`);
  return length;
}

/**
 * @param {FieldType} item
 * @param {number} length
 */
export function array(item, length) {
  fieldType("the item of an array", item);
  check.whole("the length of an array", length, 1);
  return new FieldType({
    name: `[${item.name}; ${length}]`,
    size: item.size * length,
    align: item.align,
    read: (code, at) => readItems(code, item, at, `${length}`),
    write(code, at, value, what) {
      code.add(`if (countItems(${what}, ${value}) !== ${length})`);
      code.add(`check.refuse(${what}, "an array of exactly ${length} items", ${value});`);
      writeItems(code, item, at, value, what);
    },
  });
}

/**
 * @param {FieldType} item
 * @param {number} capacity
 */
export function list(item, capacity) {
  fieldType("the item of a list", item);
  check.whole("the capacity of a list", capacity, 1);
  const align = Math.max(LENGTH_BYTES, item.align);
  return new FieldType({
    name: `list<${item.name}, ${capacity}>`,
    size: roundUp(align + item.size * capacity, align),
    align,
    read: (code, at) => readItems(code, item, `${at} + ${align}`, readLength(code, at, capacity)),
    write(code, at, value, what) {
      code.add(`${code.slot(Uint32Array, at)} = fit(${what}, countItems(${what}, ${value}), ${capacity}, "items");`);
      writeItems(code, item, `${at} + ${align}`, value, what);
    },
  });
}

/**
 * @param {"string" | "bytes"} kind
 * @param {number} capacity
 * @param {(part: string) => string} load
 * @param {string} store The name of a function that copies the value in and gives its length.
 */
function boundedBytes(kind, capacity, load, store) {
  check.whole(`the capacity of ${kind}`, capacity, 1);
  return new FieldType({
    name: `${kind}<${capacity}>`,
    size: roundUp(LENGTH_BYTES + capacity, LENGTH_BYTES),
    align: LENGTH_BYTES,
    maxBytes: capacity,
    read(code, at) {
      const start = `${at} + ${LENGTH_BYTES}`;
      return load(`(${start}, ${start} + ${readLength(code, at, capacity)})`);
    },
    write(code, at, value, what) {
      const length = `${store}(${what}, ${value}, ${capacity}, bytes, ${at} + ${LENGTH_BYTES})`;
      code.add(`${code.slot(Uint32Array, at)} = ${length};`);
    },
  });
}

/** @param {number} capacity In bytes of UTF-8. */
export function string(capacity) {
  return boundedBytes("string", capacity, (part) => `decodeText(bytes.subarray${part})`, "storeText");
}

/** @param {number} capacity */
export function bytes(capacity) {
  return boundedBytes("bytes", capacity, (part) => `bytes.slice${part}`, "storeBytes");
}
