// `wit/plugin.wit`, as componentize-qjs presents it to the SDK.

declare module "tickwright:plugin/declarations@1.0.0" {
  export interface HostView {
    define(name: string, type: string, offset: number, initial: Uint8Array): void;
    require(name: string, type: string, offset: number): void;
    renamedFrom(name: string, former: string): void;
    requireName(): void;
    replicate(name: string, audience: string): void;
    precision(name: string, step: number): void;
    importance(importance: number): void;
    about(name: string): void;
    fromClients(): void;
    persist(): void;
    durable(): void;
    index(name: string, unique: boolean): void;
    allowHooks(fallback: string, waitTicks: number): void;
  }

  type Viewing = (view: HostView) => number;
  type Accessing = (view: HostView, mode: string) => number;

  /** Without the options, which the SDK calls by name. */
  export interface HostSystem
    extends
      Record<
        "with" | "without" | "changed" | "privateResource" | "settings" | "emits" | "inserts" | "removes",
        Viewing
      >,
      Record<"hooks" | "timers", Viewing>,
      Record<"nearby" | "lookup" | "sharedResource", Accessing>,
      Record<"entities" | "counts" | "despawns" | "messages" | "door", () => number> {
    source(file: string, line: number, name: string): void;
    column(view: HostView, mode: string, optional: boolean): number;
    all(parts: number): number;
    index(view: HostView, field: string): number;
    removed(view: HostView, limit: number): number;
    consumes(view: HostView, limit: number): number;
    spawns(views: HostView[]): number;
    asks(service: string): number;
  }

  const declarations: {
    View: new (kind: string, name: string, rowBytes: number) => HostView;
    System: new (name: string) => HostSystem;
  };
  export default declarations;
}

declare module "tickwright:plugin/context@1.0.0" {
  const context: {
    tick(): bigint;
    fixedDt(): number;
    realTimeNs(): bigint;
    utcUs(): bigint;
    overloadLevel(): string;
    multiplier(): number;
    chunk(): [number, number];
    randomSeed(): bigint;
  };
  export default context;
}

declare module "tickwright:plugin/data@1.0.0" {
  const data: {
    entities(port: number): bigint[];
    readColumn(port: number): Uint8Array | null;
    writeColumn(port: number, rows: Uint8Array): void;
    count(port: number): number;
    presence(port: number): Uint8Array;
    get(port: number, entities: bigint[]): [Uint8Array, Uint8Array];
    set(port: number, entities: bigint[], rows: Uint8Array): number;
    readValue(port: number): Uint8Array;
    writeValue(port: number, row: Uint8Array): void;
  };
  export default data;
}

declare module "tickwright:plugin/cache@1.0.0" {
  const cache: {
    fetch(port: number, entity: bigint): ["missing" | "row" | "block", Uint8Array];
    isValid(port: number): boolean;
    countReads(port: number, count: number): void;
  };
  export default cache;
}

declare module "tickwright:plugin/indexes@1.0.0" {
  const indexes: {
    find(port: number, low: Uint8Array, high: Uint8Array, descending: boolean, limit: number): [bigint[], Uint8Array];
    get(port: number, key: Uint8Array): bigint;
  };
  export default indexes;
}

declare module "tickwright:plugin/space@1.0.0" {
  export type Neighbourhoods = [ArrayLike<number>, ArrayLike<bigint>, ArrayLike<number>, Uint8Array];
  const space: {
    around(port: number, entities: bigint[], radius: number, limit: number): Neighbourhoods;
    near(port: number, realm: bigint, points: number[][], radius: number, limit: number): Neighbourhoods;
  };
  export default space;
}

declare module "tickwright:plugin/events@1.0.0" {
  const events: {
    take(port: number): [number, Uint8Array];
    peek(port: number): [number, Uint8Array];
    dropped(port: number): bigint;
    emit(port: number, count: number, rows: Uint8Array): void;
    revise(port: number, rows: Uint8Array, cancelled: Uint8Array): void;
    takeRemoved(port: number): [bigint[], Uint8Array, Uint8Array];
  };
  export default events;
}

declare module "tickwright:plugin/timers@1.0.0" {
  const timers: {
    start(port: number, seconds: number, row: Uint8Array): bigint;
    cancel(port: number, timer: bigint): void;
  };
  export default timers;
}

declare module "tickwright:plugin/commands@1.0.0" {
  const commands: {
    spawn(port: number, count: number, columns: Uint8Array): [bigint, bigint];
    insert(port: number, entities: bigint[], rows: Uint8Array): void;
    remove(port: number, entities: bigint[]): void;
    despawn(port: number, entities: bigint[]): void;
    submit(commands: Uint8Array): void;
    nextIds(): [bigint, bigint];
  };
  export default commands;
}

declare module "tickwright:plugin/players@1.0.0" {
  const players: {
    send(port: number, players: bigint[], message: Uint8Array): void;
    broadcast(port: number, message: Uint8Array): void;
    kick(port: number, player: bigint, message: string): void;
    blockDrain(port: number, player: bigint, blocked: boolean): void;
    transfer(port: number, player: bigint, shard: string, data: string): void;
  };
  export default players;
}

declare module "tickwright:plugin/services@1.0.0" {
  const services: {
    ask(port: number, method: string, path: string, body: Uint8Array, subject: bigint, tag: number): bigint;
  };
  export default services;
}

declare module "tickwright:plugin/assets@1.0.0" {
  const assets: {
    size(name: string): bigint | null;
    read(name: string, offset: bigint, length: number): Uint8Array | null;
  };
  export default assets;
}

declare module "tickwright:plugin/logging@1.0.0" {
  const logging: {
    log(severity: string, message: string): void;
    fail(message: string): never;
    failWithStack(message: string, frames: string[]): never;
  };
  export default logging;
}
