// From bytes to Lua's values.
//
// This uses Lua's internals, as its API takes several times as long to fill a table.

#include "heap.h"
#include "rows.h"

#include <string.h>

#define READ(Type, bytes)                                                                          \
    ({                                                                                             \
        Type read;                                                                                 \
        __builtin_memcpy(&read, bytes, sizeof read);                                               \
        read;                                                                                      \
    })

char twl_none;

Table *twl_new_array(lua_State *L, size_t count, TValue *to) {
    Table *array = luaH_new(L);
    if (count > 0) luaH_resize(L, array, count, 0);
    sethvalue(L, to, array);
    return array;
}

void twl_push(lua_State *L, const TValue *value) {
    setobj2s(L, L->top.p, value);
    L->top.p++;
    luaC_checkGC(L);
}

static void decode_composite(lua_State *, const twl_layout *, const char *, TValue *);

static inline __attribute__((always_inline)) void decode(lua_State *L, const twl_layout *layout,
                                                         const char *bytes, TValue *to) {
    switch (layout->kind) {
    case TWL_BOOL: settt_(to, *bytes ? LUA_VTRUE : LUA_VFALSE); break;
    case TWL_U8: setivalue(to, READ(uint8_t, bytes)) break;
    case TWL_U16: setivalue(to, READ(uint16_t, bytes)) break;
    case TWL_U32: setivalue(to, READ(uint32_t, bytes)) break;
    case TWL_I8: setivalue(to, READ(int8_t, bytes)) break;
    case TWL_I16: setivalue(to, READ(int16_t, bytes)) break;
    case TWL_I32: setivalue(to, READ(int32_t, bytes)) break;
    case TWL_U64:
    case TWL_I64:
    case TWL_ENTITY: setivalue(to, READ(int64_t, bytes)) break;
    case TWL_F32: setfltvalue(to, READ(float, bytes)) break;
    case TWL_F64: setfltvalue(to, READ(double, bytes)) break;
    default: decode_composite(L, layout, bytes, to);
    }
}

// Copying the model saves hashing each key. Its nodes are few, so a loop beats `memory.copy`.
__attribute__((no_builtin("memcpy"))) static void decode_structs(lua_State *L,
                                                                 const twl_layout *layout,
                                                                 const char *bytes, size_t stride,
                                                                 size_t count, TValue *to) {
    const Table *model = layout->table;
    const twl_member *end = layout->members + layout->count;
    size_t node_count = (size_t)allocsizenode(model);
    global_State *g = G(L);
    for (TValue *last = to + count; to < last; to++, bytes += stride) {
        Node *nodes = node_count > 0 ? twl_malloc(L, node_count * sizeof *nodes, 0) : model->node;
        for (size_t i = 0; i < node_count; i++) nodes[i] = model->node[i];
        Table *made = twl_malloc(L, sizeof *made, LUA_TTABLE);
        *made = *model;
        made->node = nodes;
        made->lastfree = node_count > 0 ? nodes + (model->lastfree - model->node) : NULL;
        // This is how `luaC_newobj` hands an object to the collector.
        made->marked = luaC_white(g);
        made->next = g->allgc;
        g->allgc = obj2gco(made);
        sethvalue(L, to, made);
        for (const twl_member *it = layout->members; it < end; it++) {
            decode(L, it->layout, bytes + it->offset, gval(&nodes[it->node]));
        }
    }
}

static void decode_items(lua_State *L, const twl_layout *item, const char *bytes, size_t count,
                         TValue *to) {
    TValue *items = twl_new_array(L, count, to)->array;
    for (size_t i = 0; i < count; i++) {
        decode(L, item, bytes + i * item->bytes, &items[i]);
        // A nil would end the list.
        if (ttisnil(&items[i])) setpvalue(&items[i], &twl_none);
    }
}

static void decode_composite(lua_State *L, const twl_layout *layout, const char *bytes,
                             TValue *to) {
    const char *contents = bytes + layout->offset;
    switch (layout->kind) {
    case TWL_STRUCT: decode_structs(L, layout, bytes, 0, 1, to); break;
    case TWL_ARRAY: decode_items(L, layout->item, contents, layout->count, to); break;
    case TWL_LIST: decode_items(L, layout->item, contents, READ(uint32_t, bytes), to); break;
    case TWL_ENUM: setobj(L, to, luaH_getint(layout->table, READ(uint8_t, bytes) + 1)) break;
    case TWL_OPTION:
        setnilvalue(to);
        if (*bytes) twl_decode(L, layout->item, contents, to);
        break;
    default: setsvalue(L, to, luaS_newlstr(L, contents, READ(uint32_t, bytes)));
    }
}

void twl_decode_many(lua_State *L, const twl_layout *layout, const char *bytes, size_t stride,
                     size_t count, TValue *to) {
    if (layout->kind == TWL_STRUCT) {
        decode_structs(L, layout, bytes, stride, count, to);
    } else {
        for (size_t i = 0; i < count; i++) decode(L, layout, bytes + i * stride, &to[i]);
    }
}

void twl_decode(lua_State *L, const twl_layout *layout, const char *bytes, TValue *to) {
    decode(L, layout, bytes, to);
}
