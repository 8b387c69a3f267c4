/* A hash map from any uint64_t to a uint64_t. A zeroed one is empty. */
#ifndef TRK_BASE_MAP_H
#define TRK_BASE_MAP_H

#include "lib/base/common.h"

typedef struct {
    uint64_t key, value;
    bool used;
} trk_map_slot;

/* To visit all entries, in no useful order, take the used ones of slots[0..capacity). */
typedef struct {
    trk_map_slot *slots;
    size_t count, capacity;
} trk_map;

static inline uint64_t trk_hash_u64(uint64_t key)
{
    trk_u128 product = (trk_u128)(key ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The value of key, or NULL. The pointer holds until the next insertion or removal. */
uint64_t *trk_map_find(const trk_map *map, uint64_t key);

/* The value of key, or `otherwise`. */
static inline uint64_t trk_map_get(const trk_map *map, uint64_t key, uint64_t otherwise)
{
    const uint64_t *value = trk_map_find(map, key);

    return value ? *value : otherwise;
}

/* The value of key, which starts as 0 if the key is new. NULL if memory runs out. */
uint64_t *trk_map_slot_for(trk_map *map, uint64_t key);

/* False if memory runs out. */
bool trk_map_put(trk_map *map, uint64_t key, uint64_t value);

void trk_map_remove(trk_map *map, uint64_t key);
void trk_map_free(trk_map *map);

#endif
