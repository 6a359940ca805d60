// Stands in for `setjmp` and `longjmp`.
//
// The build rewrites the module so that `twl_throw` makes each caller return at once, as far as the
// nearest `twl_try`. Both are in a file of their own, so that the compiler assumes nothing of them.

#include "interpreter.h"

__attribute__((export_name("throw"))) void twl_throw(void) {}

__attribute__((export_name("try"))) void twl_try(Pfunc function, lua_State *L, void *data) {
    function(L, data);
}
