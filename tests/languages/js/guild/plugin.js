// The twin of `tests/guests/plugins/guild`: whole sets, indexes, children, rich fields, timers and hooks.

import {
  AssetChanged,
  ChildOf,
  all,
  assert,
  assets,
  bytes,
  children,
  commands,
  component,
  consumes,
  emits,
  entity,
  enumeration,
  event,
  field,
  hooks,
  i32,
  index,
  list,
  lookup,
  option,
  optional,
  random,
  removals,
  removes,
  resource,
  settings,
  spawns,
  string,
  struct,
  system,
  timers,
  u16,
  u32,
  write,
} from "tickwright";

const ELEMENTS = /** @type {const} */ (["plain", "wild_fire", "frost"]);
const Element = enumeration(...ELEMENTS);
const Rune = struct({ element: Element, power: i32, ward: option(u16) });

const Tuning = settings({
  // With more than one page of them, a batch would not do for `rank`.
  pebbles: field(u32, { default: 2100 }),
  feared: field(Element, { default: "frost" }),
});

const Hero = component("guild.hero", {
  name: field(string(8), { unique: true }),
  score: field(i32, { index: true }),
  team: field(Element, { index: true }),
});
const Item = component(
  "guild.item",
  {
    runes: list(Rune, 2),
    maker: option(entity),
    seal: field(Rune, { default: { element: "wild_fire", power: 5, ward: 9 } }),
  },
  { replicate: "owner" },
);
const Burning = component("guild.burning", { timer: entity });
const Pebble = component("guild.pebble", { weight: u32 });
const Fame = component("guild.fame", { points: u32 });

const Hit = event("guild.hit", { target: entity, element: Element, amount: i32 }, { hooks: "pass", waitTicks: 2 });
const Cooled = event("guild.cooled", { hero: entity });

const Board = resource("guild.board", {
  top: list(entity, 3),
  last: entity,
  middling: u32,
  bestMiddling: field(entity, { name: "best_middling" }),
  frosty: u32,
  heaviest: u32,
  ghosts: u32,
  power: i32,
});
const Totals = resource("guild.totals", {
  namesTaken: field(u32, { name: "names_taken" }),
  hits: u32,
  cooled: u32,
  doused: u32,
  burnt: u32,
  lostPower: field(i32, { name: "lost_power" }),
  assetLetters: field(u32, { name: "asset_letters" }),
});
// The largest that there can be.
const WorldMap = resource("guild.map", { tiles: bytes(1_048_572) });

const utf8 = new TextEncoder();

system("check", {
  validator: true,
  uses: { tuning: Tuning },
  run({ tuning }) {
    assert(tuning.pebbles <= 5000, "that is too many pebbles");
    assert(assets.size("motto.txt") !== 0, "the motto is empty");
  },
});

system("scatter", {
  startup: true,
  uses: { tuning: Tuning, map: write(WorldMap), pebbles: spawns(Pebble) },
  run({ tuning, map, pebbles }) {
    pebbles.spawnMany(Array.from({ length: tuning.pebbles }, (_, weight) => /** @type {const} */ ([{ weight }])));
    map.tiles = Uint8Array.of(...map.tiles, ...utf8.encode("grass"));
  },
});

// Its names are few, so that they are often taken, also twice in one run.
system("recruit", {
  before: "strike",
  uses: { names: index(Hero, "name"), totals: write(Totals), world: commands({ Hero, Item, ChildOf }) },
  run({ names, totals, world }) {
    for (let n = 0; n < 3; n++) {
      const name = `h${random.below(12)}`;
      if (names.get(name)) {
        totals.namesTaken++;
        continue;
      }
      const team = ELEMENTS[random.below(3)];
      const hero = world.spawn({ Hero: { name, score: 0, team } });
      const bag = world.spawn({ Item: {}, ChildOf: { parent: hero } });
      const runes = /** @type {const} */ ([
        { element: team, power: random.below(20) - 10, ward: null },
        { element: "frost", power: 1, ward: 7 },
      ]);
      world.spawn({ Item: { maker: hero, runes }, ChildOf: { parent: bag } });
    }
  },
});

system("strike", {
  uses: { heroes: all(entity).with(Hero), hits: emits(Hit) },
  run({ heroes, hits }) {
    for (const [target] of heroes) {
      const element = ELEMENTS[random.below(3)];
      hits.emit({ target, element, amount: random.below(9) - 3 });
    }
  },
});

system("fear", {
  uses: { hits: hooks(Hit), tuning: Tuning },
  run({ hits, tuning }) {
    for (const hit of hits) if (hit.element === tuning.feared) hit.amount *= 2;
  },
});

// It misses some hits, for which two ticks of waiting are too few.
system("shield", {
  after: "fear",
  tickDivisor: 4,
  tickOffset: 0,
  uses: { hits: hooks(Hit) },
  run({ hits }) {
    for (const hit of hits) if (--hit.amount < 0) hits.cancel(hit);
  },
});

system("suffer", {
  after: "recruit",
  uses: {
    hits: consumes(Hit),
    heroes: lookup(write(Hero)),
    burning: lookup(Burning),
    totals: write(Totals),
    cooling: timers(Cooled),
    world: commands({ Burning, Fame }),
  },
  run({ hits, heroes, burning, totals, cooling, world }) {
    for (const { target, element, amount } of hits) {
      totals.hits++;
      let score = 0;
      if (!heroes.update(target, (hero) => (score = hero.score += amount))) continue;
      const fire = burning.get(target);
      if (score > 25) {
        world.despawn(target);
      } else if (element === "wild_fire" && !fire) {
        const timer = cooling.start(0.05, { hero: target });
        world.insert(target, { Burning: { timer }, Fame: { points: 1 } });
      } else if (element === "frost" && fire) {
        cooling.cancel(fire.timer);
        world.remove(target, "Burning", "Fame");
      }
    }
  },
});

system("cool", {
  after: "suffer",
  uses: { cooled: consumes(Cooled), totals: write(Totals), fires: removes(Burning) },
  run({ cooled, totals, fires }) {
    for (const { hero } of cooled) {
      totals.cooled++;
      fires.remove(hero);
    }
  },
});

system("mourn", {
  after: "cool",
  uses: {
    fires: removals(Burning),
    items: removals(Item, { limit: 3 }),
    changes: consumes(AssetChanged),
    totals: write(Totals),
  },
  run({ fires, items, changes, totals }) {
    for (const { despawned } of fires) totals[despawned ? "burnt" : "doused"]++;
    for (const { value } of items) for (const rune of value.runes) totals.lostPower += rune.power;
    for (const { name } of changes) totals.assetLetters += utf8.encode(name).length;
  },
});

system("praise", {
  after: "suffer",
  uses: { heroes: all(Hero, optional(write(Fame))) },
  run({ heroes }) {
    for (const [hero, fame] of heroes) if (fame) fame.points += hero.name.length;
  },
});

system("rank", {
  after: "suffer",
  tickDivisor: 5,
  tickOffset: 0,
  uses: {
    scores: index(Hero, "score"),
    teams: index(Hero, "team"),
    pebbles: all(Pebble),
    ghosts: all().with(Pebble, Hero),
    family: children(),
    items: lookup(Item),
    board: write(Board),
  },
  run({ scores, teams, pebbles, ghosts, family, items, board }) {
    board.top = scores.highest(3).map((match) => match.entity);
    board.last = scores.lowest(1)[0]?.entity ?? 0n;
    for (const { value } of scores.between(-2, 10, { limit: 100 })) board.middling += value.name.length;
    board.bestMiddling = scores.between(-2, 10, { limit: 1, descending: true })[0]?.entity ?? 0n;
    board.frosty += teams.find("frost").length;
    board.heaviest = pebbles.columns[0].reduce((most, { weight }) => Math.max(most, weight), 0);
    board.ghosts += 1 + ghosts.length;
    const bags = board.top.flatMap((hero) => family.of(hero));
    for (const gem of bags.flatMap((bag) => family.of(bag))) {
      const item = items.get(gem);
      assert(item);
      for (const rune of item.runes) board.power += rune.power + (rune.ward ?? 100);
    }
  },
});
