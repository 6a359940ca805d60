// Searches by the value of a field.

#include "../tickwright/index.h"
#include "runtime.h"

const void *tw__key(void *key, bool is_pointer, const char *text, size_t capacity) {
    if (is_pointer) return *(const void *const *)key;
    if (!text) return key;
    size_t length = strlen(text);
    if (length > capacity) return NULL;
    uint32_t *prefix = key;
    *prefix = (uint32_t)length;
    memcpy(prefix + 1, text, length);
    return key;
}

tw_entity tw__index_get(const tw__port *port, const void *key, size_t key_bytes) {
    if (!key) return TW_NO_ENTITY;
    // A unique field's answer takes account of what the run has done so far.
    tw__send_all_writes();
    tw__hand_over_commands();
    return tw__host_index_get(port->index, key, key_bytes);
}

// With no bytes in the keys, both ends are open.
static tw__matches search(const tw__port *port, const void *low, const void *high, size_t key_bytes,
                          bool descending, uint32_t limit) {
    host_matches found;
    tw__host_index_find(port->index, low, key_bytes, high, key_bytes, descending, limit, &found);
    return (tw__matches){found.entities.length, found.entities.items, found.rows.items};
}

tw__matches tw__index_between(const tw__port *port, const void *low, const void *high,
                              size_t key_bytes, bool descending, uint32_t limit) {
    if (!low || !high) return (tw__matches){0};
    return search(port, low, high, key_bytes, descending, limit);
}

tw__matches tw__index_find(const tw__port *port, const void *key, size_t key_bytes) {
    return tw__index_between(port, key, key, key_bytes, false, UINT32_MAX);
}

tw__matches tw__index_end(const tw__port *port, bool descending, uint32_t limit) {
    return search(port, NULL, NULL, 0, descending, limit);
}
