#include "lib/base/arena.h"

#include <stdlib.h>
#include <string.h>

struct trk_arena_block {
    struct trk_arena_block *older;
    size_t used, capacity; /* in words */
    uint64_t words[];
};

enum { FIRST_BLOCK_WORDS = 32, LARGEST_BLOCK_WORDS = 32768 };

void *trk_arena_alloc(trk_arena *arena, size_t size)
{
    struct trk_arena_block *block = arena->newest;

    if (size > SIZE_MAX / 2)
        return NULL;
    size_t words = (size + 7) / 8;
    if (!block || words > block->capacity - block->used) {
        size_t usual =
            block ? TRK_MIN(block->capacity * 2, LARGEST_BLOCK_WORDS) : FIRST_BLOCK_WORDS;
        size_t capacity = TRK_MAX(usual, words);
        block = calloc(1, sizeof *block + capacity * 8);
        if (!block)
            return NULL;
        block->older = arena->newest;
        block->capacity = capacity;
        arena->newest = block;
    }
    block->used += words;
    return block->words + block->used - words;
}

const char *trk_arena_string(trk_arena *arena, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = trk_arena_alloc(arena, size);

    return copy ? memcpy(copy, text, size) : NULL;
}

void trk_arena_free(trk_arena *arena)
{
    while (arena->newest) {
        struct trk_arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}
