// The panels around the field.

import { byId, create, write } from "./dom.js";

/** @import { Client } from "./tickwright-client.js" */
/** @import { Leader } from "./rules.js" */
/** @import { Scene } from "./scene.js" */

const MOST_MESSAGES = 5;
const MOST_MESSAGE_LENGTH = 240;
const LOW_HEALTH = 0.3;

const numbers = new Intl.NumberFormat("en-GB", { maximumFractionDigits: 0 });
/** What each list shows, by its id. @type {Map<string, string>} */
const shownRows = new Map();

/**
 * Fills a list, unless it shows these rows already.
 * @template Row
 * @param {string} id
 * @param {Row[]} rows
 * @param {(row: Row) => HTMLElement} createItem
 */
function writeList(id, rows, createItem) {
  const json = JSON.stringify(rows);
  if (shownRows.get(id) === json) return;
  shownRows.set(id, json);
  byId(id).replaceChildren(...rows.map(createItem));
}

/** A message that is on show already moves to the end. @param {string} text */
export function showMessage(text) {
  const list = byId("messages");
  const item = create("li", text.slice(0, MOST_MESSAGE_LENGTH));
  [...list.children].find((shown) => shown.textContent === item.textContent)?.remove();
  list.append(item);
  item.addEventListener("animationend", () => item.remove());
  if (list.children.length > MOST_MESSAGES) list.children[0].remove();
}

/** Without a title it is hidden. */
export function showNotice(title = "", text = "") {
  byId("notice").hidden = !title;
  write("notice-title", title);
  write("notice-text", text);
}

/** @param {string} killer A hero's name, or empty for a creature. */
export function showFall(killer) {
  write("fallen-title", killer ? `${killer} struck you down` : "You have fallen");
  // The flash starts again only if the browser has laid the page out without it.
  hideFall();
  byId("fallen").getBoundingClientRect();
  byId("fallen").hidden = byId("flash").hidden = false;
}

export function hideFall() {
  byId("fallen").hidden = byId("flash").hidden = true;
}

/** @param {Client} client @param {Scene} scene @param {number} creatures How many are on the screen. */
export function showState(client, scene, creatures) {
  const { camera } = scene;
  write("tick", `Tick ${numbers.format(client.tick)}`);
  write("in-view", `${numbers.format(creatures)} ${creatures === 1 ? "creature" : "creatures"} in view`);
  byId("status").dataset.transport = client.transport ?? "";
  write("place", `${Math.round(camera.x)}, ${Math.round(camera.y)}`);
  showVitals(client, scene);
  showGear(client, scene);
  showScores(client, scene);
}

/** @param {Client} client @param {Scene} scene */
function showVitals(client, { body }) {
  byId("own").hidden = !body;
  if (!body) return;
  write("name", client.player?.key ?? "");
  const { "arena.health": health, "arena.purse": purse } = body.entity.components;
  byId("health-bar").hidden = byId("purse").hidden = byId("horn").hidden = !health;
  write("health", health ? `${Math.max(0, Math.ceil(health.points))} / ${Math.ceil(health.limit)}` : "Spectating");
  write("gold", numbers.format(purse?.gold ?? 0));
  byId("health-fill").style.transform = `scaleX(${Math.max(0, body.health)})`;
  byId("health-fill").classList.toggle("low", body.health < LOW_HEALTH);
}

/** @param {Client} client @param {Scene} scene */
function showGear({ tick }, { carried, body, clock }) {
  const kinds = carried.map(({ kind }) => kind).sort();
  writeList("carried", kinds, (kind) => create("li", kind));

  const effects = (body?.effects ?? []).map(({ effect, ends_at_tick }) => {
    return { effect, seconds: Math.max(1, Math.ceil((Number(ends_at_tick) - tick) / clock.rate)) };
  });
  writeList("effects", effects, ({ effect, seconds }) => {
    const item = create("li", `${effect} ${seconds} s`);
    item.dataset.tint = effect;
    return item;
  });
}

/** The leaders, and after them the player, if they are not one. @param {Client} client @param {Scene} scene */
function showScores({ resources, self, player }, { heroes }) {
  byId("scores").hidden = false;
  write("headcount", heroes.length === 1 ? "1 hero" : `${numbers.format(heroes.length)} heroes`);
  /** @type {Leader[]} */
  const leaders = resources["arena.leaderboard"]?.leaders ?? [];
  const rows = leaders.map(({ player, name, team, kills }, index) => {
    return { rank: `${index + 1}`, name, team, kills, isOwn: player === self?.id };
  });
  const own = self?.components["arena.contestant"];
  if (own && !rows.some(({ isOwn }) => isOwn)) {
    rows.push({ rank: "–", name: player?.key ?? "", team: own.team, kills: own.kills, isOwn: true });
  }
  writeList("scoreboard", rows, ({ rank, name, team, kills, isOwn }) => {
    const item = Object.assign(document.createElement("li"), { className: isOwn ? "own" : "" });
    Object.assign(item.dataset, { rank, tint: team });
    item.append(create("bdi", name), create("span", numbers.format(kills)));
    return item;
  });
}
