// What does not run or work, and why. It takes the same room whatever it says, so that it moves no button.

import { isAimedAt } from "./aim.js";
import { heldNames } from "./deploys.js";
import { byId, html, prose, setProse, setText } from "./dom.js";
import { listed, ms, plural, quoted } from "./format.js";
import { LAG_WARNING_MS } from "./storage.js";

/** @import { Costs, Status, System } from "./api.js" */
/** @typedef {{ tone: "bad" | "warning", title: string, why: string, rows?: string[] }} Problem */

/** @type {[states: string[], tone: Problem["tone"], what: string, why: string][]} */
const STOPPED = [
  [["quarantined"], "bad", "quarantined", "After many faults in a row, a system waits for a new build or for Enable."],
  [["faulted", "back-off"], "bad", "faulting", "A run that faults is discarded."],
  [["disabled"], "warning", "disabled", "Switched off by an operator."],
  [["requirement"], "warning", "not running", "A required system is faulty or disabled."],
  [["over-share"], "warning", "slowed", "A limited plugin is over its share of the tick."],
  [["shed"], "warning", "shed", "Low systems run again when the overload is over."],
];
const MOST_NAMED = 12;

const panel = byId("problems", HTMLDetailsElement);
const list = byId("problem-list");
let drawn = "";

/**
 * @param {Status} status
 * @param {Costs} costs
 * @param {(name: string) => void} reveal Goes to a system's or a plugin's row.
 */
export function showProblems(status, costs, reveal) {
  const found = [...ofShard(status), ...ofSystems(costs), ...ofFolder(status)];
  const problems = [...found.filter(({ tone }) => tone === "bad"), ...found.filter(({ tone }) => tone !== "bad")];
  panel.dataset.tone = problems[0]?.tone ?? "good";
  setText(byId("problem-count"), problems.length > 0 ? plural(problems.length, "problem") : "No problems");
  setProse(byId("problem-summary"), problems.map(({ title }) => title).join(" · "));

  const wanted = JSON.stringify(problems);
  if (wanted === drawn || (panel.open && isAimedAt(list))) return;
  drawn = wanted;
  const nothing = html("li", "muted", "No system is stopped, no file is left out, and saving has no trouble.");
  list.replaceChildren(...(problems.length > 0 ? problems.map((it) => createRow(it, reveal)) : [nothing]));
}

/**
 * @param {Problem} problem
 * @param {(name: string) => void} reveal
 */
function createRow({ tone, title, why, rows = [] }, reveal) {
  const links = rows.slice(0, MOST_NAMED).map((name) => {
    const link = Object.assign(html("a", "", name), { href: "#overview" });
    link.addEventListener("click", (event) => {
      event.preventDefault();
      panel.open = false;
      reveal(name);
    });
    return link;
  });
  const row = html("li", "", html("b", "", ...prose(title)), html("p", "", ...prose(why)), html("div", "", ...links));
  row.dataset.tone = tone;
  return row;
}

/**
 * @param {Status} status
 * @returns {Generator<Problem>}
 */
function* ofShard({ not_ready, state, log, characters }) {
  if (not_ready) {
    const tone = state === "draining" ? "warning" : "bad";
    yield { tone, title: `Not ready, as ${not_ready}`, why: "The readiness probe fails meanwhile." };
  }
  if (log?.failing) {
    const why = "A crash would lose all since the durable tick, and durable events wait. Check the disk.";
    yield { tone: "bad", title: "The log cannot be written", why };
  } else if (log && log.lag_ms > LAG_WARNING_MS) {
    const why = "A crash would lose that much, and durable events wait. The disk may be slow.";
    yield { tone: "warning", title: `The log is ${ms(log.lag_ms)} behind`, why };
  }
  if (characters.store_down) {
    const why = "Those who are on play on. No character loads or is saved until the store is back.";
    yield { tone: "bad", title: "The store of characters is down", why };
  }
  if (characters.lost > 0) {
    const why = "The shard's lease was broken, so they were dropped unsaved.";
    yield { tone: "bad", title: `${plural(characters.lost, "character")} lost`, why };
  }
}

/**
 * @param {Costs} costs
 * @returns {Generator<Problem>}
 */
function* ofSystems({ systems, accounts }) {
  for (const [states, tone, what, why] of STOPPED) {
    const stopped = systems.filter(({ state }) => states.includes(state)).sort((a, b) => a.name.localeCompare(b.name));
    if (stopped.length === 0) continue;
    const critical = stopped.filter(({ priority }) => priority === "critical");
    const subject =
      stopped.length === 1
        ? `${critical.length > 0 ? "The Critical system " : ""}\`${stopped[0].name}\` is`
        : `${plural(stopped.length, "system")}${critical.length > 0 ? `, ${critical.length} of them Critical,` : ""} are`;
    yield {
      tone: critical.length > 0 ? "bad" : tone,
      title: `${subject} ${what}`,
      why: [why, ...(tone === "bad" ? stopped.slice(0, MOST_NAMED).flatMap(lastFault) : [])].join("\n"),
      rows: stopped.map(({ name }) => name),
    };
  }
  for (const { plugin, set_aside: why } of accounts) {
    if (why !== null) yield { tone: "warning", title: `The plugin \`${plugin}\` is set aside`, why, rows: [plugin] };
  }
}

/** @param {System} system */
const lastFault = ({ name, last_fault }) => (last_fault === null ? [] : [`\`${name}\`: ${last_fault}`]);

/**
 * @param {Status} status
 * @returns {Generator<Problem>}
 */
function* ofFolder({ rejected, held }) {
  for (const { files, reason } of rejected) {
    const title = files.length === 0 ? "The plugin folder cannot be read" : `Rejected ${quoted(files)}`;
    yield { tone: "bad", title, why: `${reason ?? "History has the reason."}\nWhat ran before goes on running.` };
  }
  const heldBack = heldNames(held);
  if (heldBack.length > 0) {
    const why = "What is in the folder is not what runs. Change the files, or press Force reload.";
    yield { tone: "warning", title: `Held back since a rollback: ${listed(heldBack)}`, why };
  }
}

addEventListener("keydown", ({ key }) => key === "Escape" && (panel.open = false));
addEventListener("hashchange", () => (panel.open = false));
