// The twin of `tests/guests/plugins/conformance`, with which it must share a digest.

import {
  Answer,
  CriticalOverload,
  Observer,
  Owner,
  PlayerInput,
  PlayerJoined,
  PlayerLeft,
  array,
  asks,
  assets,
  bool,
  bytes,
  component,
  consumes,
  despawns,
  door,
  emits,
  entity,
  event,
  f32,
  f64,
  field,
  i8,
  i16,
  i32,
  i64,
  inserts,
  list,
  lookup,
  messages,
  nearby,
  optional,
  query,
  random,
  removes,
  resource,
  settings,
  spawns,
  state,
  string,
  system,
  tick,
  u16,
  u32,
  u64,
  write,
} from "tickwright";

const Tuning = settings({
  ants: field(u32, { default: 300 }),
  /** `walk` fails on this tick, unless it is 0. */
  failOn: field(u32, { name: "fail_on" }),
  /** Whether `gossip` runs. */
  gossip: bool,
});

const Spot = component("colony.spot", { x: i32, y: i32 }, { replicate: "nearby" });

const Ant = component("colony.ant", {
  food: field(u32, { default: 7, replicate: "owner" }),
  stride: i8,
  friend: entity,
});

const Tired = component("colony.tired");

/** Has a field of each kind that the others lack. */
const Diary = component("colony.diary", {
  open: field(bool, { default: true }),
  title: string(12),
  meals: field(list(u16, 4), { was: "days" }),
  seal: bytes(3),
  corners: array(i16, 2),
  debt: i64,
  share: f32,
  weight: f64,
});

const Totals = resource("colony.totals", {
  meals: u64,
  hatched: u32,
  songs: u32,
  patrols: u32,
  neighbours: u32,
  changes: u32,
  alarms: u32,
  answers: u32,
});

const Runs = resource("runs", { count: u32 });

const Meal = event("colony.meal", { ant: entity, amount: u16 });

system("found", {
  startup: true,
  phase: "first",
  uses: { tuning: Tuning, ants: spawns(Spot, Ant) },
  run({ tuning, ants }) {
    let friend = 0n;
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
      spot.x += ant.stride;
      spot.y += diary?.meals.length ?? -1;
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
      const verb = String.fromCharCode(data[0]);
      if (verb === "k") gate.kick(player, "goodbye");
      else if (verb === "b") gate.blockDrain(player, true);
      else if (verb === "t") gate.transfer(player, "east", "luggage");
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
