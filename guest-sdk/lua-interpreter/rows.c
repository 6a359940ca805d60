// Gives the SDK's Lua its layouts, and its rows by the batch. `tickwright/native.lua` describes
// them.

#include "rows.h"
#include "iterator.h"

#include "src/runtime.h"

// In the order of `twl_kind`.
static const char *const KINDS[] = {
    "bool", "u8",     "u16",    "u32",   "u64",   "i8",   "i16",    "i32",  "i64",    "f32",
    "f64",  "entity", "string", "bytes", "array", "list", "option", "enum", "struct", NULL,
};

// What stays on the stack is popped with the rest, when the caller is done with a table.
static const TValue *field(lua_State *L, int table, const char *key) {
    lua_getfield(L, table, key);
    return s2v(L->top.p - 1);
}

static uint32_t number_at(lua_State *L, int table, const char *key) {
    field(L, table, key);
    return (uint32_t)lua_tointeger(L, -1);
}

static const twl_layout *layout_at(lua_State *L, int table, const char *key) {
    if (ttisnil(field(L, table, key))) return NULL;
    field(L, -1, "layout");
    return lua_touserdata(L, -1);
}

static void describe_member(lua_State *L, Table *model, twl_member *member) {
    int table = lua_gettop(L);
    member->key = tsvalue(field(L, table, "key"));
    member->layout = layout_at(L, table, "type");
    member->offset = number_at(L, table, "offset");
    member->node = (uint32_t)(nodefromval(luaH_getstr(model, member->key)) - model->node);
    field(L, table, "fallback");
    member->fallback = lua_tostring(L, -1);
    lua_settop(L, table - 1);
}

static int new_layout(lua_State *L) {
    bool is_struct = ttistable(field(L, 1, "members"));
    size_t members = is_struct ? (size_t)lua_rawlen(L, 2) : 0;
    twl_layout *layout = lua_newuserdatauv(L, sizeof *layout + members * sizeof(twl_member), 1);
    field(L, 1, "kind");
    layout->kind = (twl_kind)luaL_checkoption(L, -1, NULL, KINDS);
    layout->name = getstr(tsvalue(field(L, 1, "name")));
    layout->bytes = number_at(L, 1, "bytes");
    layout->count = number_at(L, 1, "count");
    layout->offset = number_at(L, 1, "offset");
    layout->item = layout_at(L, 1, "item");
    const TValue *table = field(L, 1, is_struct ? "model" : "variants");
    layout->table = ttistable(table) ? hvalue(table) : NULL;
    lua_settop(L, 3);
    for (size_t i = 0; i < members; i++) {
        lua_rawgeti(L, 2, i + 1);
        describe_member(L, layout->table, &layout->members[i]);
    }
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, 3, 1);
    return 1;
}

// The arguments that the functions for many rows share.
static twl_batch batch_of(lua_State *L) {
    return (twl_batch){lua_touserdata(L, 1), (size_t)lua_tointeger(L, 3), lua_tostring(L, 4)};
}

// Decodes what lies at one place in each row.
static void decode_column(lua_State *L, twl_batch rows, const twl_layout *layout, const char *bytes,
                          TValue *to) {
    TValue *items = twl_new_array(L, rows.count, to)->array;
    twl_decode_many(L, layout, bytes, rows.layout->bytes, rows.count, items);
    for (size_t i = 0; rows.presence && i < rows.count; i++) {
        if (!rows.presence[i]) setempty(&items[i]);
    }
}

static int decode_rows(lua_State *L) {
    twl_batch rows = batch_of(L);
    TValue made;
    l_mem debt = G(L)->GCdebt;
    decode_column(L, rows, rows.layout, lua_tostring(L, 2), &made);
    if (lua_toboolean(L, 5)) twl_defer_debt(L, debt);
    twl_push(L, &made);
    return 1;
}

static int decode_columns(lua_State *L) {
    twl_batch rows = batch_of(L);
    const twl_member *members = rows.layout->members;
    lua_createtable(L, 0, (int)rows.layout->count);
    for (const twl_member *it = members; it < members + rows.layout->count; it++) {
        TValue made;
        l_mem debt = G(L)->GCdebt;
        decode_column(L, rows, it->layout, lua_tostring(L, 2) + it->offset, &made);
        if (lua_toboolean(L, 5)) twl_defer_debt(L, debt);
        twl_push(L, &made);
        lua_setfield(L, -2, getstr(it->key));
    }
    return 1;
}

static int push_scratch(lua_State *L, const char *bytes, size_t length, tw__mark mark) {
    TValue made;
    setsvalue(L, &made, luaS_newlstr(L, bytes, length));
    tw__release_scratch(mark);
    twl_push(L, &made);
    return 1;
}

static twl_completeness completeness_at(lua_State *L, int index) {
    return lua_toboolean(L, index) ? TWL_NEW : TWL_WHOLE;
}

static int encode_rows(lua_State *L) {
    twl_batch rows = batch_of(L);
    luaL_checktype(L, 2, LUA_TTABLE);
    tw__mark mark = tw__mark_scratch();
    char *bytes = tw_scratch(rows.count, rows.layout->bytes);
    Table *values = hvalue(twl_argument(L, 2));
    if (!twl_try_encode_many(L, rows, rows.layout, values, bytes, completeness_at(L, 5))) {
        tw__release_scratch(mark);
        twl_refuse(L, rows.layout->name);
    }
    return push_scratch(L, bytes, rows.count * rows.layout->bytes, mark);
}

static int encode_columns(lua_State *L) {
    twl_batch rows = batch_of(L);
    tw__mark mark = tw__mark_scratch();
    char *bytes = tw_scratch(rows.count, rows.layout->bytes);
    const twl_member *members = rows.layout->members;
    for (const twl_member *it = members; it < members + rows.layout->count; it++) {
        const TValue *column = luaH_getstr(hvalue(twl_argument(L, 2)), it->key);
        if (!ttistable(column) || twl_count_keys(hvalue(column)) > rows.count) {
            lua_pushliteral(L, " must stay a table, with an item for each entity and no other");
        } else if (twl_try_encode_many(L, rows, it->layout, hvalue(column), bytes + it->offset,
                                       TWL_WHOLE)) {
            continue;
        }
        lua_pushfstring(L, "%s.%s", rows.layout->name, getstr(it->key));
        lua_insert(L, -2);
        twl_refuse(L, lua_tostring(L, -2));
    }
    return push_scratch(L, bytes, rows.count * rows.layout->bytes, mark);
}

static int decode_value(lua_State *L) {
    TValue made;
    twl_decode(L, lua_touserdata(L, 1), lua_tostring(L, 2), &made);
    twl_push(L, &made);
    return 1;
}

static int encode_value(lua_State *L) {
    const twl_layout *layout = lua_touserdata(L, 1);
    tw__mark mark = tw__mark_scratch();
    char *bytes = tw_scratch(1, layout->bytes);
    if (!twl_try_encode(L, layout, twl_argument(L, 2), bytes, completeness_at(L, 4))) {
        tw__release_scratch(mark);
        twl_refuse(L, lua_tostring(L, 3));
    }
    return push_scratch(L, bytes, layout->bytes, mark);
}

int twl_next_row(lua_State *L) {
    CClosure *self = clCvalue(s2v(L->ci->func.p));
    int width = self->nupvalues - 1;
    luaL_checkstack(L, width, NULL);
    twl_give_row(self, L->top.p, width);
    L->top.p += width;
    return width;
}

static int iterate(lua_State *L) {
    lua_pushinteger(L, 0);
    lua_insert(L, 1);
    lua_pushcclosure(L, twl_next_row, lua_gettop(L));
    return 1;
}

static int none(lua_State *L) {
    lua_pushlightuserdata(L, &twl_none);
    return 1;
}

const luaL_Reg twl_row_functions[] = {
    {"new_layout", new_layout},
    {"decode_rows", decode_rows},
    {"encode_rows", encode_rows},
    {"decode_columns", decode_columns},
    {"encode_columns", encode_columns},
    {"decode_value", decode_value},
    {"encode_value", encode_value},
    {"iterate", iterate},
    {"none", none},
    {NULL, NULL},
};
