// The scene of `tests/guests/bench/fair` on Colyseus, at its best: quantized fields, and one encoding for everybody.

import { Room, Server } from "@colyseus/core";
import { Encoder, schema, t } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";

const [PERIOD_MS, RADIUS, SPEED] = [50, 20, 5];
const [port, width] = process.argv.slice(2).map(Number);
/** Sixteen bits, in steps of 0.02. */
const coordinate = () => t.quantized({ min: -655, max: 655 });
const Position = schema({ x: coordinate(), y: coordinate() }, "Position");
const State = schema({ players: t.map(Position) }, "State");
Encoder.BUFFER_SIZE = 64 * 1024;

class Fair extends Room {
  state = new State();
  patchRate = null;
  circles = [];

  onCreate() {
    this.setTimestep(() => {
      for (const circle of this.circles) {
        circle.angle += ((PERIOD_MS / 1000) * SPEED) / RADIUS;
        circle.position.x = circle.x + RADIUS * Math.cos(circle.angle);
        circle.position.y = circle.y + RADIUS * Math.sin(circle.angle);
      }
      this.broadcastPatch();
    }, PERIOD_MS);
  }

  onJoin({ sessionId }) {
    const [position, x, y] = [new Position(), width * Math.random(), width * Math.random()];
    this.circles.push({ position, x, y, angle: 2 * Math.PI * Math.random() });
    this.state.players.set(sessionId, position);
  }
}

const server = new Server({ transport: new WebSocketTransport(), greet: false });
server.define("fair", Fair);
await server.listen(port, "127.0.0.1");
console.log("ready");
