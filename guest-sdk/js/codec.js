// Turns rows into plain objects and back. QuickJS has no optimiser, so each view gets loops of its
// own, with the offsets spelt out. They are compiled when the plugin is built.

import * as check from "./check.js";
import { copyOctets, decodeText, octetsOf } from "./text.js";

/** @import { FieldType } from "./fields.js" */
/** @typedef {Record<string, any>} Row */

/**
 * @typedef {object} Slot
 * @property {string} key Its property in a row.
 * @property {FieldType} type
 * @property {number} offset
 * @property {Uint8Array} [fallback] What stands in when it is left out, where empty means zeros.
 */

/** What the generated code calls. */
const helpers = {
  check,
  decodeText,

  /** @type {(what: string, length: number, capacity: number, unit: string) => number} */
  fit(what, length, capacity, unit) {
    if (length > capacity) throw new RangeError(`${what} holds at most ${capacity} ${unit}, not ${length}`);
    return length;
  },

  /** @type {(what: string, value: any) => number} */
  countItems(what, value) {
    const isArray = Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value);
    return isArray ? /** @type {ArrayLike<unknown>} */ (value).length : check.refuse(what, "an array", value);
  },

  /** @type {(what: string, value: number) => void} */
  checkSingle(what, value) {
    if (Number.isFinite(check.number(what, value)) && !Number.isFinite(Math.fround(value))) {
      check.refuse(what, "within the range of an f32", value);
    }
  },

  /** @type {(what: string, value: unknown, capacity: number, target: Uint8Array, at: number) => number} */
  storeText(what, value, capacity, target, at) {
    const octets = octetsOf(check.text(what, value));
    helpers.fit(what, octets.length, capacity, "bytes of UTF-8");
    copyOctets(octets, target, at);
    return octets.length;
  },

  /** @type {(what: string, value: unknown, capacity: number, target: Uint8Array, at: number) => number} */
  storeBytes(what, value, capacity, target, at) {
    const bytes = check.payload(what, value);
    helpers.fit(what, bytes.length, capacity, "bytes");
    target.set(bytes, at);
    return bytes.length;
  },

  /** @type {(name: string, key: string, slots: Slot[]) => never} */
  refuseKey(name, key, slots) {
    throw new TypeError(
      `${name} has no field \`${key}\`; it has ${slots.map((slot) => slot.key).join(", ") || "none"}`,
    );
  },
};

/** The body of a loop over the rows in `bytes`, where the current one starts at `at`. */
export class Code {
  /** @type {string[]} */
  #lines = [];
  /** @type {Set<string>} */
  #arrays = new Set();
  /** @type {Map<unknown, string>} */
  #constants = new Map();

  /** @param {string} line */
  add(line) {
    this.#lines.push(line);
  }

  /** @param {string} initial */
  variable(initial) {
    const name = `v${this.#lines.length}`;
    this.add(`var ${name} = ${initial};`);
    return name;
  }

  /**
   * A variable that holds a property of an object.
   * @param {string} object
   * @param {string} key
   */
  property(object, key) {
    return this.variable(/^[a-z_]\w*$/i.test(key) ? `${object}.${key}` : `${object}[${JSON.stringify(key)}]`);
  }

  /**
   * The name by which the code can reach a value.
   * @param {unknown} value
   */
  constant(value) {
    const name = this.#constants.get(value) ?? `c${this.#constants.size}`;
    this.#constants.set(value, name);
    return name;
  }

  /**
   * The element of a typed array that lies at an offset in bytes.
   * @param {{ name: string, BYTES_PER_ELEMENT: number }} array
   * @param {string} at
   */
  slot(array, at) {
    if (array === Uint8Array) return `bytes[${at}]`;
    this.#arrays.add(array.name);
    return `as${array.name}[(${at}) >> ${Math.log2(array.BYTES_PER_ELEMENT)}]`;
  }

  /**
   * @param {(prelude: string, body: string) => string} frame Gives the source of a function.
   * @param {Record<string, unknown>} [constants]
   */
  compile(frame, constants) {
    /** @type {Record<string, unknown>} */
    const scope = { ...helpers, ...constants };
    for (const [value, name] of this.#constants) scope[name] = value;
    const prelude = [...this.#arrays].map((name) => `var as${name} = new ${name}(bytes.buffer);`);
    const source = `"use strict"; return ${frame(prelude.join("\n"), this.#lines.join("\n"))};`;
    return new Function(...Object.keys(scope), source)(...Object.values(scope));
  }
}

/** @param {number} offset */
const position = (offset) => (offset === 0 ? "at" : `at + ${offset}`);

/**
 * @param {Slot[]} slots
 * @param {number} rowBytes
 * @returns {(bytes: Uint8Array, count: number) => Row[]} `bytes` must be the whole of its buffer.
 */
export function decoder(slots, rowBytes) {
  const code = new Code();
  const entries = slots.map(({ key, type, offset }) => `${JSON.stringify(key)}: ${type.read(code, position(offset))}`);
  return code.compile(
    (prelude, body) => `function (bytes, count) {
      ${prelude}
      var rows = [];
      for (var index = 0, at = 0; index < count; index++, at += ${rowBytes}) {
        ${body}
        rows[index] = { ${entries.join(", ")} };
      }
      return rows;
    }`,
  );
}

/**
 * @param {string} name
 * @param {Slot[]} slots
 * @param {number} rowBytes
 * @param {{ checksKeys: boolean }} options Rows that cannot be extended need no check for stray keys.
 * @returns {(rows: Row[]) => Uint8Array}
 */
export function encoder(name, slots, rowBytes, { checksKeys }) {
  const code = new Code();
  if (checksKeys) {
    code.add(`if (typeof row !== "object" || row === null) check.object("a value of " + name, row);`);
    code.add("for (var key in row) if (isField[key] !== true) refuseKey(name, key, slots);");
  }
  slots.forEach(({ key, type, offset, fallback }, number) => {
    const value = code.property("row", key);
    if (fallback?.length)
      code.add(`if (${value} === undefined) bytes.set(slots[${number}].fallback, at + ${offset}); else`);
    else if (fallback) code.add(`if (${value} !== undefined)`);
    code.add("{");
    type.write(code, position(offset), value, JSON.stringify(`${name}.${key}`));
    code.add("}");
  });
  return code.compile(
    (prelude, body) => `function (rows) {
      var count = rows.length, bytes = new Uint8Array(count * ${rowBytes});
      ${prelude}
      for (var index = 0, at = 0; index < count; index++, at += ${rowBytes}) {
        var row = rows[index];
        ${body}
      }
      return bytes;
    }`,
    { name, slots, isField: Object.fromEntries(slots.map(({ key }) => [key, true])) },
  );
}

/**
 * For one field by itself, as a default or a key.
 * @param {string} name Of its view.
 * @param {string} key
 * @param {FieldType} type
 * @returns {(value: unknown) => Uint8Array}
 */
export function valueEncoder(name, key, type) {
  const encode = encoder(name, [{ key, type, offset: 0 }], type.size, { checksKeys: false });
  return (value) => encode([{ [key]: value }]);
}
