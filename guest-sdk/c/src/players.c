// Messages, the door and services.

#include "../tickwright/players.h"
#include "runtime.h"

void tw_send_many(tw_messenger messenger, size_t count, const tw_entity *players, size_t length,
                  const void *message) {
    tw__host_send(messenger.port->index, players, count, message, length);
}

void tw_send(tw_messenger messenger, tw_entity player, size_t length, const void *message) {
    tw_send_many(messenger, 1, &player, length, message);
}

void tw_broadcast(tw_messenger messenger, size_t length, const void *message) {
    tw__host_broadcast(messenger.port->index, message, length);
}

void tw_send_text(tw_messenger messenger, tw_entity player, const char *format, ...) {
    tw__mark mark = tw__mark_scratch();
    FORMAT_ARGUMENTS(text, format);
    tw_send(messenger, player, text.length, text.items);
    tw__release_scratch(mark);
}

void tw_broadcast_text(tw_messenger messenger, const char *format, ...) {
    tw__mark mark = tw__mark_scratch();
    FORMAT_ARGUMENTS(text, format);
    tw_broadcast(messenger, text.length, text.items);
    tw__release_scratch(mark);
}

void tw_kick(tw_door door, tw_entity player, const char *message) {
    tw__host_kick(door.port->index, player, STRING(message));
}

void tw_block_drain(tw_door door, tw_entity player, bool blocked) {
    tw__host_block_drain(door.port->index, player, blocked);
}

void tw_transfer(tw_door door, tw_entity player, const char *shard, const char *data) {
    tw__host_transfer(door.port->index, player, STRING(shard), STRING(data));
}

uint64_t tw_ask(tw_asker asker, tw_request request) {
    if (request.body_length > 0 && !request.body) {
        tw__fail_with("it asked with a `body_length` but no `body`");
    }
    const char *method = request.method ? request.method : "GET";
    const char *path = request.path ? request.path : "/";
    tw__hand_over_commands();
    return tw__host_ask(asker.port->index, STRING(method), STRING(path), request.body,
                        request.body_length, request.subject, request.tag);
}
