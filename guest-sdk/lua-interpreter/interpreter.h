// Lua's headers, as this interpreter configures them, and what its source files share.

#ifndef TICKWRIGHT_INTERPRETER_H
#define TICKWRIGHT_INTERPRETER_H

#define LUA_CORE
#define LUA_LIB
#include <lprefix.h>
#include <luaconf.h>

// Runaway recursion must meet this limit well before the limit on memory, or it would be misnamed.
#undef LUAI_MAXSTACK
#define LUAI_MAXSTACK 200000
// WASI has no signals.
#define l_signalT int

#include <stdbool.h>
#include <stdint.h>

#include <lua.h>

#include <lauxlib.h>
#include <ldo.h>
#include <lgc.h>
#include <lmem.h>
#include <lstate.h>
#include <lstring.h>
#include <ltable.h>
#include <lualib.h>
#include <lvm.h>

#define TWL_DOT_FOR_COLON "a method was called with a dot; call it with a colon"

/// Counts the host's calls. It is 0 while the plugin is being built.
extern uint64_t twl_call_number;

void twl_throw(void);
void twl_try(Pfunc function, lua_State *L, void *data);

/// Keeps what was allocated since the collector's debt was `debt` from starting a collection until
/// the host's call ends. A batch is garbage by then, and garbage is the cheapest thing to collect.
void twl_defer_debt(lua_State *L, l_mem debt);

/// Opens the standard libraries, with this interpreter's changes to them.
void twl_open_libraries(lua_State *L);

/// Pushes one of the functions that `tickwright/calls.lua` gives.
void twl_push_entry(lua_State *L, const char *name);
/// Ends the host's call as a fault that no `pcall` sees. While the plugin is being built, it
/// returns.
void twl_fail_on_overflow(lua_State *L);
/// `lua_resume`, keeping track of which coroutine runs.
int twl_resume(lua_State *coroutine, lua_State *from, int arguments, int *results);
void twl_set_main_thread(lua_State *L);

/// The parts of the module `tickwright.native`.
extern const luaL_Reg twl_declaration_functions[], twl_host_functions[], twl_port_functions[],
    twl_row_functions[], twl_stack_functions[];
/// Adds the random streams to that module, which is on top of the stack.
void twl_add_random(lua_State *L);

#endif
