-- The language and its libraries.

local checks = require("checks")
local tw = require("tickwright")

package.path = "./vendor/?.lua;" .. package.path

local motto_at_build, left_open = tw.assets.read("motto.txt"), io.open("checks.lua")
local early_errors = {
  select(2, pcall(tw.random.unit, tw.random)),
  select(2, pcall(getmetatable(tw.tick).__index, tw.tick, "number")),
}

checks.group("errors", {
  should_run = checks.on_tick(1),
  run = function(same, refused)
    same({ pcall(error, { code = 7 }) }, { false, { code = 7 } })
    same({ pcall(pcall, error, "inner") }, { true, false, "inner" })
    same({ xpcall(error, string.upper, "quiet") }, { false, "QUIET" })
    refused("runtime.lua:21: attempt to compare", function()
      return {} < 1
    end)
    -- These errors pass through functions that have memory on the C stack.
    for _ = 1, 5000 do
      pcall(string.gsub, "abc", ".", error)
      pcall(table.sort, { 3, 2, 1 }, error)
    end
    local closed = {}
    pcall(function()
      local _ <close> = setmetatable({}, {
        __close = function(_, problem)
          closed[1] = problem
        end,
      })
      error("leaving", 0)
    end)
    same(closed, { "leaving" })
    same({ load("return +") }, { nil, [=[[string "return +"]:1: unexpected symbol near '+']=] })
    for _, problem in ipairs(early_errors) do
      refused("only inside a system", error, problem)
    end
    refused("only at the top level", tw.system, "late", { run = print })
  end,
})

local patrol = coroutine.wrap(function()
  for step = 1, math.huge do
    pcall(coroutine.yield, step)
  end
end)

local count_waves = coroutine.wrap(function(state)
  while true do
    state.waves = state.waves + 1
    coroutine.yield()
  end
end)

checks.group("coroutines", {
  uses = { tw.state(tw.resource("progress", { waves = tw.u32 })) },
  should_run = checks.on_tick(1, 3),
  run = function(same, refused, state)
    count_waves(state)
    same(state.waves, tw.tick.number)
    same(patrol(), tw.tick.number)
    local failing = coroutine.create(function(gift)
      error(coroutine.yield(gift + 1), 0)
    end)
    same({ coroutine.resume(failing, 1) }, { true, 2 })
    same({ coroutine.resume(failing, "spent") }, { false, "spent" })
    coroutine.resume(failing)
    same(coroutine.status(failing), "dead")
    refused("unheard", function()
      coroutine.resume(coroutine.create(error), "unheard")
      return true
    end)
  end,
})

checks.group("modules", {
  should_run = checks.on_tick(1),
  run = function(same, refused)
    same(require("lore"), { kings = { "Ann", "Bob" }, name = "lore" })
    same(require("dice").sides, 6)
    refused("the project has none of vendor/nowhere.lua, nowhere.lua", require, "nowhere")
    for _ = 1, 2 do
      refused("require each other in a circle: lore.egg, lore.hen;", require, "lore.egg")
    end
    same(dofile("assets/maps/cave.lua"), { depth = 9 })
  end,
})

checks.group("assets", {
  should_run = checks.on_tick(1),
  run = function(same)
    same({ motto_at_build, tw.assets.read("motto.txt") }, { "dig deep\n", "dig deep\n" })
    same(tw.assets.size("motto.txt"), 9)
    same({ tw.assets.read("motto.txt", 4, 2), tw.assets.read("motto.txt", 99) }, { "de", "" })
    same({ tw.assets.read("none"), tw.assets.size("none"), tw.assets.size("maps") }, {})
    same({ io.lines("assets/motto.txt")() }, { "dig deep" })
    same({ (io.open("checks.lua")), (io.open("assets/motto.txt", "w")), io.type(left_open) }, { [3] = "closed file" })
  end,
})

checks.group("time", {
  should_run = checks.on_tick(2),
  run = function(same, refused)
    local tick = tw.tick
    same({ tick.multiplier, tick.level, tick.chunk }, { 1, "normal", { index = 0, count = 1 } })
    same({ tick.utc_us // 1000000, tick.real_time_ns > 0, tick.dt >= tick.fixed_dt }, { 1800000000, true, true })
    same({ os.date("!%Y-%m-%d"), os.time() }, { "2000-01-01", 946684800 })
    refused("tw.tick has no field `count`", getmetatable(tick).__index, tick, "count")
  end,
})

checks.group("random", {
  should_run = checks.on_tick(2, 3),
  run = function(same, refused)
    local own = tw.new_random(tw.tick.seed)
    same({ tw.random:bits(), tw.random:unit(), tw.random:range(2, 3) }, { own:bits(), own:unit(), own:range(2, 3) })
    same(tw.new_random(0):bits(), 0xe220a8397b1dcdaf)
    same({ own:chance(1), own:chance(0), own:below(0) }, { true, false, 0 })
    refused("must be from 0", own.below, own, -1)
    local first = math.random(0)
    math.randomseed(tw.tick.seed)
    same(math.random(0), first)
  end,
})
