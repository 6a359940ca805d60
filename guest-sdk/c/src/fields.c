// Checked access to bounded fields.

#include "runtime.h"

void tw__out_of_range(const char *file, unsigned line, const char *field, const char *value) {
    tw__fail(file, line, "`%s` is out of the range of the field `%s`", value, field);
}

// For `tw_bounded` in C++, which does not know its field's name.
_Noreturn void tw__too_long(uint64_t length, size_t capacity) {
    tw__fail_with(tw_format("a length of %llu does not fit a field that holds %zu",
                            (unsigned long long)length, capacity));
}

static char *items_of(tw__target field) { return (char *)field.length + field.items_offset; }

static void check_fit(const char *file, unsigned line, tw__target field, uint64_t count) {
    if (count <= field.capacity) return;
    tw__fail(file, line, "a length of %llu does not fit the field `%s`, which holds %zu",
             (unsigned long long)count, field.name, field.capacity);
}

void tw__set_items(const char *file, unsigned line, tw__target field, size_t count,
                   const void *items) {
    check_fit(file, line, field, count);
    if (count > 0) memmove(items_of(field), items, count * field.item_bytes);
    *field.length = (uint32_t)count;
}

void tw__set_text(const char *file, unsigned line, tw__target field, const char *format, ...) {
    tw__mark mark = tw__mark_scratch();
    FORMAT_ARGUMENTS(text, format);
    tw__set_items(file, line, field, text.length, text.items);
    tw__release_scratch(mark);
}

void *tw__push(const char *file, unsigned line, tw__target field) {
    check_fit(file, line, field, (uint64_t)*field.length + 1);
    return memset(items_of(field) + (*field.length)++ * field.item_bytes, 0, field.item_bytes);
}

// The bytes of a string come straight after its length.
static const char *checked_text(const uint32_t *length, size_t capacity) {
    if (*length > capacity) tw__fail_with("it read a string whose length is over its capacity");
    return (const char *)(length + 1);
}

const char *tw__text(const uint32_t *length, size_t capacity) {
    const char *bytes = checked_text(length, capacity);
    char *text = memcpy(tw__allocate(*length + 1), bytes, *length);
    text[*length] = '\0';
    return text;
}

bool tw__text_is(const uint32_t *length, size_t capacity, const char *text) {
    return strlen(text) == *length && memcmp(checked_text(length, capacity), text, *length) == 0;
}
