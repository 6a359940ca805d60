// Switches between the views, and feeds the one in sight.

import { showAccounts } from "./accounts.js";
import { Unreachable, messageOf, read } from "./api.js";
import { forgetTicks, nextTick, showTicks } from "./chart.js";
import { showControls } from "./controls.js";
import { byId, setText } from "./dom.js";
import { timeOfDay } from "./format.js";
import { showPlan, showPlanCosts } from "./graph.js";
import { showHeader } from "./header.js";
import { showHistory } from "./history.js";
import { openInspector } from "./inspector.js";
import { showPlayers } from "./players.js";
import { pollForEver, pollSoon } from "./poller.js";
import { offerSystems } from "./profile.js";
import { showSlowest } from "./slowest.js";
import { revealSystem, showSystems } from "./systems.js";

/** @import { Costs, HostEvent, Status } from "./api.js" */

const VIEWS = ["overview", "graph", "profile", "history", "inspector", "players"];
/** Between readings of the routes that are long and change seldom. */
const SLOW_PERIOD_MS = 2000;

let view = VIEWS[0];
/** @type {HostEvent[]} */
let events = [];
/** @type {{ status: Status, at: number } | undefined} */
let lastHeard;
let slowReadAt = -Infinity;

function switchView() {
  view = VIEWS.find((name) => location.hash === `#${name}`) ?? VIEWS[0];
  for (const name of VIEWS) byId(`${name}-view`).hidden = name !== view;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${view}` ? "page" : "false";
  }
  if (view === "inspector") openInspector();
  pollSoon();
}

/**
 * Requests go one after another, which leaves the browser's other connections to the controls.
 * @param {boolean} isUrgent
 */
async function refresh(isUrgent) {
  /** @type {Status} */
  const status = await read("status");
  /** @type {Costs} */
  const costs = await read("systems");
  const before = lastHeard?.status ?? status;
  if (status.uptime_s < before.uptime_s || status.tick < before.tick) forgetTicks();
  lastHeard = { status, at: Date.now() };

  const isSlowDue = isUrgent || status.level !== before.level || performance.now() - slowReadAt > SLOW_PERIOD_MS;
  if (isSlowDue) {
    slowReadAt = performance.now();
    events = (await read("history")).history;
  }
  showHeader(status, costs.systems, events);
  showControls(status);
  showSystems(costs, status.level === "normal" ? null : status.costliest);
  showAccounts(costs.accounts);
  offerSystems(costs.systems);

  if (view === "overview") {
    showTicks((await read(`ticks?since=${nextTick()}`)).ticks, events);
    if (isSlowDue) showSlowest((await read("slowest")).ticks);
  } else if (view === "graph") {
    if (isSlowDue) showPlan(await read("plan"));
    showPlanCosts(costs);
  } else if (view === "history") {
    showHistory(events);
  } else if (view === "players" && isSlowDue) {
    showPlayers(await read("players"));
  }
}

/** @param {unknown} error Nothing if all is well. */
function showOutage(error) {
  byId("outage").hidden = !error;
  document.body.classList.toggle("stale", Boolean(error));
  if (!error) return;
  const trouble = error instanceof Unreachable ? "The server cannot be reached" : "The server cannot be read";
  const age = lastHeard ? ` What is shown is from ${timeOfDay(lastHeard.at)}.` : "";
  setText(byId("outage"), `${trouble}: ${messageOf(error)}.${age} Trying again.`);
  setText(byId("state"), "unknown");
  byId("state").dataset.tone = "bad";
  document.title = "No answer · Tickwright";
  // It may be another process that answers next.
  forgetTicks();
}

byId("costliest").addEventListener("click", (event) => {
  event.preventDefault();
  location.hash = "overview";
  switchView();
  revealSystem(byId("costliest").textContent ?? "");
});
addEventListener("hashchange", switchView);
switchView();
pollForEver((isUrgent) => refresh(isUrgent).then(() => showOutage(undefined), showOutage));
