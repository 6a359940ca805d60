// The arena in a browser: frames go into a scene, and the scene is painted as often as the screen allows.

import { Controls } from "./controls.js";
import { byId } from "./dom.js";
import { hideFall, showFall, showMessage, showNotice, showState } from "./hud.js";
import { Labels } from "./labels.js";
import { Lobby } from "./lobby.js";
import { Painter } from "./painter.js";
import { Scene } from "./scene.js";
import { statusOf } from "./status.js";
import { Client } from "./tickwright-client.js";

/** Text that changes faster cannot be read. */
const HUD_PERIOD_MS = 100;
/** The news of a fall stays until the player steers, and at least this long, as they may be steering already. */
const FALL_MS = 4000;

const field = /** @type {HTMLCanvasElement} */ (byId("field"));
const horn = /** @type {HTMLButtonElement} */ (byId("horn"));
const client = new Client();
const painter = new Painter(field, /** @type {HTMLCanvasElement} */ (byId("map-canvas")));
const labels = new Labels();
const controls = new Controls(field, { onTurn: (direction) => scene?.steer(direction), onHorn: soundHorn });
/** None from each new view until its first frame. The last picture stays up meanwhile. @type {Scene | undefined} */
let scene;
let hudShownAtMs = 0;
let fellAtMs = 0;

/** The server says what came of it. */
function soundHorn() {
  if (!horn.disabled && horn.offsetParent) client.command("arena.sound-horn");
}

/** @param {number} nowMs */
function showHud(nowMs) {
  const { title, text, canAct } = statusOf(client, scene, nowMs);
  showNotice(title, text);
  horn.disabled = !canAct;
  if (nowMs - fellAtMs > FALL_MS && (controls.direction.x || controls.direction.y)) hideFall();
  if (scene) showState(client, scene, painter.creatureCount);
  labels.measurePanels();
}

function draw() {
  requestAnimationFrame(draw);
  if (!client.player) return;
  const nowMs = performance.now();
  if (scene) {
    scene.advance(nowMs);
    painter.paint(scene, nowMs);
  }
  if (nowMs - hudShownAtMs >= HUD_PERIOD_MS) {
    hudShownAtMs = nowMs;
    showHud(nowMs);
  }
  if (scene) labels.show(scene, painter);
}

client.on("schema", () => (scene = undefined));
client.on("close", () => {
  scene = undefined;
  hideFall();
});
client.on("frame", ({ removed }) => {
  if (!scene && client.schema) scene = new Scene(client, client.schema, controls.direction);
  scene?.absorb(removed, performance.now());
});
client.on("message", ({ text }) => showMessage(text));
client.onMessage("arena.fallen", ({ killer }) => {
  fellAtMs = performance.now();
  showFall(killer);
});
// The server stops a hero whose connection breaks.
client.on("reconnected", () => scene?.steer(controls.direction));
client.on("transfer", ({ shard }) => showMessage(`You have crossed to ${shard}.`));
client.on("transfer-failed", ({ shard }) => showMessage(`The way to ${shard} is shut.`));
horn.addEventListener("click", soundHorn);

new Lobby(client).start();
draw();
