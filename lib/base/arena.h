/* Many small allocations that never move and are freed together. A zeroed arena is empty. */
#ifndef TRK_BASE_ARENA_H
#define TRK_BASE_ARENA_H

#include "lib/base/common.h"

typedef struct {
    struct trk_arena_block *newest;
} trk_arena;

/* Zeroed memory, aligned for uint64_t and pointers. NULL if memory runs out. */
void *trk_arena_alloc(trk_arena *arena, size_t size);

/* A copy of a string. NULL if memory runs out. */
const char *trk_arena_string(trk_arena *arena, const char *text);

void trk_arena_free(trk_arena *arena);

#endif
