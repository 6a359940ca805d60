-- The Tickwright SDK for Lua: `local tw = require("tickwright")`.

local builtin = require("tickwright.builtin")
local commands = require("tickwright.commands")
local context = require("tickwright.context")
local events = require("tickwright.events")
local indexes = require("tickwright.indexes")
local lookups = require("tickwright.lookups")
local native = require("tickwright.native")
local outside = require("tickwright.outside")
local query = require("tickwright.query")
local resources = require("tickwright.resources")
local system = require("tickwright.system")
local types = require("tickwright.types")
local views = require("tickwright.views")

local tw = {}

---The id of nobody, and of the main realm.
tw.NOBODY = 0
---An option with no value, where nil cannot stand: in a list, or in a new row whose default has a value.
tw.NONE = native.none()

-- Field types. A `u64` from 2^63 on is negative here, as `math.ult` and `string.pack` take it.
tw.bool = types.scalar("bool", 1)
tw.u8 = types.scalar("u8", 1)
tw.u16 = types.scalar("u16", 2)
tw.u32 = types.scalar("u32", 4)
tw.u64 = types.scalar("u64", 8)
tw.i8 = types.scalar("i8", 1)
tw.i16 = types.scalar("i16", 2)
tw.i32 = types.scalar("i32", 4)
tw.i64 = types.scalar("i64", 8)
tw.f32 = types.scalar("f32", 4)
tw.f64 = types.scalar("f64", 8)
tw.entity = types.entity
tw.array = types.array
tw.list = types.list
tw.string = types.string
tw.bytes = types.bytes
tw.option = types.option
tw.enum = types.enum
tw.struct = types.struct
tw.field = types.field

---Data on an entity. With no fields it is a tag.
---@param name string
---@param fields? tw.Fields
---@param options? tw.ViewOptions
---@return tw.View<any>
function tw.component(name, fields, options)
  return views.new("component", name, fields, options)
end

---One value for the world.
---@param name string
---@param fields? tw.Fields
---@param options? tw.ViewOptions
---@return tw.View<any>
function tw.resource(name, fields, options)
  return views.new("resource", name, fields, options)
end

---A message between systems.
---@param name string
---@param fields? tw.Fields
---@param options? tw.EventOptions
---@return tw.View<any>
function tw.event(name, fields, options)
  return views.new("event", name, fields, options)
end

---Keys of `[plugins.NAME]` in the config.
---@param fields tw.Fields
---@return tw.View<any>
function tw.settings(fields)
  return views.new("settings", "settings", fields)
end

tw.system = system.system

-- What a system can list in `uses`, besides resources and settings.
tw.write = views.write
tw.snapshot = views.snapshot
tw.optional = views.optional
tw.query = query.query
tw.all = query.all
tw.state = resources.state
tw.lookup = lookups.lookup
tw.nearby = lookups.nearby
tw.index = indexes.index
tw.children = indexes.children
tw.consumes = events.consumes
tw.emits = events.emits
tw.hooks = events.hooks
tw.timers = events.timers
tw.removals = events.removals
tw.commands = commands.commands
tw.spawns = commands.spawns
tw.inserts = commands.inserts
tw.removes = commands.removes
tw.despawns = commands.despawns
tw.messages = outside.messages
tw.door = outside.door
tw.asks = outside.asks

-- What any system can use.
tw.tick = context.tick
tw.random = context.random
tw.new_random = context.new_random
tw.assets = context.assets
tw.log = context.log

-- The data that the host defines.
tw.Realm = builtin.Realm
tw.InRealm = builtin.InRealm
tw.Observer = builtin.Observer
tw.Player = builtin.Player
tw.Owner = builtin.Owner
tw.ChildOf = builtin.ChildOf
tw.InGroup = builtin.InGroup
tw.VisibleOnlyTo = builtin.VisibleOnlyTo
tw.AlwaysVisibleTo = builtin.AlwaysVisibleTo
tw.CriticalOverload = builtin.CriticalOverload
tw.PlayerJoined = builtin.PlayerJoined
tw.PlayerLeft = builtin.PlayerLeft
tw.PlayerInput = builtin.PlayerInput
tw.ConnectionChanged = builtin.ConnectionChanged
tw.TransferFailed = builtin.TransferFailed
tw.Character = builtin.Character
tw.LoadCharacter = builtin.LoadCharacter
tw.CharacterLoaded = builtin.CharacterLoaded
tw.CharacterFailed = builtin.CharacterFailed
tw.DrainStarted = builtin.DrainStarted
tw.AssetChanged = builtin.AssetChanged
tw.Answer = builtin.Answer

-- A misspelt type would otherwise be a nil, and so drop its field in silence.
setmetatable(tw, {
  __index = function(_, key)
    error(("the SDK has no tw.%s; look its name up in .tickwright/lua/tickwright.lua"):format(key), 0)
  end,
})

return tw
