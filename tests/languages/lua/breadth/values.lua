-- Values of every type, and those that do not fit.

local checks = require("checks")
local tw = require("tickwright")

local Tuning = tw.settings({
  greeting = tw.string(16),
  lucky = tw.field(tw.list(tw.u8, 4), { name = "lucky_numbers" }),
})

local Bag = tw.component("breadth.bag", {
  coins = tw.u8,
  hash = tw.u64,
  weight = tw.f32,
  label = tw.field(tw.string(4), { index = true }),
  slots = tw.list(tw.option(tw.i16), 3),
  size = tw.array(tw.f64, 2),
  lock = tw.field(tw.option(tw.struct({ kind = tw.enum("pin", "key"), ["max-tries"] = tw.u8 })), {
    default = { kind = "key", ["max-tries"] = 3 },
  }),
})

local FULL = { coins = 255, hash = -1, weight = 0.5, label = "öö", slots = { -1, tw.NONE, 2 }, size = { 1.5, 2.0 } }

tw.system("pack", {
  startup = true,
  uses = { tw.spawns(Bag) },
  run = function(bags)
    local full = Bag(FULL)
    full.lock = nil
    bags:spawn(full)
    bags:spawn(Bag)
  end,
})

checks.group("values", {
  uses = { Tuning, tw.all(Bag), tw.index(Bag, "label") },
  should_run = checks.on_tick(1),
  run = function(same, refused, tuning, bags, labels)
    same(tuning, { greeting = "grüß dich", lucky = { 3, 5 } })
    local rows = {}
    for _, bag in bags:each() do
      rows[#rows + 1] = bag
    end
    same(rows, { FULL, Bag() })
    same(Bag({ coins = 3.0, weight = 0.1, lock = tw.NONE }), {
      coins = 3,
      hash = 0,
      weight = (string.unpack("f", string.pack("f", 0.1))),
      label = "",
      slots = {},
      size = { 0.0, 0.0 },
    })
    same({ labels:get("öö"), labels:get("too long"), labels:find("too long") }, { bags:entities()[1], nil, {} })
    refused("a key of breadth.bag.label must be a string", labels.get, labels, 7)
    refused("use one of them", bags.columns, bags)
    refused("a query is no list", pairs, bags)
    refused("a query is no list", ipairs(bags))
  end,
})

checks.group("misfits", {
  should_run = checks.on_tick(1),
  run = function(_, refused)
    refused("breadth.bag.coins must be a whole number from 0 to 255, not 256", Bag, { coins = 256 })
    refused("from 0 to 255, not 1.5", Bag, { coins = 1.5 })
    refused('bag.weight must be a number, not "1"', Bag, { weight = "1" })
    refused('bag.label must be a string of at most 4 bytes, not "ööö"', Bag, { label = "ööö" })
    refused("bag.slots[2] must be a whole number from -32768", Bag, { slots = { 1, 1 << 20 } })
    refused("at most 3 items, not a table of 4 items", Bag, { slots = { 1, 2, 3, 4 } })
    refused("with no gap", Bag, { slots = { [2] = 1 } })
    refused("bag.size must be a table of 2 items", Bag, { size = { 1 } })
    refused('bag.lock.kind must be one of enum{pin, key}, not "bar"', Bag, { lock = { kind = "bar" } })
    refused("bag.lock.max-tries must be a whole number from 0 to 255, not nil", Bag, { lock = { kind = "pin" } })
    refused("breadth.bag has no field `coin`; it has coins, hash", Bag, { coin = 1 })
    refused("has no field `coin`", function()
      Bag().coin = 1
    end)
    refused("tickwright.owner.player must be given, as this view requires it", tw.Owner, {})
    refused("tickwright.owner.player must be an id", tw.Owner, { player = "ann" })
    refused("bag.label must be UTF-8", Bag, { label = ("ö"):sub(1, 1) })
  end,
})

local mistakes = {}
local function mistake(words, ...)
  mistakes[words] = select(2, pcall(...))
end

mistake("a.x must be a field's type, such as tw.f32", tw.component, "a", { x = "f32" })
mistake("a field has no option `defualt`", tw.field, tw.u8, { defualt = 1 })
mistake("the default of a.x must be", tw.component, "a", { x = tw.field(tw.u8, { default = -1 }) })
mistake("has `wait_ticks`, so say", tw.event, "a", {}, { wait_ticks = 1 })
mistake("nothing may take over", tw.array, tw.u64, 1 << 30)
mistake("what tw.query() is given must be made by tw.component(), not nil", tw.query, Bag, nil)
mistake("takes what tw.event() made, not the component breadth.bag", tw.emits, Bag)
mistake("breadth.bag.coins has no index", tw.index, Bag, "coins")
mistake("system `a` has no option `tickDivisor`", tw.system, "a", { run = print, tickDivisor = 2 })
mistake("`run` of system `a` must be a function", tw.system, "a", {})
mistake('`priority` of system `a` must be one of "critical"', tw.system, "a", { run = print, priority = "top" })
mistake("put it in tw.query()", tw.system, "a", { run = print, uses = { Bag } })
mistake("with no nil and no other key", tw.system, "a", { run = print, uses = { bags = tw.query(Bag) } })
mistake("takes 1 parameters, but `uses` has 0", tw.system, "a", { run = function(_) end })
mistake("put braces around it", tw.system, "a", { run = print, uses = tw.query(Bag) })
mistake("is a function; call it", tw.system, "a", { run = print, uses = { tw.despawns } })
mistake("the SDK has no tw.float", function()
  return tw.float
end)
mistake("only one query", tw.system, "a", { run = print, uses = { tw.query(Bag), tw.query() } })

checks.group("mistakes", {
  should_run = checks.on_tick(1),
  run = function(_, refused)
    for words, problem in pairs(mistakes) do
      refused(words, error, problem)
    end
  end,
})
