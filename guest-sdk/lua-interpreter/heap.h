// The quick paths of Lua's allocator. Rows are many small tables that die young, so small blocks
// come from free lists, with no call.

#ifndef TICKWRIGHT_HEAP_H
#define TICKWRIGHT_HEAP_H

#include "interpreter.h"

enum { TWL_GRAIN = 8, TWL_MOST_SMALL_BYTES = 256 };

typedef struct twl_free_block {
    struct twl_free_block *next;
} twl_free_block;

/// By their size in grains. The first stays empty.
extern twl_free_block *twl_free_blocks[TWL_MOST_SMALL_BYTES / TWL_GRAIN + 1];

/// A `lua_Alloc`.
void *twl_reallocate(void *unused, void *block, size_t old_bytes, size_t bytes);

static inline twl_free_block **twl_free_list(size_t bytes) {
    return &twl_free_blocks[(bytes + TWL_GRAIN - 1) / TWL_GRAIN];
}

static inline void twl_keep_block(void *block, size_t bytes) {
    ((twl_free_block *)block)->next = *twl_free_list(bytes);
    *twl_free_list(bytes) = block;
}

/// As `luaM_malloc_`.
static inline __attribute__((always_inline)) void *twl_malloc(lua_State *L, size_t bytes, int tag) {
    twl_free_block *block = bytes <= TWL_MOST_SMALL_BYTES ? *twl_free_list(bytes) : NULL;
    if (!block) return luaM_malloc_(L, bytes, tag);
    *twl_free_list(bytes) = block->next;
    G(L)->GCdebt += (l_mem)bytes;
    return block;
}

/// As `luaM_free_`.
static inline __attribute__((always_inline)) void twl_free(lua_State *L, void *block,
                                                           size_t bytes) {
    if (bytes > TWL_MOST_SMALL_BYTES || twl_call_number == 0) {
        luaM_free_(L, block, bytes);
    } else if (block) {
        twl_keep_block(block, bytes);
        G(L)->GCdebt -= (l_mem)bytes;
    }
}

#endif
