// Entities by the value of a field.

import indexes from "tickwright:plugin/indexes@1.0.0";

import { Use } from "./access.js";
import { ChildOf } from "./builtin.js";
import { Cache } from "./cache.js";
import * as check from "./check.js";
import { valueEncoder } from "./codec.js";
import { handOver } from "./commands.js";
import { viewOf } from "./views.js";

/** @import { View } from "./views.js" */
/** @typedef {(key: unknown) => Uint8Array | undefined} KeyEncoder Gives nothing for a key that no entity can have. */

const OPEN_END = new Uint8Array();
const NO_LIMIT = 0xffff_ffff;

class Index {
  #port;
  #view;
  #encodeKey;

  /**
   * @param {number} port
   * @param {View} view
   * @param {KeyEncoder} encodeKey
   */
  constructor(port, view, encodeKey) {
    this.#port = port;
    this.#view = view;
    this.#encodeKey = encodeKey;
  }

  /** @param {unknown} key */
  get(key) {
    const bytes = this.#encodeKey(key);
    if (!bytes) return undefined;
    Cache.sendAllWrites();
    handOver();
    return indexes.get(this.#port, bytes) || undefined;
  }

  /** @param {unknown} key */
  find(key) {
    const bytes = this.#encodeKey(key);
    return this.#search(bytes, bytes, false, NO_LIMIT);
  }

  /**
   * @param {unknown} low
   * @param {unknown} high
   */
  between(low, high, options = {}) {
    const { descending = false, limit = NO_LIMIT } = check.options("between()", options, ["descending", "limit"]);
    return this.#search(this.#encodeKey(low), this.#encodeKey(high), check.flag("`descending`", descending), limit);
  }

  /** @param {number} limit */
  lowest(limit) {
    return this.#search(OPEN_END, OPEN_END, false, limit);
  }

  /** @param {number} limit */
  highest(limit) {
    return this.#search(OPEN_END, OPEN_END, true, limit);
  }

  /**
   * @param {Uint8Array | undefined} low
   * @param {Uint8Array | undefined} high
   * @param {boolean} descending
   * @param {number} limit
   */
  #search(low, high, descending, limit) {
    check.whole("the limit", limit);
    if (!low || !high) return [];
    const [ids, bytes] = indexes.find(this.#port, low, high, descending, limit);
    return this.#view.decode(bytes, ids.length).map((row, n) => ({ entity: ids[n], value: Object.freeze(row) }));
  }
}

/**
 * @param {unknown} component
 * @param {string} key
 */
export function index(component, key) {
  const view = viewOf("index()", component, "component");
  const { name, type } = view.indexedField(check.text("the field that index() searches by", key));
  const [what, encode, { maxBytes }] = [`${view.name}.${key}`, valueEncoder(view.name, key, type), type];
  /** @type {KeyEncoder} */
  const encodeKey = (value) => (maxBytes && check.payload(what, value).length > maxBytes ? undefined : encode(value));
  return new Use(
    (system) => system.index(view.declare(), name),
    (port) => new Index(port, view, encodeKey),
  );
}

export function children() {
  return new Use(
    (system) => system.index(ChildOf.declare(), "parent"),
    (port) => ({
      of(/** @type {bigint} */ parent) {
        const key = new Uint8Array(BigUint64Array.of(check.id("the parent", parent)).buffer);
        return indexes.find(port, key, key, false, NO_LIMIT)[0];
      },
    }),
  );
}
