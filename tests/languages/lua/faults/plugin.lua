-- Each system fails in a way of its own, if the setting `run` names it.

local helpers = require("helpers")
local tw = require("tickwright")

local Choice = tw.settings({ run = tw.string(32) })
local Chest = tw.component("faults.chest", { coins = tw.u8 })

tw.system("fill", {
  startup = true,
  uses = { tw.spawns(Chest) },
  run = function(chests)
    chests:spawn()
  end,
})

local function system(name, run, access, other)
  tw.system(name, {
    uses = { other or tw.query(access or Chest), Choice },
    should_run = function(_, choice)
      return choice.run == name
    end,
    run = run,
  })
end

-- Swallows all that it can.
local function stubbornly(action)
  for _ = 1, 3 do
    xpcall(coroutine.wrap(pcall), print, action)
  end
end

system("error", function()
  helpers.unlock()
end)

system("wrapped", function()
  coroutine.wrap(function()
    coroutine.wrap(helpers.unlock)()
  end)()
end)

system("resumed", function()
  coroutine.resume(coroutine.create(helpers.unlock))
end)

system("object", function()
  error({ message = "the lid is stuck" })
end)

system("endless", function()
  stubbornly(helpers.spin)
end)

system("recursion", function()
  stubbornly(helpers.descend)
end)

system("recursion_in_c", function()
  local endless = {}
  setmetatable(endless, {
    __index = function(_, key)
      return (endless[key]:upper())
    end,
  })
  stubbornly(function()
    return endless.key
  end)
end)

system("recursion_of_coroutines", function()
  stubbornly(helpers.nest)
end)

system("memory", function()
  stubbornly(helpers.hoard)
end)

system("one_block", function()
  stubbornly(function()
    io.open("/"):read(0xffffff00)
  end)
end)

system("misfit", function(chests)
  chests:columns().coins[1] = -1
end, tw.write(Chest))

system("lost_write", function(chests)
  for _, chest in chests:each() do
    chest.coins = 1
  end
end)

system("dot", function(chests)
  chests.each()
end)

system("dot_on_a_string", function()
  tw.query().with("chest")
end)

system("longer_column", function(chests)
  table.insert(chests:columns().coins, 1, 5)
end, tw.write(Chest))

local Knock = tw.event("faults.knock", {}, { hooks = "pass" })

system("replaced_event", function(knocks)
  knocks[1] = Knock()
end, nil, tw.hooks(Knock))

system("profiled", function()
  helpers.slow()
  helpers.quick()
end)
