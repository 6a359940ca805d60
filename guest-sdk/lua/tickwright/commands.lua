-- Changes of structure, which apply at the end of the tick, in order.

local check = require("tickwright.check")
local native = require("tickwright.native")
local types = require("tickwright.types")
local use = require("tickwright.use")
local views = require("tickwright.views")

---An id can be stored or sent at once, but its entity exists only from the end of the tick.
---@class tw.Spawner
---@field package port userdata
---@field package number integer
---@field package views tw.View<any>[]
local Spawner = {}
Spawner.__index = Spawner

---Takes a row for each component, in order. What is left out has its defaults.
---@param ... table?
---@return tw.Entity
function Spawner:spawn(...)
  return native.spawn(self.port, ...)
end

---Spawns `count` entities, from a list of rows for each component. What is left out has its defaults.
---@param count integer
---@param ... table[]?
---@return tw.Entity[]
function Spawner:spawn_many(count, ...)
  count = check.whole("the number of entities", count)
  check.whole("the number of lists", select("#", ...), 0, #self.views)
  local lists, columns, ids = { ... }, {}, {}
  for place, view in ipairs(self.views) do
    local rows = lists[place]
    if rows ~= nil and #check.table("the rows of " .. view.name, rows) ~= count then
      check.raise("%d entities were given %d rows of %s; give one for each", count, #rows, view.name)
    end
    columns[place] = native.encode_rows(view.layout, rows or {}, count, nil, true)
  end
  native.hand_over_commands()
  local first, step = native.host_spawn(self.number, count, table.concat(columns))
  for place = 1, count do
    ids[place] = first + (place - 1) * step
  end
  return ids
end

---Adds the component, or overwrites this view's fields where it is there.
---@class tw.Inserter<T>
---@field package port userdata
---@field package number integer
---@field package views tw.View<T>[]
local Inserter = {}
Inserter.__index = Inserter

---@param entity tw.Entity
---@param row? T|table
function Inserter:insert(entity, row)
  native.insert(self.port, entity, row)
end

---@param entities tw.Entity[]
---@param rows? (T|table)[]
function Inserter:insert_many(entities, rows)
  local ids = types.encode_ids(entities)
  local bytes = views.encode_one_each(self.views[1], entities, rows, true)
  native.hand_over_commands()
  native.host_insert(self.number, ids, bytes)
end

---Takes the component away, with other plugins' fields too.
---@class tw.Remover
---@field package port userdata
---@field package number integer
local Remover = {}
Remover.__index = Remover

---@param entity tw.Entity
function Remover:remove(entity)
  native.take_away(self.port, entity)
end

---@param entities tw.Entity[]
function Remover:remove_many(entities)
  native.hand_over_commands()
  native.host_remove(self.number, types.encode_ids(entities))
end

---An entity's children go with it.
---@class tw.Despawner
---@field package port userdata
---@field package number integer
local Despawner = {}
Despawner.__index = Despawner

---@param entity tw.Entity
function Despawner:despawn(entity)
  native.take_away(self.port, entity)
end

---@param entities tw.Entity[]
function Despawner:despawn_many(entities)
  native.hand_over_commands()
  native.host_despawn(self.number, types.encode_ids(entities))
end

---All four commands, for some components. A value is a row that its view made, as in `Health { points = 3 }`, or the
---view itself for its defaults.
---@class tw.Commands
---@field package spawner userdata
---@field package despawner userdata
---@field package inserters table<table, userdata> By each view, and by the metatable of its rows.
---@field package removers table<table, userdata>
---@field package names string
local Commands = {}
Commands.__index = Commands

---Checks every value before any is queued.
---@param self tw.Commands
---@param ports table<table, userdata>
---@param ... any
---@return any[]
local function known_values(self, ports, ...)
  local values = { ... }
  for place = 1, select("#", ...) do
    local value = values[place]
    if not (ports[value] or ports[getmetatable(value)]) then
      local class = getmetatable(value)
      local name = views.is_view(value) and value.name or type(class) == "table" and class.__name
      if name then
        check.raise("%s is not in this tw.commands(), which has %s; add it there", name, self.names)
      end
      local expected = ports == self.inserters and "a row made as Name { … }, of one" or "one"
      local shown = check.show(value)
      check.raise("%s is not %s of the components of this tw.commands(), which has %s", shown, expected, self.names)
    end
  end
  return values
end

---@param inserters table<table, userdata>
---@param entity tw.Entity
---@param values table[]
local function insert_all(inserters, entity, values)
  for place = 1, #values do
    local value = values[place]
    if inserters[value] then
      native.insert(inserters[value], entity)
    else
      native.insert(inserters[getmetatable(value)], entity, value)
    end
  end
end

---@param ... table
---@return tw.Entity
function Commands:spawn(...)
  local values = known_values(self, self.inserters, ...)
  -- The host joins an empty spawn with the inserts that follow it.
  local entity = native.spawn(self.spawner)
  insert_all(self.inserters, entity, values)
  return entity
end

---@param entity tw.Entity
---@param ... table
function Commands:insert(entity, ...)
  insert_all(self.inserters, entity, known_values(self, self.inserters, ...))
end

---@param entity tw.Entity
---@param component tw.View<any>
---@param ... tw.View<any>
function Commands:remove(entity, component, ...)
  for _, view in ipairs(known_values(self, self.removers, component, ...)) do
    native.take_away(self.removers[view], entity)
  end
end

---@param entity tw.Entity
function Commands:despawn(entity)
  native.take_away(self.despawner, entity)
end

---@param class table
---@param components tw.View<any>[]
---@param declare fun(system: integer, ...: integer) It is given the handles of the views.
---@return tw.Use
local function one_command(class, components, declare)
  local function declare_views(system)
    local handles = {}
    for place, view in ipairs(components) do
      handles[place] = views.declare(view)
    end
    declare(system, table.unpack(handles))
  end
  return use.of_handle(declare_views, class, function(number)
    local layouts = {}
    for place, view in ipairs(components) do
      layouts[place] = view.layout
    end
    return { port = native.new_port(number, false, table.unpack(layouts)), number = number, views = components }
  end)
end

local commands = {}

---Gives the system a `tw.Spawner`, for entities that have just these components.
---@param ... tw.View<any>
---@return tw.Use
function commands.spawns(...)
  return one_command(Spawner, views.check_components("tw.spawns()", ...), function(system, ...)
    native.host_spawns(system, ("<I4"):rep(select("#", ...)):pack(...))
  end)
end

---Gives the system a `tw.Inserter`.
---@param component tw.View<any>
---@return tw.Use
function commands.inserts(component)
  return one_command(Inserter, views.check_components("tw.inserts()", component), native.host_inserts)
end

---Gives the system a `tw.Remover`.
---@param component tw.View<any>
---@return tw.Use
function commands.removes(component)
  return one_command(Remover, views.check_components("tw.removes()", component), native.host_removes)
end

---Gives the system a `tw.Despawner`.
---@return tw.Use
function commands.despawns()
  return one_command(Despawner, {}, native.host_despawns)
end

---Gives the system a `tw.Commands`, for any of these components.
---@param ... tw.View<any>
---@return tw.Use
function commands.commands(...)
  local components = views.check_components("tw.commands()", ...)
  local function declare(system)
    native.host_spawns(system, "")
    native.host_despawns(system)
    for _, view in ipairs(components) do
      native.host_inserts(system, views.declare(view))
      native.host_removes(system, views.declare(view))
    end
  end
  local made = use.of_handle(declare, Commands, function(first)
    local inserters, removers, names = {}, {}, {}
    for place, view in ipairs(components) do
      inserters[view] = native.new_port(first + 2 * place, false, view.layout)
      inserters[getmetatable(view.type.model)] = inserters[view]
      removers[view], names[place] = native.new_port(first + 2 * place + 1, false), view.name
    end
    return {
      spawner = native.new_port(first, false),
      despawner = native.new_port(first + 1, false),
      inserters = inserters,
      removers = removers,
      names = #names > 0 and table.concat(names, ", ") or "none",
    }
  end)
  made.ports = 2 + 2 * #components
  return made
end

return commands
