// The entities that have lost a component.

import events from "tickwright:plugin/events@1.0.0";

import { Use } from "./access.js";
import * as check from "./check.js";
import { Taken } from "./events.js";
import { viewOf } from "./views.js";

/** @import { View } from "./views.js" */

/**
 * @param {number} port
 * @param {View} view
 */
function take(port, view) {
  const [ids, despawned, bytes] = events.takeRemoved(port);
  return view.decode(bytes, ids.length).map((value, n) => ({ entity: ids[n], despawned: despawned[n] !== 0, value }));
}

/** @param {unknown} component */
export function removals(component, options = {}) {
  const view = viewOf("removals()", component, "component");
  const limit = check.whole("`limit` of removals()", check.options("removals()", options, ["limit"]).limit ?? 0);
  return new Use(
    (system) => system.removed(view.declare(), limit),
    (port) => new Taken(port, () => take(port, view)),
  );
}
