// The types that a field can have, and checked ways to fill one.

#ifndef TICKWRIGHT_FIELDS_H
#define TICKWRIGHT_FIELDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "macros.h"

/// Names one entity for ever: an id is never reused, so a stale one finds nothing.
typedef uint64_t tw_entity;

/// The id of nobody, and of the main realm.
#define TW_NO_ENTITY ((tw_entity)0)

// A field type is (C type, its capacity as text or 0, the host's spelling, {0}, gaps...), with a
// `tw__gap` for each `#` or `@` in the spelling.
#define TW_BOOL (bool, 0, "bool", {0})
#define TW_U8 (uint8_t, 0, "u8", {0})
#define TW_U16 (uint16_t, 0, "u16", {0})
#define TW_U32 (uint32_t, 0, "u32", {0})
#define TW_U64 (uint64_t, 0, "u64", {0})
#define TW_I8 (int8_t, 0, "i8", {0})
#define TW_I16 (int16_t, 0, "i16", {0})
#define TW_I32 (int32_t, 0, "i32", {0})
#define TW_I64 (int64_t, 0, "i64", {0})
#define TW_F32 (float, 0, "f32", {0})
#define TW_F64 (double, 0, "f64", {0})
#define TW_ENTITY (tw_entity, 0, "entity", {0})

/// A C array of exactly `count` items.
#define TW_ARRAY(type, count)                                                                      \
    (__typeof__(TW__FIRST type[count]), 0, "[" TW__SPELLING type "; #]", TW__GAPS type, {count})

/// `struct { uint32_t length; char items[capacity]; }`: UTF-8, with no closing zero.
#define TW_STRING(capacity) (TW__BOUNDED(char, capacity), capacity, "string<#>", {0}, {capacity})

/// `struct { uint32_t length; uint8_t items[capacity]; }`
#define TW_BYTES(capacity) (TW__BOUNDED(uint8_t, capacity), capacity, "bytes<#>", {0}, {capacity})

/// `struct { uint32_t length; type items[capacity]; }`
#define TW_LIST(type, capacity)                                                                    \
    (TW__BOUNDED(TW__FIRST type, capacity), 0, "list<" TW__SPELLING type ", #>", TW__GAPS type,    \
     {capacity})

/// `struct { bool present; type value; }`. Zeros stand for no value.
#define TW_OPTIONAL(type)                                                                          \
    (TW__OPTIONAL(TW__FIRST type), 0, "option<" TW__SPELLING type ">", TW__GAPS type)

/// A type from `TW_STRUCT` or `TW_ENUM`.
#define TW_TYPE(T) (T, 0, "@", {0}, {.composite = &tw__composite_##T})

/// Initialises an optional that has a value.
#define TW_SOME(...) {true, __VA_ARGS__}

/// Initialises a string field from a literal.
#define TW_TEXT(literal) {sizeof("" literal) - 1, literal}

/// How many items a string, bytes or list field can hold.
#define tw_capacity(field) (sizeof((field).items) / sizeof((field).items[0]))

/// Stores an integer in an integer field. Where assigning would wrap, this fails the run.
#define tw_set_integer(field, value)                                                               \
    (__builtin_add_overflow(value, 0, &(field)) ? tw__out_of_range(TW__HERE, #field, #value)       \
                                                : (void)0)

/// Fills a string field as `printf` would. It fails the run if the text does not fit.
#define tw_set_text(field, ...)                                                                    \
    tw__set_text(TW__HERE, TW__TARGET(TW__TEXTUAL(field), #field), __VA_ARGS__)

/// Copies `count` items into a string, bytes or list field. It fails the run if they do not fit.
#define tw_set_items(field, count, ...)                                                            \
    tw__set_items(TW__HERE, TW__TARGET(field, #field), count,                                      \
                  TW__ROWS_LIKE((field).items, __VA_ARGS__))

/// Adds a zeroed item to a list and points to it: `*tw_push(bag->slots) = 7`. It fails the run if
/// the list is full.
#define tw_push(field)                                                                             \
    ((__typeof__(&(field).items[0]))tw__push(TW__HERE, TW__TARGET(field, #field)))

/// A string or bytes field as a C string, in scratch memory.
#define tw_text(field) tw__text(&TW__TEXTUAL(field).length, tw_capacity(field))

/// Whether a string or bytes field holds just this C string.
#define tw_text_is(field, text) tw__text_is(&TW__TEXTUAL(field).length, tw_capacity(field), text)

/// A `for` loop in which `item` points to each of a list's items, or each of a system's events.
#define TW_FOR(item, list)                                                                         \
    for (size_t tw__at_##item = 0, tw__in_##item = 1;                                              \
         tw__in_##item && tw__at_##item < (list).length; tw__at_##item++, tw__in_##item ^= 1)      \
        for (__typeof__(&(list).items[0]) item TW__UNUSED = &(list).items[tw__at_##item];          \
             tw__in_##item; tw__in_##item = 0)

// The field, if it is a string or bytes. Any other does not compile.
#define TW__TEXTUAL(field) _Generic((field).items[0], char: (field), uint8_t: (field))
#define TW__TEXT_CAPACITY(c_type, capacity, ...) capacity
#define TW__SPELLING(c_type, capacity, spelling, ...) spelling
#define TW__GAPS(c_type, capacity, spelling, ...) __VA_ARGS__
#define TW__SPELLING_OF(type)                                                                      \
    {                                                                                              \
        TW__SPELLING type, (const tw__gap[]) { TW__GAPS type }                                     \
    }

// What takes the place of a `#` or of an `@`.
typedef union {
    size_t bound;
    const struct tw__composite *composite;
} tw__gap;

typedef struct {
    const char *text;
    // The first is unused, so that the list is never empty.
    const tw__gap *gaps;
} tw__spelling;

// Whether the host zeroes a part of such a value: unused items, a missing value or padding.
bool tw__is_tidied(tw__spelling type);

typedef struct {
    const char *name;
    uint32_t *length;
    size_t items_offset, item_bytes, capacity;
} tw__target;

// Evaluates `field` just once.
#define TW__TARGET(field, name)                                                                    \
    (tw__target) {                                                                                 \
        name, &(field).length, offsetof(__typeof__(field), items), sizeof((field).items[0]),       \
            tw_capacity(field)                                                                     \
    }

_Noreturn void tw__out_of_range(const char *file, unsigned line, const char *field,
                                const char *value);
void tw__set_text(const char *file, unsigned line, tw__target field, const char *format, ...)
    TW__PRINTF(4);
void tw__set_items(const char *file, unsigned line, tw__target field, size_t count,
                   const void *items);
void *tw__push(const char *file, unsigned line, tw__target field);
const char *tw__text(const uint32_t *length, size_t capacity);
bool tw__text_is(const uint32_t *length, size_t capacity, const char *text);

#endif
