// The components and events that the host defines.

#ifndef TICKWRIGHT_BUILTIN_H
#define TICKWRIGHT_BUILTIN_H

#include "data.h"

// clang-format off

/// Makes an entity a realm: a separate space with a grid of its own. Despawning it despawns all
/// that is in it. While it has no observer, its entities get a turn in one run out of `divisor`.
TW_COMPONENT(tw_realm, "tickwright.realm", .required = true,
             (TW_U32, divisor),
             (TW_STRING(32), kind));

/// Insert it to move an entity to a realm, and remove it to move the entity to the main one.
TW_COMPONENT(tw_in_realm, "tickwright.in-realm", .required = true,
             (TW_ENTITY, realm));

/// Tiers are measured from entities with this tag. A player sees what is near those that they own.
TW_COMPONENT(tw_observer, "tickwright.observer", .required = true);

/// On each player's entity, until their leave has been consumed. `key` is who they are on any shard
/// and any day, `id` counts this world's joins, and each transfer raises `epoch`.
TW_COMPONENT(tw_player, "tickwright.player", .required = true,
             (TW_U32, id),
             (TW_U32, epoch),
             (TW_STRING(128), key),
             (TW_STRING(32), role));

/// Gives an entity to a player. A player's own entity needs none.
TW_COMPONENT(tw_owner, "tickwright.owner", .required = true,
             (TW_ENTITY, player));

/// Makes an entity a child, which is despawned with its parent and has its parent's owner and
/// realm. Insert it to move the child, and remove it to set the child free.
TW_COMPONENT(tw_child_of, "tickwright.child-of", .required = true,
             (TW_ENTITY, parent, .index = true));

/// Puts the player who owns the entity in a group. Any entity can stand for a group.
TW_COMPONENT(tw_in_group, "tickwright.in-group", .required = true,
             (TW_ENTITY, group));

/// Hides an entity and its children from all players but its owner and one group.
TW_COMPONENT(tw_visible_only_to, "tickwright.visible-only-to", .required = true,
             (TW_ENTITY, group));

/// Shows an entity and its children to one group, at any distance.
TW_COMPONENT(tw_always_visible_to, "tickwright.always-visible-to", .required = true,
             (TW_ENTITY, group));

/// On each character that the shard holds. Despawning a character saves and releases it, as does
/// the leave or the transfer of its owner.
TW_COMPONENT(tw_character, "tickwright.character", .required = true,
             (TW_STRING(128), key, .index = true));

/// Emit it to get a character. `tw_character_loaded` or `tw_character_failed` follows.
TW_EVENT(tw_load_character, "tickwright.load-character", .required = true,
         (TW_ENTITY, player),
         (TW_STRING(128), key));

/// A character is in the world. If it was `created`, it has none of the game's components yet.
TW_EVENT(tw_character_loaded, "tickwright.character-loaded", .required = true,
         (TW_ENTITY, player),
         (TW_STRING(128), key),
         (TW_ENTITY, character),
         (TW_BOOL, created));

/// A character could not be loaded, or has been taken from this shard.
TW_EVENT(tw_character_failed, "tickwright.character-failed", .required = true,
         (TW_ENTITY, player),
         (TW_STRING(128), key),
         (TW_STRING(32), reason));

/// Sent once each time the shard enters `TW_LEVEL_PLAYER_SHEDDING`.
TW_EVENT(tw_critical_overload, "tickwright.critical-overload", .required = true,
         (TW_U32, multiplier));

/// A player was admitted. `data` is the ticket's: a string as it is, and anything else as JSON.
TW_EVENT(tw_player_joined, "tickwright.player-joined", .required = true,
         (TW_ENTITY, player),
         (TW_U32, epoch),
         (TW_STRING(128), key),
         (TW_STRING(32), role),
         (TW_STRING(4096), data));

/// A player has gone. Their entity can still be read.
TW_EVENT(tw_player_left, "tickwright.player-left", .required = true,
         (TW_ENTITY, player),
         (TW_STRING(128), key),
         (TW_STRING(32), reason));

/// A message from a client. Trust nothing in its data.
TW_EVENT(tw_player_input, "tickwright.player-input", .required = true,
         (TW_ENTITY, player),
         (TW_U32, sequence),
         (TW_BYTES(1024), data));

/// A player's connection has broken and their seat is held, or they have resumed it.
TW_EVENT(tw_connection_changed, "tickwright.connection-changed", .required = true,
         (TW_ENTITY, player),
         (TW_BOOL, connected));

/// A `tw_transfer` came to nothing, and the player is still here.
TW_EVENT(tw_transfer_failed, "tickwright.transfer-failed", .required = true,
         (TW_ENTITY, player),
         (TW_STRING(32), reason));

/// Nobody else will be admitted. `seconds` is the time until the deadline.
TW_EVENT(tw_drain_started, "tickwright.drain-started", .required = true,
         (TW_U32, seconds));

/// A deploy or a restart has added, altered or removed an asset.
TW_EVENT(tw_asset_changed, "tickwright.asset-changed", .required = true,
         (TW_STRING(1024), name));

/// What came of one of this plugin's asks. With no answer, `status` is 0 and `failure` says why.
TW_EVENT(tw_answer, "tickwright.answer", .required = true,
         (TW_U64, ask),
         (TW_ENTITY, subject),
         (TW_U32, tag),
         (TW_U16, status),
         (TW_STRING(128), failure),
         (TW_BYTES(16000), body));

// clang-format on

#endif
