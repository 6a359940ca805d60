-- Searches, snapshots, commands in bulk, events, and the world outside.

local checks = require("checks")
local tw = require("tickwright")

local Spot = tw.component("breadth.spot", { x = tw.f32, y = tw.f32 })
local Clock = tw.resource("breadth.clock", { ticks = tw.field(tw.u32, { replicate = "everybody" }) })
local Age = tw.component("breadth.age", { ticks = tw.u32 })
local Mark = tw.component("breadth.mark", { number = tw.field(tw.u32, { default = 4 }) })
local Ping = tw.event("breadth.ping", { number = tw.u32 })
local Cast = tw.resource("breadth.cast", { cave = tw.entity, near = tw.entity, far = tw.entity, hermit = tw.entity })

tw.system("settle", {
  startup = true,
  phase = "first",
  uses = { tw.commands(tw.Realm, tw.InRealm, tw.Observer, Spot), tw.spawns(Spot, Age), tw.write(Cast) },
  run = function(world, dwellers, cast)
    world:spawn(Spot, tw.Observer)
    cast.cave = world:spawn(tw.Realm({ kind = "cave", divisor = 4 }))
    local ids = dwellers:spawn_many(3, { { x = 3, y = 4 }, { x = 900 }, { x = 1 } })
    cast.near, cast.far, cast.hermit = table.unpack(ids)
    world:insert(cast.hermit, tw.InRealm({ realm = cast.cave }))
  end,
})

tw.system("age", {
  before = "snapshots",
  realm_rate = "full",
  uses = { tw.query(tw.optional(tw.write(Age))):with(Spot), tw.write(Clock) },
  run = function(dwellers, clock)
    clock.ticks = tw.tick.number
    local ages = dwellers:columns()
    for index = 1, ages and #dwellers or 0 do
      ages.ticks[index] = tw.tick.number
    end
  end,
})

checks.group("snapshots", {
  requires = "age",
  uses = {
    Clock,
    tw.snapshot(Clock),
    tw.query(tw.snapshot(Age)),
    tw.lookup(Age),
    tw.lookup(tw.snapshot(Age)),
    tw.nearby(tw.snapshot(Age)),
    Cast,
  },
  should_run = function(_, clock, _, dwellers)
    return clock.ticks == 4 and dwellers == nil
  end,
  run = function(same, refused, clock, earlier_clock, dwellers, now, earlier, around, cast)
    same({ clock.ticks, earlier_clock.ticks }, { 4, 3 })
    for id, age in dwellers:each() do
      same({ now:get(id), earlier:get(id), age }, { { ticks = 4 }, { ticks = 3 }, { ticks = 3 } })
    end
    same(
      around:near({ { x = 0, y = 0 }, { 500, 0, 0 } }, 10, 0xffffffff),
      { { { entity = cast.near, offset = { 3.0, 4.0, 0.0 }, value = { ticks = 3 } } }, {} }
    )
    same(around:near({ { 0, 0 } }, 10, 4, cast.cave)[1][1].entity, cast.hermit)
    refused("needs tw.lookup(tw.write(", now.set, now, cast.near, { ticks = 1 })
    refused("does not take a new row", now.update, now, cast.near, function()
      return {}
    end)
    refused("the entity must be an id, not nil", now.get, now)
  end,
})

checks.group("commands", {
  uses = { Cast, tw.lookup(Mark), tw.inserts(Mark), tw.removes(Mark), tw.despawns(), tw.commands(Age) },
  should_run = checks.on_tick(15, 18),
  run = function(same, refused, cast, marks, marking, unmarking, graves, world)
    local step, numbers = tw.tick.number - 14, {}
    for place, mark in ipairs(marks:get_many({ cast.near, cast.far, cast.hermit })) do
      numbers[place] = mark and mark.number or 0
    end
    same(numbers, ({ { 0, 0, 0 }, { 1, 2, 4 }, { 0, 2, 4 }, { 0, 0, 0 } })[step])
    if step == 1 then
      marking:insert_many({ cast.near, cast.far }, { { number = 1 }, { number = 2 } })
      marking:insert_many({ cast.hermit })
    elseif step == 2 then
      unmarking:remove_many({ cast.near })
    elseif step == 3 then
      graves:despawn_many({ cast.far, cast.cave })
    end
    refused("1 entities were given 0 rows", marking.insert_many, marking, { cast.near }, {})
    refused("the entities must have its items at 1, 2", graves.despawn_many, graves, { [cast.near + 9] = true })
    refused("call it with a colon", world.spawn, Age())
    refused("call it with a colon", marking.insert, Mark())
    refused("breadth.mark is not", world.spawn, world, Age, Mark())
    refused("a table is not a row made as", world.insert, world, cast.near, { ticks = 1 })
  end,
})

tw.system("flood", {
  uses = { tw.emits(Ping) },
  should_run = checks.on_tick(5),
  run = function(pings)
    local all = {}
    for number = 1, 11 do
      all[number] = { number = number }
    end
    pings:emit_many(all)
  end,
})

checks.group("overflow", {
  uses = { tw.consumes(Ping) },
  should_run = checks.on_tick(7),
  run = function(same, _, pings)
    same({ pings:dropped(), #pings, pings[1], pings[8] }, { 3, 8, { number = 4 }, { number = 11 } })
    same(pings:of_run(), pings)
  end,
})

checks.group("outside", {
  uses = {
    tw.lookup(tw.Player),
    tw.consumes(tw.TransferFailed),
    tw.consumes(tw.DrainStarted),
    tw.messages(),
    tw.asks("void"),
    Cast,
  },
  should_run = checks.on_tick(6),
  run = function(same, refused, players, failures, drains, clients, service, cast)
    same({ players:get(cast.near), #failures, #drains }, { nil, 0, 0 })
    clients:send_many({ cast.near, cast.far }, "nobody hears this")
    same(service:ask("GET", "/") == service:ask("PUT", "/", { body = "x", tag = 0xffffffff }), false)
    refused("`tag` must be", service.ask, service, "GET", "/", { tag = -1 })
    refused("the path must be UTF-8", service.ask, service, "GET", "/\255")
    refused("the message must be a string, not a table", clients.broadcast, clients, {})
  end,
})

return { Spot = Spot, Clock = Clock }
