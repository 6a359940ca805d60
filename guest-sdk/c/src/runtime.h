// What the SDK's source files share.

#ifndef TICKWRIGHT_RUNTIME_H
#define TICKWRIGHT_RUNTIME_H

#include <stdarg.h>

#include "../tickwright/context.h"
#include "../tickwright/system.h"
#include "host.h"

// How much scratch memory was in use at some moment.
typedef struct {
    struct tw__block *newest;
    char *next, *end;
} tw__mark;

// Scratch memory that is not zeroed.
void *tw__allocate(size_t bytes);
tw__mark tw__mark_scratch(void);
// Frees all scratch memory that was allocated since the mark.
void tw__release_scratch(tw__mark mark);
void tw__release_all_scratch(void);
// The product, or a fault if no memory could hold it.
size_t tw__bytes_of(size_t count, size_t item_bytes);

typedef struct {
    char *items;
    size_t length;
} tw__string;

// In scratch memory, with a closing zero.
tw__string tw__format_list(const char *format, va_list arguments);

// For both of these, the text must have a closing zero.
bool tw__is_utf8(const char *text, size_t length);
void tw__make_one_valid_line(tw__string *text);

// Formats the variadic arguments of the enclosing function into a new variable.
#define FORMAT_ARGUMENTS(result, format)                                                           \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    tw__string result = tw__format_list(format, arguments);                                        \
    va_end(arguments)

// A fault that belongs to no line of the plugin. It needs no memory.
_Noreturn void tw__fail_with(const char *message);

// Takes the next from a list of names that commas or spaces separate. It is empty at the end.
tw__string tw__next_name(const char **names);
// The type as the host reads it, in scratch memory.
const char *tw__spell(tw__spelling type);
// Makes a view. If `member` is not NULL, it points to the name of a field in C, which this replaces
// with the host's name for it.
host_view tw__describe(const tw__type *type, const char **member);

void tw__declare_system(const tw__system *system);
void tw__send_unsent_events(tw__port *port);

static inline void tw__copy_fields(const tw__type *type, void *to, const void *from) {
    if (type->copy_fields) {
        type->copy_fields(to, from);
    } else {
        memcpy(to, from, type->row_bytes);
    }
}

// The given rows or, for NULL, as many defaults in scratch memory.
const void *tw__rows_or_defaults(const tw__type *type, size_t count, const void *rows);

// Drops a look-up's blocks if they have gone stale since the last call.
void tw__open_cache(tw__port *port);
// Hands over a look-up's writes, and reports its reads.
void tw__close_cache(tw__port *port);
// Hands over the writes of all look-ups, so that a search sees them.
void tw__send_all_writes(void);

// Submits the queued commands, and leaves the next ids to the host. It must come before any other
// call that makes commands or takes ids, so that their order is kept.
void tw__hand_over_commands(void);

#endif
