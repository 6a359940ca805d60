// Options of systems, each judged by the turns that it gives.

import { Observer, assert, component, entity, inserts, lookup, query, system, tick, u32, write } from "tickwright";

import { Result, group } from "./checks.js";
import { Clock, Spot } from "./world.js";

const Turns = component("breadth.turns", {
  near: u32,
  amortised: u32,
  cave: u32,
  fullCave: u32,
  board: u32,
  parallel: u32,
  chunks: u32,
  migrated: u32,
});

const dwellers = query(write(Turns));

system("enrol", {
  realmRate: "full",
  uses: { unenrolled: query(entity).with(Spot).without(Observer, Turns), turns: inserts(Turns) },
  run: ({ unenrolled, turns }) => turns.insertMany(unenrolled.columns[0]),
});

/**
 * Counts turns over ticks 2 to 13.
 * @param {keyof import("tickwright").Row<typeof Turns>} counter
 * @param {Omit<import("tickwright").SystemDefinition<{}>, "run" | "uses">} options
 */
function counting(counter, options) {
  system(`count-${counter.toLowerCase()}`, {
    ...options,
    uses: { dwellers },
    run({ dwellers }) {
      if (tick.number >= 2 && tick.number < 14) dwellers.forEach((turns) => turns[counter]++);
    },
  });
}

counting("near", { tier: [0, 1], entityBudget: 10, deferral: "drop" });
counting("amortised", { tier: 3, cellAmortize: 3, realm: "main" });
counting("cave", { realm: ["cave"], realmRate: "follow" });
counting("fullCave", { realm: "cave", realmRate: "full" });
counting("board", { checkerboard: true, realm: "main" });
counting("parallel", { parallel: true, chunksPerWorker: 1.5, fuelBudget: 2n ** 40n, realm: "main" });

// A world that never held older data only remembers a migration.
system("migrate", {
  migration: true,
  uses: { dwellers },
  run: ({ dwellers }) => dwellers.forEach((turns) => turns.migrated++),
});

system("count-chunks", {
  realm: "main",
  uses: { dwellers, clock: Clock },
  chunks: ({ clock }) => (clock.ticks === 5 ? 3 : 0),
  run({ dwellers }) {
    assert(tick.number === 5 && tick.chunk.index < tick.chunk.count);
    dwellers.forEach((turns) => (turns.chunks += tick.chunk.count));
  },
});

const turnsTaken = group("turns");
system("tally", {
  realmRate: "full",
  uses: { counted: query(entity, Turns), spots: lookup(Spot), result: write(Result) },
  shouldRun: () => tick.number === 14,
  run({ counted, spots, result }) {
    const none = { near: 0, amortised: 0, cave: 0, fullCave: 0, board: 0, parallel: 0, chunks: 0, migrated: 0 };
    const inMain = { ...none, board: 12, parallel: 12, chunks: 3 };
    const byPlace = new Map([
      [3, { ...inMain, near: 12 }],
      [900, { ...inMain, amortised: 4 }],
      [1, { ...none, cave: 3, fullCave: 12 }],
    ]);
    for (const [id, turns] of counted) turnsTaken(result).same(turns, byPlace.get(spots.get(id)?.x ?? 0));
  },
});
