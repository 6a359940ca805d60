// Declarations of systems.

import declarations from "tickwright:plugin/declarations@1.0.0";

import { Use, accessOf } from "./access.js";
import * as check from "./check.js";
import { current } from "./context.js";
import { Query } from "./query.js";
import { sharedValue } from "./resources.js";
import { placeOfFunction } from "./source.js";

/** @import { Call } from "./access.js" */
/** @typedef {(what: string, value: unknown) => unknown[][]} Option Gives the arguments of each call to the builder. */

/** @type {Option} */
const flag = (what, value) => (check.flag(what, value) ? [[]] : []);
/** @type {(read: (what: string, value: unknown) => unknown) => Option} */
const one = (read) => (what, value) => [[read(what, value)]];
/** @type {(read: (what: string, value: unknown) => unknown) => Option} */
const several = (read) => (what, value) => check.oneOrMany(value).map((item) => [read(what, item)]);
/** @type {(...choices: string[]) => Option} */
const oneOf = (...choices) => one((what, value) => check.choice(what, value, choices));

/**
 * Each is the method of the same name on the host's builder.
 * @type {Record<string, Option>}
 */
const OPTIONS = {
  priority: oneOf("critical", "high", "normal", "low"),
  canShed: flag,
  tickDivisor: one(check.whole),
  throttledTickDivisor: one(check.whole),
  tickOffset: one(check.whole),
  entityBudget: one(check.whole),
  deferral: oneOf("round-robin", "drop"),
  fuelBudget: one(check.wide),
  startup: flag,
  migration: flag,
  validator: flag,
  parallel: flag,
  chunksPerWorker: one(check.number),
  minChunkSize: one(check.whole),
  tier: several((what, tier) => check.whole(what, tier, 0, 3)),
  cellAmortize: one(check.whole),
  checkerboard: flag,
  realm: several(check.text),
  realmRate: oneOf("follow", "full"),
  phase: one(check.text),
  after: several(check.text),
  before: several(check.text),
  requires: several(check.text),
};

/**
 * @param {string} what
 * @param {any} value
 * @returns {(uses: object) => unknown}
 */
function plainFunction(what, value) {
  // The call ends when the function returns, so what came after a `yield` would be lost.
  if (typeof value === "function" && !value[Symbol.toStringTag]) return value;
  return check.refuse(what, "a function that is not a generator", value);
}

export class System {
  /** @type {[method: string, args: unknown[]][]} */
  #builderCalls = [];
  /** @type {{ key: string, use: Use, port: number }[]} */
  #uses = [];

  /**
   * @param {string} name
   * @param {unknown} definition
   */
  constructor(name, definition) {
    this.name = check.text("the name of a system", name);
    const known = ["uses", "run", "shouldRun", "chunks", ...Object.keys(OPTIONS)];
    const { uses = {}, run, shouldRun, chunks, ...options } = check.options(`system \`${name}\``, definition, known);
    const what = (/** @type {string} */ option) => `\`${option}\` of system \`${name}\``;

    this.run = plainFunction(what("run"), run);
    this.isValidator = options.validator === true;
    this.place = placeOfFunction(this.run);
    for (const [option, value] of Object.entries(options)) {
      if (value === undefined) continue;
      for (const args of OPTIONS[option](what(option), value)) this.#builderCalls.push([option, args]);
    }
    if (shouldRun !== undefined) {
      this.shouldRun = plainFunction(what("shouldRun"), shouldRun);
      this.#builderCalls.push(["predicate", []]);
    }
    if (typeof chunks === "function") this.countChunks = plainFunction(what("chunks"), chunks);
    if (chunks !== undefined) {
      this.#builderCalls.push(["pipeline", [this.countChunks ? 0 : check.whole(what("chunks"), chunks, 1)]]);
    }

    let port = 0;
    for (const [key, given] of Object.entries(check.object(what("uses"), uses))) {
      const use =
        given instanceof Use ? given : sharedValue(accessOf(what(`uses.${key}`), given, "resource", "settings"));
      this.#uses.push({ key, use, port });
      port += use.ports;
    }
    if (this.#uses.filter(({ use }) => use instanceof Query).length > 1) {
      throw new TypeError(`system \`${name}\` can have only one query; reach other entities with all() or lookup()`);
    }
  }

  declare() {
    const builder = new declarations.System(this.name);
    builder.source(this.place.file, this.place.line, ["", "run"].includes(this.run.name) ? this.name : this.run.name);
    for (const [method, args] of this.#builderCalls) Reflect.apply(Reflect.get(builder, method), builder, args);
    for (const { use } of this.#uses) use.declare(builder);
  }

  /**
   * The argument of the system's functions. Questions come before the query, so they go without it.
   * @param {Call} call
   */
  open(call) {
    /** @type {Record<string, unknown>} */
    const opened = {};
    for (const { key, use, port } of this.#uses) {
      if (call.writes || !(use instanceof Query)) opened[key] = use.open(port, call);
    }
    return opened;
  }
}

/**
 * In the order that the host counts them.
 * @type {System[]}
 */
export const declared = [];

/**
 * @param {string} name
 * @param {unknown} definition
 */
export function system(name, definition) {
  if (current.calls > 0) throw new Error("a system can be declared only at the top level of a module");
  declared.push(new System(name, definition));
}
