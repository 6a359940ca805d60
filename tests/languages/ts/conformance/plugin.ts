// The twin of `tests/guests/plugins/conformance`, with which it must share a digest.

import {
  Answer,
  CriticalOverload,
  Observer,
  Owner,
  PlayerInput,
  PlayerJoined,
  PlayerLeft,
  asks,
  assets,
  consumes,
  despawns,
  door,
  emits,
  entity,
  inserts,
  lookup,
  messages,
  nearby,
  optional,
  query,
  random,
  removes,
  spawns,
  state,
  system,
  tick,
  write,
} from "tickwright";
import type { Entity, ReadonlyRow, Row } from "tickwright";

import { Ant, Diary, Meal, Runs, Spot, Tired, Totals, Tuning } from "./data";

/** The first byte of a player's input. */
enum Verb {
  Kick = 0x6b,
  Block = 0x62,
  Transfer = 0x74,
}

function step(spot: Row<typeof Spot>, ant: ReadonlyRow<typeof Ant>, diary?: ReadonlyRow<typeof Diary>): void {
  spot.x += ant.stride;
  spot.y += diary?.meals.length ?? -1;
}

system("found", {
  startup: true,
  phase: "first",
  uses: { tuning: Tuning, ants: spawns(Spot, Ant) },
  run({ tuning, ants }) {
    let friend: Entity = 0n;
    for (let n = 0; n < tuning.ants; n++) {
      const spot = { x: random.below(100) - 50, y: random.below(100) - 50 };
      friend = ants.spawn(spot, { stride: (n % 5) - 2, friend });
    }
    console.log(`the motto has ${assets.read("motto.txt")?.length ?? 0} bytes`);
  },
});

system("walk", {
  priority: "critical",
  phase: "pre-update",
  parallel: true,
  minChunkSize: 128,
  uses: { ants: query(entity, write(Spot), Ant, optional(Diary)).without(Tired), tuning: Tuning, meals: emits(Meal) },
  run({ ants, tuning, meals }) {
    if (tuning.failOn > 0 && tick.number === tuning.failOn) {
      throw new Error("the anthill is flooded");
    }
    ants.forEach((id, spot, ant, diary) => {
      step(spot, ant, diary);
      if (random.below(16) === 0) meals.emit({ ant: id, amount: random.below(9) + 1 });
    });
  },
});

system("eat", {
  priority: "high",
  uses: {
    meals: consumes(Meal, { limit: 64 }),
    ants: lookup(write(Ant)),
    totals: write(Totals),
    tired: inserts(Tired),
  },
  run({ meals, ants, totals, tired }) {
    for (const meal of meals) {
      const ant = ants.get(meal.ant);
      if (!ant) continue;
      ant.food += meal.amount;
      ants.set(meal.ant, ant);
      totals.meals += BigInt(meal.amount);
      if (ant.food > 20 && ants.get(ant.friend)) tired.insert(ant.friend);
    }
  },
});

system("rest", {
  after: "eat",
  tickDivisor: 4,
  tickOffset: 1,
  entityBudget: 10,
  uses: { ants: query(entity, Ant).with(Tired), tired: removes(Tired), diaries: inserts(Diary), graves: despawns() },
  run({ ants, tired, diaries, graves }) {
    const owedTicks = Math.round(ants.dt / tick.fixedDt);
    for (const [id, ant] of ants) {
      if (ant.food > 30) {
        graves.despawn(id);
        continue;
      }
      tired.remove(id);
      diaries.insert(id, {
        title: `día ${ant.food}`,
        meals: [ant.food, owedTicks],
        seal: Uint8Array.of(1, 255),
        corners: [-3, ant.stride],
        debt: -(1n << 40n) - BigInt(ant.food),
        share: 0.25,
        weight: ant.food,
      });
    }
  },
});

system("hatch", {
  after: "rest",
  uses: { runs: state(Runs), totals: write(Totals), ants: spawns(Spot, Ant) },
  shouldRun: () => tick.number % 3 === 0,
  run({ runs, totals, ants }) {
    runs.count += 1;
    const brood = ants.spawnMany([0, 1].map((x) => [{ x, y: runs.count % 40 }]));
    totals.hatched += brood.length + (tick.number % 2);
  },
});

system("sing", {
  priority: "low",
  canShed: true,
  after: "hatch",
  uses: { totals: write(Totals) },
  run({ totals }) {
    totals.songs += 1;
  },
});

system("patrol", {
  after: "sing",
  throttledTickDivisor: 3,
  tickOffset: 0,
  uses: { keepers: query(entity, Diary), others: nearby(Ant), totals: write(Totals) },
  run({ keepers, others, totals }) {
    const [ids, diaries] = keepers.columns;
    for (const { title, seal } of diaries) {
      totals.patrols += new TextEncoder().encode(title).length + seal[1];
    }
    for (const neighbour of others.around(ids, 6, 3).flat()) {
      totals.neighbours += neighbour.value.food;
    }
  },
});

system("notice", {
  phase: "post-update",
  uses: { fed: query().changed(Ant), alarms: consumes(CriticalOverload), totals: write(Totals) },
  run({ fed, alarms, totals }) {
    totals.changes += fed.length;
    totals.alarms += alarms.length + Number(tick.level !== "normal");
  },
});

system("drift", {
  phase: "last",
  chunks: 2,
  uses: { ants: query(write(Spot)).with(Tired) },
  run({ ants }) {
    const { index, count } = tick.chunk;
    for (const [spot] of ants) spot.x += index + count;
  },
});

system("greet", {
  priority: "high",
  phase: "last",
  uses: {
    joins: consumes(PlayerJoined),
    inputs: consumes(PlayerInput),
    leaves: consumes(PlayerLeft),
    answers: consumes(Answer),
    ants: spawns(Spot, Ant, Owner, Observer),
    clients: messages(),
    gate: door(),
    pantry: asks("pantry"),
    totals: write(Totals),
  },
  run({ joins, inputs, leaves, answers, ants, clients, gate, pantry, totals }) {
    for (const { player, key, data, role, epoch } of joins) {
      ants.spawn({ x: 0, y: 0 }, {}, { player });
      clients.send(player, `hello ${key} ${data}`);
      pantry.ask("POST", `/${key}`, { body: role, subject: player, tag: epoch + 1 });
    }
    for (const { player, data } of inputs) {
      const verb: Verb = data[0];
      if (verb === Verb.Kick) gate.kick(player, "goodbye");
      else if (verb === Verb.Block) gate.blockDrain(player, true);
      else if (verb === Verb.Transfer) gate.transfer(player, "east", "luggage");
      else clients.broadcast(data);
    }
    for (const { key, reason } of leaves) clients.broadcast(`${key} ${reason}`);
    for (const answer of answers) {
      totals.answers += answer.status + answer.tag;
      clients.send(answer.subject, answer.body);
    }
  },
});

// Enough look-ups to be cached, and single commands among those for many.
system("gossip", {
  phase: "last",
  after: "greet",
  uses: {
    talkers: query(entity).with(Ant),
    tuning: Tuning,
    ants: lookup(write(Ant)),
    diaries: lookup(write(Diary)),
    eggs: spawns(Ant),
    totals: write(Totals),
  },
  shouldRun: ({ tuning }) => tuning.gossip,
  run({ talkers, ants, diaries, eggs, totals }) {
    const [ids] = talkers.columns;
    for (const id of ids) {
      const ant = ants.get(id);
      if (!ant) continue;
      ant.food = (ant.food + (ants.get(ant.friend)?.food ?? 1)) % 29;
      totals.meals += BigInt(ants.set(id, ant)) + BigInt(ants.set(ant.friend, ant));
      diaries.update(id, (diary) => void (diary.title = "psst"));
    }
    const [second] = eggs.spawnMany([[{ friend: eggs.spawn() }]]);
    ants.setMany([ids[0]], [{ food: 7, stride: 0, friend: eggs.spawn({ friend: second }) }]);
    totals.meals += (ants.get(ids[0])?.friend ?? 0n) % 100n;
    for (const ant of ants.getMany(ids)) totals.meals += BigInt(ant?.food ?? 0);
  },
});
