local helpers = {}

function helpers.unlock()
  error("the lock is rusted")
end

function helpers.spin()
  local turns = 0
  while true do
    turns = turns + 1
  end
end

function helpers.descend()
  return 1 + helpers.descend()
end

function helpers.hoard()
  local all = {}
  for count = 1, math.huge do
    all[count] = ("xxxxxxxx"):rep(1 << 13) .. count
  end
  return all
end

function helpers.nest()
  coroutine.wrap(helpers.nest)()
end

local function churn(turns)
  local sum = 0
  for turn = 1, turns do
    sum = sum + turn % 7
  end
  return sum
end

function helpers.slow()
  return 1 + churn(30000)
end

function helpers.quick()
  return 1 + churn(1000)
end

return helpers
