// The iterator over rows. It is a C closure, whose upvalues are how many rows it has given, and
// then an array for each of its results.

#ifndef TICKWRIGHT_ITERATOR_H
#define TICKWRIGHT_ITERATOR_H

#include "interpreter.h"

int twl_next_row(lua_State *L);

/// Writes the first `wanted` of the next row's results.
static inline __attribute__((always_inline)) void twl_give_row(CClosure *iterator, StkId to,
                                                               int wanted) {
    lua_Integer index = val_(&iterator->upvalue[0]).i++;
    for (int i = 1; i <= wanted; i++, to++) {
        setnilvalue(s2v(to));
        if (i >= iterator->nupvalues) continue;
        Table *column = hvalue(&iterator->upvalue[i]);
        const TValue *item =
            index < column->alimit ? &column->array[index] : luaH_getint(column, index + 1);
        if (isempty(item)) continue;
        val_(s2v(to)) = val_(item);
        settt_(s2v(to), rawtt(item));
    }
}

/// As `luaD_call`, for a `for` loop. Calling this iterator would take longer than its work does.
static inline __attribute__((always_inline)) void twl_call_iterator(lua_State *L, StkId callee,
                                                                    int wanted) {
    if (ttisCclosure(s2v(callee)) && clCvalue(s2v(callee))->f == twl_next_row) {
        twl_give_row(clCvalue(s2v(callee)), callee, wanted);
        L->top.p = callee + wanted;
    } else {
        luaD_call(L, callee, wanted);
    }
}

#endif
