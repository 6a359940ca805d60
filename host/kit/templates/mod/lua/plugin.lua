local tw = require("tickwright")

-- The game's data, from `tickwright schema --lang lua`. To name it: local game = require("game")
require("game")

-- The keys of [settings] in plugin.toml.
local Tuning = tw.settings({ every = tw.u32 })

tw.system("greet", {
  uses = { Tuning },
  ---@param tuning { every: integer }
  run = function(tuning)
    if tuning.every > 0 and tw.tick.number % tuning.every == 0 then
      io.write(tw.assets.read("greeting.txt") or "")
    end
  end,
})
