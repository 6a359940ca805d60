// Look-ups by id, from blocks of rows that are kept in the plugin's memory so that most need no
// call to the host. The interface's `cache` gives the rules.

#include <stdlib.h>

#include "runtime.h"

// Writes go to the host once they take `MAX_UNSENT_BYTES`, so that a flood meets its limit.
enum { BLOCK_IDS = 1024, FIRST_SLOT_BITS = 4, MAX_UNSENT_BYTES = 16 << 10 };

typedef struct {
    // For each id, 0 or the number of its row from 1.
    uint16_t numbers[BLOCK_IDS];
    char rows[];
} block;

typedef struct {
    // The block's ids, divided by `BLOCK_IDS`.
    uint64_t key;
    // NULL if the slot is empty.
    block *held;
} slot;

typedef struct tw__cache {
    struct tw__cache *older;
    host_port port;
    size_t row_bytes;
    // A hash table with linear probing, of which at most a quarter is in use.
    slot *slots;
    unsigned slot_bits;
    size_t blocks;
    // The last row that came without a block, and whose it is.
    char *lone_row;
    tw_entity lone_entity;
    uint32_t reads;
    // Whether it writes a row that the host would tidy, so that a copy here could differ.
    bool is_bypassed;
    tw_entity *unsent_ids;
    char *unsent_rows;
    size_t unsent, max_unsent;
} cache;

static cache *newest;

static void *checked(void *memory) {
    if (!memory) tw__fail_with("it ran out of memory; raise `limits.memory_mb`");
    return memory;
}

// Zeroed. The spare byte keeps a tag's empty rows from looking like a failure.
static void *allocate(size_t count, size_t item_bytes) {
    return checked(calloc(tw__bytes_of(count, item_bytes) + 1, 1));
}

static size_t slot_count(const cache *of) { return (size_t)1 << of->slot_bits; }

// The slot that holds `key`, or else the empty one where it would go.
static inline slot *probe(const cache *of, uint64_t key) {
    // Fibonacci hashing, under which keys in a row do not collide.
    size_t index = (size_t)(key * 0x9e3779b97f4a7c15u >> (64 - of->slot_bits));
    while (of->slots[index].key != key && of->slots[index].held) {
        index = (index + 1) & (slot_count(of) - 1);
    }
    return &of->slots[index];
}

static inline char *row_in(const cache *of, block *held, tw_entity entity) {
    size_t number = held->numbers[entity % BLOCK_IDS];
    return number ? held->rows + (number - 1) * of->row_bytes : NULL;
}

static block *add_block(cache *of, uint64_t key, host_list bytes) {
    if (4 * ++of->blocks > slot_count(of)) {
        slot *old = of->slots, *end = old + slot_count(of);
        of->slot_bits++;
        of->slots = allocate(slot_count(of), sizeof *of->slots);
        for (slot *each = old; each < end; each++) {
            if (each->held) *probe(of, each->key) = *each;
        }
        free(old);
    }
    block *held = checked(malloc(bytes.length));
    *probe(of, key) = (slot){key, memcpy(held, bytes.items, bytes.length)};
    return held;
}

// The row of an entity whose block is not held: in that block, or in `lone_row`.
__attribute__((noinline)) static char *fetch(cache *of, tw_entity entity) {
    tw__mark mark = tw__mark_scratch();
    host_fetched answer;
    tw__host_fetch(of->port, entity, &answer);
    char *row = NULL;
    if (answer.kind == HOST_BLOCK) {
        row = row_in(of, add_block(of, entity / BLOCK_IDS, answer.bytes), entity);
    } else if (answer.kind == HOST_ROW) {
        row = memcpy(of->lone_row, answer.bytes.items, of->row_bytes);
        of->lone_entity = entity;
    }
    tw__release_scratch(mark);
    return row;
}

static void send_writes(cache *of) {
    if (of->unsent == 0) return;
    tw__host_set(of->port, of->unsent_ids, of->unsent, of->unsent_rows, of->unsent * of->row_bytes);
    of->unsent = 0;
}

void tw__send_all_writes(void) {
    for (cache *each = newest; each; each = each->older) send_writes(each);
}

static cache *new_cache(const tw__port *port) {
    const tw__type *type = port->access->type;
    cache *made = allocate(1, sizeof *made);
    *made = (cache){
        .older = newest,
        .port = port->index,
        .row_bytes = type->row_bytes,
        .slots = allocate((size_t)1 << FIRST_SLOT_BITS, sizeof(slot)),
        .slot_bits = FIRST_SLOT_BITS,
        .lone_row = allocate(1, type->row_bytes),
    };
    if (port->access->mode == TW__WRITE) {
        made->is_bypassed = type->has_tidied_field();
        made->max_unsent = MAX_UNSENT_BYTES / (sizeof(tw_entity) + type->row_bytes) + 1;
        made->unsent_ids = allocate(made->max_unsent, sizeof(tw_entity));
        made->unsent_rows = allocate(made->max_unsent, type->row_bytes);
    }
    return newest = made;
}

void tw__open_cache(tw__port *port) {
    if (!port->cache) port->cache = new_cache(port);
    cache *of = port->cache;
    if (of->blocks == 0 || tw__host_is_valid(of->port)) return;
    for (slot *each = of->slots; each < of->slots + slot_count(of); each++) {
        free(each->held);
        *each = (slot){0};
    }
    of->blocks = 0;
}

void tw__close_cache(tw__port *port) {
    send_writes(port->cache);
    if (port->cache->reads > 0) tw__host_count_reads(port->index, port->cache->reads);
    port->cache->reads = 0;
}

tw__found tw__get_many(const tw__port *port, size_t count, const tw_entity *entities) {
    send_writes(port->cache);
    host_found answer;
    tw__host_get(port->index, entities, count, &answer);
    return (tw__found){answer.found.items, answer.rows.items};
}

__attribute__((noinline)) static const void *find_uncached(const tw__port *port, tw_entity entity) {
    tw__mark mark = tw__mark_scratch();
    tw__found answer = tw__get_many(port, 1, &entity);
    const void *row =
        answer.found[0] ? memcpy(port->cache->lone_row, answer.rows, port->cache->row_bytes) : NULL;
    tw__release_scratch(mark);
    return row;
}

const void *tw__find(const tw__port *port, tw_entity entity) {
    cache *of = port->cache;
    if (of->is_bypassed) return find_uncached(port, entity);
    of->reads++;
    block *held = probe(of, entity / BLOCK_IDS)->held;
    return held ? row_in(of, held, entity) : fetch(of, entity);
}

size_t tw__set_many(const tw__port *port, size_t count, const tw_entity *entities,
                    const void *given) {
    cache *of = port->cache;
    tw__mark mark = tw__mark_scratch();
    const char *rows = tw__rows_or_defaults(port->access->type, count, given);
    send_writes(of);
    size_t found =
        tw__host_set(of->port, entities, count, rows, tw__bytes_of(count, of->row_bytes));
    for (size_t i = 0; i < count && of->blocks > 0; i++) {
        block *held = probe(of, entities[i] / BLOCK_IDS)->held;
        char *row = held ? row_in(of, held, entities[i]) : NULL;
        if (row) tw__copy_fields(port->access->type, row, rows + i * of->row_bytes);
    }
    tw__release_scratch(mark);
    return found;
}

bool tw__set(const tw__port *port, tw_entity entity, const void *value) {
    cache *of = port->cache;
    block *held = probe(of, entity / BLOCK_IDS)->held;
    if (!value || of->is_bypassed || (!held && entity == of->lone_entity)) {
        return tw__set_many(port, 1, &entity, value) == 1;
    }
    char *row = held ? row_in(of, held, entity) : fetch(of, entity);
    if (row == of->lone_row) return tw__set_many(port, 1, &entity, value) == 1;

    if (row) tw__copy_fields(port->access->type, row, value);
    // A write that finds nothing counts too.
    tw__copy_fields(port->access->type, of->unsent_rows + of->unsent * of->row_bytes, value);
    of->unsent_ids[of->unsent++] = entity;
    if (of->unsent == of->max_unsent) send_writes(of);
    return row;
}
