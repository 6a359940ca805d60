// Switches between the views, and feeds the one in sight.

import { showAccounts } from "./accounts.js";
import { presentAddress } from "./address.js";
import { Unreachable, messageOf, read } from "./api.js";
import { showBandwidth } from "./bandwidth.js";
import { forgetTicks, nextTick, showTicks } from "./chart.js";
import { showControls } from "./controls.js";
import { byId, setProse, setText } from "./dom.js";
import { timeOfDay } from "./format.js";
import { openGraph, showPlan, showPlanCosts } from "./graph.js";
import { showHeader } from "./header.js";
import { showHistory } from "./history.js";
import { distrustInspector, openInspector, recoverInspector } from "./inspector.js";
import { showPlayers } from "./players.js";
import { pollForEver, pollSoon } from "./poller.js";
import { dropRepeatedPresses } from "./presses.js";
import { showProblems } from "./problems.js";
import { offerSystems, openProfile, recoverProfile } from "./profile.js";
import { showSlowest } from "./slowest.js";
import { showStorage } from "./storage.js";
import { revealSystem, showSystems } from "./systems.js";

/** @import { Bandwidth, Costs, HostEvent, Status } from "./api.js" */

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
  const { view: named, chosen } = presentAddress();
  view = VIEWS.includes(named) ? named : VIEWS[0];
  if (document.body.dataset.view !== view) scrollTo(0, 0);
  document.body.dataset.view = view;
  for (const name of VIEWS) byId(`${name}-view`).hidden = name !== view;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${view}` ? "page" : "false";
  }
  if (view === "graph") openGraph(chosen);
  if (view === "profile") openProfile(chosen);
  if (view === "inspector") openInspector(chosen);
  pollSoon();
}

/** @param {string} name A system's or a plugin's. */
function reveal(name) {
  if (view !== "overview") {
    location.hash = "overview";
    switchView();
  }
  revealSystem(name);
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
  showProblems(status, costs, reveal);
  showControls(status);
  showStorage(status, events);
  showSystems(costs, status.level === "normal" ? null : status.costliest);
  showAccounts(costs.accounts);
  offerSystems(costs.systems);
  recoverProfile();

  if (view === "overview") {
    showTicks((await read(`ticks?since=${nextTick()}`)).ticks, events);
    if (isSlowDue) showSlowest((await read("slowest")).ticks);
  } else if (view === "graph") {
    if (isSlowDue) showPlan(await read("plan"));
    showPlanCosts(costs);
  } else if (view === "history") {
    showHistory(events);
  } else if (view === "inspector") {
    recoverInspector();
  } else if (view === "players" && isSlowDue) {
    /** @type {Bandwidth} */
    const bandwidth = await read("bandwidth");
    showPlayers(await read("players"), bandwidth.client_limit);
    showBandwidth(bandwidth);
  }
}

/** @param {unknown} error Nothing if all is well. */
function showOutage(error) {
  byId("outage").hidden = !error;
  document.body.classList.toggle("stale", Boolean(error));
  if (!error) return;
  const trouble = error instanceof Unreachable ? "The server cannot be reached" : "The server cannot be read";
  const age = lastHeard ? ` What is shown is from ${timeOfDay(lastHeard.at)}.` : "";
  setProse(byId("outage"), `${trouble}: ${messageOf(error)}.${age} Trying again.`);
  setText(byId("state"), "unknown");
  byId("state").dataset.tone = "bad";
  byId("problems").dataset.tone = "";
  setText(byId("problem-count"), "No answer");
  document.title = "No answer · Tickwright";
  // It may be another process that answers next.
  forgetTicks();
  distrustInspector();
}

byId("blame").addEventListener("click", (event) => {
  event.preventDefault();
  reveal(byId("costliest").textContent ?? "");
});
dropRepeatedPresses();
addEventListener("hashchange", switchView);
switchView();
pollForEver((isUrgent) => refresh(isUrgent).then(() => showOutage(undefined), showOutage));
