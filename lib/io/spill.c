#include "lib/io/spill.h"

#include "lib/base/map.h"
#include "lib/base/vec.h"

/* A page can be in one of WAYS frames, and replaces the page there that was used longest ago. */
enum { PAGE_ITEMS = 64, WAYS = 4, FIRST_CAPACITY = 8, NEIGHBOURS = 16 };

/* An array may have this size whatever the budget. It holds WAYS pages of the largest items. */
#define ALWAYS_GRANTED (256 * TRK_KIB)

typedef struct trk_spill_frame {
    uint64_t page, used;
} frame;

trk_status trk_spill_check(const trk_spill *spill, trk_error *err)
{
    if (spill->failed)
        *err = spill->error;
    return spill->failed ? TRK_ERROR : TRK_OK;
}

bool trk_spill_expect(trk_spill *spill, bool ok)
{
    if (!ok && !spill->failed)
        spill->failed = trk_fail_memory(&spill->error) == TRK_ERROR;
    return ok;
}

/* The part of an array's size that counts towards the budget. */
static size_t charge(const trk_spill_array *array, size_t capacity)
{
    size_t size = capacity * array->item_size;

    return size - TRK_MIN(size, ALWAYS_GRANTED);
}

/* No array takes more than half of the room at once, so that some is left for the others. */
static bool grow(trk_spill_array *array)
{
    size_t capacity = array->capacity ? 2 * array->capacity : FIRST_CAPACITY;
    size_t cost = charge(array, capacity) - charge(array, array->capacity);
    size_t old_size = array->capacity * array->item_size;

    if (cost > array->spill->room / 2)
        return false;

    char *items = realloc(array->items, capacity * array->item_size);
    if (!items)
        return trk_spill_expect(array->spill, false);
    memset(items + old_size, 0, capacity * array->item_size - old_size);
    array->spill->room -= cost;
    array->items = items;
    array->capacity = array->in_place = capacity;
    return true;
}

static void start_spilling(trk_spill_array *array)
{
    size_t count = array->capacity / PAGE_ITEMS;

    array->frames = trk_zeroed(count, sizeof *array->frames);
    if (!trk_spill_expect(array->spill, array->frames))
        return;
    for (size_t i = 0; i < count; i++)
        array->frames[i].page = i;
    array->in_place = 0;
}

static void replace_page(trk_spill_array *array, size_t position, uint64_t page)
{
    size_t size = PAGE_ITEMS * array->item_size;
    char *bytes = array->items + position * size;
    uint64_t old = array->frames[position].page;
    trk_error *err = &array->spill->error;

    array->spill->failed =
        trk_scratch_write(&array->scratch, old * size, bytes, size, err) != TRK_OK ||
        trk_scratch_read(&array->scratch, page * size, bytes, size, err) != TRK_OK;
    array->frames[position].page = page;
}

/* The position of the frame that holds a page. */
static size_t load_page(trk_spill_array *array, uint64_t page)
{
    frame *frames = array->frames;
    size_t sets = array->capacity / PAGE_ITEMS / WAYS, oldest = page & (sets - 1);

    for (size_t at = oldest; at < sets * WAYS; at += sets) {
        if (frames[at].page == page)
            return at;
        oldest = frames[at].used < frames[oldest].used ? at : oldest;
    }
    replace_page(array, oldest, page);
    return oldest;
}

void *trk_spill_fetch(trk_spill_array *array, uint64_t index)
{
    trk_spill *spill = array->spill;

    while (!array->frames && !spill->failed) {
        if (index < array->capacity)
            return array->items + index * array->item_size;
        if (!grow(array) && !spill->failed)
            start_spilling(array);
    }

    size_t position = spill->failed ? 0 : load_page(array, index / PAGE_ITEMS);
    if (spill->failed)
        return memset(spill->spare, 0, sizeof spill->spare);
    array->frames[position].used = ++array->clock;
    return array->items + (position * PAGE_ITEMS + index % PAGE_ITEMS) * array->item_size;
}

void trk_spill_array_free(trk_spill_array *array)
{
    if (array->capacity)
        array->spill->room += charge(array, array->capacity);
    free(array->items);
    free(array->frames);
    trk_scratch_free(&array->scratch);
    *array = (trk_spill_array){ .spill = array->spill, .item_size = array->item_size };
}

uint32_t trk_pool_take(trk_pool *pool)
{
    trk_spill *spill = pool->array.spill;
    uint32_t number = pool->first_free;

    if (number)
        memcpy(&pool->first_free, trk_pool_at(pool, number), sizeof number);
    else if (trk_spill_expect(spill, pool->highest < INT32_MAX))
        trk_pool_at(pool, number = ++pool->highest);
    if (pool->first_free < pool->array.in_place)
        __builtin_prefetch(trk_pool_at(pool, pool->first_free));
    return spill->failed ? 0 : number;
}

void trk_pool_free(trk_pool *pool)
{
    trk_spill_array_free(&pool->array);
    pool->highest = pool->first_free = 0;
}

/* The highest bits of a hash give its slot, so that a growing map is read and written in order.
 * Keys that count up, as requests and tags do, lie side by side for a while, and so share pages. */
static uint32_t hash_of(trk_spill_key key)
{
    uint64_t hash =
        trk_hash_u64(trk_hash_u64(key.high) ^ key.low / NEIGHBOURS) * 0x9e3779b97f4a7c15;

    return (uint32_t)(hash >> 32) / NEIGHBOURS * NEIGHBOURS + key.low % NEIGHBOURS;
}

static uint64_t home_of(const trk_spill_map *map, uint32_t hash)
{
    return ((uint64_t)hash << map->bits >> 32) ^ hash % NEIGHBOURS;
}

static uint64_t next_position(const trk_spill_map *map, uint64_t position)
{
    return (position + 1) & (((uint64_t)1 << map->bits) - 1);
}

/* The slot that holds a key, or the free one where it belongs. */
static inline trk_spill_slot *probe(trk_spill_map *map, trk_spill_key key, uint32_t hash,
                                    uint64_t *position)
{
    for (*position = home_of(map, hash);; *position = next_position(map, *position)) {
        trk_spill_slot *slot = trk_spill_at(&map->slots, *position);
        if (!slot->value || (slot->key.high == key.high && slot->key.low == key.low))
            return slot;
    }
}

static void double_slots(trk_spill_map *map)
{
    trk_spill_map old = *map;
    trk_spill *spill = map->slots.spill;
    size_t lent = charge(&old.slots, old.slots.capacity);
    uint64_t position;

    /* The new slots get the room of the old ones in advance, or they would spill for good. */
    spill->room += lent;
    map->slots = TRK_SPILL_ARRAY(spill, trk_spill_slot);
    map->bits = TRK_MAX(old.bits + 1, 4);
    trk_spill_at(&map->slots, ((uint64_t)1 << map->bits) - 1);
    for (uint64_t i = 0; old.count && i < (uint64_t)1 << old.bits; i++) {
        trk_spill_slot slot = *(trk_spill_slot *)trk_spill_at(&old.slots, i);
        if (slot.value)
            *probe(map, slot.key, slot.hash, &position) = slot;
    }
    trk_spill_array_free(&old.slots);
    spill->room -= lent;
}

/* Entries that probed past the hole move back into it, so no tombstones pile up. */
static void remove_slot(trk_spill_map *map, uint64_t hole)
{
    uint64_t mask = ((uint64_t)1 << map->bits) - 1;

    for (uint64_t at = next_position(map, hole);; at = next_position(map, at)) {
        trk_spill_slot slot = *(trk_spill_slot *)trk_spill_at(&map->slots, at);
        if (!slot.value)
            break;
        if (((at - home_of(map, slot.hash)) & mask) >= ((at - hole) & mask)) {
            *(trk_spill_slot *)trk_spill_at(&map->slots, hole) = slot;
            hole = at;
        }
    }
    ((trk_spill_slot *)trk_spill_at(&map->slots, hole))->value = 0;
    map->count--;
}

uint32_t trk_spill_map_get(trk_spill_map *map, trk_spill_key key)
{
    uint64_t position;

    return map->count ? probe(map, key, hash_of(key), &position)->value : 0;
}

uint32_t trk_spill_map_set(trk_spill_map *map, trk_spill_key key, uint32_t value)
{
    uint32_t hash = hash_of(key);
    uint64_t position;

    if (value && map->count >= (uint64_t)1 << map->bits >> 1)
        double_slots(map);
    else if (map->count == 0 && !value)
        return 0;

    trk_spill_slot *slot = probe(map, key, hash, &position);
    uint32_t old = slot->value;
    if (value) {
        *slot = (trk_spill_slot){ key, value, hash };
        map->count += !old;
    } else if (old) {
        remove_slot(map, position);
    }
    return old;
}

void trk_spill_map_free(trk_spill_map *map)
{
    trk_spill_array_free(&map->slots);
    map->bits = 0;
    map->count = 0;
}
