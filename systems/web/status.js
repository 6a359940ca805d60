// Why the game is not going as it should, in words for the player.

/** @import { Client } from "./tickwright-client.js" */
/** @import { Scene } from "./scene.js" */
/** @typedef {{ title: string, text: string, canAct: boolean }} Status The title is empty while all is well. */

/** This long after a frame or a tick was due, the player is told. */
const PATIENCE_MS = 1500;

/** @param {string} title @param {string} text @returns {Status} */
function waiting(title, text) {
  return { title, text, canAct: false };
}

/**
 * A frozen server goes on sending frames, and that tells it from a silent network.
 * @param {Client} client One that has a seat.
 * @param {Scene | undefined} scene None until the view's first frame.
 * @param {number} nowMs
 * @returns {Status}
 */
export function statusOf(client, scene, nowMs) {
  if (!client.transport) return waiting("Reconnecting…", "The connection has broken. The page keeps trying.");
  if (!scene) return waiting("Joining…", "You are in. Waiting for the server to send the world.");
  const { clock, body } = scene;
  const limitMs = PATIENCE_MS + (1000 * clock.frameDivisor) / clock.ticksPerSecond;
  if (nowMs - clock.frameAtMs > limitMs) {
    return waiting("No word from the server", "The network may be down. The page will reconnect by itself.");
  }
  if (clock.frameAtMs - clock.heardAtMs > limitMs) {
    const next = body ? "The game goes on when it runs again." : "You enter when it runs again.";
    return waiting("Time stands still", `The server is frozen. ${next}`);
  }
  if (!body) return waiting("Entering the arena…", "Waiting for the server to bring you in.");
  const title = client.multiplier === 1 ? "" : `Time is slowed ×${client.multiplier}`;
  return { title, text: title && "The server is overloaded, so all slow down alike.", canAct: true };
}
