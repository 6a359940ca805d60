import { STILL, walk } from "./rules.js";

/** @import { Point } from "./rules.js" */
/** @import { Clock } from "./clock.js" */

/** How soon a wrong guess is smoothed away. */
const FORGIVE_MS = 140;
const LEAD_WEIGHT = 0.25;
/** Of the game's time. Beyond it, a guess is worse than a delay. */
const MOST_LEAD_SECONDS = 0.4;

/**
 * Shows the player's body where their input will have taken it: the server's latest position, walked on through
 * the turns that the server has yet to process. There is one for each body.
 */
export class Prediction {
  #clock;
  /** As of the latest frame. */
  #known;
  /** @type {{ sequence: number, direction: Point, sentTick: number }[]} */
  #unprocessed = [];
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
    this.#unprocessed.push({ sequence, direction, sentTick: this.#clock.tick });
  }

  /**
   * @param {{ tick: number, lastInput: number, position: Point, speed: number, arenaRadius: number }} frame
   * @param {number} nowMs
   */
  correct({ tick, lastInput, position, speed, arenaRadius }, nowMs) {
    const shown = this.position(nowMs);
    let { direction } = this.#known;
    while (this.#unprocessed[0]?.sequence <= lastInput) {
      const [turn] = this.#unprocessed.splice(0, 1);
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
    let { tick, position, direction } = this.#known;
    /** @param {number} clockTick */
    const walkUntil = (clockTick) => {
      const ticks = Math.max(0, clockTick + this.#leadTicks - tick);
      position = walk(position, direction, (this.#speed * ticks) / this.#clock.rate, this.#arenaRadius);
      tick += ticks;
    };
    for (const turn of this.#unprocessed) {
      walkUntil(turn.sentTick);
      direction = turn.direction;
    }
    walkUntil(this.#clock.tick);
    return position;
  }
}
