// The slowest recent ticks, and where their time went.

import { isAimedAt } from "./aim.js";
import { byId, html, keyedList } from "./dom.js";
import { count, ms, percent, shareOf, sum, timeOfDay } from "./format.js";

/** @import { SlowTick } from "./api.js" */

const NAMED_PARTS = 6;

const list = byId("slowest");
/** @param {SlowTick} slow */
const keyOf = (slow) => `${slow.tick}@${slow.utc_ms}`;
const showRows = keyedList(list, keyOf, createRow);
/** @type {Map<string, SlowTick>} */
const opened = new Map();

/** @param {SlowTick[]} ticks */
export function showSlowest(ticks) {
  if (isAimedAt(list)) return;
  // A tick that is being read stays, although slower ones have pushed it off the server's list.
  const listed = new Set(ticks.map(keyOf));
  const kept = Array.from(opened.values()).filter((slow) => !listed.has(keyOf(slow)));
  showRows([...ticks, ...kept]);
}

/** @param {SlowTick} slow */
function createRow(slow) {
  const trace = html("a", "", "Trace file");
  Object.assign(trace, { href: `v1/trace?tick=${slow.tick}`, download: `tick-${slow.tick}.json` });
  const summary = html(
    "summary",
    "",
    html("b", "", ms(slow.ms)),
    html("span", "grow clipped", slow.parts[0]?.name ?? ""),
    html("span", "muted", `tick ${count(slow.tick)}`),
  );
  const work = sum(slow.parts.map((part) => part.ms));
  const rest = slow.parts.slice(NAMED_PARTS);
  const others = rest.length > 0 ? [{ name: `${rest.length} more`, ms: sum(rest.map((part) => part.ms)) }] : [];
  const parts = [...slow.parts.slice(0, NAMED_PARTS), ...others].map((part) => {
    const bar = html("i");
    bar.style.width = percent(shareOf(part.ms, work));
    const label = html("div", "spread", html("span", "clipped", part.name), html("span", "muted", ms(part.ms)));
    return html("div", "part", label, html("div", "bar", bar));
  });
  const about = html("p", "spread", html("span", "muted", `${timeOfDay(slow.utc_ms)} · ${slow.level}`), trace);
  const caption = html("small", "part", "Work, summed over the workers");
  const element = html("details", "", summary, html("div", "inside", about, caption, ...parts));
  element.addEventListener("toggle", () => (element.open ? opened.set(keyOf(slow), slow) : opened.delete(keyOf(slow))));
  return { element };
}
