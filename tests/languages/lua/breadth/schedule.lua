-- Options of systems, each judged by the turns that it gives.

local checks = require("checks")
local tw = require("tickwright")
local world = require("world")

local Turns = tw.component("breadth.turns", {
  near = tw.u32,
  amortised = tw.u32,
  cave = tw.u32,
  full_cave = tw.u32,
  board = tw.u32,
  parallel = tw.u32,
  chunks = tw.u32,
  migrated = tw.u32,
})

local dwellers = tw.query(tw.write(Turns))

tw.system("enrol", {
  realm_rate = "full",
  uses = { tw.query():with(world.Spot):without(tw.Observer, Turns), tw.inserts(Turns) },
  run = function(unenrolled, turns)
    turns:insert_many(unenrolled:entities())
  end,
})

-- Counts turns over ticks 2 to 13.
local function counting(counter, definition)
  definition.uses = { dwellers, definition.chunks and world.Clock }
  function definition.run(batch)
    for _, turns in batch:each() do
      turns[counter] = turns[counter] + (checks.on_tick(2, 13)() and 1 or 0)
    end
  end
  tw.system("count_" .. counter, definition)
end

counting("near", { tier = { 0, 1 }, entity_budget = 10, deferral = "drop" })
counting("amortised", { tier = 3, cell_amortize = 3, realm = "main" })
counting("cave", { realm = { "cave" }, realm_rate = "follow" })
counting("full_cave", { realm = "cave", realm_rate = "full" })
counting("board", { checkerboard = true, realm = "main" })
counting("parallel", { parallel = true, chunks_per_worker = 1.5, fuel_budget = 1 << 40, realm = "main" })
-- A world that never held older data only remembers a migration.
counting("migrated", { migration = true })
counting("chunks", {
  realm = "main",
  chunks = function(_, clock)
    return clock.ticks == 5 and 3 or 0
  end,
})

local EXPECTED = {
  [3] = Turns({ near = 12, board = 12, parallel = 12, chunks = 1 }),
  [900] = Turns({ amortised = 4, board = 12, parallel = 12, chunks = 1 }),
  [1] = Turns({ cave = 3, full_cave = 12 }),
}

checks.group("turns", {
  realm_rate = "full",
  uses = { tw.query(Turns, world.Spot) },
  should_run = checks.on_tick(14),
  run = function(same, _, counted)
    for _, turns, spot in counted:each() do
      same(turns, EXPECTED[spot.x])
    end
  end,
})
