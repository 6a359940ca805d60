-- Runs a project's top level, as the plugin is built, and keeps its other files for `require`.

local calls = require("tickwright.calls")
local faults = require("tickwright.faults")
local native = require("tickwright.native")

local loader = {}

---`luarocks install --tree lua_modules` fills the last two.
local PATH = "?.lua;?/init.lua;lua_modules/share/lua/5.4/?.lua;lua_modules/share/lua/5.4/?/init.lua"

---Lua's functions have no names of their own, so each is called what its first line calls it.
---@param source string
---@return table<integer, string>
local function function_names(source)
  local names, number = { [0] = "top level" }, 0
  for line in source:gsub("\r\n?", "\n"):gmatch("[^\n]*") do
    number = number + 1
    local start = line:find("function", 1, true)
    if start then
      -- The patterns take time with the square of their subject's length.
      local near = line:sub(math.max(start - 80, 1), start + 80)
      names[number] = near:match("function%s+([%w_.:]+)") or near:match("([%w_.]+)%s*=%s*function") or "anonymous"
    end
  end
  return names
end

---@param file string
---@param source string
---@return function|string compiled The chunk, or why there is none.
local function compile(file, source)
  source = source:gsub("^#", "--")
  local chunk, problem = load(source, "@" .. file, "t")
  faults.names[file] = function_names(source)
  if chunk then
    native.name_functions(chunk, faults.names[file])
  end
  return chunk or problem --[[@as string]]
end

---The modules whose top levels are running, in order.
---@type string[]
local loading = {}
local WHILE_LOADING = setmetatable({}, {
  __close = function()
    table.remove(loading)
  end,
})

---A module's chunk, which names a circle of `require` where Lua would run out of stack.
---@param chunk function
---@return fun(name: string, file: string): any
local function run_module(chunk)
  return function(name, file)
    for place, earlier in ipairs(loading) do
      if earlier == name then
        local circle = table.concat(loading, ", ", place)
        error(("these require each other in a circle: %s; require one of them inside a function"):format(circle), 0)
      end
    end
    loading[#loading + 1] = name
    local _ <close> = WHILE_LOADING
    return chunk(name, file)
  end
end

---A searcher for `package.searchers`, which follows `package.path` among the project's files.
---@param compiled table<string, function|string>
---@return function
local function searcher(compiled)
  return function(name)
    local tried = {}
    for template in package.path:gmatch("[^;]+") do
      local file = template:gsub("%?", { ["?"] = (name:gsub("%.", "/")) }):gsub("^%.?/+", "")
      if type(compiled[file]) == "string" then
        error(compiled[file], 0)
      elseif compiled[file] then
        return run_module(compiled[file] --[[@as function]]), file
      end
      tried[#tried + 1] = file
    end
    return ("outside assets/, the project has none of %s"):format(table.concat(tried, ", "))
  end
end

---Runs a function, and closes the files that it opened: their descriptors would mean nothing to a later instance.
---@param top_level function
local function run_and_close_files(top_level)
  local open, opened = io.open, {}
  local function open_and_note(...)
    local file, problem, code = open(...)
    if opened and file then
      opened[#opened + 1] = file
    end
    return file, problem, code
  end
  rawset(io, "open", open_and_note)
  top_level()
  for _, file in ipairs(opened) do
    if io.type(file) == "file" then
      file:close()
    end
  end
  opened = nil
end

---@param problem any
---@return string
local function explain(problem)
  local message, frames = faults.describe(problem)
  return table.concat({ "error: " .. message, table.unpack(frames) }, "\n    in ")
end

---@param sources [string, string][] Each file's path and text.
---@return string? problem
function loader.load(sources)
  native.set_entries(calls)
  local compiled = {}
  for _, source in ipairs(sources) do
    compiled[source[1]] = compile(source[1], source[2])
  end
  package.path, package.cpath = PATH, ""
  -- The others look on the disk, which a running plugin does not have.
  rawset(package, "searchers", { package.searchers[1], searcher(compiled) })
  -- A file that does not compile fails only what requires it, as it does anywhere else.
  local _, problem = xpcall(run_and_close_files, explain, function()
    require("plugin")
  end)
  return problem
end

return loader
