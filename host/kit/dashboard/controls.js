// The controls that concern the whole shard.

import { act, confirmFirst, rollBack } from "./actions.js";
import { inspect } from "./api.js";
import { byId, setText } from "./dom.js";
import { count, hertz, plain, plural } from "./format.js";

const eventName = byId("event-name", HTMLInputElement);
const eventFields = byId("event-fields", HTMLTextAreaElement);
let isFrozen = false;
/** @type {import("./api.js").Schema[]} */
let knownEvents = [];

/** @param {import("./api.js").Status} status */
export function showControls({ frozen, sprint, saves }) {
  isFrozen = frozen;
  setText(byId("freeze"), frozen ? "Unfreeze" : "Freeze");
  byId("freeze").classList.toggle("primary", frozen);
  byId("stop-sprint").hidden = !sprint;
  byId("snapshot").title = saves ? "Save the world now" : "This shard has no state folder";
}

/**
 * @param {string} id
 * @param {(trigger: HTMLElement) => unknown} handle
 */
function onPress(id, handle) {
  const trigger = byId(id, HTMLButtonElement);
  const form = trigger.type === "submit" ? trigger.form : null;
  (form ?? trigger).addEventListener(form ? "submit" : "click", (event) => {
    event.preventDefault();
    handle(trigger);
  });
}

/** @param {string} id */
const numberIn = (id) => byId(id, HTMLInputElement).valueAsNumber;

/** @param {unknown} names */
const listed = (names) => (Array.isArray(names) ? names.join(", ") || "nothing" : plain(names));

/**
 * @param {{
 *   loaded: string[], removed: string[], held: string[], config_held: boolean, assets_held: boolean,
 *   set_aside: { plugin: string }[], refused: { plugin: string }[], compiling: string[],
 * }} answer
 */
function describeReload({ loaded, removed, held, config_held, assets_held, set_aside, refused, compiling }) {
  const heldBack = [...held, ...(config_held ? ["the settings"] : []), ...(assets_held ? ["the assets"] : [])];
  const undone = Object.entries({
    "Held back since a rollback": heldBack,
    "Set aside": set_aside.map(({ plugin }) => plugin),
    Refused: refused.map(({ plugin }) => plugin),
    "Still compiling": compiling,
  });
  const notes = undone.filter(([, names]) => names.length > 0).map(([what, names]) => ` ${what}: ${listed(names)}.`);
  return `Loaded ${listed(loaded)}; removed ${listed(removed)}.${notes.join("")}`;
}

onPress("freeze", (trigger) => {
  const [route, done] = isFrozen ? ["tick/unfreeze", "Unfrozen"] : ["tick/freeze", "Frozen"];
  return act(trigger, route, {}, ({ tick }) => `${done} at tick ${count(tick)}.`);
});
onPress("step", (trigger) =>
  act(trigger, "tick/step", { ticks: numberIn("step-ticks") }, ({ tick }) => `Stepped to tick ${count(tick)}.`),
);
onPress("set-rate", (trigger) => {
  const rate = numberIn("new-rate");
  return act(trigger, "tick/rate", { rate }, () => `The rate is ${hertz(rate)}.`);
});
onPress("sprint", (trigger) => {
  const ticks = numberIn("sprint-ticks");
  return act(trigger, "tick/sprint", { ticks }, () => `Sprinting ${plural(ticks, "tick")}.`);
});
onPress("stop-sprint", (trigger) => act(trigger, "tick/sprint", { ticks: 0 }, () => "Stopped the sprint."));
onPress("reload", (trigger) => act(trigger, "reload", {}, describeReload));
onPress("force-reload", (trigger) => act(trigger, "reload", { force: true }, describeReload));
onPress("rollback", (trigger) => rollBack(trigger));
onPress("snapshot", (trigger) => act(trigger, "snapshot", {}, ({ file }) => `Saved ${file}.`));

onPress("prune", async (trigger) => {
  const question = {
    title: "Prune the world?",
    text: "This deletes for good all data that no running system declares. Earlier deploys can then no longer be rolled back.",
    verb: "Prune",
  };
  if (await confirmFirst(question)) await act(trigger, "prune", {}, ({ pruned }) => `Pruned ${listed(pruned)}.`);
});

onPress("drain", async (trigger) => {
  const question = {
    title: "Drain this shard?",
    text: "It admits nobody new, and exits once the last player has left. A drain cannot be called off.",
    verb: "Drain",
  };
  if (await confirmFirst(question)) await act(trigger, "drain", {}, () => "The shard is draining.");
});

onPress("inject", (trigger) => {
  const name = eventName.value.trim();
  // The fields go as typed: parsing them here would round 64-bit numbers.
  const fields = eventFields.value.trim() || "{}";
  return act(trigger, `events/${encodeURIComponent(name)}`, fields, () => `Injected ${name}.`);
});

// Listing the names costs the tick thread, so it waits until somebody wants one.
eventName.addEventListener("focus", suggestEvents, { once: true });
eventName.addEventListener("input", () => {
  const fields = knownEvents.find((event) => event.name === eventName.value)?.fields;
  const defaults = fields?.map((field) => `${JSON.stringify(field.name)}: ${plain(field.default)}`).join(", ");
  eventFields.placeholder = fields ? (defaults ? `{${defaults}}` : "It has no fields") : "Fields as JSON, if any";
});

async function suggestEvents() {
  try {
    /** @type {import("./api.js").World} */
    const world = await inspect("world");
    knownEvents = world.schemas.filter((schema) => schema.kind === "event");
    byId("event-names").replaceChildren(...knownEvents.map((event) => new Option(event.name)));
  } catch {
    // A name can still be typed, and the page reports an outage by itself.
    eventName.addEventListener("focus", suggestEvents, { once: true });
  }
}
