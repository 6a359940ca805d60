-- Components, resources, events and settings.

local check = require("tickwright.check")
local native = require("tickwright.native")
local types = require("tickwright.types")

---@alias tw.Fields table<string, tw.FieldType|tw.Field>

---@class tw.ViewOptions
---@field require? boolean Demands that another view defines the name, and each field that has no default here.
---@field replicate? tw.Audience Sends all of this view's fields, or the tag, to clients.
---@field precision? number Clients get its floats as multiples of this, in fewer bytes.
---@field importance? number Entities with it are sent this many times as often, when a client's budget is short.
---@field persist? boolean A component is saved with any character that it is on, or on a child of.

---@class tw.EventOptions: tw.ViewOptions
---@field hooks? "pass"|"drop" Lets systems hook the event, and says what becomes of one that a hook misses.
---@field wait_ticks? integer How long an event first waits for a hook that is skipped or faulty.
---@field about? string For an event that is replicated: the entity field that decides who gets it.
---@field from_clients? boolean Clients may send it. The host fills in its entity field `player` with the sender.
---@field durable? boolean Neither consumers nor clients get it until no crash can undo the tick that emitted it.

---The fields of some named data that this plugin sees. Calling it makes a row, with defaults for what is left out.
---@class tw.View<T>
---@field kind string
---@field name string
---@field type tw.FieldType
---@field layout userdata
---@field options tw.EventOptions
---@field handle? integer
---@overload fun(row?: T|table): T
local View = {}

---How a system reaches a view.
---@class tw.Access<T>
---@field view tw.View<T>
---@field mode integer
---@field is_optional? boolean
local Access = {}

local views = { READ = 0, SNAPSHOT = 1, WRITE = 2 }

-- These are in the order of the host's enums.
local KINDS = { "component", "resource", "event", "settings" }
local AUDIENCES = { "nobody", "owner", "nearby", "everybody" }
local HOOK_FALLBACKS = { "pass", "drop" }

local DATA_OPTIONS = { require = 1, replicate = 1, precision = 1, importance = 1, persist = 1 }
local EVENT_OPTIONS =
  { require = 1, replicate = 1, precision = 1, hooks = 1, wait_ticks = 1, about = 1, from_clients = 1, durable = 1 }
local PLAIN_OPTIONS = {
  { "require", check.flag },
  { "precision", check.number },
  { "importance", check.number },
  { "about", check.text },
  { "from_clients", check.flag },
  { "persist", check.flag },
  { "durable", check.flag },
}

---@param view tw.View<any>
---@param row? table
---@return table
function View.__call(view, row)
  return native.decode_value(view.layout, native.encode_value(view.layout, row or {}, view.name, true))
end

---@param what string
---@param options table<string, any>
local function check_sharing(what, options)
  for _, option in ipairs(PLAIN_OPTIONS) do
    local key, check_value = option[1], option[2]
    if options[key] ~= nil then
      check_value(("`%s` of %s"):format(key, what), options[key])
    end
  end
  if options.replicate ~= nil then
    check.choice("`replicate` of " .. what, options.replicate, AUDIENCES)
  end
end

---@param name string
---@param options table<string, any>
local function check_hooks(name, options)
  if options.hooks ~= nil then
    check.choice("`hooks` of " .. name, options.hooks, HOOK_FALLBACKS)
    check.whole("`wait_ticks` of " .. name, options.wait_ticks or 0)
  elseif options.wait_ticks ~= nil then
    check.raise('%s has `wait_ticks`, so say what follows the wait, with hooks = "pass" or "drop"', name)
  end
end

---Checks a field's options, and gives it its default unless it is required.
---@param what string
---@param member tw.Member
---@param are_all_required boolean
local function settle_field(what, member, are_all_required)
  local options = member.options
  check_sharing(what, options)
  for _, former in ipairs(check.one_or_many("`was` of " .. what, options.was)) do
    check.text("`was` of " .. what, former)
  end
  check.flag("`index` of " .. what, options.index or false)
  if check.flag("`unique` of " .. what, options.unique or false) and options.index == false then
    check.raise("%s is unique, which needs an index; drop `index = false`", what)
  end
  if options.default ~= nil then
    if options.require then
      check.raise("%s is required, so it takes its default from whoever defines it", what)
    end
    member.fallback = native.encode_value(member.type.layout, options.default, "the default of " .. what)
  elseif options.require == false or not (options.require or are_all_required) then
    member.fallback = ("\0"):rep(member.type.bytes)
  end
end

---@param kind string
---@param name string
---@param fields? tw.Fields
---@param options? tw.EventOptions|tw.ViewOptions
---@return tw.View<any>
function views.new(kind, name, fields, options)
  check.text(("the name of the %s"):format(kind), name)
  local given = check.options(name, options, kind == "event" and EVENT_OPTIONS or DATA_OPTIONS)
  check_sharing(name, given)
  check_hooks(name, given)
  fields = fields or {}
  local members = {}
  for place, key in ipairs(check.keys("the fields of " .. name, fields)) do
    members[place] = types.member(name, key, fields[key])
    settle_field(("%s.%s"):format(name, key), members[place], given.require)
  end
  local row = types.of_members(name, members)
  local view = { kind = kind, name = name, type = row, layout = row.layout, options = given }
  return setmetatable(view, View --[[@as table]])
end

---Tells the host what the options of a view, or of its field `name`, say of clients and of saving.
---@param handle integer
---@param name string
---@param options table<string, any>
local function replicate(handle, name, options)
  if options.replicate then
    native.host_replicate(handle, name, check.choice(name, options.replicate, AUDIENCES))
  end
  if options.precision then
    native.host_precision(handle, name, options.precision)
  end
  if options.importance then
    native.host_importance(handle, options.importance)
  end
  if options.about then
    native.host_about(handle, options.about)
  end
  if options.from_clients then
    native.host_from_clients(handle)
  end
  if options.persist then
    native.host_persist(handle)
  end
  if options.durable then
    native.host_durable(handle)
  end
end

---@param view tw.View<any>
---@param member tw.Member
local function declare_field(view, member)
  local handle, name, options = view.handle --[[@as integer]], member.name, member.options
  if member.type.name:find("option<option<", 1, true) then
    check.raise("%s.%s is an option of an option, which nil cannot express; leave it out", view.name, member.key)
  elseif member.fallback then
    native.host_define(handle, name, member.type.name, member.offset, options.default == nil and "" or member.fallback)
  else
    native.host_require(handle, name, member.type.name, member.offset)
  end
  for _, former in ipairs(check.one_or_many(name, options.was)) do
    native.host_renamed_from(handle, name, former)
  end
  replicate(handle, name, options)
  if options.index or options.unique then
    native.host_index_field(handle, name, options.unique)
  end
end

---Tells the host of a view, once. One that no system uses is never mentioned.
---@param view tw.View<any>
---@return integer
function views.declare(view)
  if view.handle then
    return view.handle
  end
  local options = view.options
  local handle = native.host_new_view(check.choice(view.name, view.kind, KINDS), view.name, view.type.bytes)
  view.handle = handle
  if options.require then
    native.host_require_name(handle)
  end
  replicate(handle, "", options)
  if options.hooks then
    native.host_allow_hooks(handle, check.choice(view.name, options.hooks, HOOK_FALLBACKS), options.wait_ticks or 0)
  end
  for _, member in ipairs(view.type.members) do
    declare_field(view, member)
  end
  return handle
end

---@param value any
---@return boolean
function views.is_view(value)
  return getmetatable(value) == View
end

---@param taker string The function that was given it.
---@param view any
---@param kind string
---@param other_kind? string
---@return tw.View<any>
function views.check(taker, view, kind, other_kind)
  if not views.is_view(view) then
    check.refuse(("what %s is given"):format(taker), ("made by tw.%s()"):format(kind), view)
  elseif view.kind ~= kind and view.kind ~= other_kind then
    check.raise("%s takes what tw.%s() made, not the %s %s", taker, kind, view.kind, view.name)
  end
  return view
end

---@param taker string
---@param ... any
---@return tw.View<any>[]
function views.check_components(taker, ...)
  local components = { ... }
  for place = 1, select("#", ...) do
    views.check(taker, components[place], "component")
  end
  return components
end

---A bare view is read.
---@param taker string
---@param given any
---@param kind string
---@param other_kind? string
---@return tw.Access<any>
function views.access(taker, given, kind, other_kind)
  local access = getmetatable(given) == Access and given or { view = given, mode = views.READ }
  views.check(taker, access.view, kind, other_kind)
  return access
end

---As `access`, where there is no such thing as a missing row.
---@param taker string
---@param given any
---@param kind string
---@param other_kind? string
---@return tw.Access<any>
function views.plain_access(taker, given, kind, other_kind)
  local access = views.access(taker, given, kind, other_kind)
  if access.is_optional then
    check.raise("%s cannot take tw.optional(), which is for tw.query() and tw.all()", taker)
  end
  return access
end

---Lets the system change a component or a resource.
---@generic T
---@param view tw.View<T>
---@return tw.Access<T>
function views.write(view)
  return setmetatable({ view = views.check("tw.write()", view, "component", "resource"), mode = views.WRITE }, Access)
end

---Sees a component or a resource as it was at the start of the tick, and so waits for no writer.
---@generic T
---@param view tw.View<T>
---@return tw.Access<T>
function views.snapshot(view)
  views.check("tw.snapshot()", view, "component", "resource")
  return setmetatable({ view = view, mode = views.SNAPSHOT }, Access)
end

---In `tw.query` or `tw.all`, gives nil for an entity that lacks the component.
---@generic T
---@param given tw.View<T>|tw.Access<T>
---@return tw.Access<T>
function views.optional(given)
  local access = views.access("tw.optional()", given, "component")
  return setmetatable({ view = access.view, mode = access.mode, is_optional = true }, Access)
end

---The bytes of a row for each of some entities. Where new rows are left out, they have their defaults.
---@param view tw.View<any>
---@param entities tw.Entity[]
---@param rows? table[]
---@param are_new boolean
---@return string
function views.encode_one_each(view, entities, rows, are_new)
  if (rows or not are_new) and #check.table("the rows", rows) ~= #entities then
    check.raise("%d entities were given %d rows of %s; give one for each", #entities, #rows, view.name)
  end
  return native.encode_rows(view.layout, rows or {}, #entities, nil, are_new)
end

---Raises an error if rows that were only to be read have been changed, since the change would be lost.
---@param view tw.View<any>
---@param before string
---@param after string
function views.check_unchanged(view, before, after)
  if after == before then
    return
  end
  -- Decoding and encoding can change the bits of a NaN.
  local count = #before // view.type.bytes
  before = native.encode_rows(view.layout, native.decode_rows(view.layout, before, count), count)
  for row = 0, #before - 1, view.type.bytes do
    for _, member in ipairs(view.type.members) do
      local first, last = row + member.offset + 1, row + member.offset + member.type.bytes
      if before:sub(first, last) ~= after:sub(first, last) then
        local remedy = view.kind == "settings" and "copy the value" or "ask for tw.write(), and change it in `run`"
        check.raise("%s.%s was changed, though it is only read here; %s", view.name, member.key, remedy)
      end
    end
  end
end

return views
