// Changes of structure, which apply at the end of the tick.

import commands from "tickwright:plugin/commands@1.0.0";

import { Use } from "./access.js";
import * as check from "./check.js";
import { viewOf } from "./views.js";

/** @import { Row } from "./codec.js" */
/** @import { View } from "./views.js" */

const DEFAULTS = Object.freeze({});

/**
 * @param {number} port
 * @param {View[]} views
 * @param {Row[][]} bundles
 */
function spawn(port, views, bundles) {
  for (const bundle of bundles) {
    if (!Array.isArray(bundle) || bundle.length > views.length) {
      check.refuse("an entity to spawn", `[${views.map(({ name }) => name).join(", ")}]`, bundle);
    }
  }
  const columns = new Uint8Array(bundles.length * views.reduce((bytes, view) => bytes + view.rowBytes, 0));
  let at = 0;
  views.forEach((view, number) => {
    columns.set(view.encodeNew(bundles.map((bundle) => bundle[number] ?? DEFAULTS)), at);
    at += bundles.length * view.rowBytes;
  });
  return commands.spawn(port, bundles.length, columns);
}

/** @param {unknown[]} components */
export function spawns(...components) {
  const views = components.map((component) => viewOf("spawns()", component, "component"));
  return new Use(
    (system) => system.spawns(views.map((view) => view.declare())),
    (port) => ({
      spawn: (/** @type {Row[]} */ ...bundle) => spawn(port, views, [bundle])[0],
      spawnMany(/** @type {Iterable<Row[]>} */ bundles) {
        const all = check.many("the entities to spawn", bundles);
        const [first, step] = spawn(port, views, all);
        return all.map((_, index) => first + BigInt(index) * step);
      },
    }),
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
