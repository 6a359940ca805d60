-- Checks what authors pass to the SDK. An error has no position, as a fault adds the author's line.

local native = require("tickwright.native")

local check = {}

local MOST_SHOWN_BYTES = 40
local MAX_U32 = 0xffffffff

---@param value any
---@return string
function check.show(value)
  if type(value) == "string" then
    return #value > MOST_SHOWN_BYTES and ("a string of %d bytes"):format(#value) or ('"%s"'):format(value)
  elseif value == nil or type(value) == "number" or type(value) == "boolean" then
    return tostring(value)
  end
  return "a " .. type(value)
end

---@param format string
---@param ... any
function check.raise(format, ...)
  error(format:format(...), 0)
end

---@param what string
---@param expected string
---@param value any
function check.refuse(what, expected, value)
  check.raise("%s must be %s, not %s", what, expected, check.show(value))
end

---@param kind type
---@param expected string
---@return fun(what: string, value: any): any
local function of_type(kind, expected)
  return function(what, value)
    if type(value) ~= kind then
      check.refuse(what, expected, value)
    end
    return value
  end
end

check.bytes = of_type("string", "a string")
check.flag = of_type("boolean", "true or false")
check.func = of_type("function", "a function")
check.number = of_type("number", "a number")
check.table = of_type("table", "a table")

---@param what string
---@param value any
---@return string
function check.text(what, value)
  if not utf8.len(check.bytes(what, value)) then
    check.refuse(what, "UTF-8", value)
  end
  return value
end

---@param what string
---@param value any
---@param lowest? integer The default is 0.
---@param highest? integer The default is the largest `u32`.
---@return integer
function check.whole(what, value, lowest, highest)
  lowest, highest = lowest or 0, highest or MAX_U32
  local whole = type(value) == "number" and math.tointeger(value)
  if not whole or whole < lowest or whole > highest then
    check.refuse(what, ("a whole number from %d to %d"):format(lowest, highest), value)
  end
  return whole --[[@as integer]]
end

---@param what string
---@param value any
---@return integer
function check.wide(what, value)
  return check.whole(what, value, 0, math.maxinteger)
end

---@param what string
---@param value any
---@return tw.Entity
function check.entity(what, value)
  if math.type(value) ~= "integer" then
    check.refuse(what, "an id", value)
  end
  return value
end

---Gives the choice's number at the host, which counts from 0.
---@param what string
---@param value any
---@param choices string[]
---@return integer
function check.choice(what, value, choices)
  for place, choice in ipairs(choices) do
    if choice == value then
      return place - 1
    end
  end
  return check.refuse(what, ('one of "%s"'):format(table.concat(choices, '", "')), value) --[[@as integer]]
end

---A table whose keys are 1, 2 and so on.
---@param what string
---@param value any
---@return any[]
function check.list(what, value)
  local count = 0
  for _ in pairs(check.table(what, value)) do
    count = count + 1
    if value[count] == nil then
      check.raise("%s must have its items at 1, 2 and so on, with no nil and no other key; is a name misspelt?", what)
    end
  end
  return value
end

---@param what string
---@param value any
---@return any[]
function check.one_or_many(what, value)
  return type(value) == "table" and check.list(what, value) or { value }
end

---A table's keys, in order.
---@param what string
---@param value any
---@return string[]
function check.keys(what, value)
  local keys = {}
  for key in pairs(check.table(what, value)) do
    keys[#keys + 1] = check.text("a key of " .. what, key)
  end
  table.sort(keys)
  return keys
end

---A table, or nil, that has only these keys.
---@param what string
---@param value any
---@param known table<string, any>
---@return table<string, any>
function check.options(what, value, known)
  value = value == nil and {} or value
  for _, key in ipairs(check.keys("the options of " .. what, value)) do
    if not known[key] then
      local all = table.concat(check.keys(what, known), ", ")
      check.raise("%s has no option `%s`; it has %s", what, key, all)
    end
  end
  return value
end

---@param what string
function check.running(what)
  if not native.is_running() then
    check.raise("%s can be used only inside a system, since a file's top level runs when the plugin is built", what)
  end
end

return check
