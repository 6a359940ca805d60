-- Players and services. It all takes effect at the end of the tick, if the run commits.

local check = require("tickwright.check")
local native = require("tickwright.native")
local types = require("tickwright.types")
local use = require("tickwright.use")

---A message is at most 64 KiB.
---@class tw.Messenger
---@field package port integer
local Messenger = {}
Messenger.__index = Messenger

---@param player tw.Entity
---@param message string
function Messenger:send(player, message)
  self:send_many({ check.entity("the player", player) }, message)
end

---@param players tw.Entity[]
---@param message string
function Messenger:send_many(players, message)
  native.host_send(self.port, types.encode_ids(players), check.bytes("the message", message))
end

---@param message string
function Messenger:broadcast(message)
  native.host_broadcast(self.port, check.bytes("the message", message))
end

---@class tw.Door
---@field package port integer
local Door = {}
Door.__index = Door

---Disconnects a player, with a last message of at most 1 KiB.
---@param player tw.Entity
---@param message? string
function Door:kick(player, message)
  native.host_kick(self.port, check.entity("the player", player), check.text("the message", message or ""))
end

---Marks a player as holding up a drain, or with false lifts the mark.
---@param player tw.Entity
---@param blocked? boolean
function Door:block_drain(player, blocked)
  blocked = blocked == nil or check.flag("`blocked`", blocked)
  native.host_block_drain(self.port, check.entity("the player", player), blocked)
end

---Sends a player to a shard of the config's, with at most 4 KiB. `tw.PlayerLeft` or `tw.TransferFailed` follows.
---@param player tw.Entity
---@param shard string
---@param data? string
function Door:transfer(player, shard, data)
  check.entity("the player", player)
  native.host_transfer(self.port, player, check.text("the shard", shard), check.text("the data", data or ""))
end

---@class tw.Asker
---@field package port integer
local Asker = {}
Asker.__index = Asker

---Gives the ask's id. Exactly one `tw.Answer` follows, with that id, `subject` and `tag`.
---@param method string
---@param path string
---@param options? { body: string?, subject: tw.Entity?, tag: integer? }
---@return integer
function Asker:ask(method, path, options)
  options = check.options("ask()", options, { body = 1, subject = 1, tag = 1 })
  native.hand_over_commands()
  return native.host_ask(
    self.port,
    check.text("the method", method),
    check.text("the path", path),
    check.bytes("`body`", options.body or ""),
    check.entity("`subject`", options.subject or 0),
    check.whole("`tag`", options.tag or 0)
  )
end

local outside = {}

---Gives the system a `tw.Messenger`.
---@return tw.Use
function outside.messages()
  return use.of_handle(native.host_messages, Messenger, use.with_port)
end

---Gives the system a `tw.Door`. A limited plugin cannot have it.
---@return tw.Use
function outside.door()
  return use.of_handle(native.host_door, Door, use.with_port)
end

---Gives the system a `tw.Asker`. The config must name the service and grant it to this plugin.
---@param service string
---@return tw.Use
function outside.asks(service)
  check.text("the service", service)
  local function declare(system)
    native.host_asks(system, service)
  end
  return use.of_handle(declare, Asker, use.with_port)
end

return outside
