// Samples one system when asked, and shows where its time went.

import { addressOf, rememberChoice } from "./address.js";
import { Unreachable, post } from "./api.js";
import { byId, html, setText } from "./dom.js";
import { groupByFrame, originOf, showFlame } from "./flame.js";
import { perRun, percent, plural, shareOf, timeOfDay } from "./format.js";
import { failure } from "./inspector.js";

/** @import { Profile, System } from "./api.js" */

const LISTED_LINES = 10;

const choice = byId("profile-system", HTMLSelectElement);
const start = byId("profile-start");
const status = byId("profile-status");
/** The system that the address names, which may come before the list does. */
let wanted = "";
let showsOutage = false;

/**
 * Leaves an equal list alone, so that a refresh does not disturb an open menu.
 * @param {System[]} systems The costliest first.
 */
export function offerSystems(systems) {
  const names = systems.map((system) => system.name).sort();
  if (names.length === choice.length && names.every((name, index) => name === choice.options[index].value)) return;
  const chosen = [choice.value, wanted].find((name) => names.includes(name)) ?? systems[0]?.name;
  choice.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
}

/** @param {string} system */
export const profileLink = (system) => Object.assign(html("a", "", system), { href: addressOf("profile", { system }) });

/** @param {URLSearchParams} chosen */
export function openProfile(chosen) {
  wanted = chosen.get("system") ?? "";
  if (!wanted || (wanted === choice.value && document.activeElement === choice)) return;
  if (Array.from(choice.options).some(({ value }) => value === wanted)) choice.value = wanted;
  start.focus();
}

/** Takes back the word of an outage, once the server answers. */
export function recoverProfile() {
  if (!showsOutage) return;
  showsOutage = false;
  status.replaceChildren(html("p", "empty", "An outage ended the last profile. The server is back, so take it again."));
}

/**
 * @param {string} system
 * @param {number} seconds
 */
async function sample(system, seconds) {
  const bar = html("i");
  showsOutage = false;
  status.replaceChildren(html("div", "padded wraps", `Sampling ${system} for ${seconds} s…`, html("div", "bar", bar)));
  bar.animate({ width: ["0%", "100%"] }, seconds * 1000);
  try {
    showProfile(await post("profile", { system, seconds }, seconds));
  } catch (error) {
    showsOutage = error instanceof Unreachable;
    status.replaceChildren(failure(error));
  }
}

/** @param {Profile} profile */
function showProfile(profile) {
  const { system, seconds, runs, ms, samples, stacks } = profile;
  byId("profile-result").hidden = stacks.length === 0;
  if (stacks.length === 0) {
    const text =
      runs === 0
        ? `${system} did not run in those ${seconds} s. Its state in the overview says why.`
        : `${system} ran too briefly to be sampled. Profile it for longer.`;
    status.replaceChildren(html("p", "empty", text));
    return;
  }
  const summary = `${plural(runs, "run")} and ${plural(samples, "sample")} in ${seconds} s, until ${timeOfDay(Date.now())}`;
  status.replaceChildren(html("p", "padded muted", summary));
  setText(byId("flame-title"), system);
  showFlame(profile);
  const lines = groupByFrame(stacks, (stack) => stack.frames.at(-1)).slice(0, LISTED_LINES);
  const rows = lines.map((line) =>
    html(
      "tr",
      "",
      html("td", "wraps", html("b", "mono", line.frame.name), html("small", "", originOf(line.frame))),
      html("td", "number", perRun(line.ms, runs)),
      html("td", "number", percent(shareOf(line.ms, ms), 1)),
    ),
  );
  byId("lines").replaceChildren(...rows);
}

choice.addEventListener("change", () => rememberChoice("profile", { system: choice.value }));
byId("profile-form").addEventListener("submit", async (event) => {
  event.preventDefault();
  if (start.ariaBusy === "true") return;
  start.ariaBusy = byId("profile-result").ariaBusy = "true";
  await sample(choice.value, byId("profile-seconds", HTMLInputElement).valueAsNumber);
  start.ariaBusy = byId("profile-result").ariaBusy = "false";
});
