// Lua's allocator.

#include "heap.h"

#include <stdlib.h>

#include "src/runtime.h"

enum { SLAB_BYTES = 16 << 10 };

twl_free_block *twl_free_blocks[TWL_MOST_SMALL_BYTES / TWL_GRAIN + 1];
static char *slab_next, *slab_end;

// Lua would turn a NULL into an error that `pcall` can swallow.
static void *checked(void *block) {
    if (!block && twl_call_number > 0) {
        tw__fail_with("it asked for more memory than WebAssembly can address; ask for less");
    }
    return block;
}

static void *cut_from_slab(size_t bytes) {
    if (bytes > (size_t)(slab_end - slab_next)) {
        char *slab = checked(malloc(SLAB_BYTES));
        if (!slab) return NULL;
        slab_next = slab;
        slab_end = slab + SLAB_BYTES;
    }
    slab_next += bytes;
    return slab_next - bytes;
}

static inline void *allocate(size_t bytes) {
    if (bytes > TWL_MOST_SMALL_BYTES) return checked(malloc(bytes));
    twl_free_block **list = twl_free_list(bytes), *block = *list;
    if (!block) return cut_from_slab((size_t)(list - twl_free_blocks) * TWL_GRAIN);
    *list = block->next;
    return block;
}

static inline void release(void *block, size_t bytes) {
    // The memory that a build leaves goes into the plugin's file, apart from its zeros.
    if (twl_call_number == 0) memset(block, 0, bytes);
    if (bytes > TWL_MOST_SMALL_BYTES) {
        free(block);
    } else {
        twl_keep_block(block, bytes);
    }
}

static void *resize(void *block, size_t old_bytes, size_t bytes) {
    if (old_bytes > TWL_MOST_SMALL_BYTES && bytes > TWL_MOST_SMALL_BYTES) {
        return checked(realloc(block, bytes));
    }
    void *moved = allocate(bytes);
    if (!moved) return NULL;
    memcpy(moved, block, bytes < old_bytes ? bytes : old_bytes);
    release(block, old_bytes);
    return moved;
}

void *twl_reallocate(void *unused TW__UNUSED, void *block, size_t old_bytes, size_t bytes) {
    if (!block) return bytes > 0 ? allocate(bytes) : NULL;
    if (bytes > 0) return resize(block, old_bytes, bytes);
    release(block, old_bytes);
    return NULL;
}
