// `structuredClone`, which QuickJS lacks.

import { show } from "./show.js";

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const WRAPPERS = [Boolean, Number, String, BigInt];
/** Objects whose state is out of reach, by their `Symbol.toStringTag`. */
const OPAQUE = /^(?:Promise|Symbol|Weak(?:Map|Set|Ref)|FinalizationRegistry|Generator|.* Iterator)$/;

/**
 * @param {string} message
 * @returns {never}
 */
function refuse(message) {
  throw new DOMException(message, "DataCloneError");
}

/** @type {(target: object, key: string, value: unknown, enumerable: boolean) => void} */
function define(target, key, value, enumerable) {
  Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
}

/**
 * A copy of an object that cannot lead back to itself, or nothing for any other.
 * @param {any} value
 * @param {Map<unknown, unknown>} copies
 */
function copyLeaf(value, copies) {
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof DOMException) return new DOMException(value.message, value.name);
  if (value instanceof ArrayBuffer) {
    if (value.detached) refuse("a detached ArrayBuffer cannot be cloned");
    const buffer = new ArrayBuffer(value.byteLength, value.resizable ? { maxByteLength: value.maxByteLength } : {});
    new Uint8Array(buffer).set(new Uint8Array(value));
    return buffer;
  }
  if (value instanceof SharedArrayBuffer) return value;
  if (ArrayBuffer.isView(value)) {
    const View = Reflect.get(globalThis, Reflect.get(value, Symbol.toStringTag));
    return new View(copy(value.buffer, copies), value.byteOffset, value.byteLength / (View.BYTES_PER_ELEMENT ?? 1));
  }
  return WRAPPERS.some((kind) => value instanceof kind) ? Object(value.valueOf()) : undefined;
}

/**
 * The start of a copy, to be filled once cycles can find it.
 * @param {any} value
 * @param {Map<unknown, unknown>} copies
 * @returns {[copy: any, kind: "members" | "map" | "set" | "error" | "leaf"]}
 */
function begin(value, copies) {
  if (Array.isArray(value)) return [new Array(value.length), "members"];
  if (Object.getPrototypeOf(value) === Object.prototype) return [{}, "members"];
  if (value instanceof Map) return [new Map(), "map"];
  if (value instanceof Set) return [new Set(), "set"];
  const leaf = copyLeaf(value, copies);
  if (leaf) return [leaf, "leaf"];
  if (value instanceof Error) return [new (ERRORS.find(({ name }) => name === value.name) ?? Error)(), "error"];
  if (OPAQUE.test(value[Symbol.toStringTag])) refuse(`a ${value[Symbol.toStringTag]} cannot be cloned`);
  return [{}, "members"];
}

/**
 * @param {any} value
 * @param {Map<unknown, unknown>} copies Keeps cycles and shared parts as they are.
 * @returns {any}
 */
function copy(value, copies) {
  if (typeof value === "function" || typeof value === "symbol") refuse(`${show(value)} cannot be cloned`);
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  const [made, kind] = begin(value, copies);
  copies.set(value, made);
  if (kind === "members") {
    for (const key of Object.keys(value)) {
      // Assigning to `__proto__` would set the prototype instead.
      if (key === "__proto__") define(made, key, copy(value[key], copies), true);
      else made[key] = copy(value[key], copies);
    }
  } else if (kind === "map") {
    for (const [key, item] of value) made.set(copy(key, copies), copy(item, copies));
  } else if (kind === "set") {
    for (const item of value) made.add(copy(item, copies));
  } else if (kind === "error") {
    for (const key of ["message", "stack", "cause"])
      if (key in value) define(made, key, copy(value[key], copies), false);
  }
  return made;
}

/**
 * @param {unknown} value
 * @param {{ transfer?: Iterable<unknown> } | null} [options]
 */
export function structuredClone(value, options) {
  const buffers = Array.from(options?.transfer ?? [], (item) =>
    item instanceof ArrayBuffer ? item : refuse(`only an ArrayBuffer can be transferred, not ${show(item)}`),
  );
  const made = copy(value, new Map());
  for (const buffer of buffers) buffer.transfer(0);
  return made;
}
