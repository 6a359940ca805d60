// The host's functions that need no cache or buffer, for Lua. Their lists cross as strings.

#include "arguments.h"

// clang-format off
#define WITH_NO_RESULT(X) \
    X(write_column, WHOLE(1), TEXT(2)) \
    X(write_value, WHOLE(1), TEXT(2)) \
    X(revise, WHOLE(1), TEXT(2), ITEMS(bool, 3)) \
    X(insert, WHOLE(1), ITEMS(tw_entity, 2), TEXT(3)) \
    X(remove, WHOLE(1), ITEMS(tw_entity, 2)) \
    X(despawn, WHOLE(1), ITEMS(tw_entity, 2)) \
    X(send, WHOLE(1), ITEMS(tw_entity, 2), TEXT(3)) \
    X(broadcast, WHOLE(1), TEXT(2)) \
    X(kick, WHOLE(1), WIDE(2), TEXT(3)) \
    X(block_drain, WHOLE(1), WIDE(2), FLAG(3)) \
    X(transfer, WHOLE(1), WIDE(2), TEXT(3), TEXT(4))

#define WITH_INTEGER(X) \
    X(tick, ) \
    X(real_time_ns, ) \
    X(utc_us, ) \
    X(overload_level, ) \
    X(multiplier, ) \
    X(random_seed, ) \
    X(count, WHOLE(1)) \
    X(dropped, WHOLE(1)) \
    X(index_get, WHOLE(1), TEXT(2)) \
    X(ask, WHOLE(1), TEXT(2), TEXT(3), TEXT(4), WIDE(5), WHOLE(6))

WITH_NO_RESULT(DEFINE_WITH_NO_RESULT)
WITH_INTEGER(DEFINE_WITH_INTEGER)
// clang-format on

static void push_list(lua_State *L, host_list list, size_t item_bytes) {
    lua_pushlstring(L, list.items, list.length * item_bytes);
}

// Calls an import that fills `answer`, and frees its lists once `pushes` has copied them.
#define DEFINE_WITH_LISTS(name, Answer, pushes, ...)                                               \
    static int call_##name(lua_State *L) {                                                         \
        tw__mark mark = tw__mark_scratch();                                                        \
        Answer answer;                                                                             \
        tw__host_##name(__VA_ARGS__, &answer);                                                     \
        lua_settop(L, 0);                                                                          \
        pushes(L, answer);                                                                         \
        tw__release_scratch(mark);                                                                 \
        return lua_gettop(L);                                                                      \
    }

static void push_bytes(lua_State *L, host_list bytes) { push_list(L, bytes, 1); }

static void push_ids(lua_State *L, host_list ids) { push_list(L, ids, sizeof(tw_entity)); }

static void push_column(lua_State *L, host_optional_list column) {
    if (column.present) push_bytes(L, column.list);
}

static void push_events(lua_State *L, host_events events) {
    push_bytes(L, events.rows);
    lua_pushinteger(L, events.count);
}

static void push_removals(lua_State *L, host_removals removals) {
    push_ids(L, removals.entities);
    push_bytes(L, removals.rows);
    push_bytes(L, removals.despawned);
}

static void push_matches(lua_State *L, host_matches matches) {
    push_ids(L, matches.entities);
    push_bytes(L, matches.rows);
}

static void push_neighbourhoods(lua_State *L, host_neighbourhoods found) {
    push_ids(L, found.entities);
    push_bytes(L, found.rows);
    push_list(L, found.offsets, sizeof(float));
    push_list(L, found.ends, sizeof(uint32_t));
}

static void push_spawned(lua_State *L, tw_spawned spawned) {
    lua_pushinteger(L, (lua_Integer)spawned.first);
    lua_pushinteger(L, (lua_Integer)spawned.step);
}

// clang-format off
#define WITH_LISTS(X) \
    X(read_entities, host_list, push_ids, WHOLE(1)) \
    X(read_column, host_optional_list, push_column, WHOLE(1)) \
    X(presence, host_list, push_bytes, WHOLE(1)) \
    X(read_value, host_list, push_bytes, WHOLE(1)) \
    X(take, host_events, push_events, WHOLE(1)) \
    X(peek, host_events, push_events, WHOLE(1)) \
    X(take_removed, host_removals, push_removals, WHOLE(1)) \
    X(spawn, tw_spawned, push_spawned, WHOLE(1), WHOLE(2), TEXT(3)) \
    X(index_find, host_matches, push_matches, WHOLE(1), TEXT(2), TEXT(3), FLAG(4), WHOLE(5)) \
    X(around, host_neighbourhoods, push_neighbourhoods, WHOLE(1), ITEMS(tw_entity, 2), \
      NUMBER(3), WHOLE(4)) \
    X(near, host_neighbourhoods, push_neighbourhoods, WHOLE(1), WIDE(2), ITEMS(tw_point, 3), \
      NUMBER(4), WHOLE(5))

WITH_LISTS(DEFINE_WITH_LISTS)
// clang-format on

static int call_fixed_dt(lua_State *L) {
    lua_pushnumber(L, tw__host_fixed_dt());
    return 1;
}

static int call_chunk(lua_State *L) {
    uint32_t chunk[2];
    tw__host_chunk(chunk);
    lua_pushinteger(L, chunk[0]);
    lua_pushinteger(L, chunk[1]);
    return 2;
}

static int call_log(lua_State *L) {
    tw_log((tw_severity)WHOLE(1), "%s", lua_tostring(L, 2));
    return 0;
}

static int hand_over_commands(lua_State *L TW__UNUSED) {
    tw__hand_over_commands();
    return 0;
}

static int send_all_writes(lua_State *L TW__UNUSED) {
    tw__send_all_writes();
    return 0;
}

static int is_running(lua_State *L) {
    lua_pushboolean(L, twl_call_number > 0);
    return 1;
}

// clang-format off
const luaL_Reg twl_host_functions[] = {
    WITH_NO_RESULT(REGISTER) WITH_INTEGER(REGISTER) WITH_LISTS(REGISTER)
    REGISTER(fixed_dt, ) REGISTER(chunk, ) REGISTER(log, )
    {"hand_over_commands", hand_over_commands},
    {"send_all_writes", send_all_writes},
    {"is_running", is_running},
    {NULL, NULL},
};
// clang-format on
