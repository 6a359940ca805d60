-- The twin of `tests/guests/plugins/guild`: whole sets, indexes, children, rich fields, timers and hooks.

local tw = require("tickwright")

local ELEMENTS = { "plain", "wild_fire", "frost" }
local Element = tw.enum(table.unpack(ELEMENTS))
local Rune = tw.struct({ { element = Element }, { power = tw.i32 }, { ward = tw.option(tw.u16) } })

local Tuning = tw.settings({
  -- With more than one page of them, a batch would not do for `rank`.
  pebbles = tw.field(tw.u32, { default = 2100 }),
  feared = tw.field(Element, { default = "frost" }),
})

local Hero = tw.component("guild.hero", {
  name = tw.field(tw.string(8), { unique = true }),
  score = tw.field(tw.i32, { index = true }),
  team = tw.field(Element, { index = true }),
})
local Item = tw.component("guild.item", {
  runes = tw.list(Rune, 2),
  maker = tw.option(tw.entity),
  seal = tw.field(Rune, { default = { element = "wild_fire", power = 5, ward = 9 } }),
}, { replicate = "owner" })
local Burning = tw.component("guild.burning", { timer = tw.entity })
local Pebble = tw.component("guild.pebble", { weight = tw.u32 })
local Fame = tw.component("guild.fame", { points = tw.u32 })

local Hit = tw.event("guild.hit", {
  target = tw.entity,
  element = Element,
  amount = tw.i32,
}, { hooks = "pass", wait_ticks = 2 })
local Cooled = tw.event("guild.cooled", { hero = tw.entity })

local Board = tw.resource("guild.board", {
  top = tw.list(tw.entity, 3),
  last = tw.entity,
  middling = tw.u32,
  best_middling = tw.entity,
  frosty = tw.u32,
  heaviest = tw.u32,
  ghosts = tw.u32,
  power = tw.i32,
})
local Totals = tw.resource("guild.totals", {
  names_taken = tw.u32,
  hits = tw.u32,
  cooled = tw.u32,
  doused = tw.u32,
  burnt = tw.u32,
  lost_power = tw.i32,
  asset_letters = tw.u32,
})
-- The largest that there can be.
local Map = tw.resource("guild.map", { tiles = tw.bytes(1048572) })

local function any_element()
  return ELEMENTS[tw.random:below(3) + 1]
end

local function first_of(matches)
  return matches[1] and matches[1].entity or tw.NOBODY
end

tw.system("check", {
  validator = true,
  uses = { Tuning },
  run = function(tuning)
    assert(tuning.pebbles <= 5000, "that is too many pebbles")
    if tw.assets.size("motto.txt") == 0 then
      return nil, "the motto is empty"
    end
  end,
})

tw.system("scatter", {
  startup = true,
  uses = { Tuning, tw.write(Map), tw.spawns(Pebble) },
  run = function(tuning, map, spawner)
    local pebbles = {}
    for n = 1, tuning.pebbles do
      pebbles[n] = { weight = n - 1 }
    end
    spawner:spawn_many(#pebbles, pebbles)
    map.tiles = map.tiles .. "grass"
  end,
})

-- Its names are few, so that they are often taken, also twice in one run.
tw.system("recruit", {
  before = "strike",
  uses = { tw.index(Hero, "name"), tw.write(Totals), tw.commands(Hero, Item, tw.ChildOf) },
  run = function(names, totals, world)
    for _ = 1, 3 do
      local name = "h" .. tw.random:below(12)
      if names:get(name) then
        totals.names_taken = totals.names_taken + 1
      else
        local team = any_element()
        local hero = world:spawn(Hero({ name = name, team = team }))
        local bag = world:spawn(Item, tw.ChildOf({ parent = hero }))
        local runes = {
          { element = team, power = tw.random:below(20) - 10 },
          { element = "frost", power = 1, ward = 7 },
        }
        world:spawn(Item({ maker = hero, runes = runes }), tw.ChildOf({ parent = bag }))
      end
    end
  end,
})

tw.system("strike", {
  uses = { tw.all():with(Hero), tw.emits(Hit) },
  run = function(heroes, hits)
    for target in heroes:each() do
      local element = any_element()
      hits:emit({ target = target, element = element, amount = tw.random:below(9) - 3 })
    end
  end,
})

tw.system("fear", {
  uses = { tw.hooks(Hit), Tuning },
  run = function(hits, tuning)
    for _, hit in ipairs(hits) do
      if hit.element == tuning.feared then
        hit.amount = hit.amount * 2
      end
    end
  end,
})

-- It misses some hits, for which two ticks of waiting are too few.
tw.system("shield", {
  after = "fear",
  tick_divisor = 4,
  tick_offset = 0,
  uses = { tw.hooks(Hit) },
  run = function(hits)
    for _, hit in ipairs(hits) do
      hit.amount = hit.amount - 1
      if hit.amount < 0 then
        hits:cancel(hit)
      end
    end
  end,
})

tw.system("suffer", {
  after = "recruit",
  uses = {
    tw.consumes(Hit),
    tw.lookup(tw.write(Hero)),
    tw.lookup(Burning),
    tw.write(Totals),
    tw.timers(Cooled),
    tw.commands(Burning, Fame),
  },
  run = function(hits, heroes, burning, totals, cooling, world)
    for _, hit in ipairs(hits) do
      totals.hits = totals.hits + 1
      local target, hero = hit.target, heroes:get(hit.target)
      if hero then
        hero.score = hero.score + hit.amount
        heroes:set(target, hero)
        local fire = burning:get(target)
        if hero.score > 25 then
          world:despawn(target)
        elseif hit.element == "wild_fire" and not fire then
          local timer = cooling:start(0.05, { hero = target })
          world:insert(target, Burning({ timer = timer }), Fame({ points = 1 }))
        elseif hit.element == "frost" and fire then
          cooling:cancel(fire.timer)
          world:remove(target, Burning, Fame)
        end
      end
    end
  end,
})

tw.system("cool", {
  after = "suffer",
  uses = { tw.consumes(Cooled), tw.write(Totals), tw.removes(Burning) },
  run = function(cooled, totals, fires)
    for _, event in ipairs(cooled) do
      totals.cooled = totals.cooled + 1
      fires:remove(event.hero)
    end
  end,
})

tw.system("mourn", {
  after = "cool",
  uses = { tw.removals(Burning), tw.removals(Item, { limit = 3 }), tw.consumes(tw.AssetChanged), tw.write(Totals) },
  run = function(fires, items, changes, totals)
    for _, fire in ipairs(fires) do
      local key = fire.despawned and "burnt" or "doused"
      totals[key] = totals[key] + 1
    end
    for _, item in ipairs(items) do
      for _, rune in ipairs(item.value.runes) do
        totals.lost_power = totals.lost_power + rune.power
      end
    end
    for _, change in ipairs(changes) do
      totals.asset_letters = totals.asset_letters + #change.name
    end
  end,
})

tw.system("praise", {
  after = "suffer",
  uses = { tw.all(Hero, tw.optional(tw.write(Fame))) },
  run = function(heroes)
    for _, hero, fame in heroes:each() do
      if fame then
        fame.points = fame.points + #hero.name
      end
    end
  end,
})

local function power_in(bag, family, items)
  local power = 0
  for _, gem in ipairs(family:of(bag)) do
    for _, rune in ipairs(items:get(gem).runes) do
      power = power + rune.power + (rune.ward or 100)
    end
  end
  return power
end

tw.system("rank", {
  after = "suffer",
  tick_divisor = 5,
  tick_offset = 0,
  uses = {
    tw.index(Hero, "score"),
    tw.index(Hero, "team"),
    tw.all(Pebble),
    tw.all():with(Pebble, Hero),
    tw.children(),
    tw.lookup(Item),
    tw.write(Board),
  },
  run = function(scores, teams, pebbles, ghosts, family, items, board)
    board.top = {}
    for place, match in ipairs(scores:highest(3)) do
      board.top[place] = match.entity
      for _, bag in ipairs(family:of(match.entity)) do
        board.power = board.power + power_in(bag, family, items)
      end
    end
    board.last = first_of(scores:lowest(1))
    for _, match in ipairs(scores:between(-2, 10, { limit = 100 })) do
      board.middling = board.middling + #match.value.name
    end
    board.best_middling = first_of(scores:between(-2, 10, { limit = 1, descending = true }))
    board.frosty = board.frosty + #teams:find("frost")
    board.heaviest = math.max(0, table.unpack(pebbles:columns().weight))
    board.ghosts = board.ghosts + 1 + #ghosts
  end,
})
