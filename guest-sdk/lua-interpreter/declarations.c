// The interface `declarations`, as functions for Lua.

#include "arguments.h"

// clang-format off
#define CONSTRUCTORS(X) \
    X(new_view, WHOLE(1), TEXT(2), WHOLE(3)) \
    X(new_system, TEXT(1))

#define VIEW_METHODS(X) \
    X(define, WHOLE(1), TEXT(2), TEXT(3), WHOLE(4), TEXT(5)) \
    X(require, WHOLE(1), TEXT(2), TEXT(3), WHOLE(4)) \
    X(renamed_from, WHOLE(1), TEXT(2), TEXT(3)) \
    X(require_name, WHOLE(1)) \
    X(replicate, WHOLE(1), TEXT(2), WHOLE(3)) \
    X(precision, WHOLE(1), TEXT(2), NUMBER(3)) \
    X(importance, WHOLE(1), NUMBER(2)) \
    X(about, WHOLE(1), TEXT(2)) \
    X(from_clients, WHOLE(1)) \
    X(persist, WHOLE(1)) \
    X(durable, WHOLE(1)) \
    X(index_field, WHOLE(1), TEXT(2), FLAG(3)) \
    X(allow_hooks, WHOLE(1), WHOLE(2), WHOLE(3))

#define OPTIONS(X) \
    X(source, WHOLE(1), TEXT(2), WHOLE(3), TEXT(4)) \
    X(can_shed, WHOLE(1)) \
    X(startup, WHOLE(1)) \
    X(migration, WHOLE(1)) \
    X(validator, WHOLE(1)) \
    X(parallel, WHOLE(1)) \
    X(predicate, WHOLE(1)) \
    X(checkerboard, WHOLE(1)) \
    X(priority, WHOLE(1), WHOLE(2)) \
    X(tick_divisor, WHOLE(1), WHOLE(2)) \
    X(throttled_tick_divisor, WHOLE(1), WHOLE(2)) \
    X(tick_offset, WHOLE(1), WHOLE(2)) \
    X(entity_budget, WHOLE(1), WHOLE(2)) \
    X(deferral, WHOLE(1), WHOLE(2)) \
    X(min_chunk_size, WHOLE(1), WHOLE(2)) \
    X(pipeline, WHOLE(1), WHOLE(2)) \
    X(tier, WHOLE(1), WHOLE(2)) \
    X(cell_amortize, WHOLE(1), WHOLE(2)) \
    X(realm_rate, WHOLE(1), WHOLE(2)) \
    X(fuel_budget, WHOLE(1), WIDE(2)) \
    X(chunks_per_worker, WHOLE(1), NUMBER(2)) \
    X(realm, WHOLE(1), TEXT(2)) \
    X(phase, WHOLE(1), TEXT(2)) \
    X(after, WHOLE(1), TEXT(2)) \
    X(before, WHOLE(1), TEXT(2)) \
    X(requires, WHOLE(1), TEXT(2))

#define ACCESSES(X) \
    X(entities, WHOLE(1)) \
    X(counts, WHOLE(1)) \
    X(despawns, WHOLE(1)) \
    X(messages, WHOLE(1)) \
    X(door, WHOLE(1)) \
    X(all, WHOLE(1), WHOLE(2)) \
    X(with, WHOLE(1), WHOLE(2)) \
    X(without, WHOLE(1), WHOLE(2)) \
    X(changed, WHOLE(1), WHOLE(2)) \
    X(private_resource, WHOLE(1), WHOLE(2)) \
    X(settings, WHOLE(1), WHOLE(2)) \
    X(emits, WHOLE(1), WHOLE(2)) \
    X(hooks, WHOLE(1), WHOLE(2)) \
    X(timers, WHOLE(1), WHOLE(2)) \
    X(inserts, WHOLE(1), WHOLE(2)) \
    X(removes, WHOLE(1), WHOLE(2)) \
    X(nearby, WHOLE(1), WHOLE(2), WHOLE(3)) \
    X(lookup, WHOLE(1), WHOLE(2), WHOLE(3)) \
    X(shared_resource, WHOLE(1), WHOLE(2), WHOLE(3)) \
    X(consumes, WHOLE(1), WHOLE(2), WHOLE(3)) \
    X(removed, WHOLE(1), WHOLE(2), WHOLE(3)) \
    X(column, WHOLE(1), WHOLE(2), WHOLE(3), FLAG(4)) \
    X(index, WHOLE(1), WHOLE(2), TEXT(3)) \
    X(spawns, WHOLE(1), ITEMS(host_view, 2)) \
    X(asks, WHOLE(1), TEXT(2))

CONSTRUCTORS(DEFINE_WITH_INTEGER)
VIEW_METHODS(DEFINE_WITH_NO_RESULT)
OPTIONS(DEFINE_WITH_NO_RESULT)
ACCESSES(DEFINE_WITH_NO_RESULT)

const luaL_Reg twl_declaration_functions[] = {
    CONSTRUCTORS(REGISTER) VIEW_METHODS(REGISTER) OPTIONS(REGISTER) ACCESSES(REGISTER) {NULL, NULL},
};
// clang-format on
