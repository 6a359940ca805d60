// The parameters that a system can take. Each declares its access and names a variable, so the
// two cannot disagree. What they point to lasts until the system returns. `sets.h`, `index.h` and
// `commands.h` have more.

#ifndef TICKWRIGHT_ACCESS_H
#define TICKWRIGHT_ACCESS_H

#include "data.h"
#include "random.h"

// The query. Each column is an array of `rows` items. A snapshot sees the start of the tick, and
// so waits for no writer. An optional column is NULL in a batch whose entities lack it.

/// `const tw_entity *name`
#define TW_ENTITIES(name)                                                                          \
    (tw__query, const tw_entity *, name, TW__UNTYPED(tw__at->rows), .usage = TW__ENTITIES)
/// `const T *name`
#define TW_READ(T, name) TW__COLUMN_OF(tw__query, const, T, name, TW__READ, false)
#define TW_READ_OPTIONAL(T, name) TW__COLUMN_OF(tw__optional, const, T, name, TW__READ, true)
#define TW_SNAPSHOT(T, name) TW__COLUMN_OF(tw__query, const, T, name, TW__SNAPSHOT, false)
#define TW_SNAPSHOT_OPTIONAL(T, name)                                                              \
    TW__COLUMN_OF(tw__optional, const, T, name, TW__SNAPSHOT, true)
/// `T *name`, which goes back to the host when the system returns.
#define TW_WRITE(T, name) TW__COLUMN_OF(tw__query, , T, name, TW__WRITE, false)
#define TW_WRITE_OPTIONAL(T, name) TW__COLUMN_OF(tw__optional, , T, name, TW__WRITE, true)

/// Only entities that have `T`.
#define TW_WITH(T) (tw__filter, ~, ~, ~, .usage = TW__WITH, .type = &tw__type_##T)
/// Only entities that lack `T`.
#define TW_WITHOUT(T) (tw__filter, ~, ~, ~, .usage = TW__WITHOUT, .type = &tw__type_##T)
/// Only entities on which `T` was added, or altered by another system, since this one last ran.
/// Of several such filters, any one is enough.
#define TW_CHANGED(T) (tw__filter, ~, ~, ~, .usage = TW__CHANGED, .type = &tw__type_##T)

/// For `tw_get`: a component of any entity, by id.
#define TW_LOOKUP(T, name) TW__HANDLE_OF(T, lookup, name, TW__LOOKUP, TW__READ)
#define TW_LOOKUP_SNAPSHOT(T, name) TW__HANDLE_OF(T, lookup, name, TW__LOOKUP, TW__SNAPSHOT)
/// For `tw_get` and `tw_set`.
#define TW_LOOKUP_WRITE(T, name) TW__HANDLE_OF(T, writer, name, TW__LOOKUP, TW__WRITE)

/// For `tw_around` and `tw_near`: entities that have `T`, by distance.
#define TW_NEARBY(T, name) TW__HANDLE_OF(T, nearby, name, TW__NEARBY, TW__READ)
#define TW_NEARBY_SNAPSHOT(T, name) TW__HANDLE_OF(T, nearby, name, TW__NEARBY, TW__SNAPSHOT)

/// `const T *name`: a resource.
#define TW_RES(T, name) TW__VALUE_OF(const, T, name, TW__SHARED, TW__READ)
#define TW_RES_SNAPSHOT(T, name) TW__VALUE_OF(const, T, name, TW__SHARED, TW__SNAPSHOT)
/// `T *name`: a resource to change. Only a serial system can take one.
#define TW_RES_WRITE(T, name) TW__VALUE_OF(, T, name, TW__SHARED, TW__WRITE)
/// `T *name`: a resource that only this system sees, and that outlasts reloads and faults.
#define TW_STATE(T, name) TW__VALUE_OF(, T, name, TW__PRIVATE, TW__WRITE)
/// `const T *name`: `T`'s defaults, overlaid with `[plugins.NAME]` in the config.
#define TW_CONFIG(T, name) TW__VALUE_OF(const, T, name, TW__CONFIG, TW__READ)

/// This run's events, oldest first, as `name.length` and `name.items`. In a system with a query
/// they all come with the first batch.
#define TW_EVENTS(T, name) TW_EVENTS_UP_TO(T, name, 0)
/// The same, but a run takes at most `most`, and the rest wait.
#define TW_EVENTS_UP_TO(T, name, most)                                                             \
    (tw__value, T##_events, name,                                                                  \
     ((T##_events){tw__at->length, TW__UNTYPED(tw__at->rows), tw__at}), .usage = TW__CONSUMES,     \
     .type = &tw__type_##T, .limit = most)
/// For `tw_emit`.
#define TW_EMITS(T, name) TW__HANDLE_OF(T, emitter, name, TW__EMITS, TW__READ)
/// For `tw_start_timer` and `tw_cancel_timer`.
#define TW_TIMERS(T, name) TW__HANDLE_OF(T, timers, name, TW__TIMERS, TW__READ)
/// Events on their way to their consumers, as `name.length` and `name.items`, which can be changed.
/// Setting `name.cancelled[i]` cancels one. The event must have the option `.hooks`.
#define TW_HOOK(T, name)                                                                           \
    (tw__value, T##_hook, name,                                                                    \
     ((T##_hook){tw__at->length, TW__UNTYPED(tw__at->rows), tw__at->flags}), .usage = TW__HOOK,    \
     .type = &tw__type_##T, .mode = TW__WRITE)

/// The `name.length` entities that have lost `T`, oldest first: `name.entities`, whether each was
/// `name.despawned`, and their last `name.rows`. They wait and overflow as events do.
#define TW_REMOVALS(T, name) TW_REMOVALS_UP_TO(T, name, 0)
#define TW_REMOVALS_UP_TO(T, name, most)                                                           \
    (tw__value, T##_removals, name,                                                                \
     ((T##_removals){tw__at->length, tw__at->entities, tw__at->flags, TW__UNTYPED(tw__at->rows),   \
                     tw__at}),                                                                     \
     .usage = TW__REMOVALS, .type = &tw__type_##T, .limit = most)

/// For `tw_spawn`: makes entities with the components listed after `name`.
#define TW_SPAWNS(name, ...)                                                                       \
    (tw__value, TW_SPAWNER(__VA_ARGS__), name, TW__UNTYPED((void *)tw__at), .usage = TW__SPAWNS,   \
     .bundle = (const tw__type *const[]){TW__EACH(TW__DROP, TW__TYPE_OF, __VA_ARGS__) NULL})
/// For `tw_insert`.
#define TW_INSERTS(T, name) TW__HANDLE_OF(T, inserter, name, TW__INSERTS, TW__READ)
/// For `tw_remove`.
#define TW_REMOVES(T, name) TW__HANDLE_OF(T, remover, name, TW__REMOVES, TW__READ)
/// For `tw_despawn`.
#define TW_DESPAWNS(name) (tw__value, tw_despawner, name, {tw__at}, .usage = TW__DESPAWNS)

/// For `tw_send` and `tw_broadcast`.
#define TW_MESSAGES(name) (tw__value, tw_messenger, name, {tw__at}, .usage = TW__MESSAGES)
/// For `tw_kick`, `tw_block_drain` and `tw_transfer`. A limited plugin cannot have it.
#define TW_DOOR(name) (tw__value, tw_door, name, {tw__at}, .usage = TW__DOOR)
/// For `tw_ask`. The config must name the service and grant it to this plugin.
#define TW_ASKS(service_name, name)                                                                \
    (tw__value, tw_asker, name, {tw__at}, .usage = TW__ASKS, .service = service_name)

/// `tw_random *name`, which depends only on the world's seed, the tick, the system and the batch.
#define TW_RANDOM(name) (tw__value, tw_random *, name, &tw__at->random, .usage = TW__RANDOM)

/// The type of the parameter that `TW_SPAWNS` makes, for passing it to a function.
///
/// It is never called. A function type is the one way in C to name a list of types.
#define TW_SPAWNER(...)                                                                            \
    __typeof__(char (*const *)(tw__port * TW__EACH(TW__DROP, TW__POINTER_TO, __VA_ARGS__)))

typedef enum {
    TW__END,
    // These have no port at the host.
    TW__NOTHING,
    TW__PRESENCE,
    TW__RANDOM,
    TW__PREDICATE,
    TW__CHUNK_COUNT,
    // These have one.
    TW__ENTITIES,
    TW__COLUMN,
    TW__WITH,
    TW__WITHOUT,
    TW__CHANGED,
    TW__COUNTS,
    TW__ALL,
    TW__INDEX,
    TW__LOOKUP,
    TW__NEARBY,
    TW__SHARED,
    TW__PRIVATE,
    TW__CONFIG,
    TW__CONSUMES,
    TW__EMITS,
    TW__TIMERS,
    TW__HOOK,
    TW__REMOVALS,
    TW__SPAWNS,
    TW__INSERTS,
    TW__REMOVES,
    TW__DESPAWNS,
    TW__MESSAGES,
    TW__DOOR,
    TW__ASKS,
} tw__usage;

typedef enum { TW__READ, TW__SNAPSHOT, TW__WRITE } tw__mode;

typedef struct {
    tw__usage usage;
    tw__mode mode;
    bool optional;
    uint32_t limit;
    const tw__type *type;
    // Ends with NULL.
    const tw__type *const *bundle;
    const char *service;
    // An index's field, by its name in C.
    const char *member;
    // How many of the next accesses that have a port describe a whole set.
    uint32_t parts;
} tw__access;

// One access during one call.
struct tw__port {
    const tw__access *access;
    uint32_t index;
    // What the host gave or, for an emitter, what has yet to be sent.
    void *rows;
    size_t length, capacity;
    const void *events_of_run;
    size_t length_of_run;
    // For each row: a removal's entity, and whether it was despawned or a hook's event is
    // cancelled.
    const tw_entity *entities;
    bool *flags;
    tw_random random;
    // A look-up's, which lasts from call to call.
    struct tw__cache *cache;
};

// A parameter is (role, C type, name, its value given the port `tw__at`, its `tw__access`...).
#define TW__COLUMN_OF(role, qualifier, T, name, how, is_optional)                                  \
    (role, qualifier T *__restrict, name, TW__UNTYPED(tw__at->rows), .usage = TW__COLUMN,          \
     .type = &tw__type_##T, .mode = how, .optional = is_optional)
#define TW__VALUE_OF(qualifier, T, name, use, how)                                                 \
    (tw__value, qualifier T *__restrict, name, TW__UNTYPED(tw__at->rows), .usage = use,            \
     .type = &tw__type_##T, .mode = how)
#define TW__HANDLE_OF(T, handle, name, use, how)                                                   \
    (tw__value, T##_##handle, name, {tw__at}, .usage = use, .type = &tw__type_##T, .mode = how)
#define TW__TYPE_OF(T) &tw__type_##T,
#define TW__POINTER_TO(T) , const T *

#endif
