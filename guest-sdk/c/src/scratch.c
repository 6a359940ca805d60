// The arena that holds everything that lasts for one call.

#include <stdlib.h>

#include "runtime.h"

enum { ALIGNMENT = 16, BLOCK_BYTES = 128 << 10 };

// More than this cannot be had in 32 bits, and adding a header to it cannot wrap.
#define MOST_BYTES (SIZE_MAX / 2)

struct tw__block {
    struct tw__block *older;
    _Alignas(ALIGNMENT) char bytes[];
};

// Most calls fit in this, and never reach `malloc`.
static _Alignas(ALIGNMENT) char first_block[BLOCK_BYTES];
static tw__mark arena = {NULL, first_block, first_block + BLOCK_BYTES};

static _Noreturn void out_of_memory(void) {
    tw__fail_with(
        "it ran out of scratch memory; use less in one call, or raise `limits.memory_mb`");
}

static char *add_block(size_t bytes) {
    struct tw__block *block = malloc(sizeof *block + bytes);
    if (!block) out_of_memory();
    block->older = arena.newest;
    arena.newest = block;
    return block->bytes;
}

void *tw__allocate(size_t bytes) {
    if (bytes > MOST_BYTES) out_of_memory();
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > (size_t)(arena.end - arena.next)) {
        // A large piece gets a block to itself, so that the rest of the present one is not wasted.
        if (bytes > BLOCK_BYTES / 4) return add_block(bytes);
        arena.next = add_block(BLOCK_BYTES);
        arena.end = arena.next + BLOCK_BYTES;
    }
    arena.next += bytes;
    return arena.next - bytes;
}

tw__mark tw__mark_scratch(void) { return arena; }

void tw__release_scratch(tw__mark mark) {
    while (arena.newest != mark.newest) {
        struct tw__block *block = arena.newest;
        arena.newest = block->older;
        free(block);
    }
    arena = mark;
}

void tw__release_all_scratch(void) {
    tw__release_scratch((tw__mark){NULL, first_block, first_block + BLOCK_BYTES});
}

size_t tw__bytes_of(size_t count, size_t item_bytes) {
    uint64_t bytes = (uint64_t)count * item_bytes;
    if (bytes > MOST_BYTES) out_of_memory();
    return (size_t)bytes;
}

void *tw_scratch(size_t count, size_t item_bytes) {
    size_t bytes = tw__bytes_of(count, item_bytes);
    return memset(tw__allocate(bytes), 0, bytes);
}

// Where the host puts each list that it returns. It knows their sizes, and so never grows one. The
// spare byte is for the zero after an asset.
__attribute__((export_name("cabi_realloc"))) void *
tw__allocate_for_host(void *old TW__UNUSED, size_t old_bytes TW__UNUSED,
                      size_t alignment TW__UNUSED, size_t bytes) {
    return tw__allocate(bytes + 1);
}

// The WASI adapter keeps its stack and state for good, so they must not be in the arena.
__attribute__((export_name("cabi_realloc_adapter"))) void *
tw__allocate_for_adapter(void *old, size_t old_bytes TW__UNUSED, size_t alignment TW__UNUSED,
                         size_t bytes) {
    void *memory = realloc(old, bytes);
    if (!memory) out_of_memory();
    return memory;
}
