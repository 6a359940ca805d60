// The entry of the interpreter image, which holds the SDK and none of the author's code.

import "./globals.js";

export { systems } from "./exports.js";
export { load as tickwrightLoad } from "./load.js";

/** The build replaces this function's body with one that gives the whole memory. */
export function tickwrightMemory() {
  return new Uint8Array();
}
