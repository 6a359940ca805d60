-- Uses what the conformance scenario does not, and fails the run if a result is wrong.

local checks = require("checks")
local tw = require("tickwright")

require("runtime")
require("schedule")
require("values")
require("world")

tw.system("conclude", {
  phase = "last",
  uses = { tw.write(checks.Result) },
  should_run = checks.on_tick(20),
  run = function(result)
    assert(#result.finished == checks.groups, "only these ran: " .. table.concat(result.finished, ", "))
    result.passed = result.checks
  end,
})
