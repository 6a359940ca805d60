// `console`, which writes to the host's log.

import logging from "tickwright:plugin/logging@1.0.0";

import { current } from "./context.js";
import { show } from "./show.js";

/**
 * What top levels logged at build time, when there was no host to tell.
 * @type {[severity: string, line: string][]}
 */
const early = [];

export function logEarlyLines() {
  for (const [severity, line] of early) logging.log(severity, line);
}

/** @param {string} severity */
function logger(severity) {
  return (/** @type {unknown[]} */ ...values) => {
    const words = values.map((value) => (typeof value === "string" ? value : show(value)));
    const line = words.join(" ").toWellFormed();
    if (current.calls > 0) logging.log(severity, line);
    else early.push([severity, line]);
  };
}

export const console = {
  debug: logger("debug"),
  log: logger("info"),
  info: logger("info"),
  warn: logger("warn"),
  error: logger("error"),
};
