// The data that the host defines.

import { bool, bytes, entity, string, u16, u32, u64 } from "./fields.js";
import { component, event, field } from "./views.js";

/** @type {(name: string, fields: object) => import("./views.js").View} */
const hostComponent = (name, fields) => component(`tickwright.${name}`, fields, { require: true });
/** @type {typeof hostComponent} */
const hostEvent = (name, fields) => event(`tickwright.${name}`, fields, { require: true });

const [key, word] = [string(128), string(32)];

export const Realm = hostComponent("realm", { divisor: u32, kind: word });
export const InRealm = hostComponent("in-realm", { realm: entity });
export const Observer = hostComponent("observer", {});
export const Player = hostComponent("player", { id: u32, epoch: u32, key, role: word });
export const Owner = hostComponent("owner", { player: entity });
export const ChildOf = hostComponent("child-of", { parent: field(entity, { index: true }) });
export const InGroup = hostComponent("in-group", { group: entity });
export const VisibleOnlyTo = hostComponent("visible-only-to", { group: entity });
export const AlwaysVisibleTo = hostComponent("always-visible-to", { group: entity });
export const Character = hostComponent("character", { key: field(key, { index: true }) });

export const CriticalOverload = hostEvent("critical-overload", { multiplier: u32 });
export const PlayerJoined = hostEvent("player-joined", {
  player: entity,
  epoch: u32,
  key,
  role: word,
  data: string(4096),
});
export const PlayerLeft = hostEvent("player-left", { player: entity, key, reason: word });
export const PlayerInput = hostEvent("player-input", { player: entity, sequence: u32, data: bytes(1024) });
export const ConnectionChanged = hostEvent("connection-changed", { player: entity, connected: bool });
export const TransferFailed = hostEvent("transfer-failed", { player: entity, reason: word });
export const LoadCharacter = hostEvent("load-character", { player: entity, key });
export const CharacterLoaded = hostEvent("character-loaded", { player: entity, key, character: entity, created: bool });
export const CharacterFailed = hostEvent("character-failed", { player: entity, key, reason: word });
export const DrainStarted = hostEvent("drain-started", { seconds: u32 });
export const AssetChanged = hostEvent("asset-changed", { name: string(1024) });
export const Answer = hostEvent("answer", {
  ask: u64,
  subject: entity,
  tag: u32,
  status: u16,
  failure: string(128),
  body: bytes(16000),
});
