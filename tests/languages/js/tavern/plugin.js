// The twin of `tests/guests/plugins/tavern`: precision, importance, a command, a message and visibility.

import {
  AlwaysVisibleTo,
  ConnectionChanged,
  InGroup,
  Observer,
  PlayerJoined,
  VisibleOnlyTo,
  bool,
  commands,
  component,
  consumes,
  emits,
  entity,
  event,
  f32,
  field,
  lookup,
  system,
  u32,
  write,
} from "tickwright";

const Spot = component("tavern.spot", { x: f32, y: f32 }, { replicate: "nearby", precision: 0.25, importance: 2 });
const Step = event(
  "tavern.step",
  { player: entity, join: entity, dx: f32, hide: bool, show: bool },
  { fromClients: true },
);
const Heard = event(
  "tavern.heard",
  { who: entity, loudness: field(f32, { precision: 0.5 }), secret: field(u32, { replicate: "nobody" }) },
  { replicate: "nearby", about: "who" },
);

system("serve", {
  uses: {
    joins: consumes(PlayerJoined),
    steps: consumes(Step),
    changes: consumes(ConnectionChanged),
    spots: lookup(write(Spot)),
    world: commands({ Spot, Observer, InGroup, VisibleOnlyTo, AlwaysVisibleTo }),
    heard: emits(Heard),
  },
  run({ joins, steps, changes, spots, world, heard }) {
    for (const { player } of joins) world.insert(player, { Spot: {}, Observer: {} });
    for (const { player, join, dx, hide, show } of steps) {
      spots.update(player, (spot) => void (spot.x += dx));
      if (join) world.insert(player, { InGroup: { group: join } });
      if (hide) world.insert(player, { VisibleOnlyTo: { group: player } });
      if (show) world.insert(player, { AlwaysVisibleTo: { group: player } });
      heard.emit({ who: player, loudness: dx, secret: 7 });
    }
    for (const { player, connected } of changes) spots.update(player, (spot) => void (spot.y = connected ? 2 : 1));
  },
});
