// Acts on players and asks services. It all takes effect at the end of the tick if the run commits.
//
// A player is named by their entity, and nothing happens to one who has left.

#ifndef TICKWRIGHT_PLAYERS_H
#define TICKWRIGHT_PLAYERS_H

#include "access.h"

typedef struct {
    tw__port *port;
} tw_messenger;

/// A message is at most 64 KiB.
void tw_send(tw_messenger messenger, tw_entity player, size_t length, const void *message);
void tw_send_many(tw_messenger messenger, size_t count, const tw_entity *players, size_t length,
                  const void *message);
void tw_broadcast(tw_messenger messenger, size_t length, const void *message);

/// These make the message as `printf` would.
void tw_send_text(tw_messenger messenger, tw_entity player, const char *format, ...) TW__PRINTF(3);
void tw_broadcast_text(tw_messenger messenger, const char *format, ...) TW__PRINTF(2);

typedef struct {
    tw__port *port;
} tw_door;

/// Disconnects a player, with a last message of at most 1 KiB.
void tw_kick(tw_door door, tw_entity player, const char *message);
/// Marks a player as holding up a drain, or lifts the mark.
void tw_block_drain(tw_door door, tw_entity player, bool blocked);
/// Sends a player to one of the config's `[shards]`, with at most 4 KiB of data.
/// `tw_player_left` or `tw_transfer_failed` follows.
void tw_transfer(tw_door door, tw_entity player, const char *shard, const char *data);

typedef struct {
    tw__port *port;
} tw_asker;

typedef struct {
    /// As in HTTP. The default is `GET`.
    const char *method;
    /// Begins with `/`, which is the default.
    const char *path;
    /// At most 64 KiB.
    const void *body;
    size_t body_length;
    /// The answer repeats these two, which are the caller's to choose.
    tw_entity subject;
    uint32_t tag;
} tw_request;

/// Gives the ask's id. Exactly one `tw_answer` follows.
uint64_t tw_ask(tw_asker asker, tw_request request);

#endif
