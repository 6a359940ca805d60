// Passes on the arguments of a C function, which the SDK's Lua has checked already.

#ifndef TICKWRIGHT_ARGUMENTS_H
#define TICKWRIGHT_ARGUMENTS_H

#include "interpreter.h"

#include "src/runtime.h"

// A port is nil if a method was called with a dot.
#define WHOLE(index) (uint32_t)luaL_checkinteger(L, index)
#define WIDE(index) (uint64_t)lua_tointeger(L, index)
#define NUMBER(index) lua_tonumber(L, index)
#define FLAG(index) lua_toboolean(L, index)
// A Lua string as two arguments: its bytes, or the items of a type that they hold.
#define TEXT(index) lua_tostring(L, index), (size_t)lua_rawlen(L, index)
#define ITEMS(Type, index)                                                                         \
    (const Type *)(const void *)lua_tostring(L, index), (size_t)lua_rawlen(L, index) / sizeof(Type)

// A list of imports is made of `X(name, arguments...)`. These turn one into functions, and list
// them.
#define DEFINE_WITH_NO_RESULT(name, ...)                                                           \
    static int call_##name(lua_State *L) {                                                         \
        tw__host_##name(__VA_ARGS__);                                                              \
        return 0;                                                                                  \
    }
#define DEFINE_WITH_INTEGER(name, ...)                                                             \
    static int call_##name(lua_State *L) {                                                         \
        lua_pushinteger(L, (lua_Integer)tw__host_##name(__VA_ARGS__));                             \
        return 1;                                                                                  \
    }
#define REGISTER(name, ...) {"host_" #name, call_##name},

#endif
