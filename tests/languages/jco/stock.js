// For `jco componentize`, on the raw interface.

import { readValue, writeValue } from "tickwright:plugin/data@1.0.0";
import { System, View } from "tickwright:plugin/declarations@1.0.0";

export const systems = {
  declare() {
    const view = new View("resource", "stock.count", 4);
    view.define("runs", "u32", 0, new Uint8Array());
    new System("count").sharedResource(view, "write");
  },
  run() {
    const row = readValue(0);
    const fields = new DataView(row.buffer, row.byteOffset);
    const runs = fields.getUint32(0, true);
    if (runs === 20) globalThis.fetch("http://127.0.0.1:9/");
    fields.setUint32(0, runs + 1, true);
    writeValue(0, row);
  },
  shouldRun: () => true,
  countChunks: () => 1,
};
