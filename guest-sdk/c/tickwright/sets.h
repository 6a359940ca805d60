// Whole sets: every entity that matches, at once, to count, sort or compare them.

#ifndef TICKWRIGHT_SETS_H
#define TICKWRIGHT_SETS_H

#include "access.h"

/// `TW_ALL(count, parts...)` gives `size_t count`, the size of the set. Its parts are those of a
/// query, apart from `TW_CHANGED`, and their arrays have `count` items.
///
///     TW_ALL(heroes, TW_ENTITIES(ids), TW_WRITE_OPTIONAL(Fame, fame), TW_WITH(Hero))
///
/// An optional column has a row for every entity, and comes with `const bool *has_NAME`, here
/// `has_fame`, to say which rows are real. A system can have several sets.
#define TW_ALL(...) TW__SET(__VA_ARGS__, )

// The host is asked only if the result is used, which in a question it seldom is.
__attribute__((pure)) size_t tw__count_set(const tw__port *port);

#define TW__SET(name, ...)                                                                         \
    TW__SET_(name, (0 TW__EACH(TW__PLUS_ONE, TW__DROP, __VA_ARGS__)),                              \
             (0 TW__EACH(TW__PLUS_ARRAY, TW__DROP, __VA_ARGS__)), __VA_ARGS__)

// A set with no array gets one more part, which says that it is only counted.
#define TW__SET_(name, given, arrays, ...)                                                         \
    (tw__value, size_t, name, tw__count_set(tw__at), .usage = TW__ALL,                             \
     .parts = given + (arrays == 0)),                                                              \
        TW__EACH(TW__PART, TW__NOT_A_PART, __VA_ARGS__)(                                           \
            tw__filter, ~, ~, ~, .usage = arrays == 0 ? TW__COUNTS : TW__NOTHING)

#define TW__PLUS_ONE(...) +1
#define TW__PLUS_ARRAY(role, ...) TW__SECOND(TW__IS_FILTER_##role, +1)
#define TW__IS_FILTER_tw__filter ~, +0

#define TW__PART(role, ...) TW__PART_##role(role, __VA_ARGS__)
#define TW__PART_tw__query(...) (__VA_ARGS__),
#define TW__PART_tw__filter(...) (__VA_ARGS__),
#define TW__PART_tw__optional(role, Type, name, ...)                                               \
    (role, Type, name, __VA_ARGS__),                                                               \
        (tw__query, const bool *, has_##name, TW__UNTYPED(tw__at->rows), .usage = TW__PRESENCE),
#define TW__PART_tw__value TW__NOT_A_PART
#define TW__PART_tw__predicate TW__NOT_A_PART
#define TW__PART_tw__count TW__NOT_A_PART
#define TW__PART_tw__definition TW__NOT_A_PART
#define TW__NOT_A_PART(...)                                                                        \
    (tw__filter, ~, ~, ~,                                                                          \
     .limit =                                                                                      \
         TW__DEMAND(0, "`TW_ALL` takes only ids, columns and filters; move the rest out of it")),

#endif
