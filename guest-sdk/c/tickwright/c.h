// What the other headers spell differently in C and in C++: here for C. Nothing here is for
// authors.

#ifndef TICKWRIGHT_C_H
#define TICKWRIGHT_C_H

// A pointer to rows of the type that `model` points to, or NULL. Any other does not compile.
#define TW__ROWS_LIKE(model, ...)                                                                  \
    _Generic((__VA_ARGS__),                                                                        \
        __typeof__(*(model)) *: (__VA_ARGS__),                                                     \
        const __typeof__(*(model)) *: (__VA_ARGS__),                                               \
        void *: (__VA_ARGS__))
// The same for one row, and for a place to write one to.
#define TW__ROW_LIKE TW__ROWS_LIKE
#define TW__PLACE_LIKE(model, ...)                                                                 \
    _Generic((__VA_ARGS__), __typeof__(model): (__VA_ARGS__), void *: (__VA_ARGS__))

// An array of a pointer for each of a spawner's components. A row of another type does not compile.
#define TW__BUNDLE_ROWS(spawner, ...)                                                              \
    ((void)sizeof((*(spawner))(NULL, __VA_ARGS__)), (const void *const[]){__VA_ARGS__})
#define TW__BUNDLE_ROW TW__BUNDLE_ROWS

// A `void *` that converts to any pointer.
#define TW__UNTYPED(pointer) (pointer)

// Gives a struct with a `void *` in it the type of its twin, which has a typed pointer there.
#define TW__RETYPE(From, To, value)                                                                \
    ((union {                                                                                      \
         From untyped;                                                                             \
         To typed;                                                                                 \
     }){value}                                                                                     \
         .typed)

// Zero, as a constant expression. It does not compile unless the condition holds.
#define TW__DEMAND(condition, message)                                                             \
    (0 * sizeof(struct {                                                                           \
         _Static_assert(condition, message);                                                       \
         char unused;                                                                              \
     }))

// The members of a row. With none it takes no bytes.
#define TW__MEMBERS(...) __VA_ARGS__

#define TW__OPTIONAL(Value)                                                                        \
    struct {                                                                                       \
        bool present;                                                                              \
        Value value;                                                                               \
    }
#define TW__BOUNDED(Item, capacity)                                                                \
    struct {                                                                                       \
        uint32_t length;                                                                           \
        Item items[capacity];                                                                      \
    }

#define TW__EVENTS(T)                                                                              \
    struct {                                                                                       \
        size_t length;                                                                             \
        const T *items;                                                                            \
        tw__port *consumer;                                                                        \
    }

#define TW__HOOKED_EVENTS(T)                                                                       \
    struct {                                                                                       \
        size_t length;                                                                             \
        T *items;                                                                                  \
        bool *cancelled;                                                                           \
    }

#define TW__IF_C_STRING(key, then, otherwise)                                                      \
    _Generic(key, char *: then, const char *: then, default: otherwise)

// The field's type as C passes it, which for an array is a pointer to its items.
#define TW__KEY_TYPE(index) __typeof__((void)0, *(const __typeof__(*(index).key) *)(index).key)
#define TW__KEY_VALUE(index, given) TW__IF_C_STRING(given, (TW__KEY_TYPE(index)){0}, given)

// Evaluates `given` just once. The assignment is there to refuse a key of another type.
#define TW__KEY(index, given)                                                                      \
    ((void)TW__DEMAND(TW__IF_C_STRING(given, sizeof *(index).c_string > 1, 1),                     \
                      "this field is not text; give a key of the field's type"),                   \
     (void)sizeof((TW__KEY_TYPE(index)[1]){0}[0] = TW__KEY_VALUE(index, given)),                   \
     tw__key((TW__KEY_TYPE(index)[1]){TW__KEY_VALUE(index, given)},                                \
             !__builtin_types_compatible_p(TW__KEY_TYPE(index), __typeof__(*(index).key)),         \
             TW__IF_C_STRING(given, given, NULL), sizeof *(index).c_string - 1))

#endif
