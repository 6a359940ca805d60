// Structs, enums and options: odd names, deep nesting, defaults and mistakes.

import {
  all,
  array,
  bool,
  component,
  enumeration,
  event,
  f64,
  field,
  list,
  option,
  optional,
  resource,
  spawns,
  string,
  struct,
  system,
  tick,
  u8,
  u64,
  write,
} from "tickwright";

import { Result, group } from "./checks.js";

const Mood = enumeration("so-so", "2nd.best", "fière");
const Odd = struct({ "max-hp": u8, wide: option(u64), second: field(bool, { name: "2" }), mood: Mood });
const Deep = list(struct({ a: option(array(struct({ b: list(option(struct({ c: f64, d: string(3) })), 2) }), 1)) }), 2);

const ODD = /** @type {const} */ ({ "max-hp": 255, wide: 2n ** 64n - 1n, second: true, mood: "fière" });
const DEEP = [{ a: null }, { a: [{ b: [null, { c: -0.5, d: "☃" }] }] }];

const Rich = component("breadth.rich", {
  pad: u8,
  odd: Odd,
  spare: field(option(Odd), { default: ODD }),
  mood: field(Mood, { default: "2nd.best" }),
  deep: Deep,
});

const mistakes = group("rich mistakes");
system("sow-rich", {
  startup: true,
  uses: { riches: spawns(Rich), result: write(Result) },
  run({ riches, result }) {
    const { refused } = mistakes(result);
    riches.spawn({ odd: ODD, spare: null, mood: "so-so", deep: DEEP });
    riches.spawn();

    // @ts-expect-error There is no such variant.
    refused(() => riches.spawn({ mood: "sad" }), 'breadth.rich.mood must be one of "so-so", "2nd.best", "fière"');
    // @ts-expect-error The member is misspelt.
    refused(() => riches.spawn({ odd: { ...ODD, wid: 1 } }), "breadth.rich.odd has no field `wid`; it has max-hp");
    // @ts-expect-error A struct must be whole.
    refused(() => riches.spawn({ odd: { "max-hp": 1 } }), "breadth.rich.odd.wide must be a value or null");
    // @ts-expect-error Only an option can be null.
    refused(() => riches.spawn({ odd: null }), "breadth.rich.odd must be an object");
    refused(() => riches.spawn({ deep: [{ a: [{ b: [{ c: 0, d: "long" }] }] }] }), "breadth.rich.deep[0].a[0].b[0].d");

    refused(() => enumeration("a", "a"), "`a` names a variant of an enumeration twice");
    refused(() => enumeration("a, b"), "letters, digits");
    refused(() => enumeration(), "from 1 to 256");
    refused(() => struct({ b: u8, 1: u8 }), 'field(type, { name: "1" })');
    refused(() => struct({ a: field(u8, { default: 1 }) }), "give that to the field that holds the struct");
    // @ts-expect-error It is for the terms of a query.
    refused(() => optional(u8), "made by option()");
    refused(() => resource("breadth.no", { a: field(u8, { index: true }) }), "only a component's fields can");
    refused(() => event("breadth.no", {}, { waitTicks: 1 }), "say what follows the wait");
  },
});

const roundTrip = group("rich round trip");
system("reap-rich", {
  uses: { riches: all(write(Rich)), result: write(Result) },
  shouldRun: () => tick.number === 1 || tick.number === 2,
  run({ riches, result }) {
    const { same } = roundTrip(result);
    const [[given, plain]] = riches.columns;
    const zeros = { "max-hp": 0, wide: null, second: false, mood: "so-so" };
    same(given, { pad: 0, odd: ODD, spare: null, mood: "so-so", deep: DEEP });
    if (tick.number === 1) {
      same(plain, { pad: 0, odd: zeros, spare: ODD, mood: "2nd.best", deep: [] });
      plain.odd.wide = 0n;
      plain.spare = null;
    } else {
      same([plain.odd, plain.spare], [{ ...zeros, wide: 0n }, null]);
    }
  },
});
