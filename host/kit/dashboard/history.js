// What has happened to the shard, newest first.

import { isAimedAt } from "./aim.js";
import { byId, html, keyedList, prose } from "./dom.js";
import { lineOf } from "./events.js";
import { count, plain, shortHash, timeOfDay } from "./format.js";

/** @import { HostEvent } from "./api.js" */

const COMMON_FIELDS = ["event", "seq", "utc_ms", "tick", "backtrace", "rollback", "settings", "builds"];

const filter = byId("history-filter", HTMLSelectElement);
// `seq` alone begins again when the server does.
const showRows = keyedList(byId("events"), (/** @type {HostEvent} */ it) => `${it.seq}@${it.utc_ms}`, createRow);
/** @type {HostEvent[]} */
let events = [];

/** @param {HostEvent[]} history */
export function showHistory(history) {
  events = withLoadsJoined(history);
  if (!isAimedAt(byId("events"))) draw();
}

/**
 * Makes one line of the plugins that one deploy loaded.
 * @param {HostEvent[]} history
 */
function withLoadsJoined(history) {
  /** @type {HostEvent[]} */
  const joined = [];
  for (const event of history) {
    const last = joined.at(-1);
    const isSameDeploy = last && ["event", "tick", "utc_ms", "rollback"].every((key) => last[key] === event[key]);
    if (isSameDeploy && event.event === "loaded") {
      const { seq, utc_ms, tick, rollback } = last;
      const builds = [...(last.builds ?? [last]), event];
      joined[joined.length - 1] = { event: "loaded", seq, utc_ms, tick, rollback, builds };
    } else {
      joined.push(event);
    }
  }
  return joined;
}

function draw() {
  /** @param {HostEvent} it */
  const isWanted = (it) => (filter.value ? lineOf(it).groups.includes(filter.value) : it.event !== "snapshot");
  showRows(events.filter(isWanted).reverse());
}

/** @param {HostEvent} event */
function createRow(event) {
  const { tone, label, text, isLiteral } = lineOf(event);
  /** @param {string} words */
  const nodesOf = (words) => (isLiteral ? [words] : prose(words));
  const fields = Object.entries(event)
    .filter(([name, value]) => !COMMON_FIELDS.includes(name) && value !== null)
    .map(([name, value]) => [name, typeof value === "string" ? value : plain(value)]);
  for (const { plugin, generation, sha256 } of event.builds ?? []) {
    fields.push([plugin, `generation ${generation} (${shortHash(sha256)})`]);
  }
  for (const { name, before, after } of event.settings ?? []) {
    fields.push([name, `from ${before ?? "unset"} to ${after ?? "unset"}`]);
  }
  const pill = html("span", "pill", label ?? event.event);
  pill.dataset.tone = tone;
  const summary = html(
    "summary",
    "",
    html("time", "muted", timeOfDay(event.utc_ms)),
    html("span", "muted tick", typeof event.tick === "number" ? `tick ${count(event.tick)}` : ""),
    html("span", "kind", pill),
    html("span", "grow words", ...nodesOf(text)),
  );
  fields.push(["time", new Date(event.utc_ms).toISOString()]);
  const table = html(
    "dl",
    "fields",
    ...fields.flatMap(([name, text]) => [html("dt", "", name), html("dd", "", ...nodesOf(text))]),
  );
  if (event.backtrace?.length) {
    table.append(html("dt", "", "backtrace"), html("dd", "", html("pre", "", [event.backtrace].flat().join("\n"))));
  }
  return { element: html("details", "", summary, html("div", "inside", table)) };
}

filter.addEventListener("change", draw);
