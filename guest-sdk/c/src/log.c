// Formatting, the log and failures.

#include <assert.h>
#include <stdio.h>

#include "runtime.h"

tw__string tw__format_list(const char *format, va_list arguments) {
    // Most text is short, and is then formatted only once.
    char short_text[256];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(short_text, sizeof short_text, format, arguments);
    if (length < 0) tw__fail_with("it used a format that `printf` refuses");
    size_t bytes = (size_t)length + 1;
    char *text = tw__allocate(bytes);
    if (bytes <= sizeof short_text) {
        memcpy(text, short_text, bytes);
    } else {
        vsnprintf(text, bytes, format, again);
    }
    va_end(again);
    return (tw__string){text, bytes - 1};
}

char *tw_format(const char *format, ...) {
    FORMAT_ARGUMENTS(text, format);
    return text.items;
}

// The bytes of the UTF-8 character here, or 0 if it is malformed. The closing zero stops the scan.
static size_t character_bytes(const unsigned char *at) {
    if (at[0] < 0x80) return 1;
    if (at[0] < 0xc2 || at[0] > 0xf4) return 0;
    unsigned lowest = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
    unsigned highest = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;
    if (at[1] < lowest || at[1] > highest) return 0;
    size_t bytes = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    for (size_t i = 2; i < bytes; i++) {
        if ((at[i] & 0xc0) != 0x80) return 0;
    }
    return bytes;
}

bool tw__is_utf8(const char *text, size_t length) {
    size_t bytes = 1;
    for (size_t at = 0; at < length && bytes > 0; at += bytes) {
        bytes = character_bytes((const unsigned char *)text + at);
    }
    return bytes > 0;
}

// The host takes only UTF-8, and logging a client's bytes should not be a fault.
void tw__make_one_valid_line(tw__string *text) {
    while (text->length > 0 && text->items[text->length - 1] == '\n') {
        text->items[--text->length] = '\0';
    }
    for (char *at = text->items; at < text->items + text->length;) {
        size_t bytes = character_bytes((const unsigned char *)at);
        if (bytes == 0) *at = '?';
        if (*at == '\n' || *at == '\r') *at = ' ';
        at += bytes ? bytes : 1;
    }
}

void tw_log(tw_severity severity, const char *format, ...) {
    tw__mark mark = tw__mark_scratch();
    FORMAT_ARGUMENTS(text, format);
    tw__make_one_valid_line(&text);
    // Keeps the line in order with what was printed before it.
    fflush(stdout);
    tw__host_log(severity, text.items, text.length);
    tw__release_scratch(mark);
}

void tw__fail_with(const char *message) {
    tw__host_fail(STRING(message));
    __builtin_trap();
}

void tw__fail(const char *file, unsigned line, const char *format, ...) {
    FORMAT_ARGUMENTS(text, format);
    tw__make_one_valid_line(&text);
    fflush(stdout);
    tw__fail_with(tw_format("%s at %s:%u", text.items, file, line));
}

// Takes the place of the C library's, which would print and then trap with no message.
_Noreturn void __assert_fail(const char *condition, const char *file, int line,
                             const char *function TW__UNUSED) {
    tw__fail(file, (unsigned)line, "assertion failed: %s", condition);
}

// Debian's compiler runtime, which 128-bit division and so `std::format` need, is built with a
// stack protector, and its C library has none.
__attribute__((weak)) uintptr_t __stack_chk_guard = 0x7469636b;

__attribute__((weak)) _Noreturn void __stack_chk_fail(void) {
    tw__fail_with("it wrote past the end of a variable on the stack");
}
