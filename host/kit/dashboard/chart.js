// Tick time against its budget, over bands of the overload level.

import { byId, html, setText, svg } from "./dom.js";
import { LEVELS, count, loadState, ms } from "./format.js";

/** @import { HostEvent, Tick } from "./api.js" */
/** @typedef {{ x: (tick: number) => number, y: (ms: number) => number }} Scale */

const KEPT_TICKS = 3600;
const MARGIN = { left: 58, right: 14, top: 20, bottom: 22 };
const LABEL_CHARACTER_PX = 6.4;
const MARKED_EVENTS = new Map([
  ["loaded", "deploy"],
  ["removed", "deploy"],
  ["config", "deploy"],
  ["assets", "deploy"],
  ["fault", "fault"],
]);

const chart = byId("chart", SVGSVGElement);
const spanChoice = byId("chart-span", HTMLSelectElement);
/** @type {Tick[]} */
let ticks = [];
/** @type {HostEvent[]} */
let events = [];
/** @type {number | undefined} */
let pointerX;

/** The first tick that the chart lacks. */
export const nextTick = () => (ticks.at(-1)?.tick ?? -1) + 1;

export function forgetTicks() {
  ticks = [];
}

/**
 * @param {Tick[]} newTicks
 * @param {HostEvent[]} history
 */
export function showTicks(newTicks, history) {
  ticks = ticks.concat(newTicks).slice(-KEPT_TICKS);
  events = history;
  draw();
}

function draw() {
  const { width, height } = chart.getBoundingClientRect();
  if (width === 0) return;
  const end = nextTick();
  const first = Math.max(end - Number(spanChoice.value), ticks[0]?.tick ?? 0);
  const shown = ticks.filter((it) => it.tick >= first);
  if (shown.length === 0) {
    chart.replaceChildren();
    setText(byId("chart-readout"), "No tick has run yet");
    return;
  }
  const ceiling = ceilingFor(shown);
  const [plotWidth, plotHeight] = [width - MARGIN.left - MARGIN.right, height - MARGIN.top - MARGIN.bottom];
  /** @type {Scale} */
  const scale = {
    x: (tick) => MARGIN.left + ((tick - first) / (end - first)) * plotWidth,
    y: (time) => MARGIN.top + (1 - Math.min(time / ceiling, 1)) * plotHeight,
  };
  chart.replaceChildren(
    ...bands(shown, scale),
    ...multiples(0, ceiling, plotHeight / 36).flatMap((time) => [
      svg("line", { class: "grid", x1: MARGIN.left, x2: scale.x(end), y1: scale.y(time), y2: scale.y(time) }),
      svg("text", { x: MARGIN.left - 8, y: scale.y(time) + 4, "text-anchor": "end" }, `${Number(time.toFixed(2))} ms`),
    ]),
    ...multiples(first, end - 1, Math.min(plotWidth / 90, end - first))
      .filter((tick) => scale.x(tick) < width - 30)
      .map((tick) => svg("text", { x: scale.x(tick), y: height - 5, "text-anchor": "middle" }, count(tick))),
    ...curves(shown, scale),
    ...marks(first, end, scale),
    ...cursor(shown, scale),
  );
}

/**
 * One stall must not flatten the rest, so the worst hundredth may go off the top.
 * @param {Tick[]} shown
 */
function ceilingFor(shown) {
  const times = shown.map((it) => it.ms).sort((a, b) => a - b);
  return 1.15 * Math.max(times[Math.floor((times.length - 1) * 0.99)], ...shown.map((it) => it.budget_ms));
}

/**
 * Round numbers from `low` to `high`, about `most` of them at most.
 * @param {number} low
 * @param {number} high
 * @param {number} most
 */
function multiples(low, high, most) {
  const rough = (high - low) / Math.max(most, 1) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const [from, to] = [Math.ceil(low / step), Math.floor(high / step)];
  return Array.from({ length: to - from + 1 }, (_, index) => (from + index) * step);
}

/**
 * Groups neighbours that have the same key.
 * @param {Tick[]} shown
 * @param {(tick: Tick) => unknown} keyOf
 */
function runsOf(shown, keyOf) {
  /** @type {Tick[][]} */
  const runs = [];
  shown.forEach((tick, index) => {
    if (index === 0 || keyOf(tick) !== keyOf(shown[index - 1])) runs.push([]);
    runs[runs.length - 1].push(tick);
  });
  return runs;
}

/**
 * @param {Tick[]} run
 * @param {Scale} scale
 */
const extent = (run, { x }) => [x(run[0].tick), x(run[run.length - 1].tick + 1)];

/**
 * @param {Tick[]} shown
 * @param {Scale} scale
 */
function bands(shown, scale) {
  const overloaded = runsOf(shown, loadState).filter(([tick]) => tick.level !== "normal");
  return overloaded.map((run) => {
    const [[left, right], [tick]] = [extent(run, scale), run];
    const labels = [loadState(tick), tick.multiplier > 1 ? `×${tick.multiplier}` : ""];
    const label = labels.find((text) => text.length * LABEL_CHARACTER_PX + 6 < right - left) ?? "";
    return svg(
      "g",
      { class: "band", "data-level": tick.level },
      svg("rect", { x: left, width: right - left, y: 0, height: scale.y(0) }),
      svg("line", { x1: left, x2: right, y1: 1, y2: 1 }),
      svg("text", { x: left + 4, y: 15 }, label),
    );
  });
}

/**
 * Where ticks share a pixel the slowest stands for them, so that no spike is lost.
 * @param {Tick[]} shown
 * @param {Scale} scale
 */
function curves(shown, scale) {
  const { x, y } = scale;
  const slowest = runsOf(shown, (it) => Math.floor(x(it.tick))).map(slowestOf);
  const points = slowest.map((it) => `${x(it.tick + 0.5).toFixed(1)},${y(it.ms).toFixed(1)}`).join(" ");
  const [left, right] = extent(shown, scale);
  const budget = runsOf(shown, (it) => it.budget_ms).flatMap((run) =>
    extent(run, scale).map((edge) => `${edge},${y(run[0].budget_ms)}`),
  );
  return [
    svg("polygon", { class: "time-area", points: `${left},${y(0)} ${points} ${right},${y(0)}` }),
    svg("polyline", { class: "time", points }),
    svg("polyline", { class: "budget", points: budget.join(" ") }),
  ];
}

/** @param {Tick[]} run */
const slowestOf = (run) => run.reduce((worst, it) => (it.ms > worst.ms ? it : worst));

/**
 * @param {number} first
 * @param {number} end
 * @param {Scale} scale
 */
function marks(first, end, { x, y }) {
  return events.flatMap(({ event, tick = -1 }) => {
    const kind = MARKED_EVENTS.get(event);
    const isShown = kind && tick >= first && tick <= end;
    return isShown ? [svg("path", { class: `mark ${kind}`, d: `M${x(tick)},${y(0) - 7} l5,9 h-10 z` })] : [];
  });
}

/**
 * Describes the tick under the pointer, or else the slowest.
 * @param {Tick[]} shown
 * @param {Scale} scale
 */
function cursor(shown, { x, y }) {
  const pointed = shown.findLast((it) => x(it.tick) <= (pointerX ?? -1));
  const tick = pointed ?? slowestOf(shown);
  const figures = `${ms(tick.ms)} of ${ms(tick.budget_ms)}, ${ms(tick.late_ms)} late, ${loadState(tick)}`;
  setText(byId("chart-readout"), `${pointed ? "Tick" : "Slowest is tick"} ${count(tick.tick)}: ${figures}`);
  const centre = x(tick.tick + 0.5);
  return pointed ? [svg("line", { class: "cursor", x1: centre, x2: centre, y1: MARGIN.top, y2: y(0) })] : [];
}

byId("chart-legend").append(
  ...["time", "budget", "deploy", "fault"].map((name) => html("li", `key-${name}`, name)),
  ...LEVELS.slice(1).map((level) => {
    const key = html("li", "key-level", level);
    key.dataset.level = level;
    return key;
  }),
);
chart.addEventListener("pointermove", (event) => {
  pointerX = event.clientX - chart.getBoundingClientRect().left;
  draw();
});
chart.addEventListener("pointerleave", () => {
  pointerX = undefined;
  draw();
});
spanChoice.addEventListener("change", draw);
addEventListener("resize", draw);
