// Seeded random numbers, which are those of every other SDK.

#include "interpreter.h"

#include "src/runtime.h"

static const char *const METATABLE = "tw.Random";

typedef struct {
    tw_random numbers;
    // Whether it starts afresh in each of the host's calls, and the call in which it last did.
    bool follows_calls;
    uint64_t seeded_call;
} stream;

static tw_random *numbers_of(lua_State *L) {
    stream *self = luaL_testudata(L, 1, METATABLE);
    if (!self) luaL_error(L, TWL_DOT_FOR_COLON);
    if (self->follows_calls && twl_call_number == 0) {
        luaL_error(L, "tw.random can be used only inside a system, since a file's top level runs "
                      "when the plugin is built; there, use tw.new_random(seed)");
    }
    if (self->follows_calls && self->seeded_call != twl_call_number) {
        self->seeded_call = twl_call_number;
        self->numbers.state = tw__host_random_seed();
    }
    return &self->numbers;
}

static int bits(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)tw_random_bits(numbers_of(L)));
    return 1;
}

static int below(lua_State *L) {
    tw_random *numbers = numbers_of(L);
    lua_Integer bound = luaL_checkinteger(L, 2);
    luaL_argcheck(L, bound >= 0 && bound <= UINT32_MAX, 2, "must be from 0 to 4294967295");
    lua_pushinteger(L, tw_random_below(numbers, (uint32_t)bound));
    return 1;
}

static int unit(lua_State *L) {
    lua_pushnumber(L, tw_random_unit(numbers_of(L)));
    return 1;
}

static int range(lua_State *L) {
    tw_random *numbers = numbers_of(L);
    float start = (float)luaL_checknumber(L, 2), end = (float)luaL_checknumber(L, 3);
    lua_pushnumber(L, tw_random_range(numbers, start, end));
    return 1;
}

static int chance(lua_State *L) {
    tw_random *numbers = numbers_of(L);
    lua_pushboolean(L, tw_random_chance(numbers, (float)luaL_checknumber(L, 2)));
    return 1;
}

static int new_random(lua_State *L) {
    stream made = {{(uint64_t)lua_tointeger(L, 1)}, .follows_calls = lua_isnoneornil(L, 1)};
    *(stream *)lua_newuserdatauv(L, sizeof made, 0) = made;
    luaL_setmetatable(L, METATABLE);
    return 1;
}

void twl_add_random(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"bits", bits},   {"below", below},   {"unit", unit},
        {"range", range}, {"chance", chance}, {NULL, NULL},
    };
    luaL_newmetatable(L, METATABLE);
    luaL_newlib(L, methods);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
    lua_pushcfunction(L, new_random);
    lua_setfield(L, -2, "new_random");
}
