// The scene of `tests/guests/bench/fair` on Colyseus, at its best, with quantized fields. With a `reach`, each
// player sees those within it. With none all see all, and it encodes once for everybody.

import { Room, Server } from "@colyseus/core";
import { Encoder, StateView, schema, t } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";

const [PERIOD_MS, RADIUS, SPEED] = [50, 20, 5];
const [port, width, reach] = process.argv.slice(2).map(Number);
/** Sixteen bits, in steps of 0.02. */
const coordinate = () => t.quantized({ min: -655, max: 655 });
const Position = schema({ x: coordinate(), y: coordinate() }, "Position");
const State = schema({ players: reach ? t.map(Position).view() : t.map(Position) }, "State");
Encoder.BUFFER_SIZE = 1024 * 1024;

class Fair extends Room {
  state = new State();
  patchRate = null;
  circles = [];

  onCreate() {
    this.setTimestep(() => {
      for (const circle of this.circles) {
        circle.angle += ((PERIOD_MS / 1000) * SPEED) / RADIUS;
        circle.position.x = circle.place[0] = circle.x + RADIUS * Math.cos(circle.angle);
        circle.position.y = circle.place[1] = circle.y + RADIUS * Math.sin(circle.angle);
      }
      if (reach) this.updateViews();
      this.broadcastPatch();
    }, PERIOD_MS);
  }

  updateViews() {
    const { circles } = this;
    for (const { view, seen, place } of circles) {
      for (let other = 0; other < circles.length; other++) {
        const { position, place: there } = circles[other];
        const isNear = (there[0] - place[0]) ** 2 + (there[1] - place[1]) ** 2 <= reach * reach;
        if (isNear === (seen[other] ?? false)) continue;
        seen[other] = isNear;
        if (isNear) view.add(position);
        else view.remove(position);
      }
    }
  }

  onJoin(client) {
    if (reach) client.view = new StateView();
    const [position, x, y] = [new Position(), width * Math.random(), width * Math.random()];
    const angle = 2 * Math.PI * Math.random();
    this.circles.push({ position, x, y, angle, place: Float64Array.of(x, y), view: client.view, seen: [] });
    this.state.players.set(client.sessionId, position);
  }
}

const server = new Server({ transport: new WebSocketTransport(), greet: false });
server.define("fair", Fair);
await server.listen(port, "127.0.0.1");
console.log("ready");
