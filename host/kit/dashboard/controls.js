// The controls that concern the whole shard.

import { act, confirmFirst, notify } from "./actions.js";
import { inspect } from "./api.js";
import { reload, rollBack } from "./deploys.js";
import { byId, setText } from "./dom.js";
import { count, hertz, plain, plural, quoted } from "./format.js";

const eventName = byId("event-name", HTMLInputElement);
const eventFields = byId("event-fields", HTMLTextAreaElement);
let isFrozen = false;
/** @type {import("./api.js").Schema[]} */
let knownEvents = [];

/** @param {import("./api.js").Status} status */
export function showControls({ frozen, steps, sprint, saves }) {
  // While steps are left the shard still ticks, and to freeze it calls them off.
  isFrozen = frozen && steps === 0;
  setText(byId("freeze"), isFrozen ? "Unfreeze" : "Freeze");
  byId("freeze").classList.toggle("primary", isFrozen);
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

/**
 * The number of ticks in a field, or nothing if it holds none.
 * @param {string} id
 * @param {string} verb
 */
function ticksIn(id, verb) {
  const ticks = numberIn(id);
  if (Number.isSafeInteger(ticks) && ticks >= 1) return ticks;
  notify("bad", `Give a whole number of ticks to ${verb}, 1 or more.`);
  return undefined;
}

/** @param {{ tick: number, steps: number }} answer */
function describeStep({ tick, steps }) {
  if (steps === 0) return `Frozen at tick ${count(tick)}.`;
  return `Still stepping, with ${plural(steps, "tick")} to go at tick ${count(tick)}. Freeze calls the rest off.`;
}

/** @param {string} text */
function isJsonObject(text) {
  try {
    return JSON.parse(text)?.constructor === Object;
  } catch {
    return false;
  }
}

onPress("freeze", (trigger) => {
  const [route, done] = isFrozen ? ["tick/unfreeze", "Unfrozen"] : ["tick/freeze", "Frozen"];
  return act(trigger, route, {}, ({ tick }) => `${done} at tick ${count(tick)}.`);
});
onPress("step", (trigger) => {
  const ticks = ticksIn("step-ticks", "step");
  return ticks && act(trigger, "tick/step", { ticks }, describeStep);
});
onPress("set-rate", (trigger) => {
  const rate = numberIn("new-rate");
  return act(trigger, "tick/rate", { rate }, () => `The rate is ${hertz(rate)}.`);
});
onPress("sprint", (trigger) => {
  const ticks = ticksIn("sprint-ticks", "sprint");
  return ticks && act(trigger, "tick/sprint", { ticks }, () => `Sprinting ${plural(ticks, "tick")}.`);
});
onPress("stop-sprint", (trigger) => act(trigger, "tick/sprint", { ticks: 0 }, () => "Stopped the sprint."));
onPress("reload", (trigger) => reload(trigger, false));
onPress("force-reload", (trigger) => reload(trigger, true));
onPress("rollback", (trigger) => rollBack(trigger));
onPress("snapshot", (trigger) => act(trigger, "snapshot", {}, ({ file }) => `Saved \`${file}\`.`));

onPress("prune", async (trigger) => {
  const question = {
    title: "Prune the world?",
    text: "This deletes for good all data that no running system declares. Earlier deploys can then no longer be rolled back.",
    verb: "Prune",
  };
  if (!(await confirmFirst(question))) return;
  await act(trigger, "prune", {}, ({ pruned }) =>
    pruned.length > 0 ? `Pruned ${quoted(pruned)}.` : "There was nothing to prune.",
  );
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
  if (!isJsonObject(fields)) return notify("bad", 'Write the fields as a JSON object, such as `{"count": 3}`.');
  return act(trigger, `events/${encodeURIComponent(name)}`, fields, () => `Injected \`${name}\`.`);
});

// Listing the names costs the tick thread, so it waits until somebody wants one.
eventName.addEventListener("focus", suggestEvents);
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
  }
}
