// The tick that is running, and the assets.

import hostAssets from "tickwright:plugin/assets@1.0.0";
import context from "tickwright:plugin/context@1.0.0";

import * as check from "./check.js";
import { decodeText } from "./text.js";

/** `calls` stays 0 while the top levels of modules run, which is when the plugin is built. */
export const current = { calls: 0, dt: 0 };

/**
 * @template T
 * @param {string} what
 * @param {T} value
 */
function whenRunning(what, value) {
  if (current.calls > 0) return value;
  throw new Error(`${what} can be used only inside a system, since a module's top level runs when the plugin is built`);
}

const host = () => whenRunning("`tick`", context);

export const tick = Object.freeze({
  get number() {
    return Number(host().tick());
  },
  get dt() {
    return whenRunning("`tick`", current.dt);
  },
  get fixedDt() {
    return host().fixedDt();
  },
  get realTimeNs() {
    return Number(host().realTimeNs());
  },
  get utcUs() {
    return Number(host().utcUs());
  },
  get level() {
    return host().overloadLevel();
  },
  get multiplier() {
    return host().multiplier();
  },
  get chunk() {
    const [index, count] = host().chunk();
    return { index, count };
  },
  get seed() {
    return whenRunning("`tick` and `random`", context).randomSeed();
  },
});

const MOST_BYTES = 0xffff_ffff;

export const assets = Object.freeze({
  /** @param {string} name */
  size(name) {
    const size = whenRunning("`assets`", hostAssets).size(check.text("the name of an asset", name));
    return size === null ? undefined : Number(size);
  },

  /** @param {string} name */
  read(name, offset = 0, length = MOST_BYTES) {
    check.text("the name of an asset", name);
    const files = whenRunning("`assets`", hostAssets);
    return files.read(name, check.wide("the offset", offset), check.whole("the length", length)) ?? undefined;
  },

  /** @param {string} name */
  text(name) {
    const bytes = assets.read(name);
    return bytes && decodeText(bytes);
  },
});
