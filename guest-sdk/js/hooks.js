// Events on their way to their consumers, to change or cancel.

import events from "tickwright:plugin/events@1.0.0";

import { Use } from "./access.js";
import * as check from "./check.js";
import { viewOf } from "./views.js";

/** @import { Call } from "./access.js" */
/** @import { Row } from "./codec.js" */
/** @import { View } from "./views.js" */

class Hook {
  #port;
  #view;
  #writes;
  /** @type {Row[] | undefined} */
  #taken;
  /** @type {Map<Row, number> | undefined} */
  #places;
  #cancelled = new Uint8Array();

  /**
   * @param {number} port
   * @param {View} view
   * @param {Call} call
   */
  constructor(port, view, { writes }) {
    this.#port = port;
    this.#view = view;
    this.#writes = writes;
  }

  get length() {
    return this.#take().length;
  }

  [Symbol.iterator]() {
    return this.#take().values();
  }

  /** @param {Row} event */
  cancel(event) {
    if (!this.#writes) throw new TypeError("`shouldRun` and `chunks` may only read; cancel the event in `run`");
    this.#places ??= new Map(this.#take().map((row, place) => [row, place]));
    const place = this.#places.get(event) ?? check.refuse("the event to cancel", "one that this hook gave", event);
    this.#cancelled[place] = 1;
  }

  #take() {
    if (this.#taken) return this.#taken;
    const [count, bytes] = events.take(this.#port);
    // Only a run's first batch has events, and only it may revise them.
    if (count === 0) return (this.#taken = []);
    const rows = this.#view.decode(bytes, count);
    rows.forEach(this.#writes ? Object.preventExtensions : Object.freeze);
    this.#cancelled = new Uint8Array(count);
    this.#writes?.push(() => events.revise(this.#port, this.#view.encodeColumn(rows), this.#cancelled));
    return (this.#taken = rows);
  }
}

/** @param {unknown} event */
export function hooks(event) {
  const view = viewOf("hooks()", event, "event");
  return new Use(
    (system) => system.hooks(view.declare()),
    (port, call) => new Hook(port, view, call),
  );
}
