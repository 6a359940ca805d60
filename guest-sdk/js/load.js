// Runs the author's top level, when the plugin is built.

import { console } from "./console.js";
import * as sdk from "./index.js";
import { hostInterface } from "./interfaces.js";
import { settle, takeRejections } from "./promise.js";
import { show } from "./show.js";
import { placeOfSyntaxError, setOrigins, stackOf } from "./source.js";

/** @import { Program } from "./source.js" */

/** What the code that `bundle.mjs` writes knows as `__tickwright`. */
const support = {
  sdk,
  host: hostInterface,
  meta: {},

  /** @param {string} message */
  refuse(message) {
    throw new Error(message);
  },

  /** @param {unknown} name */
  refuseImport(name) {
    throw new Error(
      `${show(name)} is not in the plugin, since the build could not see its name; import it by a literal`,
    );
  },

  /**
   * @param {(self: unknown, args: unknown, body: Function) => unknown} driver
   * @param {string} name
   * @param {unknown} self
   * @param {unknown} args
   * @param {Function} body
   */
  startAsync(driver, name, self, args, body) {
    return driver(self, args, Object.defineProperty(body, "name", { value: name }));
  },
};

/** @param {unknown} error */
function describe(error) {
  try {
    const place = placeOfSyntaxError(error);
    const frames = place ? [`${place.file}:${place.line}`] : stackOf(error);
    return [typeof error === "string" ? error : show(error), ...frames].join("\n    at ").toWellFormed();
  } catch {
    return "the top level threw a value that cannot be shown";
  }
}

/**
 * Gives the source. The rest is freed on return, so that the compiler reuses its memory and the plugin is smaller.
 * @param {string} text
 */
function unpack(text) {
  /** @type {Program} */
  const program = JSON.parse(text);
  setOrigins(program);
  return program.source;
}

/**
 * @param {string} text The JSON of a `Program`.
 * @returns {string | null} What went wrong, if anything did.
 */
export function load(text) {
  try {
    const main = (0, eval)(unpack(text));
    const outcome = settle(main(support, support.refuseImport));
    if (outcome.isPending) {
      const [cause] = takeRejections();
      throw cause ?? "a top-level `await` never ends; there are no timers or I/O to wait for while a plugin is built";
    }
    for (const reason of takeRejections()) console.warn("unhandled rejection at the top level:", describe(reason));
    return null;
  } catch (error) {
    return describe(error);
  }
}
