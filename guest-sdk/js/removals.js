// The entities that have lost a component.

import events from "tickwright:plugin/events@1.0.0";

import { Use } from "./access.js";
import * as check from "./check.js";
import { viewOf } from "./views.js";

/** @import { Row } from "./codec.js" */
/** @import { View } from "./views.js" */

class Removals {
  #port;
  #view;
  /** @type {{ entity: bigint, despawned: boolean, value: Row }[] | undefined} */
  #taken;

  /**
   * @param {number} port
   * @param {View} view
   */
  constructor(port, view) {
    this.#port = port;
    this.#view = view;
  }

  get length() {
    return this.#take().length;
  }

  get dropped() {
    return Number(events.dropped(this.#port));
  }

  [Symbol.iterator]() {
    return this.#take().values();
  }

  #take() {
    if (this.#taken) return this.#taken;
    const [ids, despawned, bytes] = events.takeRemoved(this.#port);
    const rows = this.#view.decode(bytes, ids.length);
    return (this.#taken = rows.map((value, n) => ({ entity: ids[n], despawned: despawned[n] !== 0, value })));
  }
}

/** @param {unknown} component */
export function removals(component, options = {}) {
  const view = viewOf("removals()", component, "component");
  const limit = check.whole("`limit` of removals()", check.options("removals()", options, ["limit"]).limit ?? 0);
  return new Use(
    (system) => system.removed(view.declare(), limit),
    (port) => new Removals(port, view),
  );
}
