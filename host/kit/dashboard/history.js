// What has happened to the shard, newest first.

import { byId, html, keyedList } from "./dom.js";
import { compact, count, loadState, plain, timeOfDay } from "./format.js";

/** @import { HostEvent } from "./api.js" */
/** @typedef {{ group: string, tone: string, describe?: (event: HostEvent) => string }} Kind */

/** @type {Record<string, Kind | undefined>} */
const KINDS = {
  loaded: {
    group: "deploy",
    tone: "good",
    describe: (it) => `${it.plugin}, generation ${it.generation} (${it.sha256.slice(0, 8)})`,
  },
  removed: { group: "deploy", tone: "info", describe: (it) => it.plugin },
  migrated: { group: "deploy", tone: "good", describe: (it) => it.system },
  config: { group: "deploy", tone: "good", describe: () => "New settings apply" },
  assets: { group: "deploy", tone: "good", describe: () => "New assets apply" },
  rejected: { group: "deploy trouble", tone: "bad", describe: (it) => it.reason },
  "set-aside": { group: "deploy trouble", tone: "warning", describe: (it) => `${it.plugin}: ${it.reason}` },
  reassigned: { group: "deploy trouble", tone: "warning", describe: (it) => it.reason },
  "rolled-back": {
    group: "deploy trouble",
    tone: "warning",
    describe: (it) => `${it.plugins.join(", ") || "A deploy"}, as ${it.reason}`,
  },
  fault: {
    group: "trouble",
    tone: "bad",
    describe: (it) => `${it.system} (${it.kind}${it.quarantined ? ", now quarantined" : ""}): ${it.message}`,
  },
  overrun: {
    group: "trouble",
    tone: "warning",
    describe: (it) => `${it.system} is over its budget, with ${compact(it.fuel)} fuel`,
  },
  "over-share": { group: "trouble", tone: "warning", describe: (it) => `${it.system} is over its plugin's share` },
  level: {
    group: "level",
    tone: "info",
    describe: (it) =>
      `${loadState({ level: it.level, multiplier: it.multiplier })}, by ${it.signal}` +
      (it.costliest?.length ? `; costliest: ${it.costliest.join(", ")}` : ""),
  },
  "snapshot-failed": { group: "trouble", tone: "bad" },
  "drain-overdue": { group: "trouble", tone: "bad" },
};
const COMMON_FIELDS = ["event", "seq", "utc_ms", "tick", "backtrace"];

const filter = byId("history-filter", HTMLSelectElement);
// `seq` alone begins again when the server does.
const showRows = keyedList(byId("events"), (/** @type {HostEvent} */ it) => `${it.seq}@${it.utc_ms}`, createRow);
/** @type {HostEvent[]} */
let events = [];

/** @param {HostEvent[]} history */
export function showHistory(history) {
  events = history;
  showRows(events.filter((it) => (KINDS[it.event]?.group ?? "").includes(filter.value)).reverse());
}

/** @param {HostEvent} event */
function createRow(event) {
  const kind = KINDS[event.event];
  const fields = Object.entries(event)
    .filter(([name, value]) => !COMMON_FIELDS.includes(name) && value !== null)
    .map(([name, value]) => [name, typeof value === "string" ? value : plain(value)]);
  const pill = html("span", "pill", event.event);
  pill.dataset.tone = kind?.tone ?? "";
  const summary = html(
    "summary",
    "",
    html("time", "muted", timeOfDay(event.utc_ms)),
    html("span", "muted tick", typeof event.tick === "number" ? `tick ${count(event.tick)}` : ""),
    html("span", "kind", pill),
    html("span", "grow clipped", kind?.describe?.(event) ?? fields.map((field) => field.join(": ")).join(" · ")),
  );
  fields.push(["time", new Date(event.utc_ms).toISOString()]);
  const table = html("dl", "fields", ...fields.flatMap(([name, text]) => [html("dt", "", name), html("dd", "", text)]));
  if (event.backtrace?.length) {
    table.append(html("dt", "", "backtrace"), html("dd", "", html("pre", "", [event.backtrace].flat().join("\n"))));
  }
  return { element: html("details", "", summary, html("div", "inside", table)) };
}

filter.addEventListener("change", () => showHistory(events));
