// All that `import { … } from "tickwright"` gives. `tickwright.d.ts` documents it.
// The bundler reads the names from the lists below, so `export *` will not do.

export { optional, snapshot, write } from "./access.js";
export { all } from "./all.js";
export {
  AlwaysVisibleTo,
  Answer,
  AssetChanged,
  Character,
  CharacterFailed,
  CharacterLoaded,
  ChildOf,
  ConnectionChanged,
  CriticalOverload,
  DrainStarted,
  InGroup,
  InRealm,
  LoadCharacter,
  Observer,
  Owner,
  Player,
  PlayerInput,
  PlayerJoined,
  PlayerLeft,
  Realm,
  TransferFailed,
  VisibleOnlyTo,
} from "./builtin.js";
export { assert } from "./check.js";
export { commands, despawns, inserts, removes, spawns } from "./commands.js";
export { enumeration, option, struct } from "./composite.js";
export { assets, tick } from "./context.js";
export { consumes, emits } from "./events.js";
export { array, bool, bytes, entity, f32, f64, i8, i16, i32, i64, list, string, u8, u16, u32, u64 } from "./fields.js";
export { hooks } from "./hooks.js";
export { children, index } from "./indexes.js";
export { lookup, nearby } from "./lookups.js";
export { asks, door, messages } from "./outside.js";
export { query } from "./query.js";
export { Random, random } from "./random.js";
export { removals } from "./removals.js";
export { state } from "./resources.js";
export { system } from "./system.js";
export { timers } from "./timers.js";
export { component, event, field, resource, settings } from "./views.js";
