// How the host's calls reach a plugin's systems.

#include <stdio.h>
#include <stdlib.h>

#include "../tickwright/sets.h"
#include "runtime.h"

#define EXPORT(name) __attribute__((export_name("tickwright:plugin/systems@1.0.0#" name)))

typedef struct {
    const tw__system *system;
    // One for each access.
    tw__port *ports;
    size_t port_count;
} registered;

static registered *systems;
static size_t system_count;

void tw__register(const tw__system *system) {
    size_t count = 0;
    while (system->accesses[count].usage != TW__END) count++;
    tw__port *ports = calloc(count + 1, sizeof *ports);
    systems = realloc(systems, (system_count + 1) * sizeof *systems);
    if (!ports || !systems) tw__fail_with("it ran out of memory as it started");

    host_port next_index = 0;
    for (size_t i = 0; i < count; i++) {
        ports[i].access = &system->accesses[i];
        if (ports[i].access->usage >= TW__ENTITIES) ports[i].index = next_index++;
    }
    systems[system_count++] = (registered){system, ports, count};
}

static void open_column(tw__port *port) {
    host_optional_list column;
    tw__host_read_column(port->index, &column);
    port->rows = column.present ? column.list.items : NULL;
    port->length = column.present ? column.list.length : 0;
}

static void open_hook(tw__port *port) {
    host_events events;
    tw__host_take(port->index, &events);
    port->rows = events.rows.items;
    port->length = events.count;
    port->flags = tw_scratch(events.count, sizeof *port->flags);
}

static void open_removals(tw__port *port) {
    host_removals removals;
    tw__host_take_removed(port->index, &removals);
    port->entities = removals.entities.items;
    port->flags = removals.despawned.items;
    port->rows = removals.rows.items;
    port->length = removals.entities.length;
}

size_t tw__count_set(const tw__port *port) { return tw__host_count(port->index); }

static void open_ports(const registered *entry, bool with_query) {
    uint64_t random_streams = 0;
    for (tw__port *port = entry->ports; port < entry->ports + entry->port_count; port++) {
        host_list list;
        host_events events;
        switch (port->access->usage) {
        case TW__ENTITIES:
            if (!with_query) break;
            tw__host_read_entities(port->index, &list);
            port->rows = list.items;
            break;
        case TW__COLUMN:
            if (with_query) open_column(port);
            break;
        case TW__PRESENCE:
            if (!with_query) break;
            // It follows the column that it speaks of.
            tw__host_presence(port[-1].index, &list);
            port->rows = list.items;
            break;
        case TW__SHARED:
        case TW__PRIVATE:
        case TW__CONFIG:
            tw__host_read_value(port->index, &list);
            port->rows = list.items;
            break;
        case TW__CONSUMES:
            tw__host_take(port->index, &events);
            port->rows = events.rows.items;
            port->length = events.count;
            port->events_of_run = NULL;
            break;
        case TW__HOOK: open_hook(port); break;
        case TW__REMOVALS: open_removals(port); break;
        case TW__LOOKUP: tw__open_cache(port); break;
        case TW__EMITS: port->length = port->capacity = 0; break;
        case TW__RANDOM: port->random.state = tw__host_random_seed() ^ random_streams++; break;
        default: break;
        }
    }
}

static void close_ports(const registered *entry, bool with_writes) {
    for (tw__port *port = entry->ports; port < entry->ports + entry->port_count; port++) {
        const tw__access *access = port->access;
        // Even after a question, so that the host can refuse an event and not lose it.
        if (access->usage == TW__EMITS) tw__send_unsent_events(port);
        if (access->usage == TW__LOOKUP) tw__close_cache(port);
        if (!with_writes || access->mode != TW__WRITE) continue;
        if (access->usage == TW__COLUMN && port->length > 0) {
            tw__host_write_column(port->index, port->rows, port->length);
        } else if (access->usage == TW__SHARED || access->usage == TW__PRIVATE) {
            tw__host_write_value(port->index, port->rows, access->type->row_bytes);
        } else if (access->usage == TW__HOOK && port->length > 0) {
            tw__host_revise(port->index, port->rows, port->length * access->type->row_bytes,
                            port->flags, port->length);
        }
    }
    tw__hand_over_commands();
}

static void end_call(tw__mark start) {
    // The C library would otherwise hold what was printed until its buffer filled.
    fflush(stdout);
    tw__release_scratch(start);
}

static uint32_t ask(const registered *entry, tw__question question, float dt) {
    tw__mark start = tw__mark_scratch();
    open_ports(entry, false);
    uint32_t answer = entry->system->answer(entry->ports, question, dt);
    close_ports(entry, false);
    end_call(start);
    return answer;
}

EXPORT("declare") void tw__declare(void) {
    if (system_count == 0) {
        tw__fail_with("it declares no system; write one with `TW_SYSTEM`, in `plugin.c`, "
                      "`plugin.cpp` or another source in the same folder");
    }
    tw__mark start = tw__mark_scratch();
    for (size_t i = 0; i < system_count; i++) tw__declare_system(systems[i].system);
    end_call(start);
}

EXPORT("run") void tw__run(uint32_t system, uint32_t rows, float dt) {
    const registered *entry = &systems[system];
    tw__mark start = tw__mark_scratch();
    open_ports(entry, true);
    entry->system->run(entry->ports, rows, dt);
    close_ports(entry, true);
    end_call(start);
}

EXPORT("should-run") bool tw__should_run(uint32_t system, float dt) {
    return ask(&systems[system], TW__SHOULD_RUN, dt);
}

EXPORT("count-chunks") uint32_t tw__count_chunks(uint32_t system, float dt) {
    return ask(&systems[system], TW__HOW_MANY_CHUNKS, dt);
}
