// Entities and resources. These routes cost the tick thread, so each request follows a click.

import { Unreachable, inspect, messageOf } from "./api.js";
import { button, byId, html, setText } from "./dom.js";
import { count, plain } from "./format.js";

/** @import { Entity, Schema, World } from "./api.js" */
/** @typedef {{ title: string, name?: string, load: () => Promise<Node[]> }} Subject */

const PAGE_ROWS = 25;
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
/** @type {Subject | undefined} */
let subject;
/** @type {Promise<void> | undefined} */
let worldLoad;
let isLoading = false;

/** Reads the list of names, the first time that the view is opened. */
export function openInspector() {
  worldLoad ??= loadWorld();
}

/** @param {string} id */
export function entityLink(id) {
  const link = html("a", "mono", id);
  link.href = "#inspector";
  link.addEventListener("click", () => show(entitySubject(id)));
  return link;
}

async function loadWorld() {
  try {
    /** @type {World} */
    const world = await inspect("world");
    schemas = new Map(world.schemas.map((schema) => [schema.name, schema]));
    setText(byId("world-note"), `at tick ${count(world.tick)}`);
    byId("schemas").replaceChildren(
      choice("All entities", count(world.entities), entitiesSubject(undefined, 0)),
      ...GROUPS.flatMap(([kind, heading]) => {
        const group = world.schemas.filter((schema) => schema.kind === kind);
        return group.length > 0 ? [html("h3", "", heading), ...group.map(schemaChoice)] : [];
      }),
    );
    markChoice();
  } catch (error) {
    byId("schemas").replaceChildren(failure(error));
  }
}

/** @param {Schema} schema */
function schemaChoice(schema) {
  const { kind, name, rows } = schema;
  if (kind === "component") return choice(name, count(rows), entitiesSubject(name, 0));
  const load = async () => [
    fieldTable(schema, kind === "resource" ? await inspect(`resources/${encodeURIComponent(name)}`) : undefined),
  ];
  return choice(name, kind === "event" && rows > 0 ? `${count(rows)} waiting` : "", { title: name, name, load });
}

/**
 * @param {string} label
 * @param {string} amount
 * @param {Subject} chosen
 */
function choice(label, amount, chosen) {
  const element = button("", "choice", () => show(chosen));
  element.append(html("span", "clipped", label), html("span", "muted", amount));
  element.dataset.name = chosen.name;
  return element;
}

function markChoice() {
  for (const element of byId("schemas").querySelectorAll("button")) {
    element.ariaCurrent = String(element.dataset.name === subject?.name);
  }
}

/**
 * One request is out at a time. Of the choices made meanwhile, only the last is fetched.
 * @param {Subject} chosen
 */
async function show(chosen) {
  subject = chosen;
  markChoice();
  if (isLoading) return;
  isLoading = true;
  output.ariaBusy = "true";
  openInspector();
  await worldLoad;
  const content = await chosen.load().catch((error) => [failure(error)]);
  isLoading = false;
  if (subject !== chosen) {
    await show(subject);
    return;
  }
  output.ariaBusy = "false";
  setText(byId("inspected-title"), chosen.title);
  output.replaceChildren(...content);
  byId("pager").hidden = !output.querySelector("details");
  byId("inspected-title").scrollIntoView({ block: "nearest" });
}

/**
 * @param {string | undefined} component
 * @param {number} offset
 * @returns {Subject}
 */
function entitiesSubject(component, offset) {
  async function load() {
    const filter = component ? `with=${encodeURIComponent(component)}&` : "";
    /** @type {{ total: number, entities: Entity[] }} */
    const { total, entities } = await inspect(`entities?${filter}offset=${offset}&limit=${PAGE_ROWS}`);
    if (entities.length === 0) return [html("p", "empty", offset > 0 ? "There are no more." : "There are none.")];
    setText(byId("page-note"), `${count(offset + 1)} to ${count(offset + entities.length)} of ${count(total)}`);
    previousPage.disabled = offset === 0;
    nextPage.disabled = offset + PAGE_ROWS >= total;
    previousPage.onclick = () => show(entitiesSubject(component, offset - PAGE_ROWS));
    nextPage.onclick = () => show(entitiesSubject(component, offset + PAGE_ROWS));
    const opened = new Set(Array.from(output.querySelectorAll("details[open] > summary > b"), (it) => it.textContent));
    return entities.map((entity) => entityRow(entity, component, opened.has(entity.id)));
  }
  return { title: component ? `Entities with ${component}` : "All entities", name: component ?? "", load };
}

/**
 * @param {string} id
 * @returns {Subject}
 */
function entitySubject(id) {
  return {
    title: `Entity ${id}`,
    load: async () => [componentCards(await inspect(`entities/${encodeURIComponent(id)}`))],
  };
}

/**
 * @param {Entity} entity
 * @param {string | undefined} component
 * @param {boolean} isOpen
 */
function entityRow(entity, component, isOpen) {
  const fields = (component && entity.components[component]) || {};
  const preview = Object.keys(fields).length > 0 ? plain(fields) : Object.keys(entity.components).join(", ");
  const summary = html("summary", "", html("b", "mono", entity.id), html("span", "muted grow clipped", preview));
  const row = html("details", "", summary, componentCards(entity));
  row.open = isOpen;
  return row;
}

/** @param {Entity} entity */
function componentCards({ components }) {
  const cards = Object.entries(components).map(([name, fields]) => {
    const rows = Object.entries(fields).flatMap(([field, value]) => {
      const type = schemas.get(name)?.fields.find((it) => it.name === field)?.type;
      return [html("dt", "", field), html("dd", "mono", shown(value, type))];
    });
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
      html("td", "mono muted wraps", plain(field.default)),
      ...(values ? [html("td", "mono wraps", shown(values[field.name], field.type))] : []),
    ),
  );
  return html(
    "div",
    "scrolls",
    html("table", "", html("thead", "", html("tr", "", ...headings)), html("tbody", "", ...rows)),
  );
}

/**
 * @param {unknown} value
 * @param {string | undefined} type
 */
function shown(value, type) {
  const isId = type === "entity" || (type === "option<entity>" && value !== null);
  if (!isId) return plain(value);
  return value && value !== "0" ? entityLink(String(value)) : "none";
}

/** @param {unknown} error */
export function failure(error) {
  const text = error instanceof Unreachable ? `The server cannot be reached: ${error.message}.` : messageOf(error);
  const element = html("p", "empty", text);
  element.dataset.tone = "bad";
  element.role = "alert";
  return element;
}

byId("entity-form").addEventListener("submit", (event) => {
  event.preventDefault();
  show(entitySubject(byId("entity-id", HTMLInputElement).value.trim()));
});
byId("world-refresh").addEventListener("click", async () => {
  const trigger = byId("world-refresh");
  if (trigger.ariaBusy === "true") return;
  trigger.ariaBusy = "true";
  worldLoad = loadWorld();
  await (subject ? show(subject) : worldLoad);
  trigger.ariaBusy = "false";
});
