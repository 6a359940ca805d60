// The systems by cost, each with the buttons that act on it.

import { act } from "./actions.js";
import { steadyList } from "./aim.js";
import { rollBack } from "./deploys.js";
import { button, byId, cell, html, setText } from "./dom.js";
import { bytes, compact, count, ms, percent, plural, shareOf, shortHash, source, sum } from "./format.js";
import { profileLink } from "./profile.js";

/** @import { Costs, System } from "./api.js" */

/** @type {Record<string, [tone: string, meaning: string] | undefined>} */
const STATES = {
  running: ["good", "It runs"],
  faulted: ["bad", "Its last run faulted, and was discarded"],
  "back-off": ["bad", "It waits after a fault"],
  quarantined: ["bad", "It kept faulting, and waits for a new build or for Enable"],
  disabled: ["info", "An operator disabled it"],
  "over-share": ["warning", "Its plugin is limited, and over its share of the tick"],
  requirement: ["warning", "A system that it requires is not running"],
  throttled: ["warning", "Overload makes it run less often"],
  shed: ["warning", "Overload has stopped it"],
  started: ["", "It is a start-up system, and has run"],
  declined: ["", "Its should-run predicate said no"],
  unchanged: ["", "Nothing passed its change filter"],
  empty: ["", "Its query found nothing, and it had no events"],
};

/** The most that a host runs. */
const MOST_ROWS = 8192;

const filter = byId("systems-filter", HTMLInputElement);
const showRows = steadyList(byId("systems"), (/** @type {System} */ system) => system.name, createRow, MOST_ROWS);
/** @type {Costs} */
let costs = { systems: [], engine: [], accounts: [] };
/** @type {string | null} */
let blamed = null;
let totalMs = 0;

/** @param {System} system */
const awaitsEnable = ({ state }) => state === "disabled" || state === "quarantined";

/**
 * @param {Costs} newCosts
 * @param {string | null} culprit The system to mark, while the shard is overloaded.
 */
export function showSystems(newCosts, culprit) {
  [costs, blamed] = [newCosts, culprit];
  totalMs = sum(costs.systems.map((system) => system.time_ms));
  const tracks = costs.engine.map((track) => `${track.name.replace("engine:", "")} ${ms(track.time_ms)}`);
  setText(byId("engine"), `The engine's own work: ${tracks.join(" · ")}`);
  draw(false);
}

/** @param {string} name */
export function revealSystem(name) {
  filter.value = "";
  draw(true);
  // A limited plugin is the costliest where its work outside its runs is.
  const row = Array.from(document.querySelectorAll("tr")).find(
    (it) => (it.dataset.system ?? it.dataset.plugin) === name,
  );
  row?.scrollIntoView({ block: "center" });
  row?.querySelector("button")?.focus({ preventScroll: true });
  document.querySelector("tr.revealed")?.classList.remove("revealed");
  row?.classList.add("revealed");
}

/** @param {boolean} isAsked Whether the operator expects the rows to move. */
function draw(isAsked) {
  const wanted = filter.value.trim().toLowerCase();
  const matching = costs.systems.filter(({ name, state }) => `${name} ${state}`.toLowerCase().includes(wanted));
  // A stopped system costs nothing, and would sink out of sight with its Enable.
  showRows([...matching.filter(awaitsEnable), ...matching.filter((it) => !awaitsEnable(it))], isAsked);
  const stopped = costs.systems.filter(awaitsEnable).length;
  const summary = `${plural(costs.systems.length, "system")}${stopped > 0 ? `, ${stopped} stopped` : ""}`;
  setText(byId("systems-note"), `${summary} · one-second means`);
}

/** @param {System} first */
function createRow({ name, plugin }) {
  const [origin, faults, hash] = [1, 2, 3].map(() => html("small", "clipped"));
  const [state, time, generation, bar] = [html("span", "pill"), html("span"), html("span"), html("i")];
  const share = html("span", "muted");
  const [fuel, entities, memory, backlog] = ["fuel", "entities", "memory", "backlog"].map((it) => cell(it, "number"));
  let isStopped = false;
  const toggle = button("", "toggle", () => {
    const [route, done] = isStopped ? ["enable", "Enabled"] : ["disable", "Disabled"];
    return act(toggle, route, { system: name }, () => `${done} \`${name}\`.`);
  });
  const rollback = button("Roll back", "quiet", () => rollBack(rollback, plugin));
  rollback.ariaLabel = `Roll back ${plugin}`;
  const title = html("b", "clipped", profileLink(name));
  const element = html(
    "tr",
    "",
    html("td", "", title, origin),
    html("td", "", state, faults),
    html("td", "", html("div", "spread", time, share), html("div", "bar", bar)),
    fuel,
    entities,
    memory,
    backlog,
    html("td", "", generation, hash),
    html("td", "actions", toggle, rollback),
  );
  element.dataset.system = name;

  /** @param {System} system */
  function update(system) {
    const [tone, meaning] = STATES[system.state] ?? ["", ""];
    isStopped = awaitsEnable(system);
    element.classList.toggle("accusing", name === blamed);
    title.title = `${name}: a ${system.kind} in the phase ${system.phase}, with ${plural(system.runs, "run")}. Click to profile it.`;
    setText(origin, [system.priority, system.limited && "limited", source(system.source)].filter(Boolean).join(" · "));
    origin.title = source(system.source);
    setText(state, system.state);
    state.dataset.tone = tone;
    state.title = meaning;
    const troubles = [
      system.faults && plural(system.faults, "fault"),
      system.overruns && plural(system.overruns, "overrun"),
    ];
    setText(faults, troubles.filter(Boolean).join(", "));
    faults.title = faults.textContent ?? "";
    setText(time, ms(system.time_ms));
    setText(share, percent(shareOf(system.time_ms, totalMs)));
    bar.style.width = percent(shareOf(system.time_ms, totalMs));
    setText(fuel, compact(system.fuel));
    setText(entities, count(system.entities));
    setText(memory, bytes(system.memory));
    setText(backlog, count(system.backlog));
    backlog.dataset.tone = system.backlog > 0 ? "warning" : "";
    setText(generation, system.sha256 ? `gen ${system.generation}` : "native");
    setText(hash, shortHash(system.sha256 ?? ""));
    hash.title = system.sha256 ?? "";
    setText(toggle, isStopped ? "Enable" : "Disable");
    toggle.ariaLabel = `${toggle.textContent} ${name}`;
    toggle.classList.toggle("primary", isStopped);
  }
  return { element, update };
}

filter.addEventListener("input", () => draw(true));
