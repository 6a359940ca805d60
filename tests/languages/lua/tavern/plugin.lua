-- The twin of `tests/guests/plugins/tavern`: precision, importance, a command, a message and visibility.

local tw = require("tickwright")

local Spot = tw.component("tavern.spot", { x = tw.f32, y = tw.f32 }, {
  replicate = "nearby",
  precision = 0.25,
  importance = 2,
})
local Step = tw.event("tavern.step", {
  player = tw.entity,
  join = tw.entity,
  dx = tw.f32,
  hide = tw.bool,
  show = tw.bool,
}, { from_clients = true })
local Heard = tw.event("tavern.heard", {
  who = tw.entity,
  loudness = tw.field(tw.f32, { precision = 0.5 }),
  secret = tw.field(tw.u32, { replicate = "nobody" }),
}, { replicate = "nearby", about = "who" })

tw.system("serve", {
  uses = {
    tw.consumes(tw.PlayerJoined),
    tw.consumes(Step),
    tw.consumes(tw.ConnectionChanged),
    tw.lookup(tw.write(Spot)),
    tw.commands(Spot, tw.Observer, tw.InGroup, tw.VisibleOnlyTo, tw.AlwaysVisibleTo),
    tw.emits(Heard),
  },
  run = function(joins, steps, changes, spots, world, heard)
    for _, join in ipairs(joins) do
      world:insert(join.player, Spot, tw.Observer)
    end
    for _, step in ipairs(steps) do
      spots:update(step.player, function(spot)
        spot.x = spot.x + step.dx
      end)
      if step.join ~= 0 then
        world:insert(step.player, tw.InGroup({ group = step.join }))
      end
      if step.hide then
        world:insert(step.player, tw.VisibleOnlyTo({ group = step.player }))
      end
      if step.show then
        world:insert(step.player, tw.AlwaysVisibleTo({ group = step.player }))
      end
      heard:emit({ who = step.player, loudness = step.dx, secret = 7 })
    end
    for _, change in ipairs(changes) do
      spots:update(change.player, function(spot)
        spot.y = change.connected and 2 or 1
      end)
    end
  end,
})
