// All that is written on the screen. Names and messages come from outside, so they are only ever text.

/** @import { Client, Entity } from "./tickwright-client.js" */
/** @import { Painter } from "./painter.js" */
/** @import { Leader } from "./rules.js" */
/** @import { Scene } from "./scene.js" */

const MOST_MESSAGES = 5;
const MOST_MESSAGE_LENGTH = 240;
const MOST_LABELS = 48;
/** In metres. */
const LABEL_HEIGHT = 7.5;
/** The label of a hero who is off the screen stays this far inside it. */
const LABEL_INSET_PX = { x: 50, y: 28 };
const LOW_HEALTH = 0.3;
/** This long after a frame was due, the player is told. */
const SILENCE_MS = 1500;

const numbers = new Intl.NumberFormat("en-GB", { maximumFractionDigits: 0 });
/** @type {Map<Entity, HTMLElement>} */
const labels = new Map();
/** What each list shows, by its id. @type {Map<string, string>} */
const shownRows = new Map();

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** Leaves the same text alone, or a screen reader would say it again. @param {string} id @param {string} text */
function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** @param {string} tag @param {string} text */
function create(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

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

/** @param {string} text */
export function showMessage(text) {
  const list = byId("messages");
  const item = list.appendChild(create("li", text.slice(0, MOST_MESSAGE_LENGTH)));
  item.addEventListener("animationend", () => item.remove());
  if (list.children.length > MOST_MESSAGES) list.children[0].remove();
}

/** Without a title it is hidden. */
export function showNotice(title = "", text = "") {
  byId("notice").hidden = !title;
  write("notice-title", title);
  write("notice-text", text);
}

/** @param {Client} client @param {Scene} scene @param {number} nowMs */
export function showState(client, scene, nowMs) {
  const { clock, camera } = scene;
  const isSilent = nowMs - clock.heardAtMs > SILENCE_MS + (1000 * clock.frameDivisor) / clock.ticksPerSecond;
  if (!client.transport) showNotice("Reconnecting…", "Your place is kept for a while.");
  else if (isSilent) showNotice("Time stands still", "The server is frozen, or out of reach.");
  else if (client.multiplier === 1) showNotice();
  else showNotice(`Time is slowed ×${client.multiplier}`, "The server is overloaded, so all slow down alike.");

  write("status", `Tick ${numbers.format(client.tick)} · ${numbers.format(client.entities.size)} in view`);
  byId("status").dataset.transport = client.transport ?? "";
  write("place", `${Math.round(camera.x)}, ${Math.round(camera.y)}`);
  showVitals(client, scene);
  showGear(client, scene);
  showScores(client, scene);
}

/** @param {Client} client @param {Scene} scene */
function showVitals(client, { body }) {
  write("name", client.player?.key ?? "");
  if (!body) return;
  const { "arena.health": health, "arena.purse": purse } = body.entity.components;
  byId("health-bar").hidden = byId("purse").hidden = !health;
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

/** Puts names over the nearest heroes. @param {Scene} scene @param {Painter} painter */
export function showLabels(scene, painter) {
  const { heroes, figures, body, camera } = scene;
  /** @param {{ x: number, y: number }} point */
  const distance = ({ x, y }) => Math.hypot(x - camera.x, y - camera.y);
  const nearest = heroes
    .flatMap((hero) => figures.get(hero) ?? [])
    .sort((a, b) => distance(a) - distance(b))
    .slice(0, MOST_LABELS);
  for (const [entity, label] of labels) {
    if (nearest.some((figure) => figure.entity === entity)) continue;
    label.remove();
    labels.delete(entity);
  }
  const [width, height] = [innerWidth, innerHeight];
  for (const figure of nearest) {
    const { entity } = figure;
    const label = labels.get(entity) ?? byId("labels").appendChild(create("bdi", entity.components["arena.hero"].name));
    labels.set(entity, label);
    const above = painter.project({ x: figure.x, y: figure.y - LABEL_HEIGHT });
    const x = Math.max(LABEL_INSET_PX.x, Math.min(above.x, width - LABEL_INSET_PX.x));
    const y = Math.max(LABEL_INSET_PX.y, Math.min(above.y, height));
    label.dataset.tint = scene.teamOf(entity);
    label.classList.toggle("own", figure === body);
    label.classList.toggle("afar", x !== above.x || y !== above.y);
    label.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px)`;
  }
}
