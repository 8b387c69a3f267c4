#include "lib/base/map.h"

#include <stdlib.h>

/* The slot that holds key, or the free one where it belongs. */
static trk_map_slot *probe(const trk_map *map, uint64_t key)
{
    size_t mask = map->capacity - 1, at = trk_hash_u64(key) & mask;

    while (map->slots[at].used && map->slots[at].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

static bool grow(trk_map *map)
{
    trk_map larger = { .count = map->count, .capacity = map->capacity ? map->capacity * 2 : 8 };

    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].used)
            *probe(&larger, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = larger;
    return true;
}

uint64_t *trk_map_find(const trk_map *map, uint64_t key)
{
    trk_map_slot *slot = map->count ? probe(map, key) : NULL;

    return slot && slot->used ? &slot->value : NULL;
}

uint64_t *trk_map_slot_for(trk_map *map, uint64_t key)
{
    if (map->count >= map->capacity / 4 * 3 && !grow(map))
        return NULL;

    trk_map_slot *slot = probe(map, key);
    if (!slot->used) {
        *slot = (trk_map_slot){ .key = key, .used = true };
        map->count++;
    }
    return &slot->value;
}

bool trk_map_put(trk_map *map, uint64_t key, uint64_t value)
{
    uint64_t *slot = trk_map_slot_for(map, key);

    if (slot)
        *slot = value;
    return slot != NULL;
}

void trk_map_remove(trk_map *map, uint64_t key)
{
    trk_map_slot *slot = map->count ? probe(map, key) : NULL;

    if (!slot || !slot->used)
        return;

    /* Entries that probed past the hole move back into it, so no tombstones pile up. */
    size_t mask = map->capacity - 1, hole = (size_t)(slot - map->slots);
    for (size_t at = (hole + 1) & mask; map->slots[at].used; at = (at + 1) & mask) {
        size_t home = trk_hash_u64(map->slots[at].key) & mask;
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].used = false;
    map->count--;
}

void trk_map_free(trk_map *map)
{
    free(map->slots);
    *map = (trk_map){ 0 };
}
