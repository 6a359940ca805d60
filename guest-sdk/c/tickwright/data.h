// Declares the structs that a plugin shares with the host. They can go in a header.
//
//     TW_COMPONENT(Health, "arena.health", .replicate = TW_TO_NEARBY,
//                  (TW_F32, points, .required = true),
//                  (TW_U8, shields, .initial = 3, .was = "armour"));
//
// After the names come options (see `tw_data_options`) and fields, in any order. A field is
// `(type, name, options...)`; see `tw_field_options`. Each declaration makes the struct `T`, and
// `T T_defaults(void)`, which has each field at its `.initial` value or else zero.

#ifndef TICKWRIGHT_DATA_H
#define TICKWRIGHT_DATA_H

#include "fields.h"

/// Which players are sent a field. Each includes those before it.
typedef enum { TW_TO_NOBODY = 1, TW_TO_OWNER, TW_TO_NEARBY, TW_TO_EVERYBODY } tw_audience;

/// What becomes of an event that a hook has not had in time.
typedef enum { TW_HOOK_DROP = 1, TW_HOOK_PASS } tw_hook_fallback;

typedef struct {
    /// Another view must define the name and every field, which makes a typo an error.
    bool required;
    /// For all of the fields, or for the tag. A resource can go to everybody only.
    tw_audience replicate;
    /// Lets systems hook this event.
    tw_hook_fallback hooks;
    /// How long the event waits for a hook. It is wide so that one out of range can be refused.
    int64_t wait_ticks;
    /// Clients get its floats as multiples of this, in fewer bytes.
    double precision;
    /// Entities with it are sent this many times as often, when a client's budget is short.
    double importance;
    /// For an event that is replicated: the entity field that decides who gets it.
    const char *about;
    /// Clients may send this event. The host fills in its entity field `player` with the sender.
    bool from_clients;
    /// This component is saved with any character that it is on, or on a child of.
    bool persist;
    /// No consumer or client gets this event while a crash can undo the tick that emitted it.
    bool durable;
} tw_data_options;

/// A field also takes `.initial`, its default, which is written as an initialiser of its type.
typedef struct {
    /// The host's name for it, where that is not the member's.
    const char *name;
    /// Names that it used to have, separated by commas.
    const char *was;
    /// Another view must define it.
    bool required;
    tw_audience replicate;
    /// Keeps the component's entities in the order of this field, for `TW_INDEX`.
    bool index;
    /// An index in which no two entities may have one value, other than the default.
    bool unique;
    double precision;
} tw_field_options;

/// Data on an entity. With no fields it is a tag. It also makes the types of the parameters that
/// reach it, for passing them to functions: `T_lookup`, `T_writer`, `T_nearby`, `T_by_FIELD`,
/// `T_inserter`, `T_remover`, `T_commands` and `T_removals`, and those of their results: `T_found`,
/// `T_neighbourhoods` and `T_matches`.
#define TW_COMPONENT(T, ...)                                                                       \
    TW__DATA(T, TW__COMPONENT, __VA_ARGS__, );                                                     \
    typedef TW__FOUND(T) T##_found;                                                                \
    typedef TW__NEIGHBOURHOODS(T) T##_neighbourhoods;                                              \
    typedef TW__HANDLE(T *readable; T##_found * found) T##_lookup;                                 \
    typedef TW__HANDLE(T *readable; T##_found * found; T * writable) T##_writer;                   \
    typedef TW__HANDLE(T##_neighbourhoods *searchable) T##_nearby;                                 \
    typedef TW__MATCHES(T) T##_matches;                                                            \
    TW__EACH_WITH(T, TW__INDEX_TYPE, TW__EACH(TW__TYPE_AND_MEMBER, TW__DROP, __VA_ARGS__, ))       \
    typedef TW__REMOVALS_OF(T) T##_removals;                                                       \
    typedef struct {                                                                               \
        TW__HANDLE(T *insertable);                                                                 \
        tw__port *removable;                                                                       \
    } T##_commands;                                                                                \
    typedef TW__HANDLE(T *insertable) T##_inserter;                                                \
    typedef TW__HANDLE(tw__port *removable) T##_remover

/// One value for the world, or a system's private state.
#define TW_RESOURCE(T, ...) TW__DATA(T, TW__RESOURCE, __VA_ARGS__, )

/// A message between systems. It also makes the types `T_events`, `T_emitter`, `T_hook` and
/// `T_timers`.
#define TW_EVENT(T, ...)                                                                           \
    TW__DATA(T, TW__EVENT, __VA_ARGS__, );                                                         \
    typedef TW__EVENTS(T) T##_events;                                                              \
    typedef TW__HOOKED_EVENTS(T) T##_hook;                                                         \
    typedef TW__HANDLE(T *delayable) T##_timers;                                                   \
    typedef TW__HANDLE(T *emittable) T##_emitter

/// Keys of the plugin's table in the config. It has fields, but no name of its own.
#define TW_SETTINGS(T, ...) TW__DATA(T, TW__SETTINGS, "settings", __VA_ARGS__, )

typedef enum { TW__COMPONENT, TW__RESOURCE, TW__EVENT, TW__SETTINGS } tw__data_kind;
typedef struct tw__port tw__port;
typedef struct tw__view tw__view;

typedef struct {
    tw__data_kind kind;
    const char *name;
    size_t row_bytes;
    void (*fill_defaults)(void *row);
    // Leaves the padding of `to` alone. Neither needs to be aligned. NULL copies whole rows.
    void (*copy_fields)(void *to, const void *from);
    // Whether `tw__is_tidied` holds for any of its fields.
    bool (*has_tidied_field)(void);
    void (*describe)(tw__view *view);
} tw__type;

typedef struct {
    const char *member;
    size_t offset, bytes;
    tw__spelling type;
    tw_field_options options;
} tw__field;

void tw__describe_options(tw__view *view, tw_data_options options);
void tw__describe_field(tw__view *view, tw__field field);

// Only `port` is ever set. The other members tell macros what the handle may do, and to what type.
#define TW__HANDLE(abilities)                                                                      \
    union {                                                                                        \
        tw__port *port;                                                                            \
        abilities;                                                                                 \
    }

#define TW__FOUND(T)                                                                               \
    struct {                                                                                       \
        const bool *found;                                                                         \
        T *rows;                                                                                   \
    }

#define TW__NEIGHBOURHOODS(T)                                                                      \
    struct {                                                                                       \
        size_t length;                                                                             \
        const size_t *starts;                                                                      \
        const tw_entity *entities;                                                                 \
        const float (*offsets)[3];                                                                 \
        const T *rows;                                                                             \
    }

#define TW__MATCHES(T)                                                                             \
    struct {                                                                                       \
        size_t length;                                                                             \
        const tw_entity *entities;                                                                 \
        const T *rows;                                                                             \
    }

#define TW__REMOVALS_OF(T)                                                                         \
    struct {                                                                                       \
        size_t length;                                                                             \
        const tw_entity *entities;                                                                 \
        const bool *despawned;                                                                     \
        const T *rows;                                                                             \
        tw__port *consumer;                                                                        \
    }

// The preprocessor cannot read a field's options, so every field gets the type of an index.
#define TW__TYPE_AND_MEMBER(type, ...) (type, TW__FIRST(__VA_ARGS__, ~)),
#define TW__INDEX_TYPE(T, type, member, ...)                                                       \
    typedef TW__HANDLE(T##_matches *matches; __typeof__(((T *)0)->member) *key;                    \
                       char(*c_string)[(TW__TEXT_CAPACITY type) + 1]) T##_by_##member;

// `__extension__` allows a tag's empty struct, which takes no bytes, as its rows must.
#define TW__DATA(T, kind, name, ...)                                                               \
    __extension__ typedef struct T {                                                               \
        TW__MEMBERS(TW__EACH(TW__MEMBER, TW__DROP, __VA_ARGS__))                                   \
    } T;                                                                                           \
    static inline void tw__fill_##T(void *tw__bytes) {                                             \
        T *tw__row TW__UNUSED = (T *)__builtin_memset(tw__bytes, 0, sizeof(T));                    \
        TW__EACH(TW__FILL, TW__DROP, __VA_ARGS__)                                                  \
    }                                                                                              \
    TW__UNUSED static inline T T##_defaults(void) {                                                \
        T tw__row;                                                                                 \
        tw__fill_##T(&tw__row);                                                                    \
        return tw__row;                                                                            \
    }                                                                                              \
    static inline void tw__copy_##T(void *tw__to TW__UNUSED, const void *tw__from TW__UNUSED) {    \
        T *tw__row TW__UNUSED = NULL;                                                              \
        TW__EACH(TW__COPY, TW__DROP, __VA_ARGS__)                                                  \
    }                                                                                              \
    static inline bool tw__is_tidied_##T(void) {                                                   \
        return false TW__EACH(TW__OR_TIDIED, TW__DROP, __VA_ARGS__);                               \
    }                                                                                              \
    static inline void tw__describe_##T(tw__view *tw__of) {                                        \
        T *tw__row TW__UNUSED = NULL;                                                              \
        tw_data_options tw__options = {0};                                                         \
        TW__EACH(TW__DROP, TW__SET_OPTION, __VA_ARGS__)                                            \
        tw__describe_options(tw__of, tw__options);                                                 \
        TW__EACH(TW__DESCRIBE, TW__DROP, __VA_ARGS__)                                              \
    }                                                                                              \
    TW__UNUSED static const tw__type tw__type_##T = {                                              \
        kind, name, sizeof(T), tw__fill_##T, tw__copy_##T, tw__is_tidied_##T, tw__describe_##T}

#define TW__SET_OPTION(assignment) tw__options assignment;
#define TW__MEMBER(type, ...) TW__FIRST type TW__FIRST(__VA_ARGS__, ~);

// `tw_field_options` with an `initial` of the member's own type. A field can be as large as the
// stack, and only with `initial` first does the optimiser do without a copy of it there.
#define TW__GIVEN(member, ...)                                                                     \
    const struct {                                                                                 \
        __typeof__(tw__row->member) initial;                                                       \
        const char *name, *was;                                                                    \
        bool required;                                                                             \
        tw_audience replicate;                                                                     \
        bool index, unique;                                                                        \
        double precision;                                                                          \
        bool present;                                                                              \
    } tw__given = {.present = true, __VA_ARGS__}

#define TW__FILL(type, ...) TW__FILL_(__VA_ARGS__, )
#define TW__FILL_(member, ...)                                                                     \
    {                                                                                              \
        TW__GIVEN(member, __VA_ARGS__);                                                            \
        __builtin_memcpy(&tw__row->member, &tw__given.initial, sizeof tw__row->member);            \
    }

#define TW__COPY(type, ...) TW__COPY_(TW__FIRST(__VA_ARGS__, ~))
#define TW__COPY_(member)                                                                          \
    __builtin_memcpy((char *)tw__to + offsetof(__typeof__(*tw__row), member),                      \
                     (const char *)tw__from + offsetof(__typeof__(*tw__row), member),              \
                     sizeof tw__row->member);

#define TW__OR_TIDIED(type, ...) || tw__is_tidied((tw__spelling)TW__SPELLING_OF(type))

#define TW__DESCRIBE(type, ...) TW__DESCRIBE_(type, __VA_ARGS__, )
#define TW__DESCRIBE_(type, member, ...)                                                           \
    {                                                                                              \
        TW__GIVEN(member, __VA_ARGS__);                                                            \
        tw__describe_field(                                                                        \
            tw__of, (tw__field){                                                                   \
                        #member,                                                                   \
                        offsetof(__typeof__(*tw__row), member),                                    \
                        sizeof tw__row->member,                                                    \
                        TW__SPELLING_OF(type),                                                     \
                        {tw__given.name, tw__given.was, tw__given.required, tw__given.replicate,   \
                         tw__given.index, tw__given.unique, tw__given.precision},                  \
                    });                                                                            \
    }

#endif
