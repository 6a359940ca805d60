// SplitMix64, with the same numbers as in every other SDK.

import * as check from "./check.js";
import { current, tick } from "./context.js";

const MASK = 0xffff_ffff_ffff_ffffn;
const { fround } = Math;

export class Random {
  /** @param {bigint | number} seed */
  constructor(seed) {
    this.state = check.wide("a seed", seed);
  }

  bits() {
    let bits = (this.state = (this.state + 0x9e37_79b9_7f4a_7c15n) & MASK);
    bits = ((bits ^ (bits >> 30n)) * 0xbf58_476d_1ce4_e5b9n) & MASK;
    bits = ((bits ^ (bits >> 27n)) * 0x94d0_49bb_1331_11ebn) & MASK;
    return bits ^ (bits >> 31n);
  }

  /** @param {number} bound */
  below(bound) {
    return Number(((this.bits() >> 32n) * BigInt(check.whole("the bound", bound))) >> 32n);
  }

  unit() {
    return Number(this.bits() >> 40n) / 2 ** 24;
  }

  /**
   * Each step is rounded as an f32 would be.
   * @param {number} start
   * @param {number} end
   */
  range(start, end) {
    const from = fround(check.number("the start", start));
    return fround(from + fround(fround(fround(check.number("the end", end)) - from) * this.unit()));
  }

  /** @param {number} probability */
  chance(probability) {
    return this.unit() < fround(check.number("the probability", probability));
  }
}

/** Starts afresh in each call from the host, so that it owes nothing to the instance's past. */
export class CallRandom extends Random {
  #stream;
  #seededAt;

  /**
   * @param {bigint} stream Keeps two of these from giving the same numbers.
   * @param {boolean} worksAtBuild Whether top levels may use it too, with a fixed seed.
   */
  constructor(stream, worksAtBuild) {
    super(stream);
    this.#stream = stream;
    this.#seededAt = worksAtBuild ? 0 : -1;
  }

  /** @override */
  bits() {
    if (this.#seededAt !== current.calls) {
      this.state = tick.seed ^ this.#stream;
      this.#seededAt = current.calls;
    }
    return super.bits();
  }
}

export const random = new CallRandom(0n, false);
