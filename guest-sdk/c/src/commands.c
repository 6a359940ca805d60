// Commands. Single ones collect in a buffer, and go to the host together.

#include "runtime.h"

// Enough to make the call to the host cheap, and few enough for a flood to meet its limit.
// An insert of the largest component fits too, so that the host can join it to a spawn.
enum { BUFFER_BYTES = (16 << 10) + 16 };

static char buffer[BUFFER_BYTES];
static size_t used;
// Of the next spawn. `first` is 0 until the host has been asked.
static tw_spawned next_ids;

static void submit(void) {
    if (used > 0) tw__host_submit(buffer, used);
    used = 0;
}

void tw__hand_over_commands(void) {
    submit();
    next_ids.first = 0;
}

// Queues a command, and gives the place for its arguments.
static char *queue(const tw__port *port, size_t argument_bytes) {
    if (used + 1 + argument_bytes > BUFFER_BYTES) submit();
    char *command = buffer + used;
    used += 1 + argument_bytes;
    command[0] = (char)port->index;
    return command + 1;
}

static char *queue_for(const tw__port *port, tw_entity entity, size_t row_bytes) {
    char *arguments = queue(port, sizeof entity + row_bytes);
    memcpy(arguments, &entity, sizeof entity);
    return arguments + sizeof entity;
}

static size_t bundle_bytes(const tw__type *const *bundle) {
    size_t bytes = 0;
    for (size_t i = 0; bundle[i]; i++) bytes += bundle[i]->row_bytes;
    return bytes;
}

static void copy_or_fill(const tw__type *type, void *to, const void *row) {
    if (row) {
        tw__copy_fields(type, to, row);
    } else {
        tw__mark mark = tw__mark_scratch();
        tw__copy_fields(type, to, tw__rows_or_defaults(type, 1, NULL));
        tw__release_scratch(mark);
    }
}

tw_entity tw__spawn(const tw__port *port, const void *const *rows) {
    const tw__type *const *bundle = port->access->bundle;
    size_t bytes = bundle_bytes(bundle);
    if (bytes >= BUFFER_BYTES) return tw__spawn_many(port, 1, rows).first;

    if (next_ids.first == 0) tw__host_next_ids(&next_ids);
    char *next = queue(port, bytes);
    for (size_t i = 0; bundle[i]; next += bundle[i++]->row_bytes) {
        copy_or_fill(bundle[i], next, rows[i]);
    }
    next_ids.first += next_ids.step;
    return next_ids.first - next_ids.step;
}

tw_spawned tw__spawn_many(const tw__port *port, size_t count, const void *const *columns) {
    const tw__type *const *bundle = port->access->bundle;
    tw__mark mark = tw__mark_scratch();
    size_t bytes = tw__bytes_of(count, bundle_bytes(bundle));
    char *joined = tw__allocate(bytes), *next = joined;
    for (size_t i = 0; bundle[i]; i++) {
        size_t column_bytes = count * bundle[i]->row_bytes;
        memcpy(next, tw__rows_or_defaults(bundle[i], count, columns[i]), column_bytes);
        next += column_bytes;
    }
    tw_spawned spawned;
    tw__hand_over_commands();
    tw__host_spawn(port->index, count, joined, bytes, &spawned);
    tw__release_scratch(mark);
    return spawned;
}

void tw__insert(const tw__port *port, tw_entity entity, const void *row) {
    const tw__type *type = port->access->type;
    if (sizeof entity + type->row_bytes >= BUFFER_BYTES) {
        tw__insert_many(port, 1, &entity, row);
    } else {
        copy_or_fill(type, queue_for(port, entity, type->row_bytes), row);
    }
}

void tw__insert_many(const tw__port *port, size_t count, const tw_entity *entities,
                     const void *rows) {
    const tw__type *type = port->access->type;
    tw__mark mark = tw__mark_scratch();
    tw__hand_over_commands();
    tw__host_insert(port->index, entities, count, tw__rows_or_defaults(type, count, rows),
                    tw__bytes_of(count, type->row_bytes));
    tw__release_scratch(mark);
}

void tw__remove(const tw__port *port, tw_entity entity) { queue_for(port, entity, 0); }

void tw__remove_many(const tw__port *port, size_t count, const tw_entity *entities) {
    tw__hand_over_commands();
    tw__host_remove(port->index, entities, count);
}

void tw_despawn(tw_despawner despawner, tw_entity entity) { queue_for(despawner.port, entity, 0); }

void tw_despawn_many(tw_despawner despawner, size_t count, const tw_entity *entities) {
    tw__hand_over_commands();
    tw__host_despawn(despawner.port->index, entities, count);
}

tw_entity tw__start_timer(const tw__port *port, double seconds, const void *row) {
    const tw__type *type = port->access->type;
    tw__mark mark = tw__mark_scratch();
    tw__hand_over_commands();
    tw_entity timer = tw__host_start_timer(port->index, seconds, tw__rows_or_defaults(type, 1, row),
                                           type->row_bytes);
    tw__release_scratch(mark);
    return timer;
}

void tw__cancel_timer(const tw__port *port, tw_entity timer) {
    tw__hand_over_commands();
    tw__host_cancel_timer(port->index, timer);
}
