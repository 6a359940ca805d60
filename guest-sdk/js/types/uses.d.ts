// What a system can list in `uses`, and what it then receives.

import type {
  Component,
  Entity,
  Event,
  NewRow,
  ReadonlyRow,
  Resource,
  Row,
  Settings,
  View,
  WholeRow,
  entity,
} from "./data.js";

/** Gives the system a `T`. */
export interface Use<T = unknown> {
  readonly "~gives": T;
}

export interface Write<V extends View> {
  readonly "~writes": V;
}

export interface Snapshot<V extends View> {
  readonly "~snapshot": V;
}

export interface Optional<A extends Access<Component>> {
  readonly "~optional": A;
}

/** A bare view is read, with what earlier systems wrote in this tick. */
export type Access<V extends View> = V | Write<V> | Snapshot<V>;

/** Lets the system change it. */
export function write<V extends Component | Resource>(view: V): Write<V>;
/** Sees it as it was at the start of the tick, and so waits for no writer. */
export function snapshot<V extends Component | Resource>(view: V): Snapshot<V>;
/** In `query` or `all`, gives `undefined` for an entity that lacks the component. */
export function optional<A extends Access<Component>>(access: A): Optional<A>;

type ViewOf<A> = A extends Write<infer V> ? V : A extends Snapshot<infer V> ? V : A extends View ? A : never;
type ValueOf<A> = A extends Write<infer V> ? Row<V> : ReadonlyRow<ViewOf<A>>;

export type Term = typeof entity | Access<Component> | Optional<Access<Component>>;
type ItemOf<T> = T extends typeof entity ? Entity : T extends Optional<infer A> ? ValueOf<A> | undefined : ValueOf<T>;

/** Entities that match. Rows of `write` terms go to the host when the system returns. */
export interface Rows<Items extends unknown[]> extends Iterable<Items> {
  readonly length: number;
  /** An array for each term. */
  readonly columns: { readonly [N in keyof Items]: readonly Items[N][] };
  /** Faster than `for…of`. */
  forEach(visit: (...items: [...Items, index: number]) => void): void;
}

/** Some of the entities that match. It has none if it is only here to deliver events. */
export interface Batch<Items extends unknown[]> extends Rows<Items> {
  /** Seconds since these entities last had their turn. Integrate by this. */
  readonly dt: number;
}

export interface Query<Items extends unknown[] = any> extends Use<Batch<Items>> {
  /** Takes only entities that have all of these. */
  with(...components: Component[]): Query<Items>;
  /** Takes only entities that have none of these. */
  without(...components: Component[]): Query<Items>;
  /** Takes only entities on which one of these was added, or altered by another system, since the last run. */
  changed(...components: Component[]): Query<Items>;
}

/** A system has at most one, and is called once for each batch. */
export function query<Terms extends Term[]>(...terms: Terms): Query<{ [N in keyof Terms]: ItemOf<Terms[N]> }>;

export interface All<Items extends unknown[] = any> extends Use<Rows<Items>> {
  /** Takes only entities that have all of these. */
  with(...components: Component[]): All<Items>;
  /** Takes only entities that have none of these. */
  without(...components: Component[]): All<Items>;
}

/** Every entity that matches, in each call: to count, sort or compare them. A system may have several. */
export function all<Terms extends Term[]>(...terms: Terms): All<{ [N in keyof Terms]: ItemOf<Terms[N]> }>;

export interface Match<V extends View> {
  readonly entity: Entity;
  readonly value: ReadonlyRow<V>;
}

/** Matches are as the run began, in order of key and then of id. A key that is too long for its field finds nothing. */
export interface Index<V extends View, Key> {
  /** The first entity with this key. For a unique field, it takes account of this tick's commands so far. */
  get(key: Key): Entity | undefined;
  find(key: Key): Match<V>[];
  /** Both ends are included. */
  between(low: Key, high: Key, options?: { limit?: number; descending?: boolean }): Match<V>[];
  /** Lowest first. */
  lowest(limit: number): Match<V>[];
  /** Highest first. */
  highest(limit: number): Match<V>[];
}

/** Entities that have the component, by a field that has `index` or `unique`. */
export function index<V extends Component, K extends keyof V["~fields"] & string>(
  component: V,
  field: K,
): Use<Index<V, V["~fields"][K]["~given"]>>;

export interface Children {
  /** The parent's own children, in id order, as the tick began. */
  of(parent: Entity): Entity[];
}

/** Lists the entities that are a `ChildOf` another. */
export function children(): Use<Children>;

/** Each method calls the host, so in a loop prefer those that take many entities. */
export interface Lookup<V extends View> {
  /** A copy, or `undefined` if the entity is gone, is not there yet, or lacks the component. */
  get(entity: Entity): Row<V> | undefined;
  getMany(entities: Iterable<Entity>): (Row<V> | undefined)[];
}

/** A serial system sees its own writes at once. */
export interface WritableLookup<V extends View> extends Lookup<V> {
  /** Says whether the entity has the component. */
  set(entity: Entity, value: WholeRow<V>): boolean;
  /** Says how many of the entities have the component. */
  setMany(entities: Iterable<Entity>, values: Iterable<WholeRow<V>>): number;
  /** Reads, changes and writes the component, and says whether the entity has it. */
  update(entity: Entity, change: (value: Row<V>) => void): boolean;
}

/** A component of any entity, by id. */
export function lookup<V extends Component>(access: Write<V>): Use<WritableLookup<V>>;
export function lookup<V extends Component>(access: V | Snapshot<V>): Use<Lookup<V>>;

export interface Neighbour<V extends View> {
  readonly entity: Entity;
  /** Its position minus the centre's. */
  readonly offset: readonly [x: number, y: number, z: number];
  readonly value: ReadonlyRow<V>;
}

/** Each method gives, for each centre, at most `limit` entities within `radius`, nearest first. */
export interface Nearby<V extends View> {
  /** Around each entity, in its own realm and leaving itself out. */
  around(entities: Iterable<Entity>, radius: number, limit: number): Neighbour<V>[][];
  /** Around each point of two or three coordinates, in the main realm unless another is given. */
  near(points: Iterable<readonly number[]>, radius: number, limit: number, realm?: Entity): Neighbour<V>[][];
}

/** Entities that have the component, by distance. */
export function nearby<V extends Component>(access: V | Snapshot<V>): Use<Nearby<V>>;

/** A resource that only this system sees, and that outlasts reloads and faults. */
export function state<V extends Resource>(resource: V): Use<Row<V>>;

/** This run's events, oldest first. With a query, they all come with the first batch. */
export interface Inbox<V extends View> extends Iterable<ReadonlyRow<V>> {
  readonly length: number;
  /** The same events, in every batch of the run. */
  readonly ofRun: readonly ReadonlyRow<V>[];
  /** How many this system lost just before these, because their queue overflowed. */
  readonly dropped: number;
}

/** A run takes at most `limit` events, or else `events.per_run`, and the rest wait. */
export function consumes<V extends Event>(event: V, options?: { limit?: number }): Use<Inbox<V>>;

export interface Emitter<V extends View> {
  emit(event?: NewRow<V>): void;
  emitMany(events: Iterable<NewRow<V>>): void;
}

/** Later systems get the events in this tick, and earlier ones in the next. */
export function emits<V extends Event>(event: V): Use<Emitter<V>>;

/** Events on their way to their consumers, oldest first. Change them in place. */
export interface Hook<V extends View> extends Iterable<Row<V>> {
  readonly length: number;
  /** Keeps one of these events from later hooks and from its consumers. */
  cancel(event: Row<V>): void;
}

/** The event's definer must allow it, with the option `hooks`. */
export function hooks<V extends Event>(event: V): Use<Hook<V>>;

export interface Timers<V extends View> {
  /** Sends the event after this much simulated time, and at the soonest in the next tick. Gives the timer's id. */
  start(seconds: number, event?: NewRow<V>): Entity;
  /** Stops a timer at the end of the tick. It does nothing if the timer has fired. */
  cancel(timer: Entity): void;
}

/** Sends events later. A timer outlasts reloads and restarts. */
export function timers<V extends Event>(event: V): Use<Timers<V>>;

export interface Removal<V extends View> {
  readonly entity: Entity;
  /** Whether the entity went with its component. */
  readonly despawned: boolean;
  /** The last that it had. */
  readonly value: ReadonlyRow<V>;
}

/** Oldest first. With a query, they all come with the first batch. */
export interface Removals<V extends View> extends Iterable<Removal<V>> {
  readonly length: number;
  /** How many this system lost just before these, because their queue overflowed. */
  readonly dropped: number;
}

/** The entities that have lost the component since this system last ran. `limit` is as for `consumes`. */
export function removals<V extends Component>(component: V, options?: { limit?: number }): Use<Removals<V>>;

/** A value for each component, in order. One that is left out takes its defaults. */
export type Bundle<Views extends Component[]> = { [N in keyof Views]?: NewRow<Extract<Views[N], View>> };

/** An id can be stored or sent at once, but its entity exists only from the end of the tick. */
export interface Spawner<Views extends Component[]> {
  spawn(...values: Bundle<Views>): Entity;
  spawnMany(bundles: Iterable<Readonly<Bundle<Views>>>): Entity[];
}

export function spawns<Views extends Component[]>(...components: Views): Use<Spawner<Views>>;

export interface Inserter<V extends View> {
  insert(entity: Entity, value?: NewRow<V>): void;
  insertMany(entities: Iterable<Entity>, values?: Iterable<NewRow<V>>): void;
}

/** Adds the component at the end of the tick, or overwrites this view's fields where it is there. */
export function inserts<V extends Component>(component: V): Use<Inserter<V>>;

export interface Remover {
  remove(entity: Entity): void;
  removeMany(entities: Iterable<Entity>): void;
}

/** Takes the component away at the end of the tick, with other plugins' fields too. */
export function removes(component: Component): Use<Remover>;

export interface Despawner {
  despawn(entity: Entity): void;
  despawnMany(entities: Iterable<Entity>): void;
}

export function despawns(): Use<Despawner>;

/** Values for some of the components, by their keys. `{}` gives a component its defaults. */
export type Values<Named extends Record<string, Component>> = { [K in keyof Named]?: NewRow<Named[K]> };

/** Each applies at the end of the tick, in order. */
export interface Commands<Named extends Record<string, Component>> {
  spawn(values?: Values<Named>): Entity;
  insert(entity: Entity, values: Values<Named>): void;
  remove(entity: Entity, key: keyof Named & string, ...keys: (keyof Named & string)[]): void;
  /** Its children go with it. */
  despawn(entity: Entity): void;
}

/** All four commands, for any of these components, as in `commands({ Hero, ChildOf })`. */
export function commands<Named extends Record<string, Component> = {}>(components?: Named): Use<Commands<Named>>;

/** A message is at most 64 KiB. A string is sent as UTF-8. */
export interface Messenger {
  send(player: Entity, message: string | Uint8Array): void;
  sendMany(players: Iterable<Entity>, message: string | Uint8Array): void;
  broadcast(message: string | Uint8Array): void;
}

export function messages(): Use<Messenger>;

export interface Door {
  /** Disconnects a player, with a last message of at most 1 KiB. */
  kick(player: Entity, message?: string): void;
  /** Marks a player as holding up a drain, or with `false` lifts the mark. */
  blockDrain(player: Entity, blocked?: boolean): void;
  /** Sends a player to a shard of the config's, with at most 4 KiB. `PlayerLeft` or `TransferFailed` follows. */
  transfer(player: Entity, shard: string, data?: string): void;
}

export function door(): Use<Door>;

export interface Asker {
  /** Gives the ask's id. Exactly one `Answer` follows, with that id, `subject` and `tag`. */
  ask(method: string, path: string, options?: { body?: string | Uint8Array; subject?: Entity; tag?: number }): bigint;
}

/** The config must name the service and grant it to this plugin. */
export function asks(service: string): Use<Asker>;

export type Uses = Record<string, Use | Access<Resource> | Settings>;

/** The argument of `run`. */
export type Given<U extends Uses> = { [K in keyof U]: U[K] extends Use<infer T> ? T : ValueOf<U[K]> } & {};

/** The argument of `shouldRun` and `chunks`, which come before the query and may only read. */
export type GivenBeforeQuery<U extends Uses> = {
  [K in keyof U as U[K] extends { changed: unknown } ? never : K]: Given<U>[K];
} & {};

export {};
