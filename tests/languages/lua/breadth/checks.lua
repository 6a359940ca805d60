local tw = require("tickwright")

local checks = { groups = 0 }

checks.Result = tw.resource("breadth.result", {
  passed = tw.u32,
  checks = tw.u32,
  finished = tw.list(tw.string(24), 32),
})

local function spell(value)
  if type(value) ~= "table" then
    return type(value) == "userdata" and "NONE" or ("%q"):format(value)
  end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = ("%s = %s"):format(key, spell(item))
  end
  table.sort(parts)
  return "{ " .. table.concat(parts, ", ") .. " }"
end

function checks.on_tick(first, last)
  return function()
    return tw.tick.number >= first and tw.tick.number <= (last or first)
  end
end

-- Declares a system whose `run` is given `same` and `refused` before what it uses.
function checks.group(name, definition)
  checks.groups = checks.groups + 1
  local run = definition.run
  definition.uses = { tw.write(checks.Result), table.unpack(definition.uses or {}) }
  function definition.run(result, ...)
    if not table.concat(result.finished, " "):find(name, 1, true) then
      table.insert(result.finished, name)
    end
    local function same(actual, wanted)
      if spell(actual) ~= spell(wanted) then
        error(("%s is not %s"):format(spell(actual), spell(wanted)), 2)
      end
      result.checks = result.checks + 1
    end
    local function refused(words, ...)
      local is_fine, problem = pcall(...)
      if is_fine or not problem:find(words, 1, true) then
        error(("expected an error with `%s`, and got `%s`"):format(words, problem), 2)
      end
      result.checks = result.checks + 1
    end
    run(same, refused, ...)
  end
  tw.system(name, definition)
end

return checks
