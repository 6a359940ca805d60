// The types of `import { … } from "tickwright"`.

export * from "./types/data.js";
export * from "./types/uses.js";
export * from "./types/systems.js";

declare global {
  /** Writes a line to the host's log, under the system's name and within its rate limit. */
  var console: Record<"debug" | "log" | "info" | "warn" | "error", (...values: unknown[]) => void>;

  /** Simulated, as `Date` is. */
  var performance: { readonly timeOrigin: number; now(): number };

  /** Follows the world's seed, so it keeps no secret from anyone who knows that. */
  var crypto: {
    /** Fills a typed array of integers, of at most 65,536 bytes. */
    getRandomValues<T extends ArrayBufferView>(array: T): T;
    randomUUID(): string;
  };

  function structuredClone<T>(value: T, options?: { transfer?: ArrayBuffer[] }): T;

  /** The job runs before the host's call ends. */
  function queueMicrotask(job: () => void): void;

  function atob(base64: string): string;
  function btoa(octets: string): string;

  class DOMException extends Error {
    constructor(message?: string, name?: string);
  }

  class TextEncoder {
    encode(text?: string): Uint8Array;
  }

  class TextDecoder {
    constructor(label?: "utf-8" | "utf8", options?: { fatal?: boolean; ignoreBOM?: boolean });
    decode(bytes?: ArrayBuffer | ArrayBufferView): string;
  }
}
