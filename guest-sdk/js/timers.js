// Events for later. Starting and cancelling a timer are commands, so they keep their order among the others.

import hostTimers from "tickwright:plugin/timers@1.0.0";

import { Use } from "./access.js";
import * as check from "./check.js";
import { handOver } from "./commands.js";
import { viewOf } from "./views.js";

/** @param {unknown} event */
export function timers(event) {
  const view = viewOf("timers()", event, "event");
  return new Use(
    (system) => system.timers(view.declare()),
    (port) => ({
      start(/** @type {number} */ seconds, row = {}) {
        handOver();
        return hostTimers.start(port, check.number("the seconds of a timer", seconds), view.encodeNew([row]));
      },
      cancel(/** @type {bigint} */ timer) {
        handOver();
        hostTimers.cancel(port, check.id("the timer", timer));
      },
    }),
  );
}
