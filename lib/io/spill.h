/* Containers that grow with the events of a trace, and yet stay within a budget. Past it, they keep
 * their recent pages in memory and the others in the scratch store. So the code that uses them, and
 * its results, are the same with any budget. */
#ifndef TRK_IO_SPILL_H
#define TRK_IO_SPILL_H

#include <string.h>

#include "lib/io/scratch.h"

enum { TRK_LARGEST_SPILL_ITEM = 256 };

/* What the containers of one thread share. The caller sets `room`, and zeroes the rest.
 *
 * A failure sticks, so test for it once for a batch. Until then, items may read as zeros. */
typedef struct {
    size_t room; /* the bytes that they may still take */
    bool failed;
    trk_error error;
    uint64_t spare[TRK_LARGEST_SPILL_ITEM / sizeof(uint64_t)]; /* stands in for a lost item */
} trk_spill;

trk_status trk_spill_check(const trk_spill *spill, trk_error *err);

/* For the owner's other allocations: records that memory ran out, unless `ok`. Returns `ok`. */
bool trk_spill_expect(trk_spill *spill, bool ok);

/* Makes a call that reports to the spill's `error`, unless something has failed before. */
#define TRK_SPILL_TRY(spill, call) ((spill)->failed = (spill)->failed || (call) == TRK_ERROR)

/* An endless array of items that start as zeros. Make one with TRK_SPILL_ARRAY. */
typedef struct {
    trk_spill *spill;
    size_t item_size;
    char *items;
    size_t capacity;                /* of `items` */
    size_t in_place;                /* the same until the array spills, and then 0 */
    struct trk_spill_frame *frames; /* from then on: which page each part of `items` holds */
    uint64_t clock;
    trk_scratch scratch;
} trk_spill_array;

#define TRK_SPILL_ARRAY(owner, type) \
    ((trk_spill_array){ .spill = (owner), .item_size = sizeof(type) })

void *trk_spill_fetch(trk_spill_array *array, uint64_t index);

/* The pointer holds while at most three other items of the array are used, none of them with an
 * index that is higher than any before. */
static inline void *trk_spill_at(trk_spill_array *array, uint64_t index)
{
    return TRK_LIKELY(index < array->in_place) ? array->items + index * array->item_size
                                               : trk_spill_fetch(array, index);
}

/* Leaves the array as it was made. It also takes a zeroed one. */
void trk_spill_array_free(trk_spill_array *array);

/* Items that are known by a number from 1, which is used again once it has been given back. */
typedef struct {
    trk_spill_array array;
    uint32_t highest, first_free;
} trk_pool;

#define TRK_POOL(owner, type) ((trk_pool){ .array = TRK_SPILL_ARRAY(owner, type) })

static inline void *trk_pool_at(trk_pool *pool, uint32_t number)
{
    return trk_spill_at(&pool->array, number);
}

/* The number of an item for the caller to fill. After a failure it is 0, whose item may be written
 * to all the same. */
uint32_t trk_pool_take(trk_pool *pool);

/* Overwrites the first four bytes of the item, and leaves the rest. */
static inline void trk_pool_give(trk_pool *pool, uint32_t number)
{
    memcpy(trk_pool_at(pool, number), &pool->first_free, sizeof pool->first_free);
    pool->first_free = number;
}

void trk_pool_free(trk_pool *pool);

/* A hash map from two words to a number, such as that of an item in a pool. */
typedef struct {
    uint64_t high, low;
} trk_spill_key;

typedef struct {
    trk_spill_key key;
    uint32_t value, hash;
} trk_spill_slot;

typedef struct {
    trk_spill_array slots;
    unsigned bits; /* of the number of slots */
    uint64_t count;
} trk_spill_map;

#define TRK_SPILL_MAP(owner) ((trk_spill_map){ .slots = TRK_SPILL_ARRAY(owner, trk_spill_slot) })

/* The value of a key, or 0. */
uint32_t trk_spill_map_get(trk_spill_map *map, trk_spill_key key);

/* Sets the value of a key, and returns the one before. The value 0 removes the key. */
uint32_t trk_spill_map_set(trk_spill_map *map, trk_spill_key key, uint32_t value);

void trk_spill_map_free(trk_spill_map *map);

#endif
