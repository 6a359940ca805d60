// The types of `import { … } from "tickwright"`.

export * from "./types/data.js";
export * from "./types/uses.js";
export * from "./types/systems.js";

declare global {
  /** Writes a line to the host's log, under the system's name and within its rate limit. */
  var console: Record<"debug" | "log" | "info" | "warn" | "error", (...values: unknown[]) => void>;

  /** Simulated, as `Date` is. */
  var performance: { readonly timeOrigin: number; now(): number };

  class TextEncoder {
    encode(text?: string): Uint8Array;
  }

  class TextDecoder {
    constructor(label?: "utf-8" | "utf8", options?: { fatal?: boolean; ignoreBOM?: boolean });
    decode(bytes?: ArrayBuffer | ArrayBufferView): string;
  }
}
