// Events in and out.

import events from "tickwright:plugin/events@1.0.0";

import { Use } from "./access.js";
import { ByteBuffer } from "./buffer.js";
import * as check from "./check.js";
import { viewOf } from "./views.js";

/** @import { Row } from "./codec.js" */
/** @import { View } from "./views.js" */

/** What a run takes from one of the host's queues. It is fetched on first use. */
export class Taken {
  #port;
  #take;
  /** @type {unknown[] | undefined} */
  #taken;

  /**
   * @param {number} port
   * @param {() => unknown[]} take
   */
  constructor(port, take) {
    this.#port = port;
    this.#take = take;
  }

  get length() {
    return this.#items().length;
  }

  get dropped() {
    return Number(events.dropped(this.#port));
  }

  [Symbol.iterator]() {
    return this.#items().values();
  }

  #items() {
    return (this.#taken ??= this.#take());
  }
}

/**
 * @param {View} view
 * @param {[number, Uint8Array]} lot
 */
function decode(view, lot) {
  return lot[0] === 0 ? [] : view.decode(lot[1], lot[0]);
}

class Inbox extends Taken {
  #port;
  #view;
  /** @type {Row[] | undefined} */
  #ofRun;

  /**
   * @param {number} port
   * @param {View} view
   */
  constructor(port, view) {
    super(port, () => decode(view, events.take(port)));
    this.#port = port;
    this.#view = view;
  }

  get ofRun() {
    return (this.#ofRun ??= decode(this.#view, events.peek(this.#port)));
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
