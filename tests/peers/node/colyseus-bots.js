// Loads `colyseus-server.js`, and reports as `tickwright bots --json` does.

import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@colyseus/sdk";

const [port, count, seconds] = process.argv.slice(2).map(Number);
const client = new Client(`ws://127.0.0.1:${port}`);
const rooms = [];
let [frames, bytes] = [0, 0];
while (rooms.length < count) {
  const room = await client.joinOrCreate("fair");
  const { events } = room.connection;
  // As there, only one in 16 decodes, so that the others leave the server its processor.
  const decode = rooms.push(room) % 16 === 1 ? events.onmessage : () => {};
  events.onmessage = (event) => {
    frames += 1;
    bytes += event.data.byteLength;
    decode(event);
  };
}
console.error("measuring");
await sleep(2000);
frames = bytes = 0;
await sleep(1000 * seconds);
const sizes = rooms.filter((_, place) => place % 16 === 0).map(({ state }) => state.players.size);
console.log(
  JSON.stringify({
    frames_per_second: frames / count / seconds,
    bytes_per_second: bytes / count / seconds,
    entities_in_view: sizes.reduce((sum, size) => sum + size) / sizes.length,
  }),
);
process.exit();
