// Lua itself. Its sources are unchanged, and one unit, so that the compiler can inline across them.

#include "heap.h"
#include "iterator.h"

#include <ldebug.h>
#include <lopcodes.h>
#include <string.h>

#include "src/host.h"

#define LUAI_THROW(L, handler) (twl_throw(), __builtin_unreachable())
#define LUAI_TRY(L, handler, statement) twl_try(f, L, ud);
#define luai_jmpbuf char

// The order of `pairs`, and of equal items after a sort, must be the same in every instance.
#define luai_makeseed(L) 0x7469636bu
#define l_randomizePivot() ~0u

// WebAssembly has no computed jump, so a plain `switch` is the faster.
#define LUA_USE_JUMPTABLE 0

#include <lmem.c>
#define luaM_malloc_ twl_malloc
#define luaM_free_ twl_free

#include <lapi.c>
#include <lcode.c>
#include <lctype.c>
#include <ldebug.c>
#include <ldump.c>
#include <lfunc.c>
#include <lgc.c>
#include <llex.c>
#include <lobject.c>
#include <lopcodes.c>
#include <lparser.c>
#include <lstring.c>
#include <ltable.c>
#include <ltm.c>
#include <lundump.c>
#include <lzio.c>

// Running out of stack is a limit, which `pcall` must not swallow.
#define luaG_runerror(L, message, ...)                                                             \
    ((strstr(message, "stack overflow") ? twl_fail_on_overflow(L) : (void)0),                      \
     luaG_runerror(L, message, ##__VA_ARGS__))
#include <ldo.c>
#include <lstate.c>
#undef luaG_runerror

#define lua_checkstack(L, slots) (lua_checkstack(L, slots) || (twl_fail_on_overflow(L), 0))
#include <lauxlib.c>
#undef lua_checkstack

// Lua notes its position only where it can fail. Noting it at jumps too lets a time-out or a
// profile name the line of a loop.
#undef GETARG_sJ
#undef GETARG_Bx
#define GETARG_sJ(i) (savepc(L), getarg(i, POS_sJ, SIZE_sJ) - OFFSET_sJ)
#define GETARG_Bx(i) (savepc(L), getarg(i, POS_Bx, SIZE_Bx))
#define luaD_call twl_call_iterator
#include <lvm.c>
#undef luaD_call

#define lua_resume twl_resume
#include <lcorolib.c>
#undef lua_resume

#include <lbaselib.c>
#include <ldblib.c>
#include <linit.c>
#include <liolib.c>
#include <lmathlib.c>
#include <loadlib.c>
#include <loslib.c>
#include <lstrlib.c>
#include <ltablib.c>
#include <lutf8lib.c>

// `coroutine.resume`, which raises the coroutine's error if the caller takes no result. The run
// would otherwise commit what the coroutine had half done, and nobody would know.
static int resume_or_raise(lua_State *L) {
    lua_State *coroutine = getco(L);
    bool was_alive = lua_status(coroutine) <= LUA_YIELD;
    int results = luaB_coresume(L);
    bool has_failed = was_alive && lua_status(coroutine) > LUA_YIELD;
    return has_failed && L->ci->nresults == 0 ? lua_error(L) : results;
}

// The call in which `math.random` was last seeded.
static uint64_t seeded_call;

static int seeded_random(lua_State *L) {
    if (seeded_call != twl_call_number) {
        seeded_call = twl_call_number;
        RanState *generator = lua_touserdata(L, lua_upvalueindex(1));
        setseed(L, generator->s, tw__host_random_seed(), 0);
        lua_pop(L, 2);
    }
    return math_random(L);
}

static int seed_for_this_call(lua_State *L) {
    seeded_call = twl_call_number;
    return math_randomseed(L);
}

// Gives a library's function another body, with the same upvalue if it has one.
static void replace(lua_State *L, const char *library, const char *name, lua_CFunction body) {
    lua_getglobal(L, library);
    lua_getfield(L, -1, name);
    lua_pushcclosure(L, body, lua_getupvalue(L, -1, 1) ? 1 : 0);
    lua_setfield(L, -3, name);
    lua_pop(L, 2);
}

void twl_open_libraries(lua_State *L) {
    luaL_openlibs(L);
    replace(L, LUA_COLIBNAME, "resume", resume_or_raise);
    replace(L, LUA_MATHLIBNAME, "random", seeded_random);
    replace(L, LUA_MATHLIBNAME, "randomseed", seed_for_this_call);
}
