local tw = require("tickwright")

---@class Vector
---@field x number
---@field y number

local Position = tw.component("{{name}}.position", { x = tw.f32, y = tw.f32 })
local Velocity = tw.component("{{name}}.velocity", { x = tw.f32, y = tw.f32 })

-- The keys of [plugins.{{name}}] in tickwright.toml.
local Tuning = tw.settings({ count = tw.field(tw.u32, { default = 100 }) })

-- Runs once, when the plugin first joins a world. `run` gets a value for each item of `uses`.
tw.system("populate", {
  startup = true,
  uses = { Tuning, tw.spawns(Position, Velocity) },
  ---@param tuning { count: integer }
  ---@param movers tw.Spawner
  run = function(tuning, movers)
    for _ = 1, tuning.count do
      movers:spawn({ x = 0, y = 0 }, { x = tw.random:range(-1, 1), y = tw.random:range(-1, 1) })
    end
  end,
})

tw.system("advance", {
  uses = { tw.query(tw.write(Position), Velocity) },
  ---@param movers tw.Query<Vector, Vector>
  run = function(movers)
    local dt = movers.dt
    for _, position, velocity in movers:each() do
      position.x = position.x + velocity.x * dt
      position.y = position.y + velocity.y * dt
    end
  end,
})

-- A query is one batch, so it takes `tw.all` to count them.
tw.system("report", {
  tick_divisor = 60,
  tick_offset = 1,
  uses = { tw.all():with(Velocity) },
  run = function(movers)
    print(("%d entities are moving at tick %d"):format(#movers, tw.tick.number))
  end,
})
