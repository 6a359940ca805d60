-- Other entities, by id and by distance.

local check = require("tickwright.check")
local native = require("tickwright.native")
local types = require("tickwright.types")
local use = require("tickwright.use")
local views = require("tickwright.views")

---A component of any entity, by id. A serial system sees its own writes at once.
---@class tw.Lookup<T>
---@field package port userdata
---@field package view tw.View<T>
---@field package is_written boolean
local Lookup = {}
Lookup.__index = Lookup

---A copy, or nil if the entity is gone, is not there yet, or lacks the component.
---@param entity tw.Entity
---@return T?
function Lookup:get(entity)
  return native.get(self.port, entity)
end

---For each entity a copy, or false.
---@param entities tw.Entity[]
---@return (T|false)[]
function Lookup:get_many(entities)
  return native.get_many(self.port, types.encode_ids(entities))
end

---@param self tw.Lookup<any>
local function refuse_write(self)
  check.raise("writing %s by id needs tw.lookup(tw.write(…))", self.view.name)
end

---Overwrites the component with a whole row, and says whether the entity has one.
---@param entity tw.Entity
---@param row T
---@return boolean
function Lookup:set(entity, row)
  if not self.is_written then
    refuse_write(self)
  end
  return native.set(self.port, entity, row)
end

---Says how many of the entities have the component.
---@param entities tw.Entity[]
---@param rows T[]
---@return integer
function Lookup:set_many(entities, rows)
  if not self.is_written then
    refuse_write(self)
  end
  local ids = types.encode_ids(entities)
  return native.set_many(self.port, ids, views.encode_one_each(self.view, entities, rows, false))
end

---Reads, changes and writes the component, and says whether the entity has it.
---@param entity tw.Entity
---@param change fun(row: T): any?
---@return boolean
function Lookup:update(entity, change)
  local row = native.get(self.port, entity)
  if not row then
    return false
  end
  local result = change(row)
  if type(result) == "table" and result ~= row then
    check.raise("update() does not take a new row from its function; change the one that it is given, or use set()")
  end
  return self:set(entity, row)
end

---@class tw.Neighbour<T>
---@field entity tw.Entity
---@field offset [number, number, number] Its position minus the centre's.
---@field value T

---Each method gives, for each centre, at most `limit` entities within `radius`, nearest first.
---@class tw.Nearby<T>
---@field package port integer
---@field package view tw.View<T>
local Nearby = {}
Nearby.__index = Nearby

local END = types.scalar("u32", 4)
local OFFSET = types.array(types.scalar("f32", 4), 3)

---@param view tw.View<any>
---@param id_bytes string
---@param row_bytes string
---@param offset_bytes string
---@param end_bytes string
---@return tw.Neighbour<any>[][]
local function neighbourhoods(view, id_bytes, row_bytes, offset_bytes, end_bytes)
  local ids = types.decode_ids(id_bytes)
  local rows = native.decode_rows(view.layout, row_bytes, #ids)
  local offsets = native.decode_rows(OFFSET.layout, offset_bytes, #ids)
  local all, before = {}, 0
  for centre, last in ipairs(native.decode_rows(END.layout, end_bytes, #end_bytes // END.bytes)) do
    local found = {}
    for index = before + 1, last do
      found[index - before] = { entity = ids[index], offset = offsets[index], value = rows[index] }
    end
    all[centre], before = found, last
  end
  return all
end

---Around each entity, in its own realm and leaving itself out.
---@param entities tw.Entity[]
---@param radius number
---@param limit integer
---@return tw.Neighbour<T>[][]
function Nearby:around(entities, radius, limit)
  local ids = types.encode_ids(entities)
  radius, limit = check.number("the radius", radius), check.whole("the limit", limit)
  native.send_all_writes()
  return neighbourhoods(self.view, native.host_around(self.port, ids, radius, limit))
end

---@param point any
---@return string
local function encode_point(point)
  local x, y, z = check.table("a point", point).x or point[1], point.y or point[2], point.z or point[3] or 0
  x, y, z = check.number("x of a point", x), check.number("y of a point", y), check.number("z of a point", z)
  return ("<ddd"):pack(x, y, z)
end

---Around each point, in the main realm unless another is given. A point has `x`, `y` and perhaps `z`, or lists them.
---@param points table[]
---@param radius number
---@param limit integer
---@param realm? tw.Entity
---@return tw.Neighbour<T>[][]
function Nearby:near(points, radius, limit, realm)
  local centres = {}
  for index, point in ipairs(check.list("the points", points)) do
    centres[index] = encode_point(point)
  end
  radius, limit = check.number("the radius", radius), check.whole("the limit", limit)
  realm = check.entity("the realm", realm or 0)
  native.send_all_writes()
  return neighbourhoods(self.view, native.host_near(self.port, realm, table.concat(centres), radius, limit))
end

local lookups = {}

---Gives the system a `tw.Lookup`.
---@param given tw.View<any>|tw.Access<any>
---@return tw.Use
function lookups.lookup(given)
  local access = views.plain_access("tw.lookup()", given, "component")
  local view, is_written = access.view, access.mode == views.WRITE
  return {
    ports = 1,
    declare = function(system)
      native.host_lookup(system, views.declare(view), access.mode)
    end,
    bind = function(number)
      local port = native.new_port(number, is_written, view.layout)
      local handle = setmetatable({ port = port, view = view, is_written = is_written }, Lookup)
      return function()
        native.open_cache(port)
        return handle
      end, function()
        native.close_cache(port)
      end
    end,
  }
end

---Gives the system a `tw.Nearby`: entities that have the component, by distance.
---@param given tw.View<any>|tw.Access<any>
---@return tw.Use
function lookups.nearby(given)
  local access = views.plain_access("tw.nearby()", given, "component")
  if access.mode == views.WRITE then
    check.raise("tw.nearby() only reads; write to what it finds through a tw.lookup()")
  end
  local function declare(system)
    native.host_nearby(system, views.declare(access.view), access.mode)
  end
  return use.of_handle(declare, Nearby, function(port)
    return { port = port, view = access.view }
  end)
end

return lookups
