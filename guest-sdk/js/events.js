// Events in and out.

import events from "tickwright:plugin/events@1.0.0";

import { Use } from "./access.js";
import * as check from "./check.js";
import { viewOf } from "./views.js";

/** @import { Row } from "./codec.js" */
/** @import { View } from "./views.js" */

class Inbox {
  #port;
  #view;
  /** @type {Row[] | undefined} */
  #taken;
  /** @type {Row[] | undefined} */
  #ofRun;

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

  get ofRun() {
    return (this.#ofRun ??= this.#decode(events.peek(this.#port)));
  }

  get dropped() {
    return Number(events.dropped(this.#port));
  }

  [Symbol.iterator]() {
    return this.#take().values();
  }

  #take() {
    return (this.#taken ??= this.#decode(events.take(this.#port)));
  }

  /** @param {[number, Uint8Array]} lot */
  #decode(lot) {
    return lot[0] === 0 ? [] : this.#view.decode(lot[1], lot[0]);
  }
}

/** @param {unknown} event */
export function consumes(event, options = {}) {
  const view = viewOf("consumes()", event, "event");
  const limit = check.whole("`limit` of consumes()", check.options("consumes()", options, ["limit"]).limit ?? 0);
  return new Use(
    (system) => system.consumes(view.declare(), limit),
    (port) => new Inbox(port, view),
  );
}

class Emitter {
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

  emit(row = {}) {
    events.emit(this.#port, 1, this.#view.encodeNew([row]));
  }

  /** @param {Iterable<Row>} rows */
  emitMany(rows) {
    const all = check.many("the events", rows);
    events.emit(this.#port, all.length, this.#view.encodeNew(all));
  }
}

/** @param {unknown} event */
export function emits(event) {
  const view = viewOf("emits()", event, "event");
  return new Use(
    (system) => system.emits(view.declare()),
    (port) => new Emitter(port, view),
  );
}
