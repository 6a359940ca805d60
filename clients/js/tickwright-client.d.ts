/** What a game replicates, takes and sends. `tickwright schema GAME --client ts` writes one. */
export interface Game {
  components: object;
  resources: object;
  commands: object;
  messages: object;
}

/** For a client without a game's types. */
export interface AnyGame {
  components: Record<string, Record<string, any>>;
  resources: Record<string, Record<string, any>>;
  commands: Record<string, Record<string, any>>;
  messages: Record<string, Record<string, any>>;
}

/** Any of them may be missing. */
type Some<T> = string extends keyof T ? T : Partial<T>;

/** It is the same object while it stays in view. Do not change the values in it: later ones start from them. */
export interface Entity<G extends Game = AnyGame> {
  readonly id: bigint;
  readonly components: Some<G["components"]>;
}

export interface Player {
  /** Counts the shard's joins. */
  id: number;
  /** Who they are, on any shard. */
  key: string;
}

export interface Schema {
  protocol: number;
  /** A tick simulates 1 ÷ `rate` seconds. */
  rate: number;
  /** Ticks in a second, before any multiplier. */
  pace: number;
  /** A frame comes on one tick in this many. */
  frameDivisor: number;
  /** The player's own entity. */
  player: bigint;
  fields: { component: string; field: string; type: string; audience: string; precision?: number }[];
}

export interface Events<G extends Game = AnyGame> {
  /** The view is empty, and the next frames fill it. It comes on each shard, and when a deploy changes what is replicated. */
  schema: Schema;
  /** The view has moved on. */
  frame: { added: Entity<G>[]; removed: Entity<G>[] };
  /** Raw bytes from a system. */
  message: { bytes: Uint8Array; text: string };
  /** The connection has broken, and the client is trying to resume. Input is kept meanwhile. */
  reconnecting: {};
  /** It has resumed, and missed no message. */
  reconnected: {};
  /** The client is now on that shard. Input that the old one had not processed is lost. */
  transfer: { shard: string };
  /** The client plays on where it was. The reason is `busy` if another transfer was under way. */
  "transfer-failed": { shard: string; error: ConnectError };
  /** The seat is gone. The reason is the server's, `closed` after `close()`, `lost` or `protocol`. A kick has a message. */
  close: { reason: string; message: string };
}

export interface Options {
  /** For Node before 22, that of the package `ws`. */
  WebSocket?: new (url: string) => any;
  /** The global one by default. With `null`, the client stays on its WebSocket. */
  WebTransport?: (new (url: string, options: any) => any) | null;
  /** The wait for an admission, 10,000 by default. */
  timeoutMs?: number;
}

/** The server disconnects a client that sends more in one input. */
export const MAX_INPUT_BYTES: number;

/** The client was not admitted. */
export class ConnectError extends Error {
  constructor(reason: string, detail?: string);
  /** The server's refusal, or `unreachable`, `timed-out`, `protocol`, `closed` or `busy`. */
  reason: string;
  detail: string;
}

/** One player's connection, and what they see. Add listeners, and then `connect`. */
export class Client<G extends Game = AnyGame> {
  constructor(options?: Options);

  /** Who was admitted, while they have a seat. */
  readonly player: Player | null;
  readonly schema: Schema | null;
  readonly entities: Map<bigint, Entity<G>>;
  readonly resources: Some<G["resources"]>;
  /** The player's own entity, if it has replicated fields. */
  readonly self: Entity<G> | undefined;
  /** The tick of the latest frame. An entity that is far away may be from an earlier one. */
  readonly tick: number;
  /** How many times slower than `schema.pace` the ticks come. */
  readonly multiplier: number;
  /** The sequence number of the last input that the player's own entities reflect. */
  readonly lastInput: number;
  /** Null without a connection. */
  readonly transport: "websocket" | "webtransport" | null;
  /** The bytes of all messages so far, without their transport's headers. */
  readonly receivedBytes: number;

  /** Gives a function that removes the listener. A name that is no event gets a warning on the console. */
  on<Name extends keyof Events>(name: Name, listener: (event: Events<G>[Name]) => void): () => void;
  /** Listens for a typed message. Gives a function that removes the listener. A name that the server does not list
   * gets a warning on the console, when a message comes that has no listener. */
  onMessage<Name extends keyof G["messages"]>(name: Name, listener: (fields: G["messages"][Name]) => void): () => void;

  /** Shows the ticket at a `ws://` or `wss://` address. Rejects with a `ConnectError` unless it is admitted.
   * The view fills with the first frames after that. */
  connect(url: string, ticket: string): Promise<Player>;
  /** Leaves, or gives up connecting. The last view stays readable. */
  close(): void;

  /** Gives its sequence number, or 0 if there is no seat or 8,192 inputs wait. A field that is left out has
   * its default, and one that does not fit throws. */
  command<Name extends keyof G["commands"]>(name: Name, fields?: G["commands"][Name]): number;
  /** The same for raw bytes. A string goes as UTF-8. */
  send(input: string | ArrayLike<number>): number;

  /** A component as it should be drawn now: a little in the past, with floats that move smoothly. */
  interpolate<Name extends keyof G["components"]>(
    entity: Entity<G>,
    component: Name,
    nowMs?: number,
  ): G["components"][Name] | undefined;
}

/** The inputs that the view does not reflect yet. */
export class Prediction<Input> {
  constructor(client: { readonly lastInput: number });
  /** Remembers an input under the sequence number that sending it gave. */
  add(sequence: number, input: Input): void;
  /** Forgets the inputs that the view reflects by now, and gives them. */
  confirm(): Input[];
  /** Applies the others to `state`, oldest first. */
  replay<State>(state: State, apply: (state: State, input: Input) => State): State;
}
