// From Lua's values to bytes. Nothing is cut or wrapped, and no metamethod runs.

#include "rows.h"

#include <stdarg.h>
#include <string.h>

#include "src/runtime.h"

#define WRITE(Type, bytes, value)                                                                  \
    (__builtin_memcpy(bytes, &(Type){(Type)(value)}, sizeof(Type)), true)

enum { MOST_SHOWN_BYTES = 40 };

static void push_shown(lua_State *L, const TValue *value) {
    if (ttisstring(value) && tsslen(tsvalue(value)) > MOST_SHOWN_BYTES) {
        lua_pushfstring(L, "a string of %d bytes", (int)tsslen(tsvalue(value)));
    } else if (ttisstring(value)) {
        lua_pushfstring(L, "\"%s\"", getstr(tsvalue(value)));
    } else if (ttisinteger(value)) {
        lua_pushfstring(L, "%I", ivalue(value));
    } else if (ttisfloat(value)) {
        lua_pushfstring(L, "%f", fltvalue(value));
    } else if (ttistable(value) && luaH_getn(hvalue(value)) > 0) {
        lua_pushfstring(L, "a table of %d items", (int)luaH_getn(hvalue(value)));
    } else if (ttisboolean(value)) {
        lua_pushstring(L, ttistrue(value) ? "true" : "false");
    } else if (twl_is_none(value)) {
        lua_pushliteral(L, "nil");
    } else {
        lua_pushfstring(L, "a %s", lua_typename(L, ttype(value)));
    }
}

// It takes a copy of the value, since pushing can move the stack that it lies on.
__attribute__((cold)) static bool must_be(lua_State *L, TValue given, const char *format, ...) {
    lua_pushliteral(L, " must be ");
    va_list arguments;
    va_start(arguments, format);
    lua_pushvfstring(L, format, arguments);
    va_end(arguments);
    lua_pushliteral(L, ", not ");
    push_shown(L, &given);
    lua_concat(L, 4);
    return false;
}

// Puts what was just pushed before the sentence so far.
static bool prepend(lua_State *L) {
    lua_insert(L, -2);
    lua_concat(L, 2);
    return false;
}

static inline bool to_integer(const TValue *value, lua_Integer *integer) {
    if (!ttisinteger(value))
        return ttisfloat(value) && luaV_flttointeger(fltvalue(value), integer, F2Ieq);
    *integer = ivalue(value);
    return true;
}

#define ENCODE_INTEGER(Type, lowest, highest)                                                      \
    (to_integer(value, &integer) && integer >= lowest && integer <= highest                        \
         ? WRITE(Type, bytes, integer)                                                             \
         : must_be(L, *value, "a whole number from %I to %I", (lua_Integer)lowest,                 \
                   (lua_Integer)highest))

#define ENCODE_FLOAT(Type)                                                                         \
    (ttisfloat(value)     ? WRITE(Type, bytes, fltvalue(value))                                    \
     : ttisinteger(value) ? WRITE(Type, bytes, ivalue(value))                                      \
                          : must_be(L, *value, "a number"))

static bool encode_composite(lua_State *, const twl_layout *, const TValue *, char *);

static inline __attribute__((always_inline)) bool encode(lua_State *L, const twl_layout *layout,
                                                         const TValue *value, char *bytes) {
    lua_Integer integer;
    switch (layout->kind) {
    case TWL_BOOL:
        return ttisboolean(value) ? WRITE(bool, bytes, ttistrue(value))
                                  : must_be(L, *value, "true or false");
    case TWL_U8: return ENCODE_INTEGER(uint8_t, 0, UINT8_MAX);
    case TWL_U16: return ENCODE_INTEGER(uint16_t, 0, UINT16_MAX);
    case TWL_U32: return ENCODE_INTEGER(uint32_t, 0, UINT32_MAX);
    case TWL_I8: return ENCODE_INTEGER(int8_t, INT8_MIN, INT8_MAX);
    case TWL_I16: return ENCODE_INTEGER(int16_t, INT16_MIN, INT16_MAX);
    case TWL_I32: return ENCODE_INTEGER(int32_t, INT32_MIN, INT32_MAX);
    case TWL_U64:
    case TWL_I64:
        return to_integer(value, &integer) ? WRITE(int64_t, bytes, integer)
                                           : must_be(L, *value, "a whole number of 64 bits");
    case TWL_ENTITY:
        return to_integer(value, &integer) ? WRITE(int64_t, bytes, integer)
                                           : must_be(L, *value, "an id, or tw.NOBODY");
    case TWL_F32: return ENCODE_FLOAT(float);
    case TWL_F64: return ENCODE_FLOAT(double);
    default: return encode_composite(L, layout, value, bytes);
    }
}

size_t twl_count_keys(const Table *table) {
    size_t count = 0;
    for (size_t i = 0; i < luaH_realasize(table); i++) count += !isempty(&table->array[i]);
    for (int i = 0; i < sizenode(table); i++) count += !isempty(gval(gnode(table, i)));
    return count;
}

// Leaves the words to the model's `__newindex`, which raises an error for a key that is no field.
__attribute__((cold)) static void refuse_other_keys(lua_State *L, const twl_layout *layout,
                                                    Table *table) {
    sethvalue2s(L, L->top.p, layout->table);
    sethvalue2s(L, L->top.p + 1, table);
    L->top.p += 2;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        lua_pushvalue(L, -2);
        lua_pushboolean(L, false);
        lua_settable(L, -6);
    }
    lua_pop(L, 2);
}

static inline const TValue *value_of(Table *table, const twl_member *member) {
    if (member->node < (uint32_t)sizenode(table)) {
        const Node *node = gnode(table, member->node);
        if (keyisshrstr(node) && keystrval(node) == member->key) return gval(node);
    }
    return luaH_getstr(table, member->key);
}

static inline __attribute__((always_inline)) bool encode_struct(lua_State *L,
                                                                const twl_layout *layout,
                                                                const TValue *value, char *bytes,
                                                                twl_completeness completeness) {
    if (!ttistable(value)) return must_be(L, *value, "a table");
    Table *table = hvalue(value);
    const twl_member *end = layout->members + layout->count;
    if (table->metatable == layout->table->metatable) {
        // A row that the SDK made has no other keys, and a nil there is an option with no value.
        completeness = TWL_WHOLE;
    } else {
        size_t known = 0;
        for (const twl_member *it = layout->members; it < end; it++) {
            known += !isempty(value_of(table, it));
        }
        if (twl_count_keys(table) > known) refuse_other_keys(L, layout, table);
    }
    for (const twl_member *it = layout->members; it < end; it++) {
        const TValue *given = value_of(table, it);
        if (isempty(given) && completeness == TWL_NEW && it->fallback) {
            memcpy(bytes + it->offset, it->fallback, it->layout->bytes);
        } else if (isempty(given) && completeness == TWL_NEW && it->layout->kind != TWL_OPTION) {
            lua_pushfstring(
                L, ".%s must be given, as this view requires it and so has no default for it",
                getstr(it->key));
            return false;
        } else if (!encode(L, it->layout, given, bytes + it->offset)) {
            lua_pushfstring(L, ".%s", getstr(it->key));
            return prepend(L);
        }
    }
    return true;
}

static bool encode_items(lua_State *L, const twl_layout *layout, const TValue *value, char *bytes) {
    bool is_list = layout->kind == TWL_LIST;
    Table *items = ttistable(value) ? hvalue(value) : NULL;
    lua_Unsigned count = items ? luaH_getn(items) : 0;
    if (!items || (is_list ? count > layout->count : count != layout->count)) {
        return must_be(L, *value, "a table of %s%d items", is_list ? "at most " : "",
                       (int)layout->count);
    }
    if (twl_count_keys(items) > count) {
        lua_pushliteral(L, " must have its items at 1, 2 and so on, with no gap and no other key");
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        char *item = bytes + layout->offset + i * layout->item->bytes;
        if (!encode(L, layout->item, luaH_getint(items, i + 1), item)) {
            lua_pushfstring(L, "[%d]", (int)i + 1);
            return prepend(L);
        }
    }
    return !is_list || WRITE(uint32_t, bytes, count);
}

static bool encode_composite(lua_State *L, const twl_layout *layout, const TValue *value,
                             char *bytes) {
    switch (layout->kind) {
    case TWL_STRUCT: return twl_try_encode(L, layout, value, bytes, TWL_WHOLE);
    case TWL_ARRAY:
    case TWL_LIST: return encode_items(L, layout, value, bytes);
    case TWL_OPTION:
        if (twl_is_none(value)) return true;
        *bytes = true;
        return twl_try_encode(L, layout->item, value, bytes + layout->offset, TWL_WHOLE);
    case TWL_ENUM: {
        const TValue *number =
            ttisstring(value) ? luaH_getstr(layout->table, tsvalue(value)) : NULL;
        return number && ttisinteger(number) ? WRITE(uint8_t, bytes, ivalue(number))
                                             : must_be(L, *value, "one of %s", layout->name);
    }
    default:
        if (!ttisstring(value) || tsslen(tsvalue(value)) > layout->count) {
            return must_be(L, *value, "a string of at most %d bytes", (int)layout->count);
        }
        if (layout->kind == TWL_STRING &&
            !tw__is_utf8(getstr(tsvalue(value)), tsslen(tsvalue(value)))) {
            return must_be(L, *value, "UTF-8");
        }
        memcpy(bytes + layout->offset, getstr(tsvalue(value)), tsslen(tsvalue(value)));
        return WRITE(uint32_t, bytes, tsslen(tsvalue(value)));
    }
}

bool twl_try_encode(lua_State *L, const twl_layout *layout, const TValue *value, char *bytes,
                    twl_completeness completeness) {
    if (layout->kind == TWL_STRUCT) return encode_struct(L, layout, value, bytes, completeness);
    return encode(L, layout, value, bytes);
}

bool twl_try_encode_many(lua_State *L, twl_batch rows, const twl_layout *layout, Table *column,
                         char *bytes, twl_completeness completeness) {
    size_t near = luaH_realasize(column);
    for (size_t i = 0; i < rows.count; i++, bytes += rows.layout->bytes) {
        if (rows.presence && !rows.presence[i]) continue;
        const TValue *value = i < near ? &column->array[i] : luaH_getint(column, i + 1);
        if (layout->kind != TWL_STRUCT) {
            if (!encode(L, layout, value, bytes)) return false;
        } else if (ttisnil(value) && completeness == TWL_NEW) {
            twl_encode(L, layout, value, bytes, completeness);
        } else if (!encode_struct(L, layout, value, bytes, completeness)) {
            return false;
        }
    }
    return true;
}

void twl_refuse(lua_State *L, const char *subject) {
    lua_pushstring(L, subject);
    prepend(L);
    lua_error(L);
    __builtin_unreachable();
}

// A view has its layout under that key.
static bool is_view_of(lua_State *L, const twl_layout *layout, const TValue *value) {
    if (!ttistable(value) || !hvalue(value)->metatable) return false;
    const TValue *own = luaH_getstr(hvalue(value), luaS_new(L, "layout"));
    return ttisfulluserdata(own) && getudatamem(uvalue(own)) == (const char *)layout;
}

void twl_encode(lua_State *L, const twl_layout *layout, const TValue *value, char *bytes,
                twl_completeness completeness) {
    memset(bytes, 0, layout->bytes);
    // A new row that is left out, or is a bare view, has all its defaults.
    TValue empty;
    if (completeness == TWL_NEW && (ttisnil(value) || is_view_of(L, layout, value))) {
        twl_new_array(L, 0, &empty);
        value = &empty;
    }
    if (!twl_try_encode(L, layout, value, bytes, completeness)) twl_refuse(L, layout->name);
}

uint64_t twl_check_entity(lua_State *L, int index) {
    lua_Integer id;
    if (to_integer(twl_argument(L, index), &id)) return (uint64_t)id;
    must_be(L, *twl_argument(L, index), "an id");
    twl_refuse(L, "the entity");
}
