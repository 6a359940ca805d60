import { Clock } from "./clock.js";
import { Steering } from "./steering.js";
import { HASTE_FACTOR, HERO_SPEED, STILL } from "./rules.js";

/** @import { Client, Entity, Schema } from "./tickwright-client.js" */
/** @import { ActiveEffect, Item, Point } from "./rules.js" */

/** In metres. A smaller step gives no heading. */
const LEAST_STEP = 0.01;
const TURN_MS = 70;

/** Something that moves, as it is shown. */
export class Figure {
  /** In radians. */
  heading = Math.random() * 2 * Math.PI;
  /** When it last lost health. */
  hurtAtMs = -Infinity;
  /** From 0 to 1. */
  health = 1;
  #hasMoved = false;

  /** @param {Entity} entity @param {Point} position */
  constructor(entity, { x, y }) {
    this.entity = entity;
    this.x = x;
    this.y = y;
    this.noteHealth(-Infinity);
  }

  /** @returns {ActiveEffect[]} */
  get effects() {
    return this.entity.components["arena.effects"]?.active ?? [];
  }

  /** @param {string} effect */
  has(effect) {
    return this.effects.some((active) => active.effect === effect);
  }

  /** @param {number} nowMs */
  noteHealth(nowMs) {
    const health = this.entity.components["arena.health"];
    const share = health ? health.points / health.limit : 1;
    if (share < this.health) this.hurtAtMs = nowMs;
    this.health = share;
  }

  /** @param {Point} position @param {number} agility */
  moveTo({ x, y }, agility) {
    if (x === this.x && y === this.y) return;
    this.face(x - this.x, y - this.y, this.#hasMoved ? agility : 1);
    [this.x, this.y, this.#hasMoved] = [x, y, true];
  }

  /** @param {number} x @param {number} y @param {number} agility How much of the way to turn. */
  face(x, y, agility) {
    if (Math.abs(x) + Math.abs(y) < LEAST_STEP) return;
    const turns = (Math.atan2(y, x) - this.heading) / (2 * Math.PI);
    this.heading += (turns - Math.round(turns)) * 2 * Math.PI * agility;
  }
}

/** The client's view as it looks at any moment between frames. There is one for each schema. */
export class Scene {
  /** @type {Map<Entity, Figure>} */
  figures = new Map();
  /** All of them, also those too far away to have a position. @type {Entity[]} */
  heroes = [];
  /** What the player's hero carries. @type {Item[]} */
  carried = [];
  /** @type {(Point & { strength: number })[]} */
  scents = [];
  /** The player's hero, or a spectator's camera. @type {Figure | undefined} */
  body;
  camera = STILL;
  arenaRadius = Infinity;
  /** @type {(Point & { radius: number }) | undefined} */
  gate;

  #client;
  /** @type {Steering | undefined} */
  #steering;
  #direction;
  #shownAtMs = 0;

  /** @param {Client} client @param {Schema} schema @param {Point} direction Where the player is steering. */
  constructor(client, schema, direction) {
    this.#client = client;
    this.#direction = direction;
    this.clock = new Clock(schema);
  }

  /** @param {Point} direction */
  steer(direction) {
    this.#direction = direction;
    const sequence = this.#client.command("arena.steer", direction);
    this.clock.advance(performance.now());
    if (sequence) this.#steering?.turn(sequence, direction);
  }

  /** Empty until the hero's player has a team. @param {Entity} hero @returns {string} */
  teamOf(hero) {
    const player = this.#client.entities.get(hero.components["arena.hero"].player);
    return player?.components["arena.contestant"]?.team ?? "";
  }

  /** Takes in the client's latest frame. @param {Entity[]} removed @param {number} nowMs */
  absorb(removed, nowMs) {
    const { tick, multiplier, entities, resources } = this.#client;
    this.clock.hear(tick, multiplier, nowMs);
    this.arenaRadius = resources["arena.bounds"]?.radius ?? Infinity;
    this.gate = /** @type {Scene["gate"]} */ (resources["arena.gate"]);
    this.heroes = [];
    this.carried = [];
    this.scents = [];
    for (const entity of removed) this.figures.delete(entity);
    for (const entity of entities.values()) {
      const { "arena.position": at, "arena.scent": scent, "arena.hero": hero, "arena.item": item } = entity.components;
      const position = /** @type {Point | undefined} */ (at);
      if (hero) this.heroes.push(entity);
      if (!position) {
        this.figures.delete(entity);
        // An item with no position is carried, and only its owner is sent it.
        if (item) this.carried.push(/** @type {Item} */ (item));
      } else if (scent) {
        this.scents.push({ x: position.x, y: position.y, strength: scent.strength });
      } else {
        let figure = this.figures.get(entity);
        if (!figure) this.figures.set(entity, (figure = new Figure(entity, position)));
        figure.noteHealth(nowMs);
      }
    }
    this.#followBody(nowMs);
  }

  /** Moves everything to where it should be drawn. @param {number} nowMs */
  advance(nowMs) {
    this.clock.advance(nowMs);
    const agility = 1 - Math.exp((this.#shownAtMs - nowMs) / TURN_MS);
    this.#shownAtMs = nowMs;
    for (const figure of this.figures.values()) {
      const position = figure !== this.body && this.#client.interpolate(figure.entity, "arena.position", nowMs);
      if (position) figure.moveTo(/** @type {Point} */ (position), agility);
    }
    if (this.body && this.#steering) {
      this.camera = this.#steering.position(nowMs);
      Object.assign(this.body, this.camera).face(this.#direction.x, this.#direction.y, agility);
    }
  }

  /** @param {number} nowMs */
  #followBody(nowMs) {
    const { tick, lastInput, entities, self } = this.#client;
    const entity = entities.get(self?.components["arena.seat"]?.body);
    const previous = this.body;
    this.body = entity && this.figures.get(entity);
    if (!this.body) return;
    const position = /** @type {Point} */ (this.body.entity.components["arena.position"]);
    if (this.body !== previous) {
      this.#steering = new Steering(this.clock, tick, position);
      // A new body stands still until it is told otherwise.
      this.steer(this.#direction);
    }
    const speed = this.body.has("haste") ? HERO_SPEED * HASTE_FACTOR : HERO_SPEED;
    this.#steering?.correct({ tick, lastInput, position, speed, arenaRadius: this.arenaRadius }, nowMs);
  }
}
