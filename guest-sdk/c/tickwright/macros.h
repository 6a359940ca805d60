// The preprocessor machinery behind declarations. Nothing here is for authors.

#ifndef TICKWRIGHT_MACROS_H
#define TICKWRIGHT_MACROS_H

#include <stddef.h>
#include <stdint.h>

#define TW__UNUSED __attribute__((unused))
#define TW__PRINTF(at) __attribute__((format(printf, at, at + 1)))

#define TW__HERE __FILE__, __LINE__

#ifdef __cplusplus
#include "cpp.h"
#else
#include "c.h"
#endif

#define TW__DROP(...)
#define TW__KEEP(...) __VA_ARGS__
#define TW__CALL(macro, ...) macro(__VA_ARGS__)
#define TW__FIRST(first, ...) first
#define TW__SECOND_(first, second, ...) second
#define TW__SECOND(...) TW__SECOND_(__VA_ARGS__, ~)

// TW__EACH(on_tuple, on_other, items...) expands `on_tuple(a, b)` for an item `(a, b)`, and
// `on_other(item)` for any other that is not empty. It takes sixteen at a step, which compiles far
// faster than recursion by rescanning does.
#define TW__EACH(tuple, other, ...)                                                                \
    TW__EACH_1(TW__ONE, tuple, other, __VA_ARGS__, , , , , , , , , , , , , , , , , )

// TW__EACH_WITH(context, macro, items...) expands `macro(context, a, b, )` for an item `(a, b)`,
// and `macro(context, item, )` for any other that is not empty.
#define TW__EACH_WITH(context, macro, ...)                                                         \
    TW__EACH_1(TW__ONE_WITH, context, macro, __VA_ARGS__, , , , , , , , , , , , , , , , , )

#define TW__FOUND_TUPLE(...) ~, TW__ON_TUPLE
#define TW__FOUND_NOTHING(...) ~, TW__DROP
#define TW__ON_TUPLE(tuple, other, item) tuple item
#define TW__ON_OTHER(tuple, other, item) other(item)
#define TW__ON_REST(tuple, other, item)                                                            \
    TW__SECOND(TW__FOUND_NOTHING item(), TW__ON_OTHER)(tuple, other, item)
#define TW__ONE(tuple, other, item)                                                                \
    TW__SECOND(TW__FOUND_TUPLE item, TW__ON_REST)(tuple, other, item)
#define TW__ONE_WITH(context, macro, item)                                                         \
    TW__CALL(TW__IF_ANY(item)(macro, TW__DROP), context, TW__ONE(TW__KEEP, TW__KEEP, item), )
#define TW__FOUR(x, t, o, a, b, c, d) x(t, o, a) x(t, o, b) x(t, o, c) x(t, o, d)
#define TW__SIXTEEN(x, t, o, a, b, c, d, e, f, g, h, i, j, k, l, m, n, p, q, ...)                  \
    TW__FOUR(x, t, o, a, b, c, d)                                                                  \
    TW__FOUR(x, t, o, e, f, g, h) TW__FOUR(x, t, o, i, j, k, l) TW__FOUR(x, t, o, m, n, p, q)
#define TW__LATER(x, t, o, a, b, c, d, e, f, g, h, i, j, k, l, m, n, p, q, ...) x, t, o, __VA_ARGS__

#define TW__GO_ON(...) ~, TW__FIRST
#define TW__STOP(next, last) last
#define TW__IF_ANY(item) TW__SECOND(TW__ONE(TW__GO_ON, TW__GO_ON, item), TW__STOP)
#define TW__IF_MORE(x, t, o, a, b, c, d, e, f, g, h, i, j, k, l, m, n, p, q, item, ...)            \
    TW__IF_ANY(item)
#define TW__STEP(next, ...) TW__SIXTEEN(__VA_ARGS__) TW__IF_MORE(__VA_ARGS__)(next, TW__DROP)

#define TW__EACH_1(...) TW__STEP(TW__EACH_2, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_2(...) TW__STEP(TW__EACH_3, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_3(...) TW__STEP(TW__EACH_4, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_4(...) TW__STEP(TW__EACH_5, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_5(...) TW__STEP(TW__EACH_6, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_6(...) TW__STEP(TW__EACH_7, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_7(...) TW__STEP(TW__EACH_8, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_8(...) TW__STEP(TW__EACH_9, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_9(...) TW__STEP(TW__EACH_10, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_10(...) TW__STEP(TW__EACH_11, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_11(...) TW__STEP(TW__EACH_12, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_12(...) TW__STEP(TW__EACH_13, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_13(...) TW__STEP(TW__EACH_14, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_14(...) TW__STEP(TW__EACH_15, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_15(...) TW__STEP(TW__EACH_16, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_16(...) TW__STEP(TW__EACH_17, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__EACH_17(...) TW__STEP(TW__TOO_MANY, __VA_ARGS__)(TW__LATER(__VA_ARGS__))
#define TW__TOO_MANY(...) _Pragma("GCC error \"a declaration has too many fields; split it\"")

#endif
