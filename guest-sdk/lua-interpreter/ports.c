// Look-ups, events and commands, on the C SDK's caches and buffers.

#include "rows.h"

#include "src/runtime.h"

typedef struct {
    tw__type type;
    const twl_layout *layout;
} port_view;

// It lies in a userdata, followed by `access.bundle`.
typedef struct {
    tw__port port;
    tw__access access;
    size_t count;
    port_view views[];
} script_port;

// Rows are encoded with their padding and unused room zeroed, as the host would leave them.
static bool is_never_tidied(void) { return false; }

static int new_port(lua_State *L) {
    size_t count = (size_t)lua_gettop(L) - 2;
    size_t bytes = sizeof(script_port) + count * sizeof(port_view) + (count + 1) * sizeof(void *);
    script_port *made = memset(lua_newuserdatauv(L, bytes, 0), 0, bytes);
    const tw__type **bundle = (const tw__type **)(made->views + count);
    for (size_t i = 0; i < count; i++) {
        const twl_layout *layout = lua_touserdata(L, (int)i + 3);
        made->views[i].layout = layout;
        made->views[i].type =
            (tw__type){.row_bytes = layout->bytes, .has_tidied_field = is_never_tidied};
        bundle[i] = &made->views[i].type;
    }
    made->count = count;
    made->access = (tw__access){
        .mode = lua_toboolean(L, 2) ? TW__WRITE : TW__READ, .type = bundle[0], .bundle = bundle};
    made->port = (tw__port){.access = &made->access, .index = (uint32_t)lua_tointeger(L, 1)};
    return 1;
}

static script_port *port_of(lua_State *L) {
    if (!ttisfulluserdata(twl_argument(L, 1))) luaL_error(L, TWL_DOT_FOR_COLON);
    return (void *)getudatamem(uvalue(twl_argument(L, 1)));
}

// The row that is this argument, in scratch memory.
static const char *row_at(lua_State *L, int index, const port_view *view,
                          twl_completeness completeness) {
    char *row = tw__allocate(view->layout->bytes);
    twl_encode(L, view->layout, twl_argument(L, index), row, completeness);
    return row;
}

static int open_cache(lua_State *L) {
    tw__open_cache(&port_of(L)->port);
    return 0;
}

static int close_cache(lua_State *L) {
    tw__close_cache(&port_of(L)->port);
    return 0;
}

static int get(lua_State *L) {
    script_port *it = port_of(L);
    const char *row = tw__find(&it->port, twl_check_entity(L, 2));
    TValue made;
    setnilvalue(&made);
    if (row) twl_decode(L, it->views[0].layout, row, &made);
    twl_push(L, &made);
    return 1;
}

static int set(lua_State *L) {
    script_port *it = port_of(L);
    tw_entity entity = twl_check_entity(L, 2);
    tw__mark mark = tw__mark_scratch();
    lua_pushboolean(L, tw__set(&it->port, entity, row_at(L, 3, it->views, TWL_WHOLE)));
    tw__release_scratch(mark);
    return 1;
}

static size_t id_count(lua_State *L) { return (size_t)lua_rawlen(L, 2) / sizeof(tw_entity); }

static const tw_entity *ids(lua_State *L) { return (const void *)lua_tostring(L, 2); }

static int get_many(lua_State *L) {
    script_port *it = port_of(L);
    size_t count = id_count(L);
    tw__mark mark = tw__mark_scratch();
    tw__found answer = tw__get_many(&it->port, count, ids(L));
    const twl_layout *layout = it->views[0].layout;
    TValue made, *rows = twl_new_array(L, count, &made)->array;
    for (size_t i = 0; i < count; i++) {
        setbfvalue(&rows[i]);
        if (answer.found[i])
            twl_decode(L, layout, (char *)answer.rows + i * layout->bytes, &rows[i]);
    }
    tw__release_scratch(mark);
    twl_push(L, &made);
    return 1;
}

static int set_many(lua_State *L) {
    lua_pushinteger(L, tw__set_many(&port_of(L)->port, id_count(L), ids(L), lua_tostring(L, 3)));
    return 1;
}

static int emit(lua_State *L) {
    script_port *it = port_of(L);
    if (it->port.length == it->port.capacity) tw__make_room_to_emit(&it->port);
    const twl_layout *layout = it->views[0].layout;
    char *slot = (char *)it->port.rows + it->port.length * layout->bytes;
    twl_encode(L, layout, twl_argument(L, 2), slot, TWL_NEW);
    it->port.length++;
    return 0;
}

static int close_emitter(lua_State *L) {
    tw__port *port = &port_of(L)->port;
    tw__send_unsent_events(port);
    // Its buffer was scratch memory.
    port->capacity = 0;
    return 0;
}

static int start_timer(lua_State *L) {
    script_port *it = port_of(L);
    tw__mark mark = tw__mark_scratch();
    tw_entity timer =
        tw__start_timer(&it->port, lua_tonumber(L, 2), row_at(L, 3, it->views, TWL_NEW));
    tw__release_scratch(mark);
    lua_pushinteger(L, (lua_Integer)timer);
    return 1;
}

static int cancel_timer(lua_State *L) {
    tw__cancel_timer(&port_of(L)->port, twl_check_entity(L, 2));
    return 0;
}

static int spawn(lua_State *L) {
    script_port *it = port_of(L);
    if ((size_t)lua_gettop(L) - 1 > it->count) {
        lua_pushfstring(L, "spawn() takes a row for each of its %d components, and no more",
                        (int)it->count);
        return lua_error(L);
    }
    tw__mark mark = tw__mark_scratch();
    const void **rows = tw__allocate(it->count * sizeof *rows);
    for (size_t i = 0; i < it->count; i++) rows[i] = row_at(L, (int)i + 2, &it->views[i], TWL_NEW);
    tw_entity entity = tw__spawn(&it->port, rows);
    tw__release_scratch(mark);
    lua_pushinteger(L, (lua_Integer)entity);
    return 1;
}

static int insert(lua_State *L) {
    script_port *it = port_of(L);
    tw_entity entity = twl_check_entity(L, 2);
    tw__mark mark = tw__mark_scratch();
    tw__insert(&it->port, entity, row_at(L, 3, it->views, TWL_NEW));
    tw__release_scratch(mark);
    return 0;
}

// A removal and a despawn are spelt alike, and the port tells them apart.
static int take_away(lua_State *L) {
    tw__remove(&port_of(L)->port, twl_check_entity(L, 2));
    return 0;
}

const luaL_Reg twl_port_functions[] = {
    {"new_port", new_port},
    {"open_cache", open_cache},
    {"close_cache", close_cache},
    {"get", get},
    {"set", set},
    {"get_many", get_many},
    {"set_many", set_many},
    {"emit", emit},
    {"close_emitter", close_emitter},
    {"start_timer", start_timer},
    {"cancel_timer", cancel_timer},
    {"spawn", spawn},
    {"insert", insert},
    {"take_away", take_away},
    {NULL, NULL},
};
