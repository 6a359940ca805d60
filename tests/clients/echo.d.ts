// Made by `tickwright schema --client`. Make it again when the game changes.

export interface EchoKeptSample {
  readonly "flag": boolean;
  readonly "tiny": number;
  readonly "byte": number;
  readonly "short": number;
  readonly "word": number;
  readonly "int": number;
  readonly "count": number;
  readonly "long": bigint;
  readonly "huge": bigint;
  readonly "float": number;
  readonly "double": number;
  readonly "friend": bigint;
  readonly "text": string;
  readonly "blob": Uint8Array;
  readonly "corner": ReadonlyArray<number>;
  readonly "pixel": ReadonlyArray<number>;
  readonly "runes": ReadonlyArray<EchoKeptSampleRunes>;
  readonly "spare": EchoKeptSampleRunes | null;
}

export interface EchoKeptSampleRunes {
  readonly "element": EchoKeptSampleRunesElement;
  readonly "power": number;
  readonly "ward": number | null;
}

export type EchoKeptSampleRunesElement = "plain" | "wild_fire" | "frost";

export interface EchoClock {
  readonly "ticks": number;
}

export interface EchoKept {
  readonly "rough": ReadonlyArray<number>;
  readonly "sample": EchoKeptSample;
}

export interface EchoMap {
  readonly "tiles": ReadonlyArray<number>;
}

export type EchoMarked = Record<string, never>;

export interface EchoRunner {
  readonly "x": number;
}

export interface EchoWalker {
  readonly "inputs"?: number;
  readonly "steps": number;
}

export interface EchoSet {
  readonly "sample": EchoKeptSample;
}

export interface EchoWalk {
  readonly "steps": number;
  readonly "type": EchoKeptSampleRunesElement;
}

export interface EchoSaid {
  readonly "rough": number;
  readonly "sample": EchoKeptSample;
}

/** For `new Client<Game>()`. */
export interface Game {
  components: {
    "echo.kept": EchoKept;
    "echo.marked": EchoMarked;
    "echo.runner": EchoRunner;
    "echo.walker": EchoWalker;
  };
  resources: {
    "echo.clock": EchoClock;
    "echo.map": EchoMap;
  };
  commands: {
    "echo.set": EchoSet;
    "echo.walk": EchoWalk;
  };
  messages: {
    "echo.said": EchoSaid;
  };
}
