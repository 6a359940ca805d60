// What the host calls, and what the build calls to load a project.

#include "heap.h"

#include "src/runtime.h"

#define EXPORT(name) __attribute__((export_name("tickwright:plugin/systems@1.0.0#" name)))

void __wasm_call_ctors(void);

uint64_t twl_call_number;
static lua_State *main_thread;
static l_mem deferred_debt;
// Its address is the registry's key of the table that `tickwright/calls.lua` gives.
static const char entries;

void twl_push_entry(lua_State *L, const char *name) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &entries);
    lua_getfield(L, -1, name);
    lua_remove(L, -2);
}

void twl_defer_debt(lua_State *L, l_mem debt) {
    // As much again is allowed for what comes with a batch: its ids, and its bytes in and out.
    l_mem allocated = G(L)->GCdebt - debt;
    deferred_debt += 2 * allocated;
    luaE_setdebt(G(L), debt - allocated);
}

static void pay_deferred_debt(lua_State *L) {
    global_State *g = G(L);
    luaE_setdebt(g, g->GCdebt + deferred_debt);
    deferred_debt = 0;
    // A large batch doubles the heap, so Lua would start a major collection, which marks every
    // object. A step with no debt is a minor one, of young objects only, and that frees a batch.
    // If the heap is still doubled, a byte of debt lets the check below start the major one.
    // `lastatomic` is set while Lua has fallen back to full collections, and is left to them.
    if (g->GCdebt > 0 && gcrunning(g) && g->gckind == KGC_GEN && g->lastatomic == 0) {
        luaE_setdebt(g, 0);
        luaC_step(L);
        if (gettotalbytes(g) / 2 > g->GCestimate) luaE_setdebt(g, 1);
    }
    luaC_checkGC(L);
}

static int set_entries(lua_State *L) {
    lua_rawsetp(L, LUA_REGISTRYINDEX, &entries);
    return 0;
}

static void push_native_module(lua_State *L) {
    lua_newtable(L);
    luaL_setfuncs(L, twl_declaration_functions, 0);
    luaL_setfuncs(L, twl_host_functions, 0);
    luaL_setfuncs(L, twl_port_functions, 0);
    luaL_setfuncs(L, twl_row_functions, 0);
    luaL_setfuncs(L, twl_stack_functions, 0);
    twl_add_random(L);
    lua_pushcfunction(L, set_entries);
    lua_setfield(L, -2, "set_entries");
}

typedef struct {
    bool present;
    const char *text;
    size_t length;
} optional_text;

// `program` is a chunk that takes the native module, and returns why it failed, if it did.
__attribute__((export_name("tickwright-load"))) optional_text *twl_load(char *program,
                                                                        size_t length) {
    static optional_text error;
    __wasm_call_ctors();
    lua_State *L = main_thread = lua_newstate(twl_reallocate, NULL);
    twl_set_main_thread(L);
    twl_open_libraries(L);
    lua_gc(L, LUA_GCGEN, 0, 0);
    int status = luaL_loadbufferx(L, program, length, "=tickwright", "t");
    memset(program, 0, length);
    tw__release_all_scratch();
    if (status == LUA_OK) {
        push_native_module(L);
        lua_pcall(L, 1, 1, 0);
    }
    error.text = lua_tolstring(L, -1, &error.length);
    error.present = error.text;
    if (!error.present) lua_settop(L, 0);
    lua_gc(L, LUA_GCCOLLECT);
    fflush(stdout);
    return &error;
}

// The build gives this its body.
__attribute__((export_name("tickwright-memory"))) host_list *twl_memory(void) { __builtin_trap(); }

static uint32_t enter(const char *entry, uint32_t system, uint32_t rows, float dt) {
    lua_State *L = main_thread;
    twl_call_number++;
    twl_push_entry(L, "fail");
    twl_push_entry(L, entry);
    lua_pushinteger(L, system + 1);
    lua_pushinteger(L, rows);
    lua_pushnumber(L, dt);
    // The message handler ends the call, so an error gets past it only if that has failed too.
    if (lua_pcall(L, 3, 1, 1) != LUA_OK) tw__fail_with("it raised an error that cannot be shown");
    uint32_t answer = (uint32_t)lua_tointeger(L, -1);
    lua_settop(L, 0);
    pay_deferred_debt(L);
    tw__hand_over_commands();
    fflush(stdout);
    tw__release_all_scratch();
    return answer;
}

EXPORT("declare") void twl_declare(void) { enter("declare", 0, 0, 0); }

EXPORT("run") void twl_run(uint32_t system, uint32_t rows, float dt) {
    enter("run", system, rows, dt);
}

EXPORT("should-run") bool twl_should_run(uint32_t system, float dt) {
    return enter("should_run", system, 0, dt);
}

EXPORT("count-chunks") uint32_t twl_count_chunks(uint32_t system, float dt) {
    return enter("count_chunks", system, 0, dt);
}
