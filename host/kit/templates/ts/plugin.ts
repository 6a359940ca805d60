import { all, component, f32, field, query, random, settings, spawns, system, tick, u32, write } from "tickwright";
import type { ReadonlyRow, Row } from "tickwright";

const Position = component("{{name}}.position", { x: f32, y: f32 });
const Velocity = component("{{name}}.velocity", { x: f32, y: f32 });

// The keys of [plugins.{{name}}] in tickwright.toml.
const Tuning = settings({ count: field(u32, { default: 100 }) });

// Runs once, when the plugin first joins a world.
system("populate", {
  startup: true,
  uses: { tuning: Tuning, movers: spawns(Position, Velocity) },
  run({ tuning, movers }) {
    for (let n = 0; n < tuning.count; n++) {
      movers.spawn({ x: 0, y: 0 }, { x: random.range(-1, 1), y: random.range(-1, 1) });
    }
  },
});

// The type of a row follows from its declaration.
function move(position: Row<typeof Position>, velocity: ReadonlyRow<typeof Velocity>, dt: number): void {
  position.x += velocity.x * dt;
  position.y += velocity.y * dt;
}

system("advance", {
  uses: { movers: query(write(Position), Velocity) },
  run({ movers }) {
    const { dt } = movers;
    movers.forEach((position, velocity) => move(position, velocity, dt));
  },
});

// A query is one batch, so it takes `all` to count them.
system("report", {
  tickDivisor: 60,
  tickOffset: 1,
  uses: { movers: all().with(Velocity) },
  run({ movers }) {
    console.log(`${movers.length} entities are moving at tick ${tick.number}`);
  },
});
