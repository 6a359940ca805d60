import { STILL, walk } from "./rules.js";
import { Prediction } from "./tickwright-client.js";

/** @import { Point } from "./rules.js" */
/** @import { Clock } from "./clock.js" */
/** @typedef {{ tick: number, position: Point, direction: Point }} Walk */

/** How soon a wrong guess is smoothed away. */
const FORGIVE_MS = 140;
const LEAD_WEIGHT = 0.25;
/** Of the game's time. Beyond it, a guess is worse than a delay. */
const MOST_LEAD_SECONDS = 0.4;

/**
 * Shows the player's body where their input will have taken it: the server's latest position, walked on through
 * the turns that the server has yet to process. There is one for each body.
 */
export class Steering {
  #clock;
  /** As of the latest frame. */
  #known;
  /** The client's count moves on before `correct` has the position that goes with it. */
  #processed = { lastInput: 0 };
  /** @type {Prediction<{ direction: Point, sentTick: number }>} */
  #turns = new Prediction(this.#processed);
  /** From sending an input to its effect. */
  #leadTicks = 1;
  #leadSamples = 0;
  #arenaRadius = Infinity;
  #speed = 0;
  #error = STILL;
  #errorAtMs = 0;

  /** @param {Clock} clock @param {number} tick @param {Point} position */
  constructor(clock, tick, { x, y }) {
    this.#clock = clock;
    this.#known = { tick, position: { x, y }, direction: STILL };
  }

  /** @param {number} sequence @param {Point} direction */
  turn(sequence, direction) {
    this.#turns.add(sequence, { direction, sentTick: this.#clock.tick });
  }

  /**
   * @param {{ tick: number, lastInput: number, position: Point, speed: number, arenaRadius: number }} frame
   * @param {number} nowMs
   */
  correct({ tick, lastInput, position, speed, arenaRadius }, nowMs) {
    const shown = this.position(nowMs);
    let { direction } = this.#known;
    this.#processed.lastInput = lastInput;
    for (const turn of this.#turns.confirm()) {
      // It took effect somewhere between this frame and the one before.
      const lead = (tick + this.#known.tick) / 2 - turn.sentTick;
      const bounded = Math.max(0, Math.min(lead, MOST_LEAD_SECONDS * this.#clock.rate));
      this.#leadTicks += (bounded - this.#leadTicks) * Math.max(LEAD_WEIGHT, 1 / ++this.#leadSamples);
      direction = turn.direction;
    }
    this.#known = { tick, position: { x: position.x, y: position.y }, direction };
    this.#arenaRadius = arenaRadius;
    this.#speed = speed;
    const guess = this.#guess();
    this.#error = { x: shown.x - guess.x, y: shown.y - guess.y };
    this.#errorAtMs = nowMs;
  }

  /** @param {number} nowMs @returns {Point} */
  position(nowMs) {
    const guess = this.#guess();
    const left = Math.exp(Math.min(0, this.#errorAtMs - nowMs) / FORGIVE_MS);
    return { x: guess.x + this.#error.x * left, y: guess.y + this.#error.y * left };
  }

  #guess() {
    const { rate, tick } = this.#clock;
    const walkUntil = (/** @type {Walk} */ from, /** @type {number} */ clockTick) => {
      const ticks = Math.max(0, clockTick + this.#leadTicks - from.tick);
      const position = walk(from.position, from.direction, (this.#speed * ticks) / rate, this.#arenaRadius);
      return { ...from, position, tick: from.tick + ticks };
    };
    const turned = this.#turns.replay(this.#known, (from, { direction, sentTick }) => ({
      ...walkUntil(from, sentTick),
      direction,
    }));
    return walkUntil(turned, tick).position;
  }
}
