// How a system says what it uses.

import { FieldType } from "./fields.js";
import { viewOf } from "./views.js";

/** @import { HostSystem } from "tickwright:plugin/declarations@1.0.0" */
/** @import { View } from "./views.js" */

/**
 * One call from the host.
 * @typedef {object} Call
 * @property {number} rows
 * @property {number} dt
 * @property {(() => void)[] | undefined} writes Made once the system returns. A question has none.
 */

/** One entry in a system's `uses`. */
export class Use {
  /**
   * @param {(system: HostSystem) => void} declare
   * @param {(port: number, call: Call) => unknown} open Gives what the system's function receives.
   * @param {number} ports How many `declare` makes. Instances that run never declare, so must count.
   */
  constructor(declare, open, ports = 1) {
    this.declare = declare;
    this.open = open;
    this.ports = ports;
  }
}

/** A view, with the way in which it is used. */
export class Access {
  /**
   * @param {View} view
   * @param {"read" | "snapshot" | "write"} mode
   */
  constructor(view, mode, isOptional = false) {
    this.view = view;
    this.mode = mode;
    this.isOptional = isOptional;
  }
}

/** @param {unknown} view */
export function write(view) {
  return new Access(viewOf("write()", view, "component", "resource"), "write");
}

/** @param {unknown} view */
export function snapshot(view) {
  return new Access(viewOf("snapshot()", view, "component", "resource"), "snapshot");
}

/** @param {unknown} term */
export function optional(term) {
  if (term instanceof FieldType) throw new TypeError("optional() is for a query; a field's type is made by option()");
  const { view, mode } = accessOf("optional()", term, "component");
  return new Access(view, mode, true);
}

/**
 * A bare view is read.
 * @param {string} taker
 * @param {unknown} term
 * @param {import("./views.js").Kind[]} kinds
 */
export function accessOf(taker, term, ...kinds) {
  if (!(term instanceof Access)) return new Access(viewOf(taker, term, ...kinds), "read");
  if (term.isOptional) throw new TypeError(`${taker} cannot take optional(); only query() and all() can`);
  viewOf(taker, term.view, ...kinds);
  return term;
}
