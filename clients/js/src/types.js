// The types of fields: reading their values, writing them into commands, and blending them.

import { littleEndian, utf8, varint } from "./bits.js";

/** @import { Reader } from "./bits.js" */

/**
 * A value is never changed once it has been read, since later ones start from it.
 * @typedef {object} Type
 * @property {any} zero
 * @property {(reader: Reader, old: any) => any} read
 * @property {(value: any) => number[]} write Throws if the value does not fit.
 * @property {(from: any, to: any, share: number) => any} [blend] Only floats have values in between.
 */

const scratch = new DataView(new ArrayBuffer(8));
const scratchBytes = new Uint8Array(scratch.buffer);

/** @param {boolean} fits @param {string} expected */
function demand(fits, expected) {
  if (!fits) throw new TypeError(`it must be ${expected}`);
}

/** @param {Reader} reader */
function difference(reader) {
  const code = reader.number(4);
  return code % 2 === 0 ? code / 2 : -(code + 1) / 2;
}

/** @param {number} bits @param {boolean} isSigned @returns {Type} */
function integer(bits, isSigned) {
  const wrap = isSigned ? BigInt.asIntN : BigInt.asUintN;
  const unused = 32 - bits;
  return {
    zero: bits === 64 ? 0n : 0,
    read(reader, old) {
      if (bits === 64) {
        const code = reader.bigNumber(4);
        return wrap(64, old + ((code >> 1n) ^ -(code & 1n)));
      }
      const top = (bits === 8 ? reader.bits(8) : old + difference(reader)) << unused;
      return isSigned ? top >> unused : top >>> unused;
    },
    write(value) {
      const isWhole = typeof value === "bigint" || Number.isSafeInteger(value);
      demand(isWhole && wrap(bits, BigInt(value)) === BigInt(value), `a whole ${isSigned ? "i" : "u"}${bits}`);
      return littleEndian(BigInt(value), bits / 8);
    },
  };
}

/** @param {number} bits @param {number} [precision] @returns {Type} */
function float(bits, precision) {
  const get = () => (bits === 32 ? scratch.getFloat32(0, true) : scratch.getFloat64(0, true));
  return {
    zero: 0,
    read(reader, old) {
      if (precision) return (Math.round(old / precision) + difference(reader)) * precision;
      for (let at = 0; at < bits / 8; at += 4) scratch.setUint32(at, reader.bits(32), true);
      return get();
    },
    write(value) {
      if (bits === 32) scratch.setFloat32(0, value, true);
      else scratch.setFloat64(0, value, true);
      demand(typeof value === "number" && Number.isFinite(get()), "a finite number");
      return [...scratchBytes.subarray(0, bits / 8)];
    },
    blend: (from, to, share) => (Number.isFinite(to - from) ? from + (to - from) * share : from),
  };
}

/** @type {Type} */
const BOOL = {
  zero: false,
  read: (reader) => reader.flag(),
  write(value) {
    demand(typeof value === "boolean", "true or false");
    return [Number(value)];
  },
};

/** @type {Type} */
export const ENTITY = {
  ...integer(64, false),
  read: (reader) => (BigInt((reader.number(2) - 1) & 0xffff) << 48n) | BigInt(reader.number(12)),
};

/** @param {number} capacity @returns {Type} */
function string(capacity) {
  return {
    zero: "",
    read: (reader) => utf8.decoder.decode(reader.fill(new Uint8Array(reader.size(3, capacity)))),
    write(value) {
      const bytes = utf8.encoder.encode(value);
      demand(typeof value === "string" && bytes.length <= capacity, `a string of at most ${capacity} bytes`);
      return [...varint(bytes.length), ...bytes];
    },
  };
}

/** @param {string[]} variants @returns {Type} */
function enumeration(variants) {
  return {
    zero: variants[0],
    read(reader) {
      const variant = variants[reader.bits(32 - Math.clz32(variants.length - 1))];
      if (variant === undefined) throw new RangeError("an enum has no such variant");
      return variant;
    },
    write(value) {
      demand(variants.includes(value), `one of ${variants.join(", ")}`);
      return [variants.indexOf(value)];
    },
  };
}

/** @param {Type} inner @returns {Type} */
function option({ zero, read, write, blend }) {
  return {
    zero: null,
    read: (reader, old) => (reader.flag() ? read(reader, old ?? zero) : null),
    write: (value) => (value === null || value === undefined ? [0] : [1, ...write(value)]),
    blend: blend && ((from, to, share) => (from === null || to === null ? from : blend(from, to, share))),
  };
}

/** @param {[string, Type][]} members @param {number[][]} [defaults] By member, the bytes for one that is left out. @returns {Type} */
export function struct(members, defaults) {
  /** @param {(type: Type, name: string) => unknown} valueOf */
  const build = (valueOf) => Object.fromEntries(members.map(([name, type]) => [name, valueOf(type, name)]));
  return {
    zero: build(({ zero }) => zero),
    read: (reader, old) => build(({ read }, name) => (reader.flag() ? read(reader, old[name]) : old[name])),
    write(value) {
      demand(typeof value === "object" && value !== null, "an object");
      const unknown = Object.keys(value).find((key) => members.every(([name]) => name !== key));
      if (unknown !== undefined) {
        throw new TypeError(
          `it has no field \`${unknown}\`; it has ${members.map(([name]) => name).join(", ") || "none"}`,
        );
      }
      return members.flatMap(([name, { write }], place) => {
        if (defaults && !Object.hasOwn(value, name)) return defaults[place];
        try {
          return write(value[name]);
        } catch (error) {
          throw new TypeError(`in \`${name}\`, ${/** @type {Error} */ (error).message}`, { cause: error });
        }
      });
    },
    blend: (from, to, share) => build(({ blend }, name) => (blend ? blend(from[name], to[name], share) : from[name])),
  };
}

/** @param {Type} item @param {number} capacity @param {"array" | "list" | "bytes"} kind @returns {Type} */
function items({ zero, read, write, blend }, capacity, kind) {
  /** @param {any} old @param {number} length */
  const resized = (old, length) => {
    if (kind !== "bytes") return Array.from({ length }, (_, place) => (place < old.length ? old[place] : zero));
    const bytes = new Uint8Array(length);
    bytes.set(old.slice(0, length));
    return bytes;
  };
  return {
    zero: resized([], kind === "array" ? capacity : 0),
    read(reader, old) {
      const length = kind === "array" ? capacity : reader.size(3, capacity);
      const values = length === old.length ? old.slice() : resized(old, length);
      for (let at = 0, count; (count = reader.size(0, length - at)) > 0;) {
        for (at += reader.size(0, length - at - count); count > 0; count--, at++) values[at] = read(reader, values[at]);
      }
      return values;
    },
    write(value) {
      const isList = Array.isArray(value) || ArrayBuffer.isView(value);
      const all = isList ? Array.from(/** @type {ArrayLike<unknown>} */ (value)) : [];
      const fits = kind === "array" ? all.length === capacity : all.length <= capacity;
      demand(isList && fits, `a list of ${kind === "array" ? "" : "at most "}${capacity} items`);
      return [...(kind === "array" ? [] : varint(all.length)), ...all.flatMap((each) => write(each))];
    },
    blend:
      blend &&
      ((/** @type {unknown[]} */ from, to, share) =>
        from.length === to.length ? from.map((each, place) => blend(each, to[place], share)) : from),
  };
}

/** Splits at the separators that no brackets enclose. @param {string} text @param {string} separator */
function split(text, separator) {
  const parts = [""];
  let depth = 0;
  for (const letter of text) {
    depth += Number("<[{".includes(letter)) - Number(">]}".includes(letter));
    if (letter === separator && depth === 0) parts.push("");
    else parts[parts.length - 1] += letter;
  }
  return parts.map((part) => part.trim());
}

/** @param {string} text @param {number} [precision] @returns {Type} */
export function parseType(text, precision) {
  const [, name, inside] = /^(\w*)[<[{](.+)[>\]}]$/.exec(text) ?? [];
  const parts = inside === undefined ? [] : split(inside, name === "" ? ";" : ",");
  /** @param {string} part */
  const parse = (part) => parseType(part, precision);
  if (name === "" || name === "list") return items(parse(parts[0]), Number(parts[1]), name || "array");
  if (name === "bytes") return items(parse("u8"), Number(inside), name);
  if (name === "string") return string(Number(inside));
  if (name === "option") return option(parse(inside));
  if (name === "enum") return enumeration(parts);
  if (name === "struct") return struct(parts.map((it) => split(it, ":")).map(([key, type]) => [key, parse(type)]));
  if (/^[iu](8|16|32|64)$/.test(text)) return integer(Number(text.slice(1)), text[0] === "i");
  if (/^f(32|64)$/.test(text)) return float(Number(text.slice(1)), precision);
  if (text === "bool") return BOOL;
  if (text === "entity") return ENTITY;
  throw new TypeError(`the type ${text} is unknown`);
}
