-- What the host calls. The interpreter gives each a system's number from 1, the size of a batch, and `dt`.

local check = require("tickwright.check")
local context = require("tickwright.context")
local faults = require("tickwright.faults")
local native = require("tickwright.native")
local system = require("tickwright.system")

local declared, unpack = system.declared, table.unpack

---It takes the blame for an error that has no line of the author's.
---@type tw.System?
local current

local calls = { note_failed_coroutine = faults.note_failed_coroutine }

---@param problem any
function calls.fail(problem)
  local message, frames = faults.describe(problem, current and current.place)
  native.fail(message, unpack(frames))
end

function calls.declare()
  if #declared == 0 then
    check.raise("it declares no system; call tw.system(name, { run = … }) in plugin.lua, or in a file that it requires")
  end
  for _, it in ipairs(declared) do
    current = it
    system.declare(it)
  end
end

---@param number integer
---@param key string That of a function in the system's definition.
---@param rows? integer
---@param dt number
---@return any, any
local function call(number, key, rows, dt)
  local called = declared[number]
  local opens, closes, given = called.opens, called.closes, {}
  current, context.dt = called, dt
  for place = 1, #opens do
    given[place] = opens[place](rows, dt)
  end
  local result, why = called.definition[key](unpack(given, 1, #opens))
  for place = 1, #closes do
    closes[place](rows ~= nil)
  end
  return result, why
end

---@param number integer
---@param rows integer
---@param dt number
function calls.run(number, rows, dt)
  local result, why = call(number, "run", rows, dt)
  if declared[number].definition.validator and not result and (result == false or why ~= nil) then
    error(why or "the validator returned false", 0)
  end
end

---@param number integer
---@param dt number
---@return integer
function calls.should_run(number, _, dt)
  return call(number, "should_run", nil, dt) and 1 or 0
end

---@param number integer
---@param dt number
---@return integer
function calls.count_chunks(number, _, dt)
  return check.whole("what `chunks` returns", (call(number, "chunks", nil, dt)))
end

return calls
