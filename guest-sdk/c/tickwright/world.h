// Look-ups, searches, events and commands. The first argument of each is a system's parameter.
//
// Rows are passed by pointer, or in C++ also by value, and copied at once. NULL stands for
// `T_defaults()`, and suits a tag. Results are in scratch memory. Single look-ups are served from a
// cache and single commands are buffered, so both are fast in a loop over rows. A search is a call
// to the host: give it many centres at once.

#ifndef TICKWRIGHT_WORLD_H
#define TICKWRIGHT_WORLD_H

#include "access.h"

/// Copies an entity's component to the last argument, unless that is NULL. False, with zeros, if
/// the entity is gone, is not there yet, or lacks it.
#define tw_get(lookup, entity, ...)                                                                \
    tw__get((lookup).port, entity, sizeof *(lookup).readable,                                      \
            TW__PLACE_LIKE((lookup).readable, __VA_ARGS__))

/// Gives a `T_found`: for each id, `found[i]`, and `rows[i]`, which is zeros if it was not.
#define tw_get_many(lookup, count, ...)                                                            \
    TW__RETYPE(tw__found, __typeof__(*(lookup).found),                                             \
               tw__get_many((lookup).port, count, __VA_ARGS__))

/// Overwrites an entity's component, and says whether it has one.
#define tw_set(lookup, entity, ...)                                                                \
    tw__set((lookup).port, entity, TW__ROW_LIKE((lookup).writable, __VA_ARGS__))

/// Writes a row to each entity, in order, and gives how many of them have the component.
#define tw_set_many(lookup, count, entities, ...)                                                  \
    tw__set_many((lookup).port, count, entities, TW__ROWS_LIKE((lookup).writable, __VA_ARGS__))

/// A place in a realm. `z` is 0 in a flat world.
typedef struct {
    double x, y, z;
} tw_point;

/// `tw_around(nearby, count, entities, radius, limit)`
///
/// At most `limit` entities within `radius` of each of `count` entities, nearest first, in its own
/// realm and leaving itself out.
///
/// Gives a `T_neighbourhoods`, in which `entities`, `offsets` (from the centre) and `rows` each
/// have `length` items. Centre `i` has those from `starts[i]` up to `starts[i + 1]`.
#define tw_around(nearby, ...)                                                                     \
    TW__RETYPE(tw__neighbourhoods, __typeof__(*(nearby).searchable),                               \
               tw__around((nearby).port, __VA_ARGS__))

/// `tw_near(nearby, realm, count, points, radius, limit)`
///
/// Like `tw_around`, for `tw_point`s in a realm. `TW_NO_ENTITY` is the main one.
#define tw_near(nearby, ...)                                                                       \
    TW__RETYPE(tw__neighbourhoods, __typeof__(*(nearby).searchable),                               \
               tw__near((nearby).port, __VA_ARGS__))

/// All of the run's events, the same in every batch, to hold each entity against each event.
#define tw_events_of_run(events)                                                                   \
    TW__RETYPE(tw__events, __typeof__((void)(events).items, (events)),                             \
               tw__events_of_run((events).consumer))

/// How many events or removals this system lost just before these, because their queue overflowed.
#define tw_dropped(events) tw__dropped((events).consumer)

/// Sends an event. Later systems get it in this tick, and earlier ones in the next.
#define tw_emit(emitter, ...)                                                                      \
    tw__emit((emitter).port, sizeof *(emitter).emittable,                                          \
             TW__ROW_LIKE((emitter).emittable, __VA_ARGS__))

#define tw_emit_many(emitter, count, ...)                                                          \
    tw__emit_many((emitter).port, count, TW__ROWS_LIKE((emitter).emittable, __VA_ARGS__))

/// Sends an event after `seconds` of simulated time, to the nearest tick, and at the soonest in the
/// next. Gives the timer's id, which a field can keep.
#define tw_start_timer(timers, seconds, ...)                                                       \
    tw__start_timer((timers).port, seconds, TW__ROW_LIKE((timers).delayable, __VA_ARGS__))

/// Stops a timer at the end of the tick. It does nothing if the timer has fired.
#define tw_cancel_timer(timers, timer)                                                             \
    ((void)sizeof(timers).delayable, tw__cancel_timer((timers).port, timer))

// Commands apply at the end of the tick, in order, and do nothing to an entity that is gone.

/// The ids of new entities.
typedef struct {
    tw_entity first;
    uint64_t step;
} tw_spawned;

static inline tw_entity tw_spawned_id(tw_spawned spawned, size_t index) {
    return spawned.first + spawned.step * index;
}

/// Spawns an entity from a pointer to each of the spawner's components. The id that it gives can be
/// stored or sent at once.
#define tw_spawn(spawner, ...)                                                                     \
    tw__spawn((const tw__port *)(spawner), TW__BUNDLE_ROW(spawner, __VA_ARGS__))

/// Spawns `count` entities from an array for each component, and gives a `tw_spawned`.
#define tw_spawn_many(spawner, count, ...)                                                         \
    tw__spawn_many((const tw__port *)(spawner), count, TW__BUNDLE_ROWS(spawner, __VA_ARGS__))

/// Adds a component, or overwrites this view's fields where it is there already.
#define tw_insert(inserter, entity, ...)                                                           \
    tw__insert((inserter).port, entity, TW__ROW_LIKE((inserter).insertable, __VA_ARGS__))

#define tw_insert_many(inserter, count, entities, ...)                                             \
    tw__insert_many((inserter).port, count, entities,                                              \
                    TW__ROWS_LIKE((inserter).insertable, __VA_ARGS__))

/// Takes a component away, with all of its fields, also other plugins'.
#define tw_remove(remover, entity) tw__remove((remover).removable, entity)
#define tw_remove_many(remover, count, ...) tw__remove_many((remover).removable, count, __VA_ARGS__)

typedef struct {
    tw__port *port;
} tw_despawner;

void tw_despawn(tw_despawner despawner, tw_entity entity);
void tw_despawn_many(tw_despawner despawner, size_t count, const tw_entity *entities);

typedef TW__FOUND(void) tw__found;
typedef TW__NEIGHBOURHOODS(void) tw__neighbourhoods;
typedef TW__EVENTS(void) tw__events;

// The entity's row until the port's next use, or NULL.
const void *tw__find(const tw__port *port, tw_entity entity);
tw__found tw__get_many(const tw__port *port, size_t count, const tw_entity *entities);
bool tw__set(const tw__port *port, tw_entity entity, const void *row);
size_t tw__set_many(const tw__port *port, size_t count, const tw_entity *entities,
                    const void *rows);
tw__neighbourhoods tw__around(const tw__port *port, size_t count, const tw_entity *entities,
                              double radius, uint32_t limit);
tw__neighbourhoods tw__near(const tw__port *port, tw_entity realm, size_t count,
                            const tw_point *points, double radius, uint32_t limit);
tw__events tw__events_of_run(tw__port *port);
uint64_t tw__dropped(const tw__port *port);
void tw__make_room_to_emit(tw__port *port);
void tw__emit_many(tw__port *port, size_t count, const void *rows);
tw_entity tw__start_timer(const tw__port *port, double seconds, const void *row);
void tw__cancel_timer(const tw__port *port, tw_entity timer);
tw_entity tw__spawn(const tw__port *port, const void *const *rows);
tw_spawned tw__spawn_many(const tw__port *port, size_t count, const void *const *columns);
void tw__insert(const tw__port *port, tw_entity entity, const void *row);
void tw__insert_many(const tw__port *port, size_t count, const tw_entity *entities,
                     const void *rows);
void tw__remove(const tw__port *port, tw_entity entity);
void tw__remove_many(const tw__port *port, size_t count, const tw_entity *entities);

// Inline, so that the copy has a known size.
static inline bool tw__get(const tw__port *port, tw_entity entity, size_t row_bytes, void *row) {
    const void *found = tw__find(port, entity);
    if (row && found) __builtin_memcpy(row, found, row_bytes);
    if (row && !found) __builtin_memset(row, 0, row_bytes);
    return found;
}

// Inline, so that the copy has a known size.
static inline void tw__emit(tw__port *port, size_t row_bytes, const void *row) {
    if (port->length == port->capacity) tw__make_room_to_emit(port);
    char *slot = (char *)port->rows + port->length++ * row_bytes;
    if (row) {
        __builtin_memcpy(slot, row, row_bytes);
    } else {
        port->access->type->fill_defaults(slot);
    }
}

#endif
