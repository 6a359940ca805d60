// Whole sets, indexes, hooks and removals, at their edges and when misused.

import {
  all,
  commands,
  component,
  consumes,
  emits,
  entity,
  event,
  field,
  hooks,
  index,
  lookup,
  optional,
  query,
  removals,
  snapshot,
  string,
  system,
  tick,
  u32,
  write,
} from "tickwright";

import { Result, group } from "./checks.js";

const Badge = component("breadth.badge", { label: field(string(4), { unique: true, name: "text" }), wear: u32 });
const Shine = component("breadth.shine", { level: u32 });
const Knock = event("breadth.knock", { force: u32 }, { hooks: "drop" });
const BADGES = 10;

const issuing = group("issuing");
system("issue", {
  startup: true,
  uses: { world: commands({ Badge, Shine }), labels: index(Badge, "label"), result: write(Result) },
  run({ world, labels, result }) {
    const { same, refused } = issuing(result);
    const ids = Array.from({ length: BADGES }, (_, n) =>
      world.spawn({ Badge: { label: `b${n}` }, Shine: n === 1 ? { level: 5 } : undefined }),
    );
    same([labels.get("b3"), labels.find("b3"), labels.get("none")], [ids[3], [], undefined]);
    same([labels.get("too long"), labels.find("ééé"), labels.between("a", "too long")], [undefined, [], []]);

    // A spawn with one bad row must leave nothing, which the count of badges shows.
    refused(() => world.spawn({ Badge: { label: "x" }, Shine: { level: -1 } }), "breadth.shine.level");
    // @ts-expect-error It was not listed.
    refused(() => world.insert(ids[0], { Knock: {} }), "`Knock` is not among the components");
    // @ts-expect-error A component is named by its key.
    refused(() => world.remove(ids[0], Shine), "named by its key");
    // @ts-expect-error The key is text.
    refused(() => labels.get(3), "breadth.badge.label must be a string");
    refused(() => index(Badge, "wear"), "field(type, { index: true })");
    // @ts-expect-error A whole set has no such filter.
    refused(() => all().changed(Badge), "use query().changed");
  },
});

system("polish", {
  before: "survey",
  uses: { badges: all(write(Badge), optional(write(Shine))) },
  shouldRun: ({ badges }) => tick.number === 2 && badges.length === BADGES,
  run({ badges }) {
    badges.forEach((badge, shine) => {
      badge.wear++;
      if (shine) shine.level++;
    });
  },
});

const surveying = group("surveying");
system("survey", {
  uses: {
    batch: query().with(Badge, Shine),
    now: all(Badge, optional(Shine)),
    earlier: all(snapshot(Badge)).with(Shine),
    dull: all().with(Badge).without(Shine),
    result: write(Result),
  },
  shouldRun: () => tick.number === 2,
  run({ batch, now, earlier, dull, result }) {
    const { same, refused } = surveying(result);
    same([batch.length, now.length, dull.length, [...dull].length], [1, BADGES, BADGES - 1, BADGES - 1]);
    same(
      [...now].filter(([, shine]) => shine),
      [[{ label: "b1", wear: 1 }, { level: 6 }]],
    );
    same(earlier.columns, [[{ label: "b1", wear: 0 }]]);
    // @ts-expect-error A column keeps its order.
    refused(() => now.columns[0].reverse(), "read-only");
  },
});

const renaming = group("renaming");
system("rename", {
  uses: { labels: index(Badge, "label"), badges: lookup(write(Badge)), result: write(Result) },
  shouldRun: () => tick.number === 3,
  run({ labels, badges, result }) {
    const { same } = renaming(result);
    const found = labels.between("b2", "b4", { descending: true });
    same(
      found.map(({ value }) => value.label),
      ["b4", "b3", "b2"],
    );
    badges.set(found[0].entity, { label: "new", wear: 0 });
    same([labels.get("new"), labels.get("b4")], [found[0].entity, undefined]);
  },
});

system("recall", {
  uses: { badges: all(entity).with(Badge), world: commands({ Badge }), knocks: emits(Knock) },
  shouldRun: () => tick.number === 4,
  run({ badges, world, knocks }) {
    badges.forEach((id) => world.remove(id, "Badge"));
    knocks.emitMany([{ force: 1 }, { force: 2 }, { force: 3 }]);
  },
});

const muffling = group("muffling");
system("muffle", {
  after: "recall",
  uses: { knocks: hooks(Knock), result: write(Result) },
  run({ knocks, result }) {
    for (const knock of knocks) {
      muffling(result).refused(() => knocks.cancel({ ...knock }), "one that this hook gave");
      if (knock.force === 2) knocks.cancel(knock);
      knock.force *= 10;
    }
  },
});

const losses = group("losses");
system("count-losses", {
  uses: { lost: removals(Badge), knocks: consumes(Knock), result: write(Result) },
  shouldRun: () => tick.number === 7,
  run({ lost, knocks, result }) {
    const { same } = losses(result);
    same([lost.dropped, lost.length, [...lost].some(({ despawned }) => despawned)], [BADGES - 8, 8, false]);
    same([...knocks], [{ force: 10 }, { force: 30 }]);
  },
});
