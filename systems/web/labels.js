// The names over the field. Each is whole on the screen, and covers neither another nor a panel.

import { byId, create } from "./dom.js";

/** @import { Painter } from "./painter.js" */
/** @import { Point } from "./rules.js" */
/** @import { Scene } from "./scene.js" */
/** @typedef {{ left: number, top: number, right: number, bottom: number }} Box */
/** @typedef {{ element: HTMLElement, width: number, height: number }} Label */

const MOST_HEROES = 48;
/** In metres, from a hero's middle: to its label, and to the edge of its body. */
const [LABEL_DISTANCE, BODY_RADIUS] = [7.5, 5];
/** Around a label, and from the screen's edge. */
const GAP_PX = 3;
/** A label that must move more rows than this from a hero in view would seem to name another, so it is hidden. */
const MOST_ROWS_AWAY = 2;
/** The label of a hero who is off the screen may have to get past a panel. */
const MOST_ROWS_INWARD = 12;
const PANELS = "#hud > .panel, #notice, #fallen, #map, #gear li, #talk li, #talk .hint";

/** @param {Box} a @param {Box} b */
function overlap(a, b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

/** @param {number} value @param {number} least @param {number} most */
function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

export class Labels {
  /** By a hero's entity, or the word for a landmark. @type {Map<unknown, Label>} */
  #labels = new Map();
  /** @type {Box[]} */
  #panels = [];

  /** Call it when the panels may have changed. It makes the browser lay the page out, so not for every picture. */
  measurePanels() {
    this.#panels = [...document.querySelectorAll(PANELS)].map((panel) => panel.getBoundingClientRect());
  }

  /** The gate has the first choice of place, and then the nearest heroes. @param {Scene} scene @param {Painter} painter */
  show(scene, painter) {
    const { heroes, figures, body, camera, gate } = scene;
    /** @param {Point} point */
    const distance = ({ x, y }) => Math.hypot(x - camera.x, y - camera.y);
    const nearest = heroes
      .flatMap((hero) => figures.get(hero) ?? [])
      .sort((a, b) => distance(a) - distance(b))
      .slice(0, MOST_HEROES);
    /** @type {Set<unknown>} */
    const wanted = new Set([gate && "Gate", ...nearest.map(({ entity }) => entity)]);
    for (const [key, { element }] of this.#labels) {
      if (wanted.has(key)) continue;
      element.remove();
      this.#labels.delete(key);
    }

    const pixelsPerMetre = painter.project({ x: 1, y: 0 }).x - painter.project({ x: 0, y: 0 }).x;
    const radius = BODY_RADIUS * pixelsPerMetre;
    const bodies = nearest
      .map((figure) => painter.project(figure))
      .map(({ x, y }) => ({ left: x - radius, top: y - radius, right: x + radius, bottom: y + radius }));
    const taken = [...this.#panels];
    if (gate) {
      const label = this.#labelOf("Gate", "span", "Gate");
      const middle = painter.project(gate);
      place(label, middle.x, isOnScreen(middle) ? [middle.y - label.height / 2] : [], taken, bodies);
    }
    for (const figure of nearest) {
      const label = this.#labelOf(figure.entity, "bdi", figure.entity.components["arena.hero"].name);
      const middle = painter.project(figure);
      label.element.dataset.tint = scene.teamOf(figure.entity);
      label.element.classList.toggle("own", figure === body);
      label.element.classList.toggle("afar", !isOnScreen(middle));
      place(label, middle.x, rowsFor(label, middle, LABEL_DISTANCE * pixelsPerMetre), taken, bodies);
    }
  }

  /** @param {unknown} key @param {string} tag @param {string} text */
  #labelOf(key, tag, text) {
    let label = this.#labels.get(key);
    if (!label) {
      const element = byId("labels").appendChild(create(tag, text));
      const { width, height } = element.getBoundingClientRect();
      this.#labels.set(key, (label = { element, width, height }));
    }
    return label;
  }
}

/** @param {Point} point */
function isOnScreen({ x, y }) {
  return x >= 0 && x <= innerWidth && y >= 0 && y <= innerHeight;
}

/** Where the top of a hero's label may go, the best first. @param {Label} label @param {Point} middle @param {number} distancePx */
function rowsFor({ height }, middle, distancePx) {
  const [above, below, step] = [middle.y - distancePx - height, middle.y + distancePx, height + GAP_PX];
  if (isOnScreen(middle)) {
    return Array.from({ length: MOST_ROWS_AWAY + 1 }, (_, row) => [above - row * step, below + row * step]).flat();
  }
  const edge = clamp(above, GAP_PX, innerHeight - step);
  const inward = edge < innerHeight / 2 ? step : -step;
  return Array.from({ length: MOST_ROWS_INWARD + 1 }, (_, row) => edge + row * inward);
}

/**
 * Shows a label in the first row that is free, and adds its box to `taken`. With none free, it is hidden.
 * @param {Label} label
 * @param {number} x Where its middle should be.
 * @param {number[]} rows
 * @param {Box[]} taken
 * @param {Box[]} bodies Heroes, which it covers only if every free row does.
 */
function place({ element, width, height }, x, rows, taken, bodies) {
  const left = Math.round(clamp(x - width / 2, GAP_PX, innerWidth - width - GAP_PX));
  const free = rows
    .map(Math.round)
    .map((top) => ({ left, top, right: left + width, bottom: top + height }))
    .filter((box) => box.top >= 0 && box.bottom <= innerHeight && !taken.some((other) => overlap(box, other)));
  const box = free.find((box) => !bodies.some((body) => overlap(box, body))) ?? free[0];
  element.style.visibility = box ? "" : "hidden";
  if (!box) return;
  taken.push(box);
  element.style.transform = `translate(${box.left}px, ${box.top}px)`;
}
