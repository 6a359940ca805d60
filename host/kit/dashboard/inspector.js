// Entities and resources. These routes cost the tick thread, so each request follows a click.

import { addressOf } from "./address.js";
import { Busy, Unreachable, inspect, messageOf } from "./api.js";
import { button, byId, html, prose, setText } from "./dom.js";
import { count } from "./format.js";
import { recordNodes, valueNodes } from "./values.js";

/** @import { Entity, Schema, World } from "./api.js" */
/** @typedef {{ title: string, content: () => Promise<Node[]> }} Subject */

const PAGE_ROWS = 25;
const INTRODUCTION =
  "Choose a component or a resource. Each reading costs the tick thread a little, so nothing here refreshes by itself.";
const GROUPS = [
  ["component", "Components"],
  ["resource", "Resources"],
  ["event", "Events"],
  ["settings", "Settings"],
];

const output = byId("inspected");
const previousPage = byId("previous-page", HTMLButtonElement);
const nextPage = byId("next-page", HTMLButtonElement);
/** @type {Map<string, Schema>} */
let schemas = new Map();
/** What the address says is chosen: an `entity`, or a `name` and an `offset`. The empty name is all entities. */
let chosen = new URLSearchParams();
/** @type {Promise<void> | undefined} */
let worldLoad;
let isLoading = false;
/** Whether a reading failed for a cause that passes, or is from before an outage. */
let isStale = false;

/** @param {URLSearchParams} choice */
export function openInspector(choice) {
  chosen = choice;
  return show();
}

/** It may be another process that answers after an outage, with another world. */
export function distrustInspector() {
  isStale = worldLoad !== undefined;
}

/** Reads again what an outage has spoilt, once the server answers. */
export function recoverInspector() {
  if (isStale && !isLoading) refresh();
}

function refresh() {
  worldLoad = undefined;
  isStale = false;
  return show();
}

/** @param {Record<string, string>} choice */
function goTo(choice) {
  const address = addressOf("inspector", choice);
  if (location.hash === address) show();
  else location.hash = address;
}

/** @param {unknown} error */
function noteFailure(error) {
  isStale ||= error instanceof Unreachable || error instanceof Busy;
  return failure(error);
}

async function loadWorld() {
  try {
    /** @type {World} */
    const world = await inspect("world");
    schemas = new Map(world.schemas.map((schema) => [schema.name, schema]));
    setText(byId("world-note"), `at tick ${count(world.tick)}`);
    byId("schemas").replaceChildren(
      choiceButton("", count(world.entities)),
      ...GROUPS.flatMap(([kind, heading]) => {
        const group = world.schemas.filter((schema) => schema.kind === kind);
        return group.length > 0 ? [html("h3", "", heading), ...group.map(schemaChoice)] : [];
      }),
    );
    markChoice();
  } catch (error) {
    byId("schemas").replaceChildren(noteFailure(error));
  }
}

/** @param {Schema} schema */
function schemaChoice({ kind, name, rows }) {
  if (kind === "component") return choiceButton(name, count(rows));
  return choiceButton(name, kind === "event" && rows > 0 ? `${count(rows)} waiting` : "");
}

/**
 * @param {string} name
 * @param {string} amount
 */
function choiceButton(name, amount) {
  const element = button("", "choice", () => goTo({ name }));
  element.append(html("span", "clipped", name || "All entities"), html("span", "muted", amount));
  element.dataset.name = name;
  return element;
}

function markChoice() {
  for (const element of byId("schemas").querySelectorAll("button")) {
    element.ariaCurrent = String(element.dataset.name === chosen.get("name"));
  }
}

/** One request is out at a time. Of the choices made meanwhile, only the last is fetched. */
async function show() {
  markChoice();
  if (isLoading) return;
  isLoading = true;
  output.ariaBusy = "true";
  await (worldLoad ??= loadWorld());
  const [loaded, { title, content }] = [chosen, subjectOf(chosen)];
  const nodes = await content().catch((error) => [noteFailure(error)]);
  isLoading = false;
  if (loaded !== chosen) {
    await show();
    return;
  }
  output.ariaBusy = "false";
  setText(byId("inspected-title"), title);
  output.replaceChildren(...nodes);
  byId("pager").hidden = !output.querySelector("details");
  // On a phone it lies under the list of names.
  const { top } = byId("inspected-title").getBoundingClientRect();
  if (chosen.size > 0 && (top < 0 || top > innerHeight / 2)) output.parentElement?.scrollIntoView();
}

/**
 * @param {URLSearchParams} choice
 * @returns {Subject}
 */
function subjectOf(choice) {
  const [id, name] = [choice.get("entity"), choice.get("name")];
  if (id !== null) {
    const content = async () => [componentCards(await inspect(`entities/${encodeURIComponent(id)}`))];
    return { title: `Entity ${id}`, content };
  }
  if (name === null) return { title: "Inspector", content: async () => [html("p", "empty", INTRODUCTION)] };
  const schema = schemas.get(name);
  if (!schema || schema.kind === "component") {
    return entitiesSubject(name, Math.max(parseInt(choice.get("offset") ?? "") || 0, 0));
  }
  const values = () => (schema.kind === "resource" ? inspect(`resources/${encodeURIComponent(name)}`) : undefined);
  return { title: name, content: async () => [fieldTable(schema, await values())] };
}

/**
 * @param {string} component Empty for all entities.
 * @param {number} offset
 * @returns {Subject}
 */
function entitiesSubject(component, offset) {
  async function content() {
    const filter = component ? `with=${encodeURIComponent(component)}&` : "";
    /** @type {{ total: number, entities: Entity[] }} */
    const { total, entities } = await inspect(`entities?${filter}offset=${offset}&limit=${PAGE_ROWS}`);
    if (entities.length === 0) return [html("p", "empty", offset > 0 ? "There are no more." : "There are none.")];
    setText(byId("page-note"), `${count(offset + 1)} to ${count(offset + entities.length)} of ${count(total)}`);
    previousPage.disabled = offset === 0;
    nextPage.disabled = offset + PAGE_ROWS >= total;
    previousPage.onclick = () => goTo({ name: component, offset: String(offset - PAGE_ROWS) });
    nextPage.onclick = () => goTo({ name: component, offset: String(offset + PAGE_ROWS) });
    const opened = new Set(Array.from(output.querySelectorAll("details[open] > summary > b"), (it) => it.textContent));
    return entities.map((entity) => entityRow(entity, component, opened.has(entity.id)));
  }
  return { title: component ? `Entities with ${component}` : "All entities", content };
}

/** @param {string} name */
const fieldTypes = (name) => new Map(schemas.get(name)?.fields.map((field) => [field.name, field.type]));

/**
 * @param {Entity} entity
 * @param {string} component
 * @param {boolean} isOpen
 */
function entityRow(entity, component, isOpen) {
  const fields = entity.components[component] ?? {};
  const preview =
    Object.keys(fields).length > 0
      ? html("span", "", ...recordNodes(fields, fieldTypes(component))).textContent
      : Object.keys(entity.components).join(", ");
  const summary = html("summary", "", html("b", "mono", entity.id), html("span", "muted grow clipped", preview ?? ""));
  const link = Object.assign(html("a", "", "Open by itself"), { href: addressOf("inspector", { entity: entity.id }) });
  const row = html("details", "", summary, componentCards(entity), html("p", "inside", link));
  row.open = isOpen;
  return row;
}

/** @param {Entity} entity */
function componentCards({ components }) {
  const cards = Object.entries(components).map(([name, fields]) => {
    const types = fieldTypes(name);
    const rows = Object.entries(fields).flatMap(([field, value]) => [
      html("dt", "", field),
      html("dd", "mono", ...valueNodes(value, types.get(field) ?? "")),
    ]);
    return html(
      "div",
      "card",
      html("h3", "", name),
      rows.length > 0 ? html("dl", "fields", ...rows) : html("small", "", "a tag"),
    );
  });
  return html("div", "cards", ...cards);
}

/**
 * @param {Schema} schema
 * @param {Record<string, unknown> | undefined} values Only a resource has them.
 */
function fieldTable({ fields }, values) {
  if (fields.length === 0) return html("p", "empty", "It has no fields.");
  const headings = ["Field", "Type", "Default", ...(values ? ["Value"] : [])].map((text) => html("th", "", text));
  const rows = fields.map((field) =>
    html(
      "tr",
      "",
      html("td", "", html("b", "", field.name)),
      // On one line, a struct's or an enum's type would push the values out of sight.
      html("td", field.type.includes("{") ? "mono muted wraps" : "mono muted", field.type),
      html("td", "mono muted wraps", ...valueNodes(field.default, field.type)),
      ...(values ? [html("td", "mono wraps", ...valueNodes(values[field.name], field.type))] : []),
    ),
  );
  return html(
    "div",
    "scrolls",
    html("table", "", html("thead", "", html("tr", "", ...headings)), html("tbody", "", ...rows)),
  );
}

/** @param {unknown} error */
export function failure(error) {
  const text = error instanceof Unreachable ? `The server cannot be reached: ${error.message}.` : messageOf(error);
  const element = html("p", "empty", ...prose(text[0].toUpperCase() + text.slice(1)));
  element.dataset.tone = "bad";
  element.role = "alert";
  return element;
}

byId("entity-form").addEventListener("submit", (event) => {
  event.preventDefault();
  goTo({ entity: byId("entity-id", HTMLInputElement).value.trim() });
});
byId("world-refresh").addEventListener("click", () => isLoading || refresh());
