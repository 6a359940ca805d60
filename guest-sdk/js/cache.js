// Blocks of rows by id, kept in the plugin's memory so that most look-ups need no call to the host.
// The interface's `cache` gives the rules.

import cache from "tickwright:plugin/cache@1.0.0";
import data from "tickwright:plugin/data@1.0.0";

import { ByteBuffer } from "./buffer.js";

/** @typedef {{ numbers: Uint16Array, bytes: Uint8Array }} Block */

const BLOCK_IDS = 1024;
const HEADER_BYTES = BLOCK_IDS * Uint16Array.BYTES_PER_ELEMENT;
const ID_BITS = 10n;
const ID_MASK = 1023n;
/** So that a flood of writes to a tag, which take no bytes, meets its limit too. */
const MAX_UNSENT = 1024;

/**
 * By port. An instance runs one system, so a port always means the same.
 * @type {Map<number, Cache>}
 */
const caches = new Map();

/** The rows that one port has been given. */
export class Cache {
  #port;
  #rowBytes;
  /** @type {Map<bigint, Block>} */
  #blocks = new Map();
  /** The last entity whose row came without a block. */
  #loneEntity = 0n;
  #reads = 0;
  /** @type {bigint[]} */
  #unsentIds = [];
  #unsentRows = new ByteBuffer();

  /**
   * @param {number} port
   * @param {number} rowBytes
   */
  constructor(port, rowBytes) {
    this.#port = port;
    this.#rowBytes = rowBytes;
  }

  /**
   * @param {number} port
   * @param {number} rowBytes
   */
  static of(port, rowBytes) {
    const known = caches.get(port) ?? new Cache(port, rowBytes);
    caches.set(port, known);
    return known;
  }

  /** Drops the blocks that have gone stale since the last call. */
  static beginCall() {
    for (const each of caches.values()) {
      if (each.#blocks.size > 0 && !cache.isValid(each.#port)) each.#blocks.clear();
    }
  }

  static endCall() {
    for (const each of caches.values()) {
      each.sendWrites();
      if (each.#reads > 0) cache.countReads(each.#port, each.#reads);
      each.#reads = 0;
    }
  }

  /** Hands over the writes of all ports, so that a search sees them. */
  static sendAllWrites() {
    for (const each of caches.values()) each.sendWrites();
  }

  /**
   * A copy of the entity's row, if it has one.
   * @param {bigint} entity
   */
  get(entity) {
    this.#reads++;
    const block = this.#blocks.get(entity >> ID_BITS) ?? this.#fetch(entity);
    if (!block || block instanceof Uint8Array) return block;
    const number = block.numbers[Number(entity & ID_MASK)];
    const end = HEADER_BYTES + number * this.#rowBytes;
    return number === 0 ? undefined : block.bytes.slice(end - this.#rowBytes, end);
  }

  /**
   * Writes a row, and says whether the entity has the component.
   * @param {bigint} entity
   * @param {Uint8Array} row
   */
  set(entity, row) {
    const block = this.#blocks.get(entity >> ID_BITS) ?? (entity === this.#loneEntity ? row : this.#fetch(entity));
    if (block instanceof Uint8Array) return data.set(this.#port, [entity], row) === 1;
    // A write that finds nothing counts too.
    this.#unsentRows.push(row);
    if (this.#unsentIds.push(entity) === MAX_UNSENT || this.#unsentRows.isFull) this.sendWrites();
    return this.#patch(block, entity, row);
  }

  /**
   * @param {bigint[]} entities
   * @param {Uint8Array} rows
   */
  setMany(entities, rows) {
    this.sendWrites();
    const size = this.#rowBytes;
    for (let index = 0; index < entities.length && this.#blocks.size > 0; index++) {
      const entity = entities[index];
      this.#patch(this.#blocks.get(entity >> ID_BITS), entity, rows.subarray(index * size, (index + 1) * size));
    }
    return data.set(this.#port, entities, rows);
  }

  sendWrites() {
    if (this.#unsentIds.length === 0) return;
    data.set(this.#port, this.#unsentIds, this.#unsentRows.take());
    this.#unsentIds = [];
  }

  /**
   * @param {Block | undefined} block
   * @param {bigint} entity
   * @param {Uint8Array} row
   */
  #patch(block, entity, row) {
    const number = block?.numbers[Number(entity & ID_MASK)];
    if (number) block.bytes.set(row, HEADER_BYTES + (number - 1) * this.#rowBytes);
    return Boolean(number);
  }

  /**
   * The entity's block, its row alone, or nothing.
   * @param {bigint} entity
   * @returns {Block | Uint8Array | undefined}
   */
  #fetch(entity) {
    const [kind, bytes] = cache.fetch(this.#port, entity);
    if (kind === "missing") return undefined;
    if (kind === "row") {
      this.#loneEntity = entity;
      return bytes;
    }
    const block = { numbers: new Uint16Array(bytes.buffer, 0, BLOCK_IDS), bytes };
    this.#blocks.set(entity >> ID_BITS, block);
    return block;
  }
}
