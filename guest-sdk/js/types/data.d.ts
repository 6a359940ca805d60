// Fields, and the views that are made of them. A property that begins with `~` exists only as a type.

/** Names one entity for ever. An id is never reused, and `0n` is nobody. */
export type Entity = bigint;

/** Reads as `Value`. `Given` is what may be written to it. */
export interface FieldType<Value = unknown, Given = Value> {
  readonly "~value": Value;
  readonly "~given": Given;
}

export const bool: FieldType<boolean>;
export const u8: FieldType<number>;
export const u16: FieldType<number>;
export const u32: FieldType<number>;
export const u64: FieldType<bigint, bigint | number>;
export const i8: FieldType<number>;
export const i16: FieldType<number>;
export const i32: FieldType<number>;
export const i64: FieldType<bigint, bigint | number>;
export const f32: FieldType<number>;
export const f64: FieldType<number>;
/** The type of a field that holds an id. In a query, it stands for the entity's own. */
export const entity: FieldType<Entity> & { readonly "~ids": true };

/** Exactly `length` items. */
export function array<Value, Given>(
  item: FieldType<Value, Given>,
  length: number,
): FieldType<Value[], ArrayLike<Given>>;
/** At most `capacity` items. */
export function list<Value, Given>(
  item: FieldType<Value, Given>,
  capacity: number,
): FieldType<Value[], ArrayLike<Given>>;
/** At most `capacity` bytes of UTF-8. */
export function string(capacity: number): FieldType<string>;
/** At most `capacity` bytes. A string is written as UTF-8. */
export function bytes(capacity: number): FieldType<Uint8Array, Uint8Array | string>;
/** An object that has all of these members. A member's only option is `name`, as in `field(u8, { name: "2" })`. */
export function struct<M extends Fields>(
  members: M,
): FieldType<{ -readonly [K in keyof M]: M[K]["~value"] }, { readonly [K in keyof M]: M[K]["~given"] }>;
/** One of at most 256 names. The first is the default. */
export function enumeration<const Variants extends string[]>(...variants: Variants): FieldType<Variants[number]>;
/** A value, or `null`. */
export function option<Value, Given>(item: FieldType<Value, Given>): FieldType<Value | null, Given | null>;

/** Which players are sent a field. Each includes those before it. */
export type Audience = "nobody" | "owner" | "nearby" | "everybody";

export interface FieldOptions<Given> {
  /** Without one, the default is zero, empty, `null` or the first variant. */
  default?: Given;
  /** Uses a field that another view defines, so that a typo is an error and not a new field. */
  require?: boolean;
  replicate?: Audience;
  /** Clients get its floats as multiples of this, in fewer bytes. */
  precision?: number;
  /** Its name in the host and the config, if that is not its key. */
  name?: string;
  /** Names that it used to have. */
  was?: string | readonly string[];
  /** Lets `index` find a component's entities by this field. */
  index?: boolean;
  /** It is indexed, and no two entities may have one value there, other than the default. */
  unique?: boolean;
}

/** A field with options. */
export interface Field<Value = unknown, Given = Value> {
  readonly "~value": Value;
  readonly "~given": Given;
}

export function field<Value, Given>(
  type: FieldType<Value, Given>,
  options: FieldOptions<NoInfer<Given>>,
): Field<Value, Given>;

export type Fields = Record<string, Field>;

/** The fields of some named data that this plugin sees. */
export interface View<Kind extends string = string, F extends Fields = Fields> {
  readonly kind: Kind;
  readonly name: string;
  readonly "~fields": F;
}

export type Component<F extends Fields = Fields> = View<"component", F>;
export type Resource<F extends Fields = Fields> = View<"resource", F>;
export type Event<F extends Fields = Fields> = View<"event", F>;
export type Settings<F extends Fields = Fields> = View<"settings", F>;

/** A value of a view, such as `Row<typeof Position>`. */
export type Row<V extends View> = { -readonly [K in keyof V["~fields"]]: V["~fields"][K]["~value"] } & {};
export type ReadonlyRow<V extends View> = {
  readonly [K in keyof V["~fields"]]: Frozen<V["~fields"][K]["~value"]>;
} & {};
/** A value to overwrite another with. */
export type WholeRow<V extends View> = { [K in keyof V["~fields"]]: V["~fields"][K]["~given"] } & {};
/** A value to spawn, insert or emit. A field that this view defines may be left to its default. */
export type NewRow<V extends View> = Partial<WholeRow<V>>;

type Frozen<T> = T extends Uint8Array ? T : { readonly [K in keyof T]: Frozen<T[K]> };

export interface ViewOptions {
  /** Demands that another view defines the name, and each field that has no default here. */
  require?: boolean;
  /** Sends all of this view's fields, or the tag, to clients. A resource can go to `everybody` only. */
  replicate?: Audience;
  /** Clients get its floats as multiples of this, in fewer bytes. */
  precision?: number;
  /** Entities with it are sent this many times as often, when a client's budget is short. */
  importance?: number;
  /** A component is saved with any character that it is on, or on a child of. */
  persist?: boolean;
}

export interface EventOptions extends Omit<ViewOptions, "importance" | "persist"> {
  /** For an event that is replicated: the field whose entity's owner, place and visibility decide who gets it. */
  about?: string;
  /** Clients may send it. The host fills in its entity field `player` with the sender. */
  fromClients?: boolean;
  /** Neither consumers nor clients get it until no crash can undo the tick that emitted it. */
  durable?: boolean;
  /** Lets systems hook the event. One that a hook misses goes on with `pass`, and is lost with `drop`. */
  hooks?: "pass" | "drop";
  /** How long an event first waits for a hook that is skipped or faulty. The default is 0. */
  waitTicks?: number;
}

/** Data on an entity. With no fields it is a tag. */
export function component<F extends Fields = {}>(name: string, fields?: F, options?: ViewOptions): Component<F>;
/** One value for the world. */
export function resource<F extends Fields = {}>(name: string, fields?: F, options?: ViewOptions): Resource<F>;
/** A message between systems. */
export function event<F extends Fields = {}>(name: string, fields?: F, options?: EventOptions): Event<F>;
/** Keys of `[plugins.NAME]` in the config. */
export function settings<F extends Fields>(fields: F): Settings<F>;

type Id = FieldType<Entity>;
type Count = FieldType<number>;
type Text = FieldType<string>;
type Bytes = ReturnType<typeof bytes>;

/** Makes an entity a realm. Unobserved, its members get a turn in one run out of `divisor`. */
export const Realm: Component<{ divisor: Count; kind: Text }>;
/** Insert it to move an entity to a realm, and remove it to move it to the main one. */
export const InRealm: Component<{ realm: Id }>;
/** Tiers are measured from entities with this tag. */
export const Observer: Component<{}>;
/** On each player's entity, until their leave has been consumed. */
export const Player: Component<{ id: Count; epoch: Count; key: Text; role: Text }>;
/** Gives an entity to a player. */
export const Owner: Component<{ player: Id }>;
/** Makes an entity a child, which is despawned with its parent and has its parent's owner and realm. */
export const ChildOf: Component<{ parent: Id }>;
/** Puts the player who owns the entity in a group. Any entity can stand for a group. */
export const InGroup: Component<{ group: Id }>;
/** Hides an entity and its children from all players but its owner and one group. */
export const VisibleOnlyTo: Component<{ group: Id }>;
/** Shows an entity and its children to one group, at any distance. */
export const AlwaysVisibleTo: Component<{ group: Id }>;

/** Sent each time the shard enters `player-shedding`. */
export const CriticalOverload: Event<{ multiplier: Count }>;
/** A player was admitted. `data` is the ticket's. */
export const PlayerJoined: Event<{ player: Id; epoch: Count; key: Text; role: Text; data: Text }>;
/** A player has gone. Their entity can still be read. */
export const PlayerLeft: Event<{ player: Id; key: Text; reason: Text }>;
/** A message from a client. Trust nothing in its data. */
export const PlayerInput: Event<{ player: Id; sequence: Count; data: Bytes }>;
/** A player's connection has broken and their seat is held, or they have resumed it. */
export const ConnectionChanged: Event<{ player: Id; connected: FieldType<boolean> }>;
/** A transfer came to nothing, and the player is still here. */
export const TransferFailed: Event<{ player: Id; reason: Text }>;
/** On each character that the shard holds. Despawning one saves and releases it, as does its owner's leave or transfer. */
export const Character: Component<{ key: Text }>;
/** Emit it to get a character. `CharacterLoaded` or `CharacterFailed` follows. */
export const LoadCharacter: Event<{ player: Id; key: Text }>;
/** A character is in the world. If it was `created`, it has none of the game's components yet. */
export const CharacterLoaded: Event<{ player: Id; key: Text; character: Id; created: FieldType<boolean> }>;
/** A character could not be loaded, or has been taken from this shard. */
export const CharacterFailed: Event<{ player: Id; key: Text; reason: Text }>;
/** Nobody else will be admitted. `seconds` is the time until the deadline. */
export const DrainStarted: Event<{ seconds: Count }>;
/** An asset was added, altered or removed. */
export const AssetChanged: Event<{ name: Text }>;
/** What came of one of this plugin's asks. With no answer, `status` is 0 and `failure` says why. */
export const Answer: Event<{ ask: typeof u64; subject: Id; tag: Count; status: Count; failure: Text; body: Bytes }>;

export {};
