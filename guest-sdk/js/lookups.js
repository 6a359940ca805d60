// Other entities, by id and by distance.

import data from "tickwright:plugin/data@1.0.0";
import space from "tickwright:plugin/space@1.0.0";

import { Use, accessOf } from "./access.js";
import { Cache } from "./cache.js";
import * as check from "./check.js";

/** @import { Neighbourhoods } from "tickwright:plugin/space@1.0.0" */
/** @import { Access } from "./access.js" */
/** @import { Row } from "./codec.js" */
/** @import { View } from "./views.js" */

class Lookup {
  #port;
  #view;
  #mode;
  #cache;

  /**
   * @param {number} port
   * @param {Access} access
   */
  constructor(port, { view, mode }) {
    this.#port = port;
    this.#view = view;
    this.#mode = mode;
    this.#cache = Cache.of(port, view.rowBytes);
  }

  /** @param {bigint} entity */
  get(entity) {
    const bytes = this.#cache.get(check.id("the entity", entity));
    return bytes && this.#view.decode(bytes, 1)[0];
  }

  /** @param {Iterable<bigint>} entities */
  getMany(entities) {
    const ids = check.ids("the entities", entities);
    this.#cache.sendWrites();
    const [found, bytes] = data.get(this.#port, ids);
    return this.#view.decode(bytes, found.length).map((row, index) => (found[index] ? row : undefined));
  }

  /**
   * @param {bigint} entity
   * @param {Row} row
   */
  set(entity, row) {
    return this.#cache.set(check.id("the entity", entity), this.#encode([row]));
  }

  /**
   * @param {Iterable<bigint>} entities
   * @param {Iterable<Row>} rows
   */
  setMany(entities, rows) {
    const ids = check.ids("the entities", entities);
    return this.#cache.setMany(ids, this.#encode(check.oneEach(ids, rows)));
  }

  /**
   * @param {bigint} entity
   * @param {(row: Row) => void} change
   */
  update(entity, change) {
    const row = this.get(entity);
    if (!row) return false;
    change(row);
    return this.set(entity, row);
  }

  /** @param {Row[]} rows */
  #encode(rows) {
    if (this.#mode !== "write") throw new TypeError(`writing ${this.#view.name} by id needs lookup(write(…))`);
    return this.#view.encodeWhole(rows);
  }
}

/** @param {unknown} term */
export function lookup(term) {
  const access = accessOf("lookup()", term, "component");
  return new Use(
    (system) => system.lookup(access.view.declare(), access.mode),
    (port) => new Lookup(port, access),
  );
}

/** @param {unknown} point */
function coordinatesOf(point) {
  const axes = check.many("a point", point);
  if (axes.length !== 2 && axes.length !== 3) check.refuse("a point", "two or three coordinates", point);
  return [axes[0], axes[1], axes[2] ?? 0].map((axis) => check.number("a coordinate", axis));
}

class Nearby {
  #port;
  #view;

  /**
   * @param {number} port
   * @param {View} view
   */
  constructor(port, view) {
    this.#port = port;
    this.#view = view;
  }

  /**
   * @param {Iterable<bigint>} entities
   * @param {number} radius
   * @param {number} limit
   */
  around(entities, radius, limit) {
    const ids = check.ids("the entities", entities);
    Cache.sendAllWrites();
    return this.#unpack(
      space.around(this.#port, ids, check.number("the radius", radius), check.whole("the limit", limit)),
    );
  }

  /**
   * @param {Iterable<number[]>} points
   * @param {number} radius
   * @param {number} limit
   */
  near(points, radius, limit, realm = 0n) {
    const centres = check.many("the points", points).map(coordinatesOf);
    check.id("the realm", realm);
    Cache.sendAllWrites();
    return this.#unpack(
      space.near(this.#port, realm, centres, check.number("the radius", radius), check.whole("the limit", limit)),
    );
  }

  /** @param {Neighbourhoods} found */
  #unpack([ends, ids, offsets, bytes]) {
    const values = this.#view.decode(bytes, ids.length);
    let index = 0;
    return Array.from(ends, (end) => {
      const neighbours = [];
      for (; index < end; index++) {
        const offset = [offsets[3 * index], offsets[3 * index + 1], offsets[3 * index + 2]];
        neighbours.push({ entity: ids[index], offset, value: values[index] });
      }
      return neighbours;
    });
  }
}

/** @param {unknown} term */
export function nearby(term) {
  const { view, mode } = accessOf("nearby()", term, "component");
  if (mode === "write") throw new TypeError("nearby() only reads; write to what it finds through a lookup()");
  return new Use(
    (system) => system.nearby(view.declare(), mode),
    (port) => new Nearby(port, view),
  );
}
