// All that `tickwright-client.js` exports. `tickwright-client.d.ts` documents it.

export { Client, ConnectError } from "./client.js";
export { MAX_INPUT_BYTES } from "./inputs.js";
export { Prediction } from "./prediction.js";
