// Plays the arena through the JavaScript client, and reports what it was sent and how evenly that is drawn.

import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { Client } from "../../../clients/js/tickwright-client.js";

const [POSITION, SECONDS, DRAW_MS] = ["arena.position", 20, 1000 / 60];
/** Their outer edges, in metres from the hero. */
const RINGS = [25, 75, Infinity];
const client = new Client({ WebSocket });
await client.connect(...process.argv.slice(2));
const [start, distance] = [performance.now(), (a, b) => Math.hypot(a.x - b.x, a.y - b.y)];
let frames = 0;
client.on("frame", () => (frames += 1));
await sleep(3000);

const before = { frames, bytes: client.receivedBytes, at: performance.now() };
const rings = RINGS.map(() => ({ draws: 0, jumps: 0 }));
const drawn = new WeakMap();
for (let now = before.at, draws = 0; now < before.at + 1000 * SECONDS; now = performance.now()) {
  const angle = (now - start) / 3000;
  if (draws++ % 6 === 0) {
    client.command("arena.steer", { x: Math.round(127 * Math.cos(angle)), y: Math.round(127 * Math.sin(angle)) });
  }
  const all = [...client.entities.values()];
  const hero = all.find(({ components }) => components["arena.hero"])?.components[POSITION];
  for (const entity of hero ? all : []) {
    const [place, last] = [client.interpolate(entity, POSITION, now), drawn.get(entity)];
    if (!place) continue;
    const speed = last && (1000 * distance(place, last.place)) / (now - last.now);
    drawn.set(entity, { place, now, speed });
    if (last?.speed === undefined) continue;
    const ring = rings[RINGS.findIndex((edge) => distance(place, hero) < edge)];
    ring.draws += 1;
    // A step that is 0.2 metres longer or shorter than the last is off by about a pixel of the page.
    ring.jumps += Math.abs(speed - last.speed) * (DRAW_MS / 1000) > 0.2;
  }
  await sleep(DRAW_MS);
}
const perSecond = (amount) => (1000 * amount) / (performance.now() - before.at);
const jumps = rings.map(({ draws, jumps }) => `${((100 * jumps) / draws).toFixed(3)}%`);
console.log(
  `the demo: ${perSecond(client.receivedBytes - before.bytes).toFixed(0)} bytes and ` +
    `${perSecond(frames - before.frames).toFixed(1)} frames a second, with ${client.entities.size} entities in view; ` +
    `uneven steps within 25 m, within 75 m and beyond: ${jumps.join(", ")}`,
);
client.close();
