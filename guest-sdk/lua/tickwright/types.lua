-- The types that a field can have, and where their values lie in a row.

local check = require("tickwright.check")
local native = require("tickwright.native")

---Names one entity for ever. An id is never reused, and `tw.NOBODY` is nobody.
---@alias tw.Entity integer

---Which players are sent a field. Each includes those before it.
---@alias tw.Audience "nobody"|"owner"|"nearby"|"everybody"

---@class tw.FieldOptions
---@field default? any Without one, the default is zero, empty, nil or the first variant.
---@field require? boolean Uses a field that another view defines, so that a typo is an error and not a new field.
---@field replicate? tw.Audience
---@field precision? number Clients get its floats as multiples of this, in fewer bytes.
---@field name? string Its name in the host and the config, if that is not its key.
---@field was? string|string[] Names that it used to have.
---@field index? boolean Lets `tw.index` find a component's entities by this field.
---@field unique? boolean It is indexed, and no two entities may have one value there, other than the default.

---@class tw.FieldType
---@field kind string
---@field name string The host's spelling, or a view's name.
---@field bytes integer
---@field alignment integer
---@field count? integer Of members, variants or items, or the most that there may be.
---@field offset? integer Where the items begin, or an option's value.
---@field item? tw.FieldType
---@field variants? table The names by their places, and the numbers by their names.
---@field members? tw.Member[]
---@field model? table What each value of a struct is a copy of.
---@field layout? userdata
local FieldType = {}

---A type with options.
---@class tw.Field
---@field type tw.FieldType
---@field options tw.FieldOptions
local Field = {}

---@class tw.Member: tw.Field
---@field key string
---@field name string
---@field offset? integer
---@field fallback? string The bytes that a new row has if it leaves this out.

local types = {}

local MAX_BYTES = 1 << 20
local LENGTH_BYTES = 4
local FIELD_OPTIONS =
  { default = 1, require = 1, replicate = 1, precision = 1, name = 1, was = 1, index = 1, unique = 1 }

---@param bytes integer
---@param alignment integer
---@return integer
local function round_up(bytes, alignment)
  return (bytes + alignment - 1) // alignment * alignment
end

---@param made tw.FieldType
---@return tw.FieldType
local function finish(made)
  made.bytes = round_up(made.bytes, made.alignment)
  if made.bytes > MAX_BYTES then
    check.raise("%s takes %d bytes, and nothing may take over %d; make it smaller", made.name, made.bytes, MAX_BYTES)
  end
  made.layout = native.new_layout(made)
  return setmetatable(made, FieldType)
end

---@param what string
---@param value any
---@return tw.FieldType
local function check_type(what, value)
  if getmetatable(value) ~= FieldType then
    check.refuse(what, "a field's type, such as tw.f32", value)
  end
  return value
end

---@param name string
---@param bytes integer
---@return tw.FieldType
function types.scalar(name, bytes)
  return finish({ kind = name, name = name, bytes = bytes, alignment = bytes })
end

types.entity = types.scalar("entity", 8)

---@param kind string
---@param name string
---@param item tw.FieldType
---@param count integer
---@param header_bytes integer
---@return tw.FieldType
local function of_items(kind, name, item, count, header_bytes)
  local offset = round_up(header_bytes, item.alignment)
  return finish({
    kind = kind,
    name = name,
    bytes = offset + count * item.bytes,
    alignment = math.max(item.alignment, header_bytes),
    count = count,
    offset = offset,
    item = item,
  })
end

local BYTE = types.scalar("u8", 1)

---Exactly `length` items.
---@param item tw.FieldType
---@param length integer
---@return tw.FieldType
function types.array(item, length)
  item, length = check_type("the item of an array", item), check.whole("the length of an array", length, 1)
  return of_items("array", ("[%s; %d]"):format(item.name, length), item, length, 0)
end

---At most `capacity` items.
---@param item tw.FieldType
---@param capacity integer
---@return tw.FieldType
function types.list(item, capacity)
  item, capacity = check_type("the item of a list", item), check.whole("the capacity of a list", capacity, 1)
  return of_items("list", ("list<%s, %d>"):format(item.name, capacity), item, capacity, LENGTH_BYTES)
end

---A string of at most `capacity` bytes of UTF-8.
---@param capacity integer
---@return tw.FieldType
function types.string(capacity)
  capacity = check.whole("the capacity of a string", capacity, 1)
  return of_items("string", ("string<%d>"):format(capacity), BYTE, capacity, LENGTH_BYTES)
end

---A string of at most `capacity` bytes of any kind.
---@param capacity integer
---@return tw.FieldType
function types.bytes(capacity)
  capacity = check.whole("the capacity of bytes", capacity, 1)
  return of_items("bytes", ("bytes<%d>"):format(capacity), BYTE, capacity, LENGTH_BYTES)
end

---A value, or nil. Among the items of a list or an array, `tw.NONE` stands for nil.
---@param item tw.FieldType
---@return tw.FieldType
function types.option(item)
  return of_items("option", ("option<%s>"):format(check_type("the value of an option", item).name), item, 1, 1)
end

---Such a name could spell more members or variants than a type has.
---@param what string
---@param name any
---@return string
local function check_part_name(what, name)
  if check.text(what, name):find("[,:{}]") then
    check.refuse(what, "made of letters, digits, `_`, `-` or `.`", name)
  end
  return name
end

---One of at most 256 strings. The first is the default.
---@param ... string
---@return tw.FieldType
function types.enum(...)
  local count = check.whole("the number of an enum's variants", select("#", ...), 1, 256)
  local names, variants = { ... }, {}
  for place = 1, count do
    variants[place], variants[check_part_name("a variant", names[place])] = names[place], place - 1
  end
  local name = ("enum{%s}"):format(table.concat(names, ", "))
  return finish({ kind = "enum", name = name, bytes = 1, alignment = 1, count = count, variants = variants })
end

---@param field_type tw.FieldType
---@param options tw.FieldOptions
---@return tw.Field
function types.field(field_type, options)
  check_type("what tw.field() is given first", field_type)
  return setmetatable({ type = field_type, options = check.options("a field", options, FIELD_OPTIONS) }, Field)
end

---@param owner string
---@param key string
---@param declared any A type, or a field.
---@return tw.Member
function types.member(owner, key, declared)
  local what = ("%s.%s"):format(owner, key)
  local field = getmetatable(declared) == Field and declared or { type = check_type(what, declared), options = {} }
  local name = check.text("`name` of " .. what, field.options.name or key)
  return { key = key, name = name, type = field.type, options = field.options }
end

---Lays members out as C would.
---@param name string
---@param members tw.Member[]
---@return tw.FieldType
function types.of_members(name, members)
  local model, keys, bytes, alignment = {}, {}, 0, 1
  for place, member in ipairs(members) do
    member.offset = round_up(bytes, member.type.alignment)
    bytes, alignment = member.offset + member.type.bytes, math.max(alignment, member.type.alignment)
    model[member.key], keys[place] = false, member.key
  end
  local listed = #keys > 0 and table.concat(keys, ", ") or "none"
  setmetatable(model, {
    __name = name,
    __newindex = function(row, key, value)
      if model[key] == nil then
        check.raise("%s has no field `%s`; it has %s", name, tostring(key), listed)
      end
      rawset(row, key, value)
    end,
  })
  return finish({
    kind = "struct",
    name = name,
    bytes = bytes,
    alignment = alignment,
    count = #members,
    members = members,
    model = model,
  })
end

---A table of named members. Their order is part of the type, so give it as `{ { x = tw.f32 }, { y = tw.f32 } }`.
---Those of `{ x = tw.f32, y = tw.f32 }` are in the order of their keys. A member's only option is `name`.
---@param declared table<string, tw.FieldType|tw.Field>|table<string, tw.FieldType|tw.Field>[]
---@return tw.FieldType
function types.struct(declared)
  local what, members, spellings = "the members of a struct", {}, {}
  for _, group in ipairs(check.table(what, declared)[1] and check.list(what, declared) or { declared }) do
    for _, key in ipairs(check.keys(what, group)) do
      local member = types.member("struct", key, group[key])
      check.options("a struct's member", member.options, { name = 1 })
      members[#members + 1] = member
      spellings[#members] = ("%s: %s"):format(check_part_name("a member's name", member.name), member.type.name)
    end
  end
  return types.of_members(("struct{%s}"):format(table.concat(spellings, ", ")), members)
end

---@param ids tw.Entity[]
---@return string
function types.encode_ids(ids)
  return native.encode_rows(types.entity.layout, ids, #check.list("the entities", ids))
end

---@param bytes string
---@return tw.Entity[]
function types.decode_ids(bytes)
  return native.decode_rows(types.entity.layout, bytes, #bytes // types.entity.bytes)
end

return types
