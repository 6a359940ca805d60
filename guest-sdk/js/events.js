// Events in and out.

import events from "tickwright:plugin/events@1.0.0";

import { Use } from "./access.js";
import { ByteBuffer } from "./buffer.js";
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

/** Enough to make the call to the host cheap, and few enough for a flood to meet its limit. */
const MAX_UNSENT = 256;

/** Events of one kind that have yet to go to the host. Two ports for that kind share it, to keep their order. */
class Unsent {
  port = 0;
  count = 0;
  rows = new ByteBuffer();

  send() {
    if (this.count > 0) events.emit(this.port, this.count, this.rows.take());
    this.count = 0;
  }
}

/** @type {Map<string, Unsent>} */
const unsentByName = new Map();

export function sendEvents() {
  for (const unsent of unsentByName.values()) unsent.send();
}

class Emitter {
  #port;
  #view;
  #unsent;

  /**
   * @param {number} port
   * @param {View} view
   */
  constructor(port, view) {
    this.#port = port;
    this.#view = view;
    this.#unsent = unsentByName.get(view.name) ?? new Unsent();
    unsentByName.set(view.name, this.#unsent);
  }

  emit(row = {}) {
    const bytes = this.#view.encodeNew([row]);
    const unsent = this.#unsent;
    if (unsent.port !== this.#port) unsent.send();
    unsent.port = this.#port;
    unsent.rows.push(bytes);
    if (++unsent.count === MAX_UNSENT || unsent.rows.isFull) unsent.send();
  }

  /** @param {Iterable<Row>} rows */
  emitMany(rows) {
    const all = check.many("the events", rows);
    const bytes = this.#view.encodeNew(all);
    this.#unsent.send();
    events.emit(this.#port, all.length, bytes);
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
