// Systems, and what every one of them can reach.

import type { Given, GivenBeforeQuery, Uses } from "./uses.js";

type OneOrMany<T> = T | readonly T[];

export interface SystemDefinition<U extends Uses> {
  /** All that the system touches. `run` gets an object with the same keys. */
  uses?: U;
  /**
   * Called once for each batch of its query, or once a tick without one. Throwing discards the run.
   * It may be `async`, but must settle within the call.
   */
  run(given: Given<U>): void;
  /** Asked before each run. */
  shouldRun?(given: GivenBeforeQuery<U>): boolean | Promise<boolean>;
  /** Makes it a pipeline of this many chunks. A function is asked before each run, and 0 skips it. */
  chunks?: number | ((given: GivenBeforeQuery<U>) => number | Promise<number>);

  /** Who gives way under overload. The default is `normal`. */
  priority?: "critical" | "high" | "normal" | "low";
  /** Lets a `low` system stop under overload. */
  canShed?: boolean;
  /** Runs on one tick in this many. */
  tickDivisor?: number;
  /** Under overload, a `normal` system obeys this divisor as well. */
  throttledTickDivisor?: number;
  /** Which of its divisors' ticks it runs on. By default the host spreads systems out. */
  tickOffset?: number;
  /** From `scope-reduction` on, a `normal` or `low` system gets at most this many entities a run. */
  entityBudget?: number;
  /** Whether the time missed under a budget is made up, as it is by default, or dropped. */
  deferral?: "round-robin" | "drop";
  /** A run that burns more fuel than this is counted and reported. It still commits. */
  fuelBudget?: number | bigint;
  /** Runs until its first commit, when the plugin first joins a world. */
  startup?: boolean;
  /** Runs once, alone, as its deploy goes live. It may change only fields that are new in that deploy. */
  migration?: boolean;
  /** Runs before a deploy, with only settings and assets. Throwing refuses the deploy. */
  validator?: boolean;

  /** Spreads the query's batches over the workers. */
  parallel?: boolean;
  /** A parallel query is dealt out in about this many chunks for each worker: 1 to 64. */
  chunksPerWorker?: number;
  /** Cuts a parallel query into batches of this many entities. */
  minChunkSize?: number;

  /** Narrows the query to these tiers: 0, the nearest to an observer, to 3. */
  tier?: OneOrMany<0 | 1 | 2 | 3>;
  /** Each run takes one in this many of the entities in its tiers, by turns. */
  cellAmortize?: number;
  /** Runs the query in parallel on red cells and then on black ones, which see red's writes. */
  checkerboard?: boolean;
  /** Narrows the query to these kinds of realm. The first realm's is `main`. */
  realm?: OneOrMany<string>;
  /** Whether the query follows an unobserved realm's divisor, as it does by default. */
  realmRate?: "follow" | "full";

  /** One of the config's phases. */
  phase?: string;
  /** Systems of this plugin, `plugin/system`, or whole plugins. They may be absent. */
  after?: OneOrMany<string>;
  before?: OneOrMany<string>;
  /** Like `after`, but they must be there, and this system waits while one is faulty. */
  requires?: OneOrMany<string>;
}

/** Declares a system. Call it at the top level of a module. */
export function system<U extends Uses = {}>(name: string, definition: SystemDefinition<U>): void;

/** How far the shard has degraded. Each level keeps the effects of those before it. */
export type Level = "normal" | "system-throttling" | "scope-reduction" | "tick-rate-modulation" | "player-shedding";

/** The tick that is running. */
export const tick: {
  /** Ticks that ran before this one. */
  readonly number: number;
  /** Seconds since this system, or this batch, last had its turn. Integrate by this. */
  readonly dt: number;
  /** Seconds that one tick simulates. */
  readonly fixedDt: number;
  /** Nanoseconds of wall time that this tick stands for. */
  readonly realTimeNs: number;
  /** When the tick began, in microseconds since 1970 UTC. */
  readonly utcUs: number;
  readonly level: Level;
  /** Intervals from one tick to the next: 1 unless the game is being slowed down. */
  readonly multiplier: number;
  /** Which chunk of a pipeline this call belongs to, and how many there are. */
  readonly chunk: { index: number; count: number };
  /** Depends only on the world's seed, the tick, the system and the batch. */
  readonly seed: bigint;
};

/** SplitMix64, which is not fit for secrets. */
export class Random {
  /** A stream of its own, such as one for each entity. */
  constructor(seed: bigint | number);
  /** 64 random bits. */
  bits(): bigint;
  /** A whole number below `bound`, and 0 if that is 0. */
  below(bound: number): number;
  /** A number from 0 up to 1. */
  unit(): number;
  /** A number from `start` up to `end`, as exact as an `f32`. */
  range(start: number, end: number): number;
  /** True with this probability. */
  chance(probability: number): boolean;
}

/** The stream that starts from `tick.seed` in each call. */
export const random: Random;

/** Read-only files from `assets/` beside the plugins. Names use `/`. An absent one gives `undefined`. */
export const assets: {
  size(name: string): number | undefined;
  /** All of it, or at most `length` bytes from `offset` on. */
  read(name: string, offset?: number, length?: number): Uint8Array | undefined;
  /** All of it, as UTF-8. */
  text(name: string): string | undefined;
};

/** Throws unless the condition holds. */
export function assert(condition: unknown, message?: string): asserts condition;

export {};
