// Turns the bytes of rows into Lua's values, and back.

#ifndef TICKWRIGHT_ROWS_H
#define TICKWRIGHT_ROWS_H

#include "interpreter.h"

typedef enum {
    TWL_BOOL,
    TWL_U8,
    TWL_U16,
    TWL_U32,
    TWL_U64,
    TWL_I8,
    TWL_I16,
    TWL_I32,
    TWL_I64,
    TWL_F32,
    TWL_F64,
    TWL_ENTITY,
    TWL_STRING,
    TWL_BYTES,
    TWL_ARRAY,
    TWL_LIST,
    TWL_OPTION,
    TWL_ENUM,
    TWL_STRUCT,
} twl_kind;

typedef struct twl_layout twl_layout;

typedef struct {
    TString *key;
    const twl_layout *layout;
    uint32_t offset;
    /// Its place among the nodes of the struct's model.
    uint32_t node;
    /// The bytes that a new row has if it leaves the member out, or NULL if it may not.
    const char *fallback;
} twl_member;

/// A field's type, or a view's. It lies in a userdata, which keeps alive all that it points to.
struct twl_layout {
    twl_kind kind;
    const char *name;
    uint32_t bytes;
    /// Of members, variants or items, or the most that there may be.
    uint32_t count;
    /// Where the items begin, or an option's value.
    uint32_t offset;
    const twl_layout *item;
    /// A struct's model, which each of its values is a copy of. An enum's names, and their numbers.
    Table *table;
    twl_member members[];
};

/// Whether a row may leave out the fields that have a default.
typedef enum { TWL_WHOLE, TWL_NEW } twl_completeness;

/// Rows of one view, packed end to end.
typedef struct {
    const twl_layout *layout;
    size_t count;
    /// A byte for each row, or NULL if all are there.
    const char *presence;
} twl_batch;

/// Its address is `tw.NONE`.
extern char twl_none;

static inline bool twl_is_none(const TValue *value) {
    return ttisnil(value) || (ttislightuserdata(value) && pvalue(value) == &twl_none);
}

/// The argument of the running C function, or nil.
static inline const TValue *twl_argument(lua_State *L, int index) {
    StkId at = L->ci->func.p + index;
    return at < L->top.p ? s2v(at) : &G(L)->nilvalue;
}

/// Gives an empty table with room for this many items. Like `twl_decode`, it starts no collection,
/// so its result needs no anchor until the next call of Lua's API.
Table *twl_new_array(lua_State *L, size_t count, TValue *to);
void twl_decode(lua_State *L, const twl_layout *layout, const char *bytes, TValue *to);
/// Decodes values that lie `stride` bytes apart.
void twl_decode_many(lua_State *L, const twl_layout *layout, const char *bytes, size_t stride,
                     size_t count, TValue *to);
/// Pushes what `twl_decode` made.
void twl_push(lua_State *L, const TValue *value);

/// Fills `bytes`, which must be zeros. If the value does not fit, it pushes the end of a sentence
/// that says why, and gives false.
bool twl_try_encode(lua_State *L, const twl_layout *layout, const TValue *value, char *bytes,
                    twl_completeness completeness);
/// The same for an array's items, each at one place in a row of the batch.
bool twl_try_encode_many(lua_State *L, twl_batch rows, const twl_layout *layout, Table *column,
                         char *bytes, twl_completeness completeness);
/// Raises the error that `twl_try_encode` has begun.
_Noreturn void twl_refuse(lua_State *L, const char *subject);
/// Zeroes and fills `bytes`, or raises an error.
void twl_encode(lua_State *L, const twl_layout *layout, const TValue *value, char *bytes,
                twl_completeness completeness);

size_t twl_count_keys(const Table *table);

/// The id that is this argument, or an error.
uint64_t twl_check_entity(lua_State *L, int index);

#endif
