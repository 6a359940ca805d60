import {
  array,
  bool,
  bytes,
  component,
  entity,
  event,
  f32,
  f64,
  field,
  i8,
  i16,
  i32,
  i64,
  list,
  resource,
  settings,
  string,
  u16,
  u32,
  u64,
} from "tickwright";

export const Tuning = settings({
  ants: field(u32, { default: 300 }),
  /** `walk` fails on this tick, unless it is 0. */
  failOn: field(u32, { name: "fail_on" }),
  /** Whether `gossip` runs. */
  gossip: bool,
});

export const Spot = component("colony.spot", { x: i32, y: i32 }, { replicate: "nearby" });

export const Ant = component("colony.ant", {
  food: field(u32, { default: 7, replicate: "owner" }),
  stride: i8,
  friend: entity,
});

export const Tired = component("colony.tired");

/** Has a field of each kind that the others lack. */
export const Diary = component("colony.diary", {
  open: field(bool, { default: true }),
  title: string(12),
  meals: field(list(u16, 4), { was: "days" }),
  seal: bytes(3),
  corners: array(i16, 2),
  debt: i64,
  share: f32,
  weight: f64,
});

export const Totals = resource("colony.totals", {
  meals: u64,
  hatched: u32,
  songs: u32,
  patrols: u32,
  neighbours: u32,
  changes: u32,
  alarms: u32,
  answers: u32,
});

export const Runs = resource("runs", { count: u32 });

export const Meal = event("colony.meal", { ant: entity, amount: u16 });
