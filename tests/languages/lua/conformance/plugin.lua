-- The twin of `tests/guests/plugins/conformance`, with which it must share a digest.

local tw = require("tickwright")

local Tuning = tw.settings({
  ants = tw.field(tw.u32, { default = 300 }),
  -- `walk` fails on this tick, unless it is 0.
  fail_on = tw.u32,
  -- Whether `gossip` runs.
  gossip = tw.bool,
})

local Spot = tw.component("colony.spot", { x = tw.i32, y = tw.i32 }, { replicate = "nearby" })

local Ant = tw.component("colony.ant", {
  food = tw.field(tw.u32, { default = 7, replicate = "owner" }),
  stride = tw.i8,
  friend = tw.entity,
})

local Tired = tw.component("colony.tired")

-- Has a field of each kind that the others lack.
local Diary = tw.component("colony.diary", {
  open = tw.field(tw.bool, { default = true }),
  title = tw.string(12),
  meals = tw.field(tw.list(tw.u16, 4), { was = "days" }),
  seal = tw.bytes(3),
  corners = tw.array(tw.i16, 2),
  debt = tw.i64,
  share = tw.f32,
  weight = tw.f64,
})

local Totals = tw.resource("colony.totals", {
  meals = tw.u64,
  hatched = tw.u32,
  songs = tw.u32,
  patrols = tw.u32,
  neighbours = tw.u32,
  changes = tw.u32,
  alarms = tw.u32,
  answers = tw.u32,
})

local Runs = tw.resource("runs", { count = tw.u32 })

local Meal = tw.event("colony.meal", { ant = tw.entity, amount = tw.u16 })

local function count(condition)
  return condition and 1 or 0
end

tw.system("found", {
  startup = true,
  phase = "first",
  uses = { Tuning, tw.spawns(Spot, Ant) },
  run = function(tuning, ants)
    local friend = tw.NOBODY
    for n = 0, tuning.ants - 1 do
      local spot = { x = tw.random:below(100) - 50, y = tw.random:below(100) - 50 }
      friend = ants:spawn(spot, { stride = n % 5 - 2, friend = friend })
    end
    tw.log.info("the motto has", #(tw.assets.read("motto.txt") or ""), "bytes")
  end,
})

tw.system("walk", {
  priority = "critical",
  phase = "pre-update",
  parallel = true,
  min_chunk_size = 128,
  uses = { tw.query(tw.write(Spot), Ant, tw.optional(Diary)):without(Tired), Tuning, tw.emits(Meal) },
  run = function(ants, tuning, meals)
    if tuning.fail_on > 0 and tw.tick.number == tuning.fail_on then
      error("the anthill is flooded")
    end
    for id, spot, ant, diary in ants:each() do
      spot.x = spot.x + ant.stride
      spot.y = spot.y + (diary and #diary.meals or -1)
      if tw.random:below(16) == 0 then
        meals:emit({ ant = id, amount = tw.random:below(9) + 1 })
      end
    end
  end,
})

tw.system("eat", {
  priority = "high",
  uses = { tw.consumes(Meal, { limit = 64 }), tw.lookup(tw.write(Ant)), tw.write(Totals), tw.inserts(Tired) },
  run = function(meals, ants, totals, tired)
    for _, meal in ipairs(meals) do
      local ant = ants:get(meal.ant)
      if ant then
        ant.food = ant.food + meal.amount
        ants:set(meal.ant, ant)
        totals.meals = totals.meals + meal.amount
        if ant.food > 20 and ants:get(ant.friend) then
          tired:insert(ant.friend)
        end
      end
    end
  end,
})

tw.system("rest", {
  after = "eat",
  tick_divisor = 4,
  tick_offset = 1,
  entity_budget = 10,
  uses = { tw.query(Ant):with(Tired), tw.removes(Tired), tw.inserts(Diary), tw.despawns() },
  run = function(ants, tired, diaries, graves)
    local owed_ticks = math.floor(ants.dt / tw.tick.fixed_dt + 0.5)
    for id, ant in ants:each() do
      if ant.food > 30 then
        graves:despawn(id)
      else
        tired:remove(id)
        diaries:insert(id, {
          title = "día " .. ant.food,
          meals = { ant.food, owed_ticks },
          seal = "\1\255",
          corners = { -3, ant.stride },
          debt = -(1 << 40) - ant.food,
          share = 0.25,
          weight = ant.food,
        })
      end
    end
  end,
})

tw.system("hatch", {
  after = "rest",
  uses = { tw.state(Runs), tw.write(Totals), tw.spawns(Spot, Ant) },
  should_run = function()
    return tw.tick.number % 3 == 0
  end,
  run = function(runs, totals, ants)
    runs.count = runs.count + 1
    local brood = ants:spawn_many(2, { { x = 0, y = runs.count % 40 }, { x = 1, y = runs.count % 40 } })
    totals.hatched = totals.hatched + #brood + tw.tick.number % 2
  end,
})

tw.system("sing", {
  priority = "low",
  can_shed = true,
  after = "hatch",
  uses = { tw.write(Totals) },
  run = function(totals)
    totals.songs = totals.songs + 1
  end,
})

tw.system("patrol", {
  after = "sing",
  throttled_tick_divisor = 3,
  tick_offset = 0,
  uses = { tw.query(Diary), tw.nearby(Ant), tw.write(Totals) },
  run = function(keepers, others, totals)
    local diaries = keepers:columns()
    for index = 1, #keepers do
      totals.patrols = totals.patrols + #diaries.title[index] + diaries.seal[index]:byte(2)
    end
    for _, neighbours in ipairs(others:around(keepers:entities(), 6, 3)) do
      for _, neighbour in ipairs(neighbours) do
        totals.neighbours = totals.neighbours + neighbour.value.food
      end
    end
  end,
})

tw.system("notice", {
  phase = "post-update",
  uses = { tw.query():changed(Ant), tw.consumes(tw.CriticalOverload), tw.write(Totals) },
  run = function(fed, alarms, totals)
    totals.changes = totals.changes + #fed
    totals.alarms = totals.alarms + #alarms + count(tw.tick.level ~= "normal")
  end,
})

tw.system("drift", {
  phase = "last",
  chunks = 2,
  uses = { tw.query(tw.write(Spot)):with(Tired) },
  run = function(ants)
    local chunk, x = tw.tick.chunk, ants:columns().x
    for index = 1, #ants do
      x[index] = x[index] + chunk.index + chunk.count
    end
  end,
})

tw.system("greet", {
  priority = "high",
  phase = "last",
  uses = {
    tw.consumes(tw.PlayerJoined),
    tw.consumes(tw.PlayerInput),
    tw.consumes(tw.PlayerLeft),
    tw.consumes(tw.Answer),
    tw.spawns(Spot, Ant, tw.Owner, tw.Observer),
    tw.messages(),
    tw.door(),
    tw.asks("pantry"),
    tw.write(Totals),
  },
  run = function(joins, inputs, leaves, answers, ants, clients, gate, pantry, totals)
    for _, join in ipairs(joins) do
      ants:spawn({ x = 0, y = 0 }, nil, { player = join.player })
      clients:send(join.player, ("hello %s %s"):format(join.key, join.data))
      pantry:ask("POST", "/" .. join.key, { body = join.role, subject = join.player, tag = join.epoch + 1 })
    end
    for _, input in ipairs(inputs) do
      local verb = input.data:sub(1, 1)
      if verb == "k" then
        gate:kick(input.player, "goodbye")
      elseif verb == "b" then
        gate:block_drain(input.player, true)
      elseif verb == "t" then
        gate:transfer(input.player, "east", "luggage")
      else
        clients:broadcast(input.data)
      end
    end
    for _, leave in ipairs(leaves) do
      clients:broadcast(leave.key .. " " .. leave.reason)
    end
    for _, answer in ipairs(answers) do
      totals.answers = totals.answers + answer.status + answer.tag
      clients:send(answer.subject, answer.body)
    end
  end,
})

-- Enough look-ups to be cached, and single commands among those for many.
tw.system("gossip", {
  phase = "last",
  after = "greet",
  uses = {
    tw.query():with(Ant),
    Tuning,
    tw.lookup(tw.write(Ant)),
    tw.lookup(tw.write(Diary)),
    tw.spawns(Ant),
    tw.write(Totals),
  },
  should_run = function(_, tuning)
    return tuning.gossip
  end,
  run = function(talkers, _, ants, diaries, eggs, totals)
    for id in talkers:each() do
      local ant = ants:get(id)
      if ant then
        local friend = ants:get(ant.friend)
        ant.food = (ant.food + (friend and friend.food or 1)) % 29
        totals.meals = totals.meals + count(ants:set(id, ant)) + count(ants:set(ant.friend, ant))
        diaries:update(id, function(diary)
          diary.title = "psst"
        end)
      end
    end
    local ids = talkers:entities()
    local second = eggs:spawn_many(1, { { friend = eggs:spawn() } })[1]
    ants:set_many({ ids[1] }, { Ant({ friend = eggs:spawn({ friend = second }) }) })
    totals.meals = totals.meals + ants:get(ids[1]).friend % 100
    for _, ant in ipairs(ants:get_many(ids)) do
      totals.meals = totals.meals + (ant and ant.food or 0)
    end
  end,
})
