/* Numbers byte strings from 0 in order of arrival. The keys may be text, or structs without
 * padding. A zeroed table is empty. */
#ifndef TRK_BASE_INTERN_H
#define TRK_BASE_INTERN_H

#include "lib/base/arena.h"
#include "lib/base/vec.h"

typedef struct {
    const char *bytes; /* terminated, aligned for uint64_t, and never moved */
    uint32_t len, hash;
} trk_interned;

typedef struct {
    TRK_VEC(trk_interned) keys;
    uint32_t *slots;
    size_t slot_count;
    trk_arena arena;
} trk_intern;

/* The number of a key, or TRK_NONE if the table lacks it. */
uint32_t trk_intern_find(const trk_intern *table, const void *key, size_t len);

/* The number of a key, which is added if it is new. TRK_NONE if memory runs out. */
uint32_t trk_intern_add(trk_intern *table, const void *key, size_t len);

void trk_intern_free(trk_intern *table);

#endif
