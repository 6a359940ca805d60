// Declares structs and enums for fields, which take them as `TW_TYPE(T)`. They can go in a header.
//
//     TW_ENUM(Element, plain, wild_fire, (frost, .name = "hoar-frost"));
//     TW_STRUCT(Rune, (TW_TYPE(Element), element), (TW_I32, power, .name = "raw-power"));
//
// The host knows a member or a variant by its identifier, unless it has a `.name`.

#ifndef TICKWRIGHT_COMPOSITE_H
#define TICKWRIGHT_COMPOSITE_H

#include "data.h"

/// Makes the struct `T`. A member is `(type, name)`.
#define TW_STRUCT(T, ...)                                                                          \
    typedef struct T {                                                                             \
        TW__EACH(TW__MEMBER, TW__NOT_A_MEMBER, __VA_ARGS__)                                        \
    } T;                                                                                           \
    TW__COMPOSITE(T, "struct", TW__EACH(TW__MEMBER_PART, TW__DROP, __VA_ARGS__))

/// Makes the one-byte enum `T`, with a constant `T_variant` for each variant. The first is 0.
#define TW_ENUM(T, ...)                                                                            \
    typedef enum __attribute__((packed)) T { TW__EACH_WITH(T, TW__VARIANT, __VA_ARGS__) } T;       \
    _Static_assert(sizeof(T) == 1, "an enum has at most 256 variants; use a number for more");     \
    TW__COMPOSITE(T, "enum", TW__EACH_WITH(T, TW__VARIANT_PART, __VA_ARGS__))

#define TW__FOR_FIELDS_ONLY                                                                        \
    __attribute__((                                                                                \
        unavailable("a member or variant takes only `.name`; put this option on a field")))

// A member or a variant.
typedef struct {
    const char *identifier, *name;
    // A variant has neither.
    tw__spelling type;
    size_t bytes;
    char initial TW__FOR_FIELDS_ONLY, index TW__FOR_FIELDS_ONLY, unique TW__FOR_FIELDS_ONLY;
} tw__part;

typedef struct tw__composite {
    const char *keyword, *identifier;
    size_t bytes;
    // Ends with one that has no identifier.
    const tw__part *parts;
} tw__composite;

#define TW__COMPOSITE(T, keyword, ...)                                                             \
    TW__UNUSED static const tw__composite tw__composite_##T = {keyword, #T, sizeof(T),             \
                                                               (const tw__part[]){__VA_ARGS__{0}}}

#define TW__NOT_A_MEMBER(item)                                                                     \
    _Static_assert(0, "a struct has no options; write each member as `(type, name)`");
#define TW__MEMBER_PART(field_type, ...) TW__MEMBER_PART_(field_type, __VA_ARGS__, )
#define TW__MEMBER_PART_(field_type, member, ...)                                                  \
    {.identifier = #member,                                                                        \
     .type = TW__SPELLING_OF(field_type),                                                          \
     .bytes = sizeof(TW__FIRST field_type),                                                        \
     __VA_ARGS__},

#define TW__VARIANT(T, variant, ...) T##_##variant,
// The product makes `variant = 3` fail to compile, since its number must be its place in the list.
#define TW__VARIANT_PART(T, variant, ...)                                                          \
    {.identifier = #variant, .bytes = 0 * T##_##variant, __VA_ARGS__},

#endif
