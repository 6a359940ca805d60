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

typedef struct {
    /// Another view must define the name and every field, which makes a typo an error.
    bool required;
    /// For all of the fields, or for the tag. A resource can go to everybody only.
    tw_audience replicate;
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
} tw_field_options;

/// Data on an entity. With no fields it is a tag. It also makes the types of the parameters that
/// reach it, for passing them to functions: `T_lookup`, `T_writer`, `T_nearby`, `T_inserter` and
/// `T_remover`, and those of their results: `T_found` and `T_neighbourhoods`.
#define TW_COMPONENT(T, ...)                                                                       \
    TW__DATA(T, TW__COMPONENT, __VA_ARGS__, );                                                     \
    typedef TW__FOUND(T) T##_found;                                                                \
    typedef TW__NEIGHBOURHOODS(T) T##_neighbourhoods;                                              \
    typedef TW__HANDLE(T *readable; T##_found * found) T##_lookup;                                 \
    typedef TW__HANDLE(T *readable; T##_found * found; T * writable) T##_writer;                   \
    typedef TW__HANDLE(T##_neighbourhoods *searchable) T##_nearby;                                 \
    typedef TW__HANDLE(T *insertable) T##_inserter;                                                \
    typedef TW__HANDLE(tw__port *removable) T##_remover

/// One value for the world, or a system's private state.
#define TW_RESOURCE(T, ...) TW__DATA(T, TW__RESOURCE, __VA_ARGS__, )

/// A message between systems. It also makes the types `T_events` and `T_emitter`.
#define TW_EVENT(T, ...)                                                                           \
    TW__DATA(T, TW__EVENT, __VA_ARGS__, );                                                         \
    typedef TW__EVENTS(T) T##_events;                                                              \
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
    // Leaves the padding of `to` alone. Neither needs to be aligned.
    void (*copy_fields)(void *to, const void *from);
    // Whether it has a string, bytes or a list, whose unused part the host zeroes.
    bool (*has_bounded_field)(void);
    void (*describe)(tw__view *view);
} tw__type;

typedef struct {
    const char *member;
    size_t offset, bytes;
    const char *spelling;
    const size_t *bounds;
    tw_field_options options;
} tw__field;

void tw__describe_options(tw__view *view, tw_data_options options);
void tw__describe_field(tw__view *view, const tw__field *field);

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

#define TW__EVENTS(T)                                                                              \
    struct {                                                                                       \
        size_t length;                                                                             \
        const T *items;                                                                            \
        tw__port *consumer;                                                                        \
    }

// `__extension__` allows a tag's empty struct, which takes no bytes, as its rows must.
#define TW__DATA(T, kind, name, ...)                                                               \
    __extension__ typedef struct T {                                                               \
        TW__EACH(TW__MEMBER, TW__DROP, __VA_ARGS__)                                                \
    } T;                                                                                           \
    static inline void tw__fill_##T(void *tw__bytes) {                                             \
        T *tw__row TW__UNUSED = __builtin_memset(tw__bytes, 0, sizeof(T));                         \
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
    static inline bool tw__is_bounded_##T(void) {                                                  \
        return __builtin_strchr("" TW__EACH(TW__SPELL, TW__DROP, __VA_ARGS__), '<');               \
    }                                                                                              \
    static inline void tw__describe_##T(tw__view *tw__of) {                                        \
        T *tw__row TW__UNUSED = NULL;                                                              \
        tw_data_options tw__options = {0};                                                         \
        TW__EACH(TW__DROP, TW__SET_OPTION, __VA_ARGS__)                                            \
        tw__describe_options(tw__of, tw__options);                                                 \
        TW__EACH(TW__DESCRIBE, TW__DROP, __VA_ARGS__)                                              \
    }                                                                                              \
    TW__UNUSED static const tw__type tw__type_##T = {                                              \
        kind, name, sizeof(T), tw__fill_##T, tw__copy_##T, tw__is_bounded_##T, tw__describe_##T}

#define TW__SET_OPTION(assignment) tw__options assignment;
#define TW__MEMBER(type, ...) TW__FIRST type TW__FIRST(__VA_ARGS__, ~);

// `tw_field_options` with an `initial` of the member's own type.
#define TW__GIVEN(member, ...)                                                                     \
    const struct {                                                                                 \
        bool present;                                                                              \
        const char *name, *was;                                                                    \
        bool required;                                                                             \
        tw_audience replicate;                                                                     \
        __typeof__(tw__row->member) initial;                                                       \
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

#define TW__SPELL(type, ...) TW__SPELLING type

#define TW__DESCRIBE(type, ...) TW__DESCRIBE_(type, __VA_ARGS__, )
#define TW__DESCRIBE_(type, member, ...)                                                           \
    {                                                                                              \
        TW__GIVEN(member, __VA_ARGS__);                                                            \
        tw__describe_field(                                                                        \
            tw__of, &(tw__field){                                                                  \
                        #member,                                                                   \
                        offsetof(__typeof__(*tw__row), member),                                    \
                        sizeof tw__row->member,                                                    \
                        TW__SPELLING type,                                                         \
                        (const size_t[]){TW__BOUNDS type} + 1,                                     \
                        {tw__given.name, tw__given.was, tw__given.required, tw__given.replicate},  \
                    });                                                                            \
    }

#endif
