// Globals that QuickJS lacks, that would make two runs differ, or that need its job queue. Loaded before the author's code.

import { AsyncDisposableStack, fromAsync } from "./asynchronous.js";
import { structuredClone } from "./clone.js";
import { console } from "./console.js";
import { crypto } from "./crypto.js";
import { Promise, queueMicrotask } from "./promise.js";
import { CallRandom } from "./random.js";
import { TextDecoder, TextEncoder } from "./text.js";

// The engine's own seed and time origin come from the clock of the machine that built the plugin.
const mathRandom = new CallRandom(1n, true);
Math.random = () => Number(mathRandom.bits() >> 11n) / 2 ** 53;
const performance = { timeOrigin: 0, now: () => Date.now() };

Object.assign(globalThis, { console, crypto, performance, structuredClone, TextDecoder, TextEncoder });
Object.assign(globalThis, { AsyncDisposableStack, Promise, queueMicrotask });
Object.assign(Array, { fromAsync });

// Deep enough to reach the author's frame from inside the SDK or a library.
Object.assign(Error, { stackTraceLimit: 32 });
