// Finds entities by the value of a field, with no scan.
//
// A key is a value of the field's type or, for a string or bytes, a C string. One that is too long
// for the field finds nothing. A search gives a `T_matches` in scratch memory, whose `entities` and
// `rows` each have `length` items. They are as the run began, in order of key and then of id.

#ifndef TICKWRIGHT_INDEX_H
#define TICKWRIGHT_INDEX_H

#include "access.h"
#include "builtin.h"

/// A parameter of type `T_by_FIELD`, for a field that has `.index` or `.unique`.
#define TW_INDEX(T, field, name)                                                                   \
    (tw__value, T##_by_##field, name, {tw__at}, .usage = TW__INDEX, .type = &tw__type_##T,         \
     .member = #field)

/// A parameter for `tw_children_of`.
#define TW_CHILDREN(name) TW_INDEX(tw_child_of, parent, name)

/// The first entity with this key, or `TW_NO_ENTITY`.
///
/// For a unique field it also finds the entity that will have the key once this tick's commands so
/// far have applied. So in a serial system, a key that it does not find is free to take.
#define tw_index_get(index, ...)                                                                   \
    tw__index_get((index).port, TW__KEY(index, (__VA_ARGS__)), sizeof *(index).key)

/// Every entity with this key.
#define tw_index_find(index, ...)                                                                  \
    TW__AS_MATCHES(                                                                                \
        index, tw__index_find((index).port, TW__KEY(index, (__VA_ARGS__)), sizeof *(index).key))

/// At most `limit` entities whose keys are from `low` to `high`, both included, lowest first.
#define tw_index_between(index, low, high, limit) TW__BETWEEN(index, low, high, false, limit)
/// The same, highest first.
#define tw_index_between_descending(index, low, high, limit)                                       \
    TW__BETWEEN(index, low, high, true, limit)

/// The entities with the lowest keys, lowest first.
#define tw_index_lowest(index, limit)                                                              \
    TW__AS_MATCHES(index, tw__index_end((index).port, false, limit))
/// The entities with the highest keys, highest first.
#define tw_index_highest(index, limit)                                                             \
    TW__AS_MATCHES(index, tw__index_end((index).port, true, limit))

/// A parent's own children, in id order, as a `tw_child_of_matches`.
#define tw_children_of(children, parent) tw_index_find(children, parent)

typedef TW__MATCHES(void) tw__matches;

// In these, a key is NULL if it was too long.
tw_entity tw__index_get(const tw__port *port, const void *key, size_t key_bytes);
tw__matches tw__index_find(const tw__port *port, const void *key, size_t key_bytes);
tw__matches tw__index_between(const tw__port *port, const void *low, const void *high,
                              size_t key_bytes, bool descending, uint32_t limit);
tw__matches tw__index_end(const tw__port *port, bool descending, uint32_t limit);
// Gives the bytes of `key`, filled from `text` if there is one, or NULL if that is too long.
const void *tw__key(void *key, bool is_pointer, const char *text, size_t capacity);

#define TW__AS_MATCHES(index, found) TW__RETYPE(tw__matches, __typeof__(*(index).matches), found)
#define TW__BETWEEN(index, low, high, descending, limit)                                           \
    TW__AS_MATCHES(index,                                                                          \
                   tw__index_between((index).port, TW__KEY(index, (low)), TW__KEY(index, (high)),  \
                                     sizeof *(index).key, descending, limit))

#endif
