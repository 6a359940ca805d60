-- Declarations of systems.

local check = require("tickwright.check")
local faults = require("tickwright.faults")
local native = require("tickwright.native")
local resources = require("tickwright.resources")
local views = require("tickwright.views")

---@class tw.SystemDefinition
---@field uses? (tw.Use|tw.View<any>|tw.Access<any>)[] All that it touches. `run` gets a value for each, in order.
---@field run fun(...: any): (any?, any?) Called once for each batch of its query, or once a tick without one.
---@field should_run? fun(...: any): any Asked before each run. It gets what `run` does, with nil for the query.
---@field chunks? integer|fun(...: any): integer Makes it a pipeline. A function is asked before each run; 0 skips it.
---@field priority? "critical"|"high"|"normal"|"low" Who gives way under overload. The default is `normal`.
---@field can_shed? boolean Lets a `low` system stop under overload.
---@field tick_divisor? integer Runs on one tick in this many.
---@field throttled_tick_divisor? integer Under overload, a `normal` system obeys this divisor as well.
---@field tick_offset? integer Which of its divisors' ticks it runs on. By default the host spreads systems out.
---@field entity_budget? integer From `scope-reduction` on, a `normal` or `low` system gets at most this many a run.
---@field deferral? "round-robin"|"drop" Whether the time missed under a budget is made up, as by default, or dropped.
---@field fuel_budget? integer A run that burns more fuel than this is counted and reported. It still commits.
---@field startup? boolean Runs until its first commit, when the plugin first joins a world.
---@field migration? boolean Runs once, alone, as its deploy goes live. It may change only fields that are new in it.
---@field validator? boolean Runs before a deploy, with only settings and assets. An error refuses the deploy.
---@field parallel? boolean Spreads the query's batches over the workers.
---@field chunks_per_worker? number A parallel query is dealt out in about this many chunks for each worker: 1 to 64.
---@field min_chunk_size? integer Cuts a parallel query into batches of this many entities.
---@field tier? integer|integer[] Narrows the query to these tiers: 0, the nearest to an observer, to 3.
---@field cell_amortize? integer Each run takes one in this many of the entities in its tiers, by turns.
---@field checkerboard? boolean Runs the query in parallel on red cells and then on black ones, which see red's writes.
---@field realm? string|string[] Narrows the query to these kinds of realm. The first realm's is `main`.
---@field realm_rate? "follow"|"full" Whether the query follows an unobserved realm's divisor, as it does by default.
---@field phase? string One of the config's phases.
---@field after? string|string[] Systems of this plugin, `plugin/system`, or whole plugins. They may be absent.
---@field before? string|string[]
---@field requires? string|string[] Like `after`, but they must be there, and this system waits while one is faulty.

---@class tw.System
---@field name string
---@field definition tw.SystemDefinition
---@field place tw.Frame Where `run` begins.
---@field settings { declare: function, value: any }[] The calls to make on the host's builder.
---@field uses tw.Use[]
---@field opens tw.Open[]
---@field closes tw.Close[]

local system = {}

---In the order that the host counts them.
---@type tw.System[]
system.declared = {}

---Checks an option's value, and gives the argument of each call to the host's builder.
---@alias tw.Option fun(what: string, value: any): any[]

---@type tw.Option
local function flag(what, value)
  return check.flag(what, value) and { true } or {}
end

---@param read fun(what: string, value: any, ...: any): any
---@param ... any
---@return tw.Option
local function one(read, ...)
  local rest = { ... }
  return function(what, value)
    return { read(what, value, table.unpack(rest)) }
  end
end

---@param option tw.Option
---@return tw.Option
local function several(option)
  return function(what, value)
    local all = {}
    for place, item in ipairs(check.one_or_many(what, value)) do
      all[place] = option(what, item)[1]
    end
    return all
  end
end

local whole, names = one(check.whole), several(one(check.text))

---Each is the method of the same name on the host's builder, unless `METHODS` has another.
---@type table<string, tw.Option>
local OPTIONS = {
  priority = one(check.choice, { "critical", "high", "normal", "low" }),
  can_shed = flag,
  tick_divisor = whole,
  throttled_tick_divisor = whole,
  tick_offset = whole,
  entity_budget = whole,
  deferral = one(check.choice, { "round-robin", "drop" }),
  fuel_budget = one(check.wide),
  startup = flag,
  migration = flag,
  validator = flag,
  parallel = flag,
  chunks_per_worker = one(check.number),
  min_chunk_size = whole,
  tier = several(one(check.whole, 0, 3)),
  cell_amortize = whole,
  checkerboard = flag,
  realm = names,
  realm_rate = one(check.choice, { "follow", "full" }),
  phase = one(check.text),
  after = names,
  before = names,
  requires = names,
  should_run = one(check.func),
  chunks = function(what, value)
    return { type(value) == "function" and 0 or check.whole(what, value, 1) }
  end,
  run = function()
    return {}
  end,
}
OPTIONS.uses = OPTIONS.run

local METHODS = { should_run = "predicate", chunks = "pipeline" }

---@param made tw.System
---@param what string
local function bind_uses(made, what)
  local uses, port, queries = check.table(what, made.definition.uses or {}), 0, 0
  if getmetatable(uses) or rawget(uses, "bind") then
    check.raise("%s must be a list, also of one item; put braces around it", what)
  end
  for place, given in ipairs(check.list(what, uses)) do
    local is_use = type(given) == "table" and rawget(given, "bind")
    local taker = ("item %d of %s"):format(place, what)
    if views.is_view(given) and given.kind == "component" then
      check.raise("%s is the component %s; put it in tw.query(), tw.all() or tw.lookup()", taker, given.name)
    elseif type(given) == "function" then
      check.raise("%s is a function; call it, as in tw.despawns()", taker)
    end
    local it = is_use and given or resources.shared(views.plain_access(taker, given, "resource", "settings"))
    local open, close = it.bind(port)
    made.uses[place], made.opens[place], made.closes[#made.closes + 1] = it, open, close
    port, queries = port + it.ports, queries + (it.is_query and 1 or 0)
  end
  if queries > 1 then
    check.raise("system `%s` can have only one query; reach other entities with tw.all() or tw.lookup()", made.name)
  end
end

---Declares a system. Call it at the top level of a file.
---@param name string
---@param definition tw.SystemDefinition
function system.system(name, definition)
  if native.is_running() then
    check.raise("a system can be declared only at the top level of a file that plugin.lua requires as it is built")
  end
  local subject = ("system `%s`"):format(check.text("the name of a system", name))
  local function what(option)
    return ("`%s` of %s"):format(option, subject)
  end
  check.options(subject, check.table("the definition of " .. subject, definition), OPTIONS)
  local place = faults.place_of_function(check.func(what("run"), definition.run))
  ---@type tw.System
  local made = {
    name = name,
    definition = definition,
    place = place,
    settings = {},
    uses = {},
    opens = {},
    closes = {},
  }
  for _, option in ipairs(check.keys(subject, definition)) do
    local declare = native["host_" .. (METHODS[option] or option)]
    for _, value in ipairs(OPTIONS[option](what(option), definition[option])) do
      made.settings[#made.settings + 1] = { declare = declare, value = value }
    end
  end
  bind_uses(made, what("uses"))
  local parameters = debug.getinfo(definition.run, "u").nparams
  if parameters > #made.uses then
    local remedy = "add what is missing to `uses`, in the order of the parameters"
    check.raise("%s takes %d parameters, but `uses` has %d items; %s", what("run"), parameters, #made.uses, remedy)
  end
  system.declared[#system.declared + 1] = made
end

---Tells the host of a system.
---@param declared tw.System
function system.declare(declared)
  local handle, place = native.host_new_system(declared.name), declared.place
  native.host_source(handle, place.file, place.line, declared.name)
  for _, setting in ipairs(declared.settings) do
    setting.declare(handle, setting.value)
  end
  for _, it in ipairs(declared.uses) do
    it.declare(handle)
  end
end

return system
