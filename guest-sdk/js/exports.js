// What the host calls.

import logging from "tickwright:plugin/logging@1.0.0";

import { Cache } from "./cache.js";
import * as check from "./check.js";
import { handOver } from "./commands.js";
import { logEarlyLines } from "./console.js";
import { current } from "./context.js";
import { sendEvents } from "./events.js";
import { hasPromiseWork, settle, takeRejections } from "./promise.js";
import { show } from "./show.js";
import { placeOf, stackOf } from "./source.js";
import { declared } from "./system.js";

/** @import { System } from "./system.js" */

/** @param {unknown} error */
function messageOf(error) {
  try {
    if (error instanceof Error && error.name === "Error" && error.message) return String(error.message);
    return typeof error === "string" ? error : show(error);
  } catch {
    return "it threw a value that cannot be shown";
  }
}

/**
 * Without this, an exception would reach the host as a bare trap.
 * @param {unknown} error
 * @param {System} system Takes the blame when no line of the author's is on the stack.
 * @returns {never}
 */
function fail(error, system) {
  const text = messageOf(error);
  const { file, line } = placeOf(error) ?? system.place;
  const message = `${text.trim().replace(/\s*[\r\n]\s*/g, " ")} at ${file}:${line}`;
  return logging.failWithStack(message.toWellFormed(), stackOf(error));
}

/**
 * Runs the promise jobs that one of a system's functions has left, and gives what the function came to.
 * @param {string} what
 * @param {any} result
 */
function finish(what, result) {
  if (typeof result !== "object" && !hasPromiseWork) return result;
  // Once bundled, an async generator looks like a plain function until it is called.
  if (result?.[Symbol.asyncIterator]) throw new TypeError(`${what} cannot be a generator, since nothing resumes it`);
  const { isPending, value } = settle(result);
  const reasons = takeRejections();
  if (reasons.length > 0) throw reasons[0];
  if (isPending) {
    throw new Error(
      `${what} returned a promise that is still pending; a call cannot wait for a later tick, so use state() or timers()`,
    );
  }
  return value;
}

/**
 * @template T
 * @param {number} number
 * @param {number} dt
 * @param {(system: System) => T} action
 */
function enter(number, dt, action) {
  current.calls++;
  current.dt = dt;
  try {
    Cache.beginCall();
    const answer = action(declared[number]);
    Cache.endCall();
    sendEvents();
    handOver();
    return answer;
  } catch (error) {
    return fail(error, declared[number]);
  }
}

export const systems = {
  declare() {
    logEarlyLines();
    if (declared.length === 0) {
      logging.fail(
        "it declares no system; call system(name, { run }) at the top level of plugin.js or plugin.ts, or of a file that it imports",
      );
    }
    for (const number of declared.keys()) enter(number, 0, (system) => system.declare());
  },

  /** @type {(number: number, rows: number, dt: number) => void} */
  run(number, rows, dt) {
    enter(number, dt, (system) => {
      /** @type {(() => void)[]} */
      const writes = [];
      let result = system.run(system.open({ rows, dt, writes }));
      if (result !== undefined || hasPromiseWork) result = finish("`run`", result);
      if (system.isValidator && result !== undefined) {
        throw new TypeError(`a validator refuses by throwing, and must return nothing, not ${show(result)}`);
      }
      for (const write of writes) write();
    });
  },

  /** @type {(number: number, dt: number) => boolean} */
  shouldRun(number, dt) {
    return enter(number, dt, (system) => {
      const result = system.shouldRun?.(system.open({ rows: 0, dt, writes: undefined }));
      return check.flag("what `shouldRun` returns", finish("`shouldRun`", result));
    });
  },

  /** @type {(number: number, dt: number) => number} */
  countChunks(number, dt) {
    return enter(number, dt, (system) => {
      const result = system.countChunks?.(system.open({ rows: 0, dt, writes: undefined }));
      return check.whole("what `chunks` returns", finish("`chunks`", result));
    });
  },
};
