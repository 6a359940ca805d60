// The tiles above every view: how the shard is, and which system is to blame.

import { byId, html, setText } from "./dom.js";
import { LEVELS, count, duration, hertz, loadState, ms, percent, plural, shareOf, sum } from "./format.js";

/** @import { HostEvent, Status, System } from "./api.js" */

/** The slowest rate leaves one second between ticks. */
const STALL_S = 4;

const rungs = LEVELS.map(() => html("i"));
byId("ladder").append(...rungs);
let progress = { tick: -1, uptime: 0 };

/**
 * @param {Status} status
 * @param {System[]} systems
 * @param {HostEvent[]} history
 */
export function showHeader(status, systems, history) {
  const rung = LEVELS.indexOf(status.level);
  document.body.dataset.level = status.level;
  document.title = [rung > 0 && loadState(status), status.shard, "Tickwright"].filter(Boolean).join(" · ");
  setText(byId("shard"), `${status.shard} · version ${status.version} · up ${duration(status.uptime_s)}`);
  setText(byId("fault-count"), count(status.faults));
  Object.assign(byId("fault-count"), { hidden: status.faults === 0, title: plural(status.faults, "fault") });
  rungs.forEach((element, index) => element.classList.toggle("lit", index <= rung));

  showState(status);
  showTile("level", loadState(status), describeLevel(rung, history));
  showTile("rate", hertz(status.measured_rate), `of ${hertz(status.rate)} · ${count(status.dropped)} dropped`);
  showTile(
    "tick-time",
    ms(status.tick_mean_ms),
    `of ${ms(status.budget_ms)} · p99 ${ms(status.tick_p99_ms)}`,
    status.tick_mean_ms > status.budget_ms ? "bad" : "",
  );
  const blocked = status.blocked > 0 ? ` · ${count(status.blocked)} blocked` : "";
  showTile(
    "population",
    `${count(status.population)} of ${count(status.capacity)}`,
    `${count(status.entities)} entities${blocked}`,
  );
  showTile("costliest", status.costliest ?? "none", describeCost(status.costliest, systems));
  byId("blame").classList.toggle("accusing", rung > 0);
}

/** @param {Status} status */
function showState({ state, ready, frozen, steps, sprint, tick, uptime_s: uptime }) {
  if ((frozen && steps === 0) || tick !== progress.tick || uptime < progress.uptime) progress = { tick, uptime };
  const stalledFor = uptime - progress.uptime;
  const atTick = `tick ${count(tick)}`;
  if (stalledFor > STALL_S) {
    showTile("state", "stalled", `${atTick} for ${duration(stalledFor)}`, "bad");
  } else if (steps > 0) {
    showTile("state", "stepping", `${count(steps)} to go`, "info");
  } else if (state !== "running") {
    showTile("state", state, frozen && state !== "frozen" ? `frozen at ${atTick}` : atTick, "warning");
  } else if (sprint) {
    showTile("state", "sprinting", `${count(sprint.remaining)} to go at ${hertz(sprint.rate)}`, "info");
  } else {
    showTile("state", ready ? state : "not ready", atTick, ready ? "good" : "bad");
  }
}

/**
 * @param {number} rung
 * @param {HostEvent[]} history
 */
function describeLevel(rung, history) {
  if (rung === 0) return "No overload";
  const effect = ["Low systems are shed", "Entity budgets apply", "The game is slowed", "Players may be shed"][
    rung - 1
  ];
  const rise = history.findLast(({ event, signal }) => event === "level" && !["headroom", "floor"].includes(signal));
  return [effect, rise && `raised by ${rise.signal}`].filter(Boolean).join(" · ");
}

/**
 * @param {string | null} name
 * @param {System[]} systems
 */
function describeCost(name, systems) {
  const system = systems.find((it) => it.name === name);
  if (!system) return name === null ? "" : "A limited plugin, by its work outside its runs";
  /** @param {"time_ms" | "fuel"} measure */
  const share = (measure) => percent(shareOf(system[measure], sum(systems.map((it) => it[measure]))));
  return `${share("time_ms")} of the systems' work · ${share("fuel")} of the fuel`;
}

/**
 * @param {string} id
 * @param {string} value
 * @param {string} detail
 */
function showTile(id, value, detail, tone = "") {
  setText(byId(id), value);
  setText(byId(`${id}-detail`), detail);
  byId(id).dataset.tone = tone;
}
