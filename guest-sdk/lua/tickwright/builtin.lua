-- The data that the host defines.

local types = require("tickwright.types")
local views = require("tickwright.views")

local entity, key, word = types.entity, types.string(128), types.string(32)
local bool = types.scalar("bool", 1)
local u16, u32, u64 = types.scalar("u16", 2), types.scalar("u32", 4), types.scalar("u64", 8)

---@param kind string
---@param name string
---@param fields tw.Fields
---@return tw.View<any>
local function of_host(kind, name, fields)
  return views.new(kind, "tickwright." .. name, fields, { require = true })
end

local builtin = {}

---@class tw.Realm
---@field divisor integer
---@field kind string

---Makes an entity a realm. Unobserved, its members get a turn in one run out of `divisor`.
---@type tw.View<tw.Realm>
builtin.Realm = of_host("component", "realm", { divisor = u32, kind = word })

---@class tw.InRealm
---@field realm tw.Entity

---Insert it to move an entity to a realm, and remove it to move it to the main one.
---@type tw.View<tw.InRealm>
builtin.InRealm = of_host("component", "in-realm", { realm = entity })

---@class tw.Observer

---Tiers are measured from entities with this tag.
---@type tw.View<tw.Observer>
builtin.Observer = of_host("component", "observer", {})

---@class tw.Player
---@field id integer
---@field epoch integer
---@field key string
---@field role string

---On each player's entity, until their leave has been consumed.
---@type tw.View<tw.Player>
builtin.Player = of_host("component", "player", { id = u32, epoch = u32, key = key, role = word })

---@class tw.Owner
---@field player tw.Entity

---Gives an entity to a player.
---@type tw.View<tw.Owner>
builtin.Owner = of_host("component", "owner", { player = entity })

---@class tw.ChildOf
---@field parent tw.Entity

---Makes an entity a child, which is despawned with its parent and has its parent's owner and realm.
---@type tw.View<tw.ChildOf>
builtin.ChildOf = of_host("component", "child-of", { parent = types.field(entity, { index = true }) })

---@class tw.InGroup
---@field group tw.Entity

---Puts the player who owns the entity in a group. Any entity can stand for a group.
---@type tw.View<tw.InGroup>
builtin.InGroup = of_host("component", "in-group", { group = entity })

---@class tw.VisibleOnlyTo
---@field group tw.Entity

---Hides an entity and its children from all players but its owner and one group.
---@type tw.View<tw.VisibleOnlyTo>
builtin.VisibleOnlyTo = of_host("component", "visible-only-to", { group = entity })

---@class tw.AlwaysVisibleTo
---@field group tw.Entity

---Shows an entity and its children to one group, at any distance.
---@type tw.View<tw.AlwaysVisibleTo>
builtin.AlwaysVisibleTo = of_host("component", "always-visible-to", { group = entity })

---@class tw.CriticalOverload
---@field multiplier integer

---Sent each time the shard enters `player-shedding`.
---@type tw.View<tw.CriticalOverload>
builtin.CriticalOverload = of_host("event", "critical-overload", { multiplier = u32 })

---@class tw.PlayerJoined
---@field player tw.Entity
---@field epoch integer
---@field key string
---@field role string
---@field data string

---A player was admitted. `data` is the ticket's.
---@type tw.View<tw.PlayerJoined>
builtin.PlayerJoined = of_host("event", "player-joined", {
  player = entity,
  epoch = u32,
  key = key,
  role = word,
  data = types.string(4096),
})

---@class tw.PlayerLeft
---@field player tw.Entity
---@field key string
---@field reason string

---A player has gone. Their entity can still be read.
---@type tw.View<tw.PlayerLeft>
builtin.PlayerLeft = of_host("event", "player-left", { player = entity, key = key, reason = word })

---@class tw.PlayerInput
---@field player tw.Entity
---@field sequence integer
---@field data string

---A message from a client. Trust nothing in its data.
---@type tw.View<tw.PlayerInput>
builtin.PlayerInput = of_host("event", "player-input", { player = entity, sequence = u32, data = types.bytes(1024) })

---@class tw.ConnectionChanged
---@field player tw.Entity
---@field connected boolean

---A player's connection has broken and their seat is held, or they have resumed it.
---@type tw.View<tw.ConnectionChanged>
builtin.ConnectionChanged = of_host("event", "connection-changed", { player = entity, connected = bool })

---@class tw.TransferFailed
---@field player tw.Entity
---@field reason string

---A transfer came to nothing, and the player is still here.
---@type tw.View<tw.TransferFailed>
builtin.TransferFailed = of_host("event", "transfer-failed", { player = entity, reason = word })

---@class tw.Character
---@field key string

---On each character that the shard holds. Despawning one saves and releases it, as does its owner's leave or transfer.
---@type tw.View<tw.Character>
builtin.Character = of_host("component", "character", { key = types.field(key, { index = true }) })

---@class tw.LoadCharacter
---@field player tw.Entity
---@field key string

---Emit it to get a character. `tw.CharacterLoaded` or `tw.CharacterFailed` follows.
---@type tw.View<tw.LoadCharacter>
builtin.LoadCharacter = of_host("event", "load-character", { player = entity, key = key })

---@class tw.CharacterLoaded
---@field player tw.Entity
---@field key string
---@field character tw.Entity
---@field created boolean

---A character is in the world. If it was `created`, it has none of the game's components yet.
---@type tw.View<tw.CharacterLoaded>
builtin.CharacterLoaded =
  of_host("event", "character-loaded", { player = entity, key = key, character = entity, created = bool })

---@class tw.CharacterFailed
---@field player tw.Entity
---@field key string
---@field reason string

---A character could not be loaded, or has been taken from this shard.
---@type tw.View<tw.CharacterFailed>
builtin.CharacterFailed = of_host("event", "character-failed", { player = entity, key = key, reason = word })

---@class tw.DrainStarted
---@field seconds integer

---Nobody else will be admitted. `seconds` is the time until the deadline.
---@type tw.View<tw.DrainStarted>
builtin.DrainStarted = of_host("event", "drain-started", { seconds = u32 })

---@class tw.AssetChanged
---@field name string

---An asset was added, altered or removed.
---@type tw.View<tw.AssetChanged>
builtin.AssetChanged = of_host("event", "asset-changed", { name = types.string(1024) })

---@class tw.Answer
---@field ask integer
---@field subject tw.Entity
---@field tag integer
---@field status integer
---@field failure string
---@field body string

---What came of one of this plugin's asks. With no answer, `status` is 0 and `failure` says why.
---@type tw.View<tw.Answer>
builtin.Answer = of_host("event", "answer", {
  ask = u64,
  subject = entity,
  tag = u32,
  status = u16,
  failure = key,
  body = types.bytes(16000),
})

return builtin
