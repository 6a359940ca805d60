// Searches and events.

#include "runtime.h"

// Enough to make the call to the host cheap, and few enough for a flood to meet its limit.
enum { MOST_UNSENT_EVENTS = 256, MOST_UNSENT_BYTES = 32 << 10 };

static size_t bytes_of_rows(const tw__port *port, size_t count) {
    return tw__bytes_of(count, port->access->type->row_bytes);
}

const void *tw__rows_or_defaults(const tw__type *type, size_t count, const void *rows) {
    if (rows) return rows;
    size_t bytes = tw__bytes_of(count, type->row_bytes);
    char *defaults = tw__allocate(bytes);
    for (size_t at = 0; at < bytes; at += type->row_bytes) type->fill_defaults(defaults + at);
    return defaults;
}

static tw__neighbourhoods neighbourhoods_of(const host_neighbourhoods *found) {
    // With a 0 before the ends, the first centre is no special case.
    const uint32_t *ends = found->ends.items;
    size_t *starts = tw__allocate(tw__bytes_of(found->ends.length + 1, sizeof *starts));
    starts[0] = 0;
    for (size_t i = 0; i < found->ends.length; i++) starts[i + 1] = ends[i];
    return (tw__neighbourhoods){
        .length = found->entities.length,
        .starts = starts,
        .entities = found->entities.items,
        .offsets = (const float(*)[3])found->offsets.items,
        .rows = found->rows.items,
    };
}

tw__neighbourhoods tw__around(const tw__port *port, size_t count, const tw_entity *entities,
                              double radius, uint32_t limit) {
    host_neighbourhoods found;
    tw__send_all_writes();
    tw__host_around(port->index, entities, count, radius, limit, &found);
    return neighbourhoods_of(&found);
}

tw__neighbourhoods tw__near(const tw__port *port, tw_entity realm, size_t count,
                            const tw_point *points, double radius, uint32_t limit) {
    host_neighbourhoods found;
    tw__send_all_writes();
    tw__host_near(port->index, realm, points, count, radius, limit, &found);
    return neighbourhoods_of(&found);
}

tw__events tw__events_of_run(tw__port *port) {
    // Fetched once, since `TW_FOR` evaluates its list in every turn.
    if (!port->events_of_run) {
        host_events events;
        tw__host_peek(port->index, &events);
        port->events_of_run = events.rows.items;
        port->length_of_run = events.count;
    }
    return (tw__events){port->length_of_run, port->events_of_run, port};
}

uint64_t tw__dropped(const tw__port *port) { return tw__host_dropped(port->index); }

void tw__send_unsent_events(tw__port *port) {
    if (port->length == 0) return;
    tw__host_emit(port->index, port->length, port->rows, bytes_of_rows(port, port->length));
    port->length = 0;
}

void tw__make_room_to_emit(tw__port *port) {
    tw__send_unsent_events(port);
    if (port->capacity > 0) return;
    size_t fitting = MOST_UNSENT_BYTES / (port->access->type->row_bytes + 1) + 1;
    port->capacity = fitting < MOST_UNSENT_EVENTS ? fitting : MOST_UNSENT_EVENTS;
    port->rows = tw__allocate(bytes_of_rows(port, port->capacity));
}

void tw__emit_many(tw__port *port, size_t count, const void *rows) {
    tw__send_unsent_events(port);
    tw__mark mark = tw__mark_scratch();
    tw__host_emit(port->index, count, tw__rows_or_defaults(port->access->type, count, rows),
                  bytes_of_rows(port, count));
    tw__release_scratch(mark);
}
