// Changes of structure, which apply at the end of the tick. Single ones go to the host together.

import hostCommands from "tickwright:plugin/commands@1.0.0";

import { Use } from "./access.js";
import { ByteBuffer } from "./buffer.js";
import * as check from "./check.js";
import { View, viewOf } from "./views.js";

/** @import { Row } from "./codec.js" */

const DEFAULTS = Object.freeze({});

const queued = new ByteBuffer();
/** The next spawn's id, which is 0 until the host has been asked, and the step to the one after. */
let [nextId, idStep] = [0n, 0n];

/**
 * Submits what is queued, and leaves the next ids to the host. It must come before any other call
 * that makes commands or takes ids, so that their order is kept.
 */
export function handOver() {
  if (queued.length > 0) hostCommands.submit(queued.take());
  nextId = 0n;
}

/**
 * Queues an insert or, with no `row`, a removal or a despawn.
 * @param {number} port
 * @param {bigint} entity
 * @param {Uint8Array} [row]
 */
function queue(port, entity, row) {
  queued.pushByte(port);
  queued.pushId(entity);
  if (row) queued.push(row);
  if (queued.isFull) handOver();
}

/**
 * Makes a command for many entities, after those that are queued.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...args: Arguments) => Result} command
 * @param {Arguments} args
 */
function inOrder(command, ...args) {
  handOver();
  return command(...args);
}

class Spawner {
  #port;
  #views;
  #entityBytes;

  /**
   * @param {number} port
   * @param {View[]} views
   */
  constructor(port, views) {
    this.#port = port;
    this.#views = views;
    this.#entityBytes = views.reduce((bytes, view) => bytes + view.rowBytes, 0);
  }

  /** @param {Row[]} bundle */
  spawn(...bundle) {
    const views = this.#views;
    if (bundle.length > views.length) this.#refuse(bundle);
    // All rows are encoded first, so that a bad one queues nothing.
    const rows = [];
    for (let n = 0; n < views.length; n++) rows[n] = views[n].encodeNew([bundle[n] ?? DEFAULTS]);
    if (nextId === 0n) [nextId, idStep] = hostCommands.nextIds();
    const id = nextId;
    nextId += idStep;
    queued.pushByte(this.#port);
    for (let n = 0; n < rows.length; n++) queued.push(rows[n]);
    if (queued.isFull) handOver();
    return id;
  }

  /** @param {Iterable<Row[]>} bundles */
  spawnMany(bundles) {
    const all = check.many("the entities to spawn", bundles);
    const [first, step] = inOrder(hostCommands.spawn, this.#port, all.length, this.#encode(all));
    return all.map((_, index) => first + BigInt(index) * step);
  }

  /** @param {unknown} bundle */
  #refuse(bundle) {
    check.refuse("an entity to spawn", `[${this.#views.map(({ name }) => name).join(", ")}]`, bundle);
  }

  /** @param {Row[][]} bundles */
  #encode(bundles) {
    const views = this.#views;
    const count = bundles.length;
    for (let index = 0; index < count; index++) {
      if (!Array.isArray(bundles[index]) || bundles[index].length > views.length) this.#refuse(bundles[index]);
    }
    const columns = new Uint8Array(count * this.#entityBytes);
    for (let number = 0, at = 0; number < views.length; at += count * views[number++].rowBytes) {
      const rows = [];
      for (let index = 0; index < count; index++) rows[index] = bundles[index][number] ?? DEFAULTS;
      columns.set(views[number].encodeNew(rows), at);
    }
    return columns;
  }
}

/** @param {unknown[]} components */
export function spawns(...components) {
  const views = components.map((component) => viewOf("spawns()", component, "component"));
  return new Use(
    (system) => system.spawns(views.map((view) => view.declare())),
    (port) => new Spawner(port, views),
  );
}

/** @param {unknown} component */
export function inserts(component) {
  const view = viewOf("inserts()", component, "component");
  return new Use(
    (system) => system.inserts(view.declare()),
    (port) => ({
      insert(/** @type {bigint} */ entity, row = DEFAULTS) {
        queue(port, check.id("the entity", entity), view.encodeNew([row]));
      },
      insertMany(/** @type {Iterable<bigint>} */ entities, /** @type {Iterable<Row> | undefined} */ rows) {
        const ids = check.ids("the entities", entities);
        inOrder(hostCommands.insert, port, ids, view.encodeNew(check.oneEach(ids, rows ?? ids.map(() => DEFAULTS))));
      },
    }),
  );
}

/** @param {unknown} component */
export function removes(component) {
  const view = viewOf("removes()", component, "component");
  return new Use(
    (system) => system.removes(view.declare()),
    (port) => ({
      remove: (/** @type {bigint} */ entity) => queue(port, check.id("the entity", entity)),
      removeMany: (/** @type {Iterable<bigint>} */ entities) =>
        inOrder(hostCommands.remove, port, check.ids("the entities", entities)),
    }),
  );
}

export function despawns() {
  return new Use(
    (system) => system.despawns(),
    (port) => ({
      despawn: (/** @type {bigint} */ entity) => queue(port, check.id("the entity", entity)),
      despawnMany: (/** @type {Iterable<bigint>} */ entities) =>
        inOrder(hostCommands.despawn, port, check.ids("the entities", entities)),
    }),
  );
}

/** @typedef {Map<string, { view: View, place: number }>} Components By their keys in what `commands` was given. */

/** Its ports are one that spawns, one that despawns, those that insert, and those that remove. */
class Commands {
  #port;
  #components;

  /**
   * @param {number} port
   * @param {Components} components
   */
  constructor(port, components) {
    this.#port = port;
    this.#components = components;
  }

  spawn(values = DEFAULTS) {
    const inserts = this.#encode(values);
    if (nextId === 0n) [nextId, idStep] = hostCommands.nextIds();
    const id = nextId;
    nextId += idStep;
    // The host joins an empty spawn with the inserts that follow it.
    queued.pushByte(this.#port);
    for (const { port, row } of inserts) queue(port, id, row);
    if (queued.isFull) handOver();
    return id;
  }

  /**
   * @param {bigint} entity
   * @param {unknown} values
   */
  insert(entity, values) {
    check.id("the entity", entity);
    for (const { port, row } of this.#encode(values)) queue(port, entity, row);
  }

  /**
   * @param {bigint} entity
   * @param {string[]} keys
   */
  remove(entity, ...keys) {
    check.id("the entity", entity);
    if (keys.length === 0) throw new TypeError("remove() needs the key of a component; to end an entity, despawn() it");
    const first = this.#port + 2 + this.#components.size;
    for (const { place } of keys.map((key) => this.#component(key))) queue(first + place, entity);
  }

  /** @param {bigint} entity */
  despawn(entity) {
    queue(this.#port + 1, check.id("the entity", entity));
  }

  /** @param {string} key */
  #component(key) {
    const component = this.#components.get(key);
    if (component) return component;
    if (typeof key !== "string") check.refuse("a component", "named by its key in commands(), as a string", key);
    const keys = [...this.#components.keys()].join(", ") || "none";
    throw new TypeError(`\`${key}\` is not among the components of this commands(), which has ${keys}; add it there`);
  }

  /**
   * Encodes all rows before any is queued, so that a bad one queues nothing.
   * @param {unknown} values
   */
  #encode(values) {
    const rows = check.object("the components", values);
    const inserts = [];
    for (const key in rows) {
      const { view, place } = this.#component(key);
      if (rows[key] !== undefined) inserts.push({ port: this.#port + 2 + place, row: view.encodeNew([rows[key]]) });
    }
    return inserts;
  }
}

/** @param {unknown} named */
export function commands(named = {}) {
  if (named instanceof View) throw new TypeError("commands() takes its components in an object: commands({ A, B })");
  const entries = Object.entries(check.object("what commands() is given", named));
  const views = entries.map(([, component]) => viewOf("commands()", component, "component"));
  const components = new Map(entries.map(([key], place) => [key, { view: views[place], place }]));
  return new Use(
    (system) => {
      system.spawns([]);
      system.despawns();
      for (const view of views) system.inserts(view.declare());
      for (const view of views) system.removes(view.declare());
    },
    (port) => new Commands(port, components),
    2 + 2 * views.length,
  );
}
