// Every type of field, at its limits and beyond them.

import {
  Owner,
  array,
  bool,
  bytes,
  component,
  entity,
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
  query,
  settings,
  spawns,
  string,
  system,
  tick,
  u8,
  u16,
  u32,
  u64,
  write,
} from "tickwright";

import { Result, group } from "./checks.js";

const Tuning = settings({
  greeting: string(16),
  luckyNumbers: field(list(u8, 4), { name: "lucky_numbers" }),
  pace: field(f32, { default: 1.5 }),
});

const Sample = component("breadth.sample", {
  flag: bool,
  byte: u8,
  short: u16,
  word: u32,
  long: field(u64, { was: ["big", "huge"] }),
  tiny: i8,
  small: i16,
  medium: i32,
  large: i64,
  single: f32,
  double: f64,
  other: entity,
  label: field(string(8), { default: "nil" }),
  blob: bytes(3),
  grid: array(array(i16, 2), 2),
  stamps: field(list(u64, 3), { default: [9] }),
  names: list(string(3), 2),
});

const Narrow = component("breadth.sample", { label: field(string(8), { require: true }), byte: u8 }, { require: true });

const EXTREME = {
  flag: true,
  byte: 255,
  short: 65535,
  word: 2 ** 32 - 1,
  long: 2n ** 64n - 1n,
  tiny: -128,
  small: -32768,
  medium: -(2 ** 31),
  large: -(2n ** 63n),
  single: 2 ** 127,
  double: Number.MIN_VALUE,
  other: 0xfedc_ba98_7654_3211n,
  label: "é🐜ab",
  blob: Uint8Array.of(0, 128, 255),
  grid: [
    [1, -2],
    [3, -4],
  ],
  stamps: [2n ** 63n + 1n, 0n, 1n],
  names: ["", "☃"],
};

const refusals = group("refusals");
system("sow", {
  startup: true,
  uses: { samples: spawns(Sample), owners: inserts(Owner), tuning: Tuning, result: write(Result) },
  run({ samples, owners, tuning, result }) {
    const { same, refused } = refusals(result);
    same(tuning, { greeting: "grüß dich", luckyNumbers: [3, 5], pace: 1.5 });
    const [first] = samples.spawnMany([[EXTREME], []]);

    refused(() => samples.spawn({ byte: 256 }), "breadth.sample.byte must be a whole number from 0 to 255, not 256");
    refused(() => samples.spawn({ word: -1 }), "breadth.sample.word");
    refused(() => samples.spawn({ medium: 0.5 }), "breadth.sample.medium");
    refused(() => samples.spawn({ tiny: NaN }), "breadth.sample.tiny");
    refused(() => samples.spawn({ long: 2n ** 64n }), "breadth.sample.long");
    refused(() => samples.spawn({ large: 2 ** 53 }), "breadth.sample.large");
    refused(() => samples.spawn({ single: 1e39 }), "breadth.sample.single");
    refused(() => samples.spawn({ label: "ééééé" }), "breadth.sample.label holds at most 8 bytes of UTF-8, not 10");
    refused(() => samples.spawn({ label: "\ud800" }), "breadth.sample.label");
    refused(() => samples.spawn({ blob: new Uint8Array(4) }), "breadth.sample.blob");
    refused(() => samples.spawn({ grid: [[1, 2]] }), "breadth.sample.grid must be an array of exactly 2");
    refused(
      () =>
        samples.spawn({
          grid: [
            [1, 2],
            [40000, 0],
          ],
        }),
      "breadth.sample.grid[1][0]",
    );
    refused(() => samples.spawn({ stamps: [1, 2, 3, 4] }), "breadth.sample.stamps holds at most 3 items");
    refused(() => owners.insert(first, {}), "tickwright.owner.player");
    // @ts-expect-error An id is a BigInt.
    refused(() => samples.spawn({ other: 1 }), "breadth.sample.other");
    // @ts-expect-error A number is no boolean.
    refused(() => samples.spawn({ flag: 1 }), "breadth.sample.flag");
    // @ts-expect-error Nor is a string a number.
    refused(() => samples.spawn({ double: "1" }), "breadth.sample.double");
    // @ts-expect-error The field is misspelt.
    refused(() => samples.spawn({ lable: "x" }), "breadth.sample has no field `lable`");
    // @ts-expect-error Settings are only read.
    refused(() => (tuning.pace = 2), "read-only");
  },
});

const roundTrip = group("round trip");
system("reap", {
  uses: { samples: query(write(Sample)), result: write(Result) },
  shouldRun: () => tick.number === 1,
  run({ samples, result }) {
    const { same, refused } = roundTrip(result);
    const [[extreme], [plain]] = samples;
    same(extreme, EXTREME);
    same([plain.label, plain.stamps, plain.flag, plain.other, plain.blob.length], ["nil", [9n], false, 0n, 0]);
    plain.stamps.push(10n);
    plain.grid[1][1] = 7;
    // @ts-expect-error The field is misspelt.
    refused(() => (plain.bite = 1), "not extensible");
  },
});

const narrowing = group("narrow view");
system("relabel", {
  uses: { samples: query(entity).with(Narrow), labels: lookup(write(Narrow)), result: write(Result) },
  shouldRun: () => tick.number === 2,
  run({ samples, labels, result }) {
    const { same, refused } = narrowing(result);
    const [[first, second]] = samples.columns;
    const stale = first ^ (1n << 63n);
    same(labels.getMany([first, stale, 0n]), [{ label: EXTREME.label, byte: 255 }, undefined, undefined]);
    same(
      labels.setMany(
        [first, stale],
        [
          { label: "a", byte: 1 },
          { label: "b", byte: 2 },
        ],
      ),
      1,
    );
    same(
      [second, 2n ** 64n - 1n].map((id) => labels.update(id, (row) => (row.label += "!"))),
      [true, false],
    );
    same(labels.get(second), { label: "nil!", byte: 0 });
    refused(() => labels.setMany([first], []), "a value for each");
    // @ts-expect-error A value that overwrites another must be whole.
    refused(() => labels.set(first, { byte: 1 }), "breadth.sample.label");
    // @ts-expect-error An id is a BigInt.
    refused(() => labels.get(1), "an entity id");
  },
});

const writes = group("writes");
system("inspect", {
  uses: { samples: query(Sample), result: write(Result) },
  shouldRun: () => tick.number === 3,
  run({ samples, result }) {
    const { same, refused } = writes(result);
    const [[extreme, plain]] = samples.columns;
    same(extreme, { ...EXTREME, label: "a", byte: 1 });
    same(
      [plain.stamps, plain.grid[1]],
      [
        [9n, 10n],
        [0, 7],
      ],
    );
    // @ts-expect-error The query only reads.
    refused(() => (plain.byte = 1), "read-only");
  },
});
