// All that is written on the screen. Names and messages come from outside, so they are only ever text.

/** @import { Client, Entity } from "./tickwright-client.js" */
/** @import { Painter } from "./painter.js" */
/** @import { Scene } from "./scene.js" */

const MOST_SCORES = 8;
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
let shownScores = "";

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
  if (isSilent) showNotice("Time stands still", "The server is frozen, or out of reach.");
  else if (client.multiplier === 1) showNotice();
  else showNotice(`Time is slowed ×${client.multiplier}`, "The server is overloaded, so all slow down alike.");

  write("status", `Tick ${numbers.format(client.tick)} · ${numbers.format(client.entities.size)} in view`);
  write("place", `${Math.round(camera.x)}, ${Math.round(camera.y)}`);
  showVitals(client, scene);
  showScores(scene);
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

/** The leaders, and the player wherever they stand. @param {Scene} scene */
function showScores({ heroes, body }) {
  const rows = heroes
    .map((hero) => {
      const { name, kills } = hero.components["arena.hero"];
      return { name, kills, isOwn: hero === body?.entity };
    })
    .sort((a, b) => b.kills - a.kills || (a.name < b.name ? -1 : 1))
    .map((row, index) => ({ ...row, rank: index + 1 }))
    .filter(({ rank, isOwn }) => rank <= MOST_SCORES || isOwn);
  write("headcount", heroes.length === 1 ? "1 hero" : `${numbers.format(heroes.length)} heroes`);
  const scores = JSON.stringify(rows);
  if (scores === shownScores) return;
  shownScores = scores;
  const items = rows.map(({ name, kills, rank, isOwn }) => {
    const item = Object.assign(document.createElement("li"), { value: rank, className: isOwn ? "own" : "" });
    item.append(create("bdi", name), create("span", numbers.format(kills)));
    return item;
  });
  byId("scoreboard").replaceChildren(...items);
}

/** Puts names over the nearest heroes. @param {Scene} scene @param {Painter} painter */
export function showLabels({ heroes, figures, body, camera }, painter) {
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
    label.classList.toggle("own", figure === body);
    label.classList.toggle("afar", x !== above.x || y !== above.y);
    label.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px)`;
  }
}
