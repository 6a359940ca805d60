// Globals that QuickJS lacks, or that would make two runs differ. Loaded before the author's code.

import { console } from "./console.js";
import { CallRandom } from "./random.js";
import { TextDecoder, TextEncoder } from "./text.js";

// The engine's own seed and time origin come from the clock of the machine that built the plugin.
const mathRandom = new CallRandom(1n, true);
Math.random = () => Number(mathRandom.bits() >> 11n) / 2 ** 53;
const performance = { timeOrigin: 0, now: () => Date.now() };

Object.assign(globalThis, { console, performance, TextDecoder, TextEncoder });

// Deep enough to reach the author's frame from inside the SDK or a library.
Object.assign(Error, { stackTraceLimit: 32 });
