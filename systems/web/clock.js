/** How soon a difference from the server is made up. */
const CATCH_UP_MS = 150;
/** How much of the measured pace each frame replaces. */
const PACE_WEIGHT = 0.1;
/** Without news, time goes on for this many frames and then waits. */
const MOST_FRAMES_AHEAD = 2;

/** Makes a smooth tick number out of frames that come unevenly. It slows down when the server does. */
export class Clock {
  /** The tick that a frame would show if it came now, with a fraction. */
  tick = 0;
  /** When the latest tick came. A frozen server repeats its last. */
  heardAtMs = 0;
  /** When the latest frame came, whatever its tick. */
  frameAtMs = 0;

  #frameTick = 0;
  #multiplier = 0;
  #msPerTick = 0;
  #advancedAtMs = 0;

  /** @param {{ rate: number, frameDivisor: number }} schema */
  constructor({ rate, frameDivisor }) {
    this.rate = rate;
    this.frameDivisor = frameDivisor;
  }

  /** The pace is measured, because a busy or sprinting server does not keep to its rate. */
  get ticksPerSecond() {
    return 1000 / this.#msPerTick;
  }

  /** @param {number} tick @param {number} multiplier @param {number} nowMs */
  hear(tick, multiplier, nowMs) {
    this.frameAtMs = nowMs;
    if (this.#multiplier === 0) [this.tick, this.#advancedAtMs] = [tick, nowMs];
    else if (tick === this.#frameTick) return;
    this.advance(nowMs);
    if (multiplier !== this.#multiplier) {
      this.#msPerTick = (1000 * multiplier) / this.rate;
    } else if (tick > this.#frameTick) {
      // One long pause says little about the pace.
      const measured = Math.min((nowMs - this.heardAtMs) / (tick - this.#frameTick), 4 * this.#msPerTick);
      this.#msPerTick += (measured - this.#msPerTick) * PACE_WEIGHT;
    }
    [this.#frameTick, this.#multiplier, this.heardAtMs] = [tick, multiplier, nowMs];
  }

  /** @param {number} nowMs */
  advance(nowMs) {
    const elapsedMs = nowMs - this.#advancedAtMs;
    if (elapsedMs <= 0) return;
    this.#advancedAtMs = nowMs;
    const latest = this.#frameTick + MOST_FRAMES_AHEAD * this.frameDivisor;
    const coasted = this.tick + elapsedMs / this.#msPerTick;
    const expected = this.#frameTick + (nowMs - this.heardAtMs) / this.#msPerTick;
    const corrected = coasted + (expected - coasted) * (1 - Math.exp(-elapsedMs / CATCH_UP_MS));
    this.tick = Math.max(this.tick, Math.min(corrected, latest));
  }
}
