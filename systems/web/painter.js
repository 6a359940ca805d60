import { HERO, TILE_SIZE, VIEW_RADIUS } from "./rules.js";
import { Sprites } from "./sprites.js";

/** @import { Point } from "./rules.js" */
/** @import { Figure, Scene } from "./scene.js" */

const COLOURS = {
  outside: "#060b0d",
  grid: "#b4ffe60d",
  marking: "#f4c05a22",
  wall: "#f4c05a",
  gate: "#b9a0ff",
  spark: "#ffd98a",
  own: "#6ff0d2",
  plain: "#9bb1ac",
  wound: "#ff7062",
};
/** Of teams and effects, as in `style.css`. @type {Record<string, string>} */
const TINTS = { red: "#ff6b8b", blue: "#62b6ff", haste: "#c8f560", shield: "#e6a8ff" };
const GROUND = { bare: [16, 30, 31], scented: [28, 92, 76], halfStrength: 0.5 };
/** Enough to cover the view from anywhere in the middle tile. */
const SCENT_TILES = 2 * Math.ceil(VIEW_RADIUS / TILE_SIZE) + 3;
const FLASH_MS = 90;
const GATE_PULSE_MS = 1800;
/** More costs much and shows little. */
const MOST_PIXEL_RATIO = 2;
/** In metres. No sprite reaches further from its middle. */
const MARGIN = 7;
const UPRIGHT = -Math.PI / 2;

/** Draws the field, with the player in its middle, and the map. */
export class Painter {
  /** In the last picture, without the heroes. */
  creatureCount = 0;

  #pen;
  #mapPen;
  #scentPen = penOf(Object.assign(document.createElement("canvas"), { width: SCENT_TILES, height: SCENT_TILES }));
  /** What the scent's picture shows, and where its corner is. */
  #scent = { of: /** @type {Scene["scents"]} */ ([]), x: 0, y: 0 };
  /** Pixels of the canvas to one of CSS, and to the metre. */
  #ratio = 1;
  #scale = 1;
  #sprites = new Sprites(1);
  /** Where the middle of the arena is on the canvas. */
  #origin = { x: 0, y: 0 };

  /** @param {HTMLCanvasElement} field @param {HTMLCanvasElement} map */
  constructor(field, map) {
    this.#pen = penOf(field, { alpha: false });
    this.#mapPen = penOf(map);
    addEventListener("resize", () => this.#fit());
    this.#fit();
  }

  /** Where a point of the arena was last drawn, in CSS pixels. @param {Point} point */
  project({ x, y }) {
    return { x: (this.#origin.x + x * this.#scale) / this.#ratio, y: (this.#origin.y + y * this.#scale) / this.#ratio };
  }

  /** @param {Scene} scene @param {number} nowMs */
  paint(scene, nowMs) {
    const { width, height } = this.#pen.canvas;
    this.#origin = { x: width / 2 - scene.camera.x * this.#scale, y: height / 2 - scene.camera.y * this.#scale };
    this.#pen.setTransform(this.#scale, 0, 0, this.#scale, this.#origin.x, this.#origin.y);
    this.#paintGround(scene);
    this.#paintWall(scene);
    this.#paintGate(scene, nowMs);
    this.#pen.resetTransform();
    this.#paintFigures(scene, nowMs);
    this.#paintMap(scene);
  }

  /** The view's circle passes through the corners, so nothing is seen to pop up. */
  #fit() {
    this.#ratio = Math.min(devicePixelRatio, MOST_PIXEL_RATIO);
    for (const { canvas } of [this.#pen, this.#mapPen]) {
      canvas.width = Math.round(canvas.clientWidth * this.#ratio);
      canvas.height = Math.round(canvas.clientHeight * this.#ratio);
    }
    this.#scale = Math.hypot(this.#pen.canvas.width, this.#pen.canvas.height) / 2 / VIEW_RADIUS;
    this.#sprites = new Sprites(this.#scale);
  }

  /** @param {Scene} scene */
  #paintGround(scene) {
    const pen = this.#pen;
    const [left, top, size] = [scene.camera.x - VIEW_RADIUS, scene.camera.y - VIEW_RADIUS, 2 * VIEW_RADIUS];
    if (this.#scent.of !== scene.scents) this.#pictureScent(scene);
    const span = SCENT_TILES * TILE_SIZE;
    pen.drawImage(this.#scentPen.canvas, this.#scent.x, this.#scent.y, span, span);

    const hair = this.#ratio / this.#scale;
    pen.fillStyle = COLOURS.grid;
    for (let offset = 0; offset <= size; offset += TILE_SIZE) {
      pen.fillRect(Math.ceil(left / TILE_SIZE) * TILE_SIZE + offset, top, hair, size);
      pen.fillRect(left, Math.ceil(top / TILE_SIZE) * TILE_SIZE + offset, size, hair);
    }
  }

  /** One pixel for each tile. Stretching it blends them. @param {Scene} scene */
  #pictureScent({ scents, camera }) {
    const [x, y] = [camera.x, camera.y].map((at) => (Math.floor(at / TILE_SIZE) - (SCENT_TILES - 1) / 2) * TILE_SIZE);
    const image = this.#scentPen.createImageData(SCENT_TILES, SCENT_TILES);
    for (let at = 0; at < image.data.length; at += 4) image.data.set([...GROUND.bare, 255], at);
    for (const tile of scents) {
      const [column, row] = [Math.floor((tile.x - x) / TILE_SIZE), Math.floor((tile.y - y) / TILE_SIZE)];
      if (Math.min(column, row) < 0 || Math.max(column, row) >= SCENT_TILES) continue;
      const share = tile.strength / (tile.strength + GROUND.halfStrength);
      const colour = GROUND.bare.map((bare, channel) => bare + (GROUND.scented[channel] - bare) * share);
      image.data.set(colour, 4 * (row * SCENT_TILES + column));
    }
    this.#scentPen.putImageData(image, 0, 0);
    this.#scent = { of: scents, x, y };
  }

  /** @param {Scene} scene */
  #paintWall({ arenaRadius, camera }) {
    if (arenaRadius === Infinity) return;
    const pen = this.#pen;
    pen.lineWidth = 0.6;
    pen.strokeStyle = COLOURS.marking;
    for (const share of [1 / 8, 1 / 2]) {
      circle(pen, 0, 0, arenaRadius * share);
      pen.stroke();
    }
    const wall = arenaRadius + MARGIN;
    if (Math.hypot(camera.x, camera.y) + VIEW_RADIUS < wall) return;
    circle(pen, 0, 0, wall);
    pen.rect(camera.x - VIEW_RADIUS, camera.y - VIEW_RADIUS, 2 * VIEW_RADIUS, 2 * VIEW_RADIUS);
    pen.fillStyle = COLOURS.outside;
    pen.fill("evenodd");
    circle(pen, 0, 0, wall);
    pen.lineWidth = 1.2;
    pen.strokeStyle = COLOURS.wall;
    pen.stroke();
  }

  /** @param {Scene} scene @param {number} nowMs */
  #paintGate({ gate }, nowMs) {
    if (!gate) return;
    const pen = this.#pen;
    circle(pen, gate.x, gate.y, gate.radius);
    pen.fillStyle = `${COLOURS.gate}30`;
    pen.fill();
    pen.lineWidth = 1.2;
    pen.strokeStyle = COLOURS.gate;
    pen.stroke();
    circle(pen, gate.x, gate.y, gate.radius * (1 - (nowMs % GATE_PULSE_MS) / GATE_PULSE_MS));
    pen.lineWidth = 0.4;
    pen.stroke();
  }

  /** In layers, so that the pen seldom changes. @param {Scene} scene @param {number} nowMs */
  #paintFigures(scene, nowMs) {
    const [pen, scale, origin] = [this.#pen, this.#scale, this.#origin];
    const edgeX = pen.canvas.width / 2 / scale;
    const edgeY = pen.canvas.height / 2 / scale;
    /** @type {Figure[][]} */
    const [heroes, sparks, items] = [[], [], []];
    this.creatureCount = 0;
    for (const figure of scene.figures.values()) {
      const beyondEdge = Math.max(
        Math.abs(figure.x - scene.camera.x) - edgeX,
        Math.abs(figure.y - scene.camera.y) - edgeY,
      );
      if (beyondEdge > MARGIN) continue;
      const { "arena.creature": creature, "arena.spark": spark, "arena.item": item } = figure.entity.components;
      if (spark) sparks.push(figure);
      else if (item) items.push(figure);
      else if (creature?.species === HERO) heroes.push(figure);
      else if (creature) {
        if (beyondEdge <= 0) this.creatureCount++;
        const sheet = this.#sprites.creature(creature.species);
        const isFlashing = nowMs - figure.hurtAtMs < FLASH_MS;
        sheet.stamp(pen, origin.x + figure.x * scale, origin.y + figure.y * scale, figure.heading, isFlashing);
      }
    }

    for (const { x, y, entity } of items) {
      const { kind, enchantment } = entity.components["arena.item"];
      const sheet = this.#sprites.item(kind, tint(enchantment?.effect));
      sheet.stamp(pen, origin.x + x * scale, origin.y + y * scale, UPRIGHT, false);
    }

    pen.fillStyle = COLOURS.spark;
    for (const { x, y, entity } of sparks) {
      const size = scale * Math.min(0.9, 0.2 + 1.4 * entity.components["arena.spark"].seconds_left);
      pen.fillRect(origin.x + x * scale - size / 2, origin.y + y * scale - size / 2, size, size);
    }

    pen.lineWidth = 0.7 * scale;
    for (const hero of heroes) {
      const [x, y, isOwn] = [origin.x + hero.x * scale, origin.y + hero.y * scale, hero === scene.body];
      const colour = tint(scene.teamOf(hero.entity));
      for (const [index, { effect }] of hero.effects.entries()) {
        circle(pen, x, y, (7.2 + 1.3 * index) * scale);
        pen.strokeStyle = tint(effect);
        pen.stroke();
      }
      this.#sprites.hero(colour).stamp(pen, x, y, hero.heading, false);
      pen.strokeStyle = nowMs - hero.hurtAtMs < 2 * FLASH_MS ? COLOURS.wound : isOwn ? COLOURS.own : colour;
      pen.beginPath();
      pen.arc(x, y, 5.6 * scale, -Math.PI / 2, (2 * Math.max(0, hero.health) - 0.5) * Math.PI);
      pen.stroke();
    }
  }

  /** @param {Scene} scene */
  #paintMap(scene) {
    const { arenaRadius, camera, heroes, figures, body, gate } = scene;
    const pen = this.#mapPen;
    const middle = pen.canvas.width / 2;
    const radius = middle - this.#ratio;
    const scale = radius / arenaRadius;
    /** @param {Point} at @param {number} size @param {string} colour */
    const dot = ({ x, y }, size, colour) => {
      circle(pen, middle + x * scale, middle + y * scale, size);
      pen.fillStyle = colour;
      pen.fill();
    };
    if (radius <= 0) return;
    pen.clearRect(0, 0, pen.canvas.width, pen.canvas.height);
    pen.save();
    dot({ x: 0, y: 0 }, radius, "#091113e8");
    pen.lineWidth = this.#ratio;
    pen.strokeStyle = `${COLOURS.wall}90`;
    pen.stroke();
    pen.clip();
    dot(camera, VIEW_RADIUS * scale, `${COLOURS.own}20`);
    if (gate) dot(gate, 3.5 * this.#ratio, COLOURS.gate);
    for (const hero of heroes) {
      const figure = figures.get(hero);
      if (figure && figure !== body) dot(figure, 2 * this.#ratio, tint(scene.teamOf(hero)));
    }
    dot(camera, 2.5 * this.#ratio, COLOURS.own);
    pen.restore();
  }
}

/** @param {string} name A team or an effect. */
function tint(name) {
  return TINTS[name] ?? COLOURS.plain;
}

/** @param {HTMLCanvasElement} canvas @param {CanvasRenderingContext2DSettings} [settings] */
function penOf(canvas, settings) {
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", settings));
}

/** Begins a path. @param {CanvasRenderingContext2D} pen @param {number} x @param {number} y @param {number} radius */
function circle(pen, x, y, radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}
