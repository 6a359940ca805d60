// Values of which there is one: resources, private state and settings.

import data from "tickwright:plugin/data@1.0.0";

import { Use } from "./access.js";
import { viewOf } from "./views.js";

/** @import { Access, Call } from "./access.js" */
/** @import { View } from "./views.js" */

/**
 * @param {View} view
 * @param {boolean} isWritten
 * @returns {(port: number, call: Call) => unknown}
 */
function opener(view, isWritten) {
  return (port, { writes }) => {
    const rows = view.decode(data.readValue(port), 1);
    if (!isWritten || !writes) return Object.freeze(rows[0]);
    writes.push(() => data.writeValue(port, view.encodeWhole(rows)));
    return rows[0];
  };
}

/** @param {Access} access To a resource or to settings. */
export function sharedValue({ view, mode }) {
  return new Use(
    (system) =>
      view.kind === "settings" ? system.settings(view.declare()) : system.sharedResource(view.declare(), mode),
    opener(view, mode === "write"),
  );
}

/** @param {unknown} resource */
export function state(resource) {
  const view = viewOf("state()", resource, "resource");
  return new Use((system) => system.privateResource(view.declare()), opener(view, true));
}
