// The arena in a browser: frames go into a scene, and the scene is painted as often as the screen allows.

import { Controls } from "./controls.js";
import { byId, showLabels, showMessage, showState } from "./hud.js";
import { keepJoining } from "./lobby.js";
import { Painter } from "./painter.js";
import { Scene } from "./scene.js";
import { Client } from "./tickwright-client.js";

/** Text that changes faster cannot be read. */
const HUD_PERIOD_MS = 100;
/** The arena heeds one horn for each stampede, so more would only be noise. */
const HORN_REST_MS = 2000;

const field = /** @type {HTMLCanvasElement} */ (byId("field"));
const horn = /** @type {HTMLButtonElement} */ (byId("horn"));
const client = new Client();
const painter = new Painter(field, /** @type {HTMLCanvasElement} */ (byId("map-canvas")));
const controls = new Controls(field, { onTurn: (direction) => scene?.steer(direction), onHorn: soundHorn });
/** @type {Scene | undefined} */
let scene;
let isSceneStale = true;
let hudShownAtMs = 0;

function soundHorn() {
  if (horn.disabled || !client.command("arena.sound-horn")) return;
  showMessage("You sound the horn.");
  horn.disabled = true;
  setTimeout(() => (horn.disabled = false), HORN_REST_MS);
}

function draw() {
  requestAnimationFrame(draw);
  if (!scene || !client.player || isSceneStale) return;
  const nowMs = performance.now();
  scene.advance(nowMs);
  painter.paint(scene, nowMs);
  showLabels(scene, painter);
  if (nowMs - hudShownAtMs < HUD_PERIOD_MS) return;
  hudShownAtMs = nowMs;
  showState(client, scene, nowMs);
}

// The last picture stays up until there is a frame to replace it.
client.on("schema", () => (isSceneStale = true));
client.on("frame", ({ removed }) => {
  if (isSceneStale && client.schema) scene = new Scene(client, client.schema, controls.direction);
  isSceneStale = false;
  scene?.absorb(removed, performance.now());
});
client.on("message", ({ text }) => showMessage(text));
// The server stops a hero whose connection breaks.
client.on("reconnected", () => scene?.steer(controls.direction));
client.on("transfer", ({ shard }) => showMessage(`You have crossed to ${shard}.`));
client.on("transfer-failed", ({ shard }) => showMessage(`The way to ${shard} is shut.`));
horn.addEventListener("click", soundHorn);

keepJoining(client);
draw();
