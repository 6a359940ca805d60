// Changes of structure, which apply at the end of the tick.

import commands from "tickwright:plugin/commands@1.0.0";

import { Use } from "./access.js";
import * as check from "./check.js";
import { viewOf } from "./views.js";

/** @import { Row } from "./codec.js" */
/** @import { View } from "./views.js" */

const DEFAULTS = Object.freeze({});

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
    return this.#send([bundle])[0];
  }

  /** @param {Iterable<Row[]>} bundles */
  spawnMany(bundles) {
    const all = check.many("the entities to spawn", bundles);
    const [first, step] = this.#send(all);
    return all.map((_, index) => first + BigInt(index) * step);
  }

  /** @param {Row[][]} bundles */
  #send(bundles) {
    const views = this.#views;
    const count = bundles.length;
    for (let index = 0; index < count; index++) {
      if (!Array.isArray(bundles[index]) || bundles[index].length > views.length) {
        check.refuse("an entity to spawn", `[${views.map(({ name }) => name).join(", ")}]`, bundles[index]);
      }
    }
    const columns = new Uint8Array(count * this.#entityBytes);
    for (let number = 0, at = 0; number < views.length; at += count * views[number++].rowBytes) {
      const rows = [];
      for (let index = 0; index < count; index++) rows[index] = bundles[index][number] ?? DEFAULTS;
      columns.set(views[number].encodeNew(rows), at);
    }
    return commands.spawn(this.#port, count, columns);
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
        commands.insert(port, [check.id("the entity", entity)], view.encodeNew([row]));
      },
      insertMany(/** @type {Iterable<bigint>} */ entities, /** @type {Iterable<Row> | undefined} */ rows) {
        const ids = check.ids("the entities", entities);
        commands.insert(port, ids, view.encodeNew(check.oneEach(ids, rows ?? ids.map(() => DEFAULTS))));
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
      remove: (/** @type {bigint} */ entity) => commands.remove(port, [check.id("the entity", entity)]),
      removeMany: (/** @type {Iterable<bigint>} */ entities) =>
        commands.remove(port, check.ids("the entities", entities)),
    }),
  );
}

export function despawns() {
  return new Use(
    (system) => system.despawns(),
    (port) => ({
      despawn: (/** @type {bigint} */ entity) => commands.despawn(port, [check.id("the entity", entity)]),
      despawnMany: (/** @type {Iterable<bigint>} */ entities) =>
        commands.despawn(port, check.ids("the entities", entities)),
    }),
  );
}
