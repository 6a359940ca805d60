// Draws the plan, with each system's live cost, and explains the edges of the chosen one.

import { rememberChoice } from "./address.js";
import { button, byId, html, prose, setText, svg } from "./dom.js";
import { ms, shareOf, source, sum } from "./format.js";
import { layOut } from "./layout.js";

/** @import { Costs, Edge, Plan } from "./api.js" */
/** @import { Place, Route } from "./layout.js" */
/** @typedef {{ left: number, right: number, y: number }} Label */

const NODE_HEIGHT = 40;
const LAYER_HEIGHT = 80;
const PHASE_NAME_WIDTH = 76;
const CHARACTER_PX = { name: 7.3, label: 6.1 };
/** Below this scale the text is too small, and the drawing scrolls instead. */
const LEAST_SCALE = 0.75;

/**
 * Labels and sentences read along the arrow, from the earlier system to the later.
 * @type {Record<string, { family: string, label?: string, explain: (edge: Edge) => string } | undefined>}
 */
const REASONS = {
  after: {
    family: "declared",
    label: "before",
    explain: (it) => `${it.from} goes before ${it.to}, which asks for that`,
  },
  before: { family: "declared", label: "before", explain: (it) => `${it.from} asks to go before ${it.to}` },
  requires: { family: "declared", label: "required by", explain: (it) => `${it.from} is required by ${it.to}` },
  phase: {
    family: "phase",
    explain: (it) => `${it.from} is in an earlier phase than ${it.to}, and both use ${it.data}`,
  },
  event: { family: "event", explain: (it) => `${it.from} emits ${it.data} for ${it.to}` },
  access: { family: "access", explain: (it) => `${it.from} writes ${it.data} for ${it.to}` },
  conflict: {
    family: "conflict",
    explain: (it) => `${it.from} goes before ${it.to} by name, as both write ${it.data}`,
  },
  keys: {
    family: "access",
    explain: (it) => `${it.from} goes before ${it.to} by name, as ${it.data} has a unique field`,
  },
};

const drawing = byId("plan", SVGSVGElement);
/** @type {Plan} */
let plan = { before: [], systems: [], after: [], edges: [], warnings: [], notes: [] };
/** @type {Map<string, { group: SVGGElement, heat: SVGRectElement, cost: SVGTextElement }>} */
const nodes = new Map();
/** @type {Map<Edge, SVGGElement>} */
const arrows = new Map();
/** @type {string | undefined} */
let chosen;

/** @param {Plan} newPlan */
export function showPlan(newPlan) {
  if (JSON.stringify(newPlan) === JSON.stringify(plan)) return;
  const isFirst = nodes.size === 0;
  plan = newPlan;
  draw();
  choose(chosen);
  if (isFirst) scrollToStart();
  const notes = [
    ...plan.warnings.map((text) => html("li", "warning", ...prose(text))),
    ...plan.notes.map((text) => html("li", "", ...prose(text))),
  ];
  byId("graph-notes").hidden = notes.length === 0;
  byId("graph-notes").replaceChildren(heading("Warnings and notes"), html("ul", "remarks", ...notes));
}

/** Brings the chosen system into sight, or else the middle of a drawing that is wider than the screen. */
function scrollToStart() {
  const frame = byId("plan-frame");
  frame.scrollLeft = (frame.scrollWidth - frame.clientWidth) / 2;
  nodes.get(chosen ?? "")?.group.scrollIntoView({ block: "center", inline: "center" });
}

/** @param {URLSearchParams} choice */
export function openGraph(choice) {
  choose(choice.get("system") ?? undefined);
}

/** @param {Costs} costs */
export function showPlanCosts({ systems, engine }) {
  const parts = [...systems, ...engine.map((track) => ({ ...track, state: "running" }))];
  const total = sum(parts.map((part) => part.time_ms));
  for (const { name, time_ms: time, state } of parts) {
    const node = nodes.get(name);
    if (!node) continue;
    const isWorking = state === "running" || state === "throttled";
    setText(node.cost, isWorking ? ms(time) : state);
    node.heat.style.opacity = String(Math.min(shareOf(time, total) * 1.2, 0.5));
    node.group.classList.toggle("idle", !isWorking);
  }
}

/** @param {string} name */
const widthOf = (name) => Math.max(name.length, 11) * CHARACTER_PX.name + 20;
/** @param {number} layer The engine's first tracks are in layer -1. */
const middleOf = (layer) => (layer + 1.5) * LAYER_HEIGHT;
/** @param {Edge} edge */
const explain = (edge) => REASONS[edge.reason]?.explain(edge) ?? `${edge.from} goes before ${edge.to}`;
/** @param {string} text */
const heading = (text) => html("div", "heading", html("h2", "wraps", text));

function draw() {
  const { systems, routes, phases, width: graphWidth, layerCount } = layOut(plan, widthOf);
  const inner = Math.max(graphWidth, ...[plan.before, plan.after].map(rowWidth));
  const [width, height] = [inner + PHASE_NAME_WIDTH + 40, (layerCount + 2) * LAYER_HEIGHT];
  const bands = [
    { name: "engine", firstLayer: -1, lastLayer: -1 },
    ...phases,
    { name: "engine", firstLayer: layerCount, lastLayer: layerCount },
  ];
  nodes.clear();
  arrows.clear();
  /** @type {Label[]} */
  const labels = [];
  drawing.setAttribute("viewBox", `${-PHASE_NAME_WIDTH} 0 ${width} ${height}`);
  Object.assign(drawing.style, { minWidth: `${width * LEAST_SCALE}px`, maxHeight: `${height}px` });
  drawing.replaceChildren(
    ...bands.map(({ name, firstLayer, lastLayer }, index) => {
      const y = middleOf(firstLayer - 0.5);
      return svg(
        "g",
        { class: index % 2 === 0 ? "stage shaded" : "stage" },
        // Wider than the view box, to fill the panel around a narrow drawing.
        svg("rect", { x: -2000, width: width + 4000, y, height: middleOf(lastLayer + 0.5) - y }),
        svg("text", { x: 14 - PHASE_NAME_WIDTH, y: y + 20 }, name),
      );
    }),
    ...routes.map((route) => drawArrow(route, labels)),
    ...drawTracks(plan.before, -1, inner),
    ...Array.from(systems, ([name, place]) => drawSystem(name, place)),
    ...drawTracks(plan.after, layerCount, inner),
  );
}

/** @param {string[]} tracks */
const rowWidth = (tracks) => sum(tracks.map((name) => widthOf(name) + 18));

/**
 * @param {string[]} tracks
 * @param {number} layer
 * @param {number} inner
 */
function drawTracks(tracks, layer, inner) {
  return tracks.map((name, index) => {
    const x = (inner - rowWidth(tracks)) / 2 + rowWidth(tracks.slice(0, index)) + widthOf(name) / 2;
    return drawNode(name, x, layer, "node track");
  });
}

/**
 * @param {string} name
 * @param {Place} place
 */
function drawSystem(name, { x, layer }) {
  const group = drawNode(name, x, layer, "node");
  for (const [attribute, value] of [
    ["tabindex", "0"],
    ["role", "button"],
    ["aria-label", name],
  ]) {
    group.setAttribute(attribute, value);
  }
  const toggle = () => rememberChoice("graph", name === chosen ? {} : { system: name });
  group.addEventListener("click", toggle);
  group.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    toggle();
  });
  return group;
}

/**
 * @param {string} name
 * @param {number} x
 * @param {number} layer
 * @param {string} className
 */
function drawNode(name, x, layer, className) {
  const box = { x: -widthOf(name) / 2, y: -NODE_HEIGHT / 2, width: widthOf(name), height: NODE_HEIGHT, rx: 7 };
  const [heat, cost] = [svg("rect", { ...box, class: "heat" }), svg("text", { y: 13, class: "cost" })];
  const group = svg(
    "g",
    { class: className, transform: `translate(${x} ${middleOf(layer)})` },
    svg("rect", { ...box, class: "box" }),
    heat,
    svg("text", { y: -3 }, name),
    cost,
  );
  nodes.set(name, { group, heat, cost });
  return group;
}

/**
 * @param {Route} route
 * @param {Label[]} labels Those placed so far. One that fits nowhere is left to the tooltip.
 */
function drawArrow({ edge, places }, labels) {
  const hops = places.slice(1).map((lower, index) => {
    const upper = places[index];
    return {
      x1: port(upper, lower, upper.below),
      y1: middleOf(upper.layer) + NODE_HEIGHT / 2,
      x2: port(lower, upper, lower.above),
      y2: middleOf(lower.layer) - NODE_HEIGHT / 2,
    };
  });
  const curves = hops.map(
    ({ x1, y1, x2, y2 }) => `${x1},${y1} C${x1},${(y1 + y2) / 2} ${x2},${(y1 + y2) / 2 - 5} ${x2},${y2 - 5}`,
  );
  const tip = hops[hops.length - 1];
  const group = svg(
    "g",
    { class: `edge ${REASONS[edge.reason]?.family ?? ""}` },
    svg("title", {}, explain(edge)),
    svg("path", { class: "line", d: `M${curves.join(" L")}` }),
    svg("path", { class: "tip", d: `M${tip.x2},${tip.y2} l-4,-7 h8 z` }),
  );
  const text = edge.data ?? REASONS[edge.reason]?.label ?? "before";
  const reach = (text.length * CHARACTER_PX.label) / 2 + 3;
  const spots = hops
    .toReversed()
    .map(({ x1, y1, x2, y2 }) => ({ left: (x1 + x2) / 2 - reach, right: (x1 + x2) / 2 + reach, y: (y1 + y2) / 2 }));
  const spot = spots.find((it) =>
    labels.every(({ left, right, y }) => y !== it.y || left > it.right || right < it.left),
  );
  if (spot) {
    labels.push(spot);
    group.append(svg("text", { x: spot.left + reach, y: spot.y + 2 }, text));
  }
  arrows.set(edge, group);
  return group;
}

/**
 * Spreads a system's edges along its side, in the order of their other ends.
 * @param {Place} place
 * @param {Place} other
 * @param {Place[]} others
 */
function port(place, other, others) {
  const rank = others.filter((it) => it.x < other.x).length;
  return place.x + ((rank + 1) / (others.length + 1) - 0.5) * place.width;
}

/** @param {string | undefined} name */
function choose(name) {
  const system = plan.systems.find((it) => it.name === name);
  // The address can name a system before the plan has come.
  chosen = name;
  byId("graph-detail").classList.toggle("chosen", Boolean(system));
  const incoming = plan.edges.filter((edge) => edge.to === chosen);
  const outgoing = plan.edges.filter((edge) => edge.from === chosen);
  const related = new Set([chosen, ...incoming.map((edge) => edge.from), ...outgoing.map((edge) => edge.to)]);
  for (const [nodeName, { group }] of nodes) {
    group.classList.toggle("chosen", nodeName === chosen);
    group.classList.toggle("faded", Boolean(system) && !related.has(nodeName));
  }
  for (const [edge, group] of arrows) {
    group.classList.toggle("faded", Boolean(system) && edge.from !== chosen && edge.to !== chosen);
  }
  if (!system) {
    const text = `Systems with no path between them may run at the same time. ${arrows.size} of ${plan.edges.length} edges are drawn, as longer paths imply the rest. Choose a system to see all of its edges, and why.`;
    byId("graph-detail").replaceChildren(heading("Edges"), html("p", "empty", text));
    return;
  }
  const options = [...system.options, ...(system.offset === null ? [] : [`tick_offset = ${system.offset}`])];
  const facts = {
    phase: system.phase,
    priority: system.priority,
    kind: system.kind,
    source: source(system.source),
    options: options.join("\n"),
  };
  const rows = Object.entries(facts).flatMap(([label, text]) =>
    text ? [html("dt", "", label), html("dd", "", text)] : [],
  );
  byId("graph-detail").replaceChildren(
    html(
      "div",
      "heading",
      html("h2", "grow wraps", system.name),
      button("Close", "quiet", () => rememberChoice("graph", {})),
    ),
    html("dl", "fields padded", ...rows),
    ...edgeList("Waits for", incoming, "from"),
    ...edgeList("Goes before", outgoing, "to"),
  );
}

/**
 * @param {string} title
 * @param {Edge[]} edges
 * @param {"from" | "to"} end
 */
function edgeList(title, edges, end) {
  const rows = edges.map((edge) => {
    const row = button("", "choice two-lines", () => {
      rememberChoice("graph", { system: edge[end] });
      nodes.get(edge[end])?.group.focus();
    });
    row.append(html("span", "", edge[end]), html("small", "", explain(edge)));
    return row;
  });
  return rows.length > 0 ? [html("h3", "", title), ...rows] : [];
}

const families = new Set(Object.values(REASONS).map((reason) => reason?.family ?? ""));
byId("graph-legend").append(...Array.from(families, (family) => html("li", `edge ${family}`, family)));
