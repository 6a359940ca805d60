// Searches, snapshots, commands in bulk, events, and the world outside.

import {
  DrainStarted,
  InRealm,
  Observer,
  Player,
  Realm,
  TransferFailed,
  asks,
  component,
  consumes,
  despawns,
  emits,
  entity,
  event,
  f32,
  field,
  inserts,
  lookup,
  messages,
  nearby,
  optional,
  query,
  removes,
  resource,
  snapshot,
  spawns,
  system,
  tick,
  u32,
  write,
} from "tickwright";

import { Result, group } from "./checks.js";

export const Spot = component("breadth.spot", { x: f32, y: f32 });
export const Clock = resource("breadth.clock", { ticks: field(u32, { replicate: "everybody" }) });
const Age = component("breadth.age", { ticks: u32 });
const Mark = component("breadth.mark", { number: field(u32, { default: 4 }) });
const Ping = event("breadth.ping", { number: u32 });
const Cast = resource("breadth.cast", { cave: entity, near: entity, far: entity, caveDweller: entity });

system("settle", {
  startup: true,
  phase: "first",
  uses: {
    realms: spawns(Realm),
    observers: spawns(Spot, Observer),
    dwellers: spawns(Spot, Age),
    moves: inserts(InRealm),
    cast: write(Cast),
  },
  run({ realms, observers, dwellers, moves, cast }) {
    observers.spawn({ x: 0, y: 0 });
    cast.cave = realms.spawn({ kind: "cave", divisor: 4 });
    [cast.near, cast.far, cast.caveDweller] = dwellers.spawnMany([[{ x: 3, y: 4 }], [{ x: 900 }], [{ x: 1 }]]);
    moves.insert(cast.caveDweller, { realm: cast.cave });
  },
});

system("age", {
  before: "look-back",
  realmRate: "full",
  uses: { dwellers: query(optional(write(Age))).with(Spot), clock: write(Clock) },
  run({ dwellers, clock }) {
    clock.ticks = tick.number;
    for (const [age] of dwellers) if (age) age.ticks = tick.number;
  },
});

const snapshots = group("snapshots");
system("look-back", {
  requires: "age",
  uses: {
    dwellers: query(entity, snapshot(Age)),
    now: lookup(Age),
    earlier: lookup(snapshot(Age)),
    around: nearby(snapshot(Age)),
    clock: Clock,
    earlierClock: snapshot(Clock),
    cast: Cast,
    result: write(Result),
  },
  shouldRun: ({ clock }) => clock.ticks === 4,
  run({ dwellers, now, earlier, around, clock, earlierClock, cast, result }) {
    const { same } = snapshots(result);
    same([clock.ticks, earlierClock.ticks], [4, 3]);
    dwellers.forEach((id, age, index) => {
      same([now.get(id), earlier.get(id), age], [{ ticks: 4 }, { ticks: 3 }, { ticks: 3 }]);
      same(dwellers.columns[0][index], id);
    });
    same(
      around.near(
        [
          [0, 0],
          [500, 0, 0],
        ],
        10,
        2 ** 32 - 1,
      ),
      [[{ entity: cast.near, offset: [3, 4, 0], value: { ticks: 3 } }], []],
    );
    same(
      around.near([[0, 0]], 10, 4, cast.cave)[0].map((found) => found.entity),
      [cast.caveDweller],
    );
  },
});

const commands = group("commands");
system("command", {
  uses: {
    cast: Cast,
    marks: lookup(Mark),
    marking: inserts(Mark),
    unmarking: removes(Mark),
    graves: despawns(),
    result: write(Result),
  },
  shouldRun: () => tick.number >= 15 && tick.number <= 18,
  run({ cast, marks, marking, unmarking, graves, result }) {
    const numbers = marks.getMany([cast.near, cast.far, cast.caveDweller]).map((mark) => mark?.number ?? 0);
    commands(result).same(
      numbers,
      [
        [0, 0, 0],
        [1, 2, 4],
        [0, 2, 4],
        [0, 0, 0],
      ][tick.number - 15],
    );
    if (tick.number === 15) {
      marking.insertMany([cast.near, cast.far], [{ number: 1 }, { number: 2 }]);
      marking.insertMany(new Set([cast.caveDweller]));
    }
    if (tick.number === 16) unmarking.removeMany([cast.near]);
    if (tick.number === 17) graves.despawnMany([cast.far, cast.cave]);
  },
});

system("flood", {
  uses: { pings: emits(Ping) },
  shouldRun: () => tick.number === 5,
  run: ({ pings }) => pings.emitMany(Array.from({ length: 11 }, (_, number) => ({ number }))),
});

const overflow = group("overflow");
system("wade", {
  uses: { pings: consumes(Ping), result: write(Result) },
  shouldRun: () => tick.number === 7,
  run({ pings, result }) {
    const { same } = overflow(result);
    same([pings.dropped, pings.length], [3, 8]);
    same(
      Array.from(pings, ({ number }) => number),
      [3, 4, 5, 6, 7, 8, 9, 10],
    );
    same(pings.ofRun, [...pings]);
  },
});

const outside = group("outside");
system("reach-out", {
  uses: {
    players: lookup(Player),
    failures: consumes(TransferFailed),
    drains: consumes(DrainStarted),
    clients: messages(),
    service: asks("void"),
    cast: Cast,
    result: write(Result),
  },
  shouldRun: () => tick.number === 6,
  run({ players, failures, drains, clients, service, cast, result }) {
    const { same, refused } = outside(result);
    same([players.get(cast.near), failures.length, drains.length], [undefined, 0, 0]);
    clients.sendMany([cast.near, cast.far], "nobody hears this");
    same(service.ask("GET", "/") === service.ask("PUT", "/", { body: "x", tag: 2 ** 32 - 1 }), false);
    refused(() => service.ask("GET", "/", { tag: -1 }), "the tag must be");
    // @ts-expect-error A message is text or bytes.
    refused(() => clients.broadcast({ hello: 1 }), "a string or a Uint8Array, not { hello: 1 }");
  },
});
