// Lets a fault or a profile show the script's stack, through any coroutines.
//
// When the host stops a call, it reads the stack from memory. The assertions hold the layout that
// it knows as `lua-5.4`.

#include "interpreter.h"

#include <stddef.h>

#include "src/runtime.h"

#define HOLDS(Type, member, offset) _Static_assert(offsetof(Type, member) == offset, #member)
HOLDS(lua_State, ci, 20);
HOLDS(CallInfo, func, 0);
HOLDS(CallInfo, previous, 8);
HOLDS(CallInfo, u.l.savedpc, 16);
HOLDS(TValue, tt_, 8);
HOLDS(LClosure, p, 12);
HOLDS(Proto, sizek, 16);
HOLDS(Proto, sizeabslineinfo, 36);
HOLDS(Proto, linedefined, 40);
HOLDS(Proto, k, 48);
HOLDS(Proto, code, 52);
HOLDS(Proto, lineinfo, 64);
HOLDS(Proto, abslineinfo, 68);
HOLDS(Proto, source, 76);
HOLDS(TString, contents, 16);
_Static_assert(sizeof(TValue) == 16 && LUA_EXTRASPACE == 4, "sizes");

// The thread that resumed a running coroutine, or NULL.
#define RESUMER(thread) (*(lua_State **)lua_getextraspace(thread))

// The build finds this by its mark.
static volatile struct {
    char mark[16];
    lua_State *running;
} root = {"tickwright-stack", NULL};

void twl_set_main_thread(lua_State *L) {
    RESUMER(L) = NULL;
    root.running = L;
}

void twl_fail_on_overflow(lua_State *L) {
    if (twl_call_number == 0) return;
    // This thread has no room left for the function that reports the fault.
    lua_State *spare = lua_newthread(L);
    twl_push_entry(spare, "fail");
    lua_pushliteral(spare, "it ran out of stack, perhaps in an endless recursion");
    lua_pcall(spare, 1, 0, 0);
    __builtin_trap();
}

// A coroutine's stack may be gone by the time that its error reaches the host.
static void note_failure(lua_State *coroutine, lua_State *from) {
    luaL_checkstack(from, 3, NULL);
    twl_push_entry(from, "note_failed_coroutine");
    setthvalue2s(from, from->top.p, coroutine);
    setobjs2s(from, from->top.p + 1, coroutine->top.p - 1);
    from->top.p += 2;
    lua_call(from, 2, 0);
}

int twl_resume(lua_State *coroutine, lua_State *from, int arguments, int *results) {
    if (getCcalls(from) >= LUAI_MAXCCALLS - 1) twl_fail_on_overflow(from);
    bool was_alive = lua_status(coroutine) <= LUA_YIELD;
    lua_State *former = RESUMER(coroutine);
    RESUMER(coroutine) = from;
    root.running = coroutine;
    int status = lua_resume(coroutine, from, arguments, results);
    root.running = from;
    RESUMER(coroutine) = former;
    if (was_alive && lua_status(coroutine) > LUA_YIELD) note_failure(coroutine, from);
    return status;
}

static int running_threads(lua_State *L) {
    lua_newtable(L);
    lua_Integer count = 0;
    for (lua_State *thread = root.running; thread; thread = RESUMER(thread)) {
        setthvalue2s(L, L->top.p, thread);
        L->top.p++;
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

// Lua's functions have no names. This gives each a last constant: the byte 1, and its name.
static void name_function(lua_State *L, Proto *function) {
    if (lua_rawgeti(L, 2, function->linedefined) == LUA_TSTRING) {
        lua_pushfstring(L, "\1%s", lua_tostring(L, -1));
        TValue *name = s2v(L->top.p - 1);
        size_t bytes = (size_t)function->sizek * sizeof *name;
        function->k = luaM_saferealloc_(L, function->k, bytes, bytes + sizeof *name);
        setobj(L, &function->k[function->sizek++], name);
        luaC_barrier(L, function, name);
    }
    lua_settop(L, 2);
    for (int i = 0; i < function->sizep; i++) name_function(L, function->p[i]);
}

static int name_functions(lua_State *L) {
    name_function(L, clLvalue(s2v(L->ci->func.p + 1))->p);
    return 0;
}

HOST("logging", "fail-with-stack")
void twl_host_fail_with_stack(const char *, size_t, const tw__string *, size_t);

static tw__string valid_line(lua_State *L, int index) {
    tw__string line;
    const char *text = luaL_checklstring(L, index, &line.length);
    line.items = memcpy(tw__allocate(line.length + 1), text, line.length + 1);
    tw__make_one_valid_line(&line);
    return line;
}

static int fail(lua_State *L) {
    size_t count = (size_t)lua_gettop(L) - 1;
    tw__string message = valid_line(L, 1), *frames = tw_scratch(count, sizeof *frames);
    for (size_t i = 0; i < count; i++) frames[i] = valid_line(L, (int)i + 2);
    fflush(stdout);
    twl_host_fail_with_stack(message.items, message.length, frames, count);
    __builtin_trap();
}

const luaL_Reg twl_stack_functions[] = {
    {"running_threads", running_threads},
    {"name_functions", name_functions},
    {"fail", fail},
    {NULL, NULL},
};
