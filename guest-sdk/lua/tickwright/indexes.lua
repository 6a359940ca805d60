-- Entities by the value of a field.

local builtin = require("tickwright.builtin")
local check = require("tickwright.check")
local native = require("tickwright.native")
local types = require("tickwright.types")
local use = require("tickwright.use")
local views = require("tickwright.views")

---@class tw.Match<T>
---@field entity tw.Entity
---@field value T

---Matches are as the run began, in order of key and then of id. A key that is too long for its field finds nothing.
---@class tw.Index<T>
---@field package port integer
---@field package view tw.View<T>
---@field package member tw.Member
---@field package subject string What an error calls a key.
local Index = {}
Index.__index = Index

local NO_LIMIT = 0xffffffff
local OPEN_END = ""

---@param self tw.Index<any>
---@param key any
---@return string?
local function encode_key(self, key)
  local field = self.member.type
  local is_text = field.kind == "string" or field.kind == "bytes"
  if not (is_text and type(key) == "string" and #key > field.count) then
    return native.encode_value(field.layout, key, self.subject)
  end
end

---@param self tw.Index<any>
---@param low? string
---@param high? string
---@param is_descending boolean
---@param limit any
---@return tw.Match<any>[]
local function search(self, low, high, is_descending, limit)
  limit = check.whole("the limit", limit)
  if not (low and high) then
    return {}
  end
  local id_bytes, row_bytes = native.host_index_find(self.port, low, high, is_descending, limit)
  local ids, matches = types.decode_ids(id_bytes), {}
  for place, row in ipairs(native.decode_rows(self.view.layout, row_bytes, #ids)) do
    matches[place] = { entity = ids[place], value = row }
  end
  return matches
end

---The first entity with this key. For a unique field, it takes account of this tick's commands so far.
---@param key any
---@return tw.Entity?
function Index:get(key)
  local bytes = encode_key(self, key)
  if not bytes then
    return nil
  end
  native.send_all_writes()
  native.hand_over_commands()
  local entity = native.host_index_get(self.port, bytes)
  return entity ~= 0 and entity or nil
end

---@param key any
---@return tw.Match<T>[]
function Index:find(key)
  local bytes = encode_key(self, key)
  return search(self, bytes, bytes, false, NO_LIMIT)
end

---Both ends are included.
---@param low any
---@param high any
---@param options? { limit: integer?, descending: boolean? }
---@return tw.Match<T>[]
function Index:between(low, high, options)
  options = check.options("between()", options, { limit = 1, descending = 1 })
  local is_descending = check.flag("`descending`", options.descending or false)
  return search(self, encode_key(self, low), encode_key(self, high), is_descending, options.limit or NO_LIMIT)
end

---Lowest first.
---@param limit integer
---@return tw.Match<T>[]
function Index:lowest(limit)
  return search(self, OPEN_END, OPEN_END, false, limit)
end

---Highest first.
---@param limit integer
---@return tw.Match<T>[]
function Index:highest(limit)
  return search(self, OPEN_END, OPEN_END, true, limit)
end

---@class tw.Children
---@field package port integer
local Children = {}
Children.__index = Children

---The parent's own children, in id order, as the tick began.
---@param parent tw.Entity
---@return tw.Entity[]
function Children:of(parent)
  local key = native.encode_value(types.entity.layout, parent, "the parent")
  return types.decode_ids((native.host_index_find(self.port, key, key, false, NO_LIMIT)))
end

---@param view tw.View<any>
---@param key any
---@return tw.Member
local function indexed_member(view, key)
  local keys = {}
  for place, member in ipairs(view.type.members) do
    if member.key == key and not (member.options.index or member.options.unique) then
      check.raise("%s.%s has no index; declare it as tw.field(type, { index = true })", view.name, key)
    elseif member.key == key then
      return member
    end
    keys[place] = member.key
  end
  error(("%s has no field %s; it has %s"):format(view.name, check.show(key), table.concat(keys, ", ")), 0)
end

local indexes = {}

---Gives the system a `tw.Index`, by a field that has `index` or `unique`.
---@param component tw.View<any>
---@param key string
---@return tw.Use
function indexes.index(component, key)
  local member = indexed_member(views.check("tw.index()", component, "component"), key)
  local function declare(system)
    native.host_index(system, views.declare(component), member.name)
  end
  local subject = ("a key of %s.%s"):format(component.name, key)
  return use.of_handle(declare, Index, function(port)
    return { port = port, view = component, member = member, subject = subject }
  end)
end

---Gives the system a `tw.Children`, which lists the entities that are a `tw.ChildOf` another.
---@return tw.Use
function indexes.children()
  return use.of_handle(indexes.index(builtin.ChildOf, "parent").declare, Children, use.with_port)
end

return indexes
