-- What any system can use without declaring it: the tick, assets and the log.

local check = require("tickwright.check")
local native = require("tickwright.native")

---How far the shard has degraded. Each level keeps the effects of those before it.
---@alias tw.Level "normal"|"system-throttling"|"scope-reduction"|"tick-rate-modulation"|"player-shedding"

---@class tw.Tick
---@field number integer Ticks that ran before this one.
---@field dt number Seconds since this system, or this batch, last had its turn. Integrate by this.
---@field fixed_dt number Seconds that one tick simulates.
---@field real_time_ns integer Nanoseconds of wall time that this tick stands for.
---@field utc_us integer When the tick began, in microseconds since 1970 UTC.
---@field level tw.Level
---@field multiplier integer Intervals from one tick to the next: 1 unless the game is being slowed down.
---@field chunk { index: integer, count: integer } Which chunk of a pipeline this is, from 0, and of how many.
---@field seed integer Depends only on the world's seed, the tick, the system and the batch.

local context = { dt = 0.0 }

local LEVELS = { "normal", "system-throttling", "scope-reduction", "tick-rate-modulation", "player-shedding" }

---@type table<string, fun(): any>
local TICK_FIELDS = {
  number = native.host_tick,
  fixed_dt = native.host_fixed_dt,
  real_time_ns = native.host_real_time_ns,
  utc_us = native.host_utc_us,
  multiplier = native.host_multiplier,
  seed = native.host_random_seed,
  dt = function()
    return context.dt
  end,
  level = function()
    return LEVELS[native.host_overload_level() + 1]
  end,
  chunk = function()
    local index, count = native.host_chunk()
    return { index = index, count = count }
  end,
}

---The tick that is running.
---@type tw.Tick
context.tick = setmetatable({}, {
  __index = function(_, key)
    check.running("tw.tick")
    if not TICK_FIELDS[key] then
      check.raise("tw.tick has no field `%s`; it has %s", key, table.concat(check.keys("tw.tick", TICK_FIELDS), ", "))
    end
    return TICK_FIELDS[key]()
  end,
  __newindex = function()
    check.raise("tw.tick can only be read")
  end,
})

local open = io.open

---@param name any
---@return file*? file
---@return integer size
local function open_asset(name)
  local file = open("/assets/" .. check.text("the name of an asset", name), "rb")
  -- A folder opens too, but cannot be read.
  if file and select(2, file:read(0)) then
    file:close()
    return nil, 0
  end
  return file, file and file:seek("end") or 0
end

---Read-only files from `assets/`. Names use `/`, and an absent one gives nil.
context.assets = {}

---@param name string
---@return integer?
function context.assets.size(name)
  local file <close>, size = open_asset(name)
  return file and size
end

---All of it, or at most `length` bytes from `offset` on, which counts from 0.
---@param name string
---@param offset? integer
---@param length? integer
---@return string?
function context.assets.read(name, offset, length)
  local file <close>, size = open_asset(name)
  offset = math.min(check.wide("the offset", offset or 0), size)
  length = math.min(check.wide("the length", length or size), size - offset)
  return file and file:seek("set", offset) and (file:read(length) or "")
end

---@param severity integer
---@return fun(...: any)
local function logger(severity)
  return function(...)
    local words = table.pack(...)
    local first = rawequal(words[1], context.log) and 2 or 1
    for place = first, words.n do
      words[place] = tostring(words[place])
    end
    if native.is_running() then
      native.host_log(severity, table.concat(words, " ", first))
    else
      print(table.concat(words, " ", first))
    end
  end
end

---Each writes its values as a line of the host's log, under the system's name and within its rate limit.
context.log = { debug = logger(0), info = logger(1), warn = logger(2), error = logger(3) }

---SplitMix64, which is not fit for secrets.
---@class tw.Random
---@field bits fun(self: tw.Random): integer 64 random bits.
---@field below fun(self: tw.Random, bound: integer): integer A whole number from 0 up to, but not including, `bound`.
---@field unit fun(self: tw.Random): number A number from 0 up to 1.
---@field range fun(self: tw.Random, from: number, to: number): number A float, as exact as an `f32`.
---@field chance fun(self: tw.Random, probability: number): boolean

---The stream that starts from `tw.tick.seed` in each call.
---@type tw.Random
context.random = native.new_random()

---A stream of its own, such as one for each entity.
---@param seed integer
---@return tw.Random
function context.new_random(seed)
  return native.new_random(check.whole("the seed", seed, math.mininteger, math.maxinteger))
end

return context
