/* Containers that spill to the scratch store, against plain arrays. */
#include "lib/io/spill.h"
#include "tests/unit/check.h"

enum { ITEMS = 100000, STEPS = 400000 };

static uint32_t model[ITEMS];

static void an_array_keeps_its_items_within_the_budget(void)
{
    for (size_t room = 0; room <= 64 * TRK_MIB; room = room ? 64 * room : TRK_MIB) {
        trk_spill spill = { .room = room };
        trk_spill_array array = TRK_SPILL_ARRAY(&spill, uint32_t[16]);

        memset(model, 0, sizeof model);
        for (unsigned step = 0; step < STEPS / 4; step++) {
            uint32_t index = check_below(step + 1), *item = trk_spill_at(&array, index);
            CHECK_EQ(item[15], model[index]);
            item[15] = model[index] = step;
        }
        CHECK(!spill.failed && array.capacity * array.item_size <= room + 256 * TRK_KIB);
        CHECK_EQ(array.frames != NULL, room < 64 * TRK_MIB);
        trk_spill_array_free(&array);
        CHECK_EQ(spill.room, room);
    }
}

static void a_pointer_outlasts_three_other_items(void)
{
    trk_spill spill = { 0 };
    trk_spill_array array = TRK_SPILL_ARRAY(&spill, uint64_t[32]);

    for (uint64_t i = 0; i < ITEMS / 10; i++)
        *(uint64_t *)trk_spill_at(&array, i) = i;
    for (unsigned step = 0; step < STEPS / 40; step++) {
        uint64_t index = check_below(ITEMS / 10), *item = trk_spill_at(&array, index);
        for (int other = 0; other < 3; other++)
            trk_spill_at(&array, check_below(ITEMS / 10));
        CHECK_EQ(*item, index);
    }
    trk_spill_array_free(&array);
}

static void a_map_agrees_with_an_array(void)
{
    trk_spill spill = { 0 };
    trk_spill_map map = TRK_SPILL_MAP(&spill);
    uint64_t count = 0;

    for (unsigned step = 0; step < STEPS; step++) {
        uint32_t index = check_below(ITEMS / 2), value = check_below(3) ? step + 1 : 0;
        trk_spill_key key = { index % 7, index / 7 };
        CHECK_EQ(trk_spill_map_get(&map, key), model[index]);
        CHECK_EQ(trk_spill_map_set(&map, key, value), model[index]);
        count += (uint64_t)(value != 0) - (model[index] != 0);
        model[index] = value;
    }
    CHECK(!spill.failed && map.slots.frames);
    CHECK_EQ(map.count, count);
    trk_spill_map_free(&map);
}

static void a_failure_of_the_store_sticks(void)
{
    trk_spill spill = { 0 };
    trk_pool pool = TRK_POOL(&spill, uint64_t[8]);
    trk_error err;

    CHECK(setenv("TMPDIR", "missing", 1) == 0);
    while (trk_pool_take(&pool))
        CHECK(pool.highest < ITEMS);
    CHECK_EQ(trk_pool_take(&pool), 0);
    CHECK_EQ(trk_spill_check(&spill, &err), TRK_ERROR);
    CHECK_HAS(err.message, "missing");
    trk_pool_free(&pool);
}

CHECK_MAIN(CASE(an_array_keeps_its_items_within_the_budget),
           CASE(a_pointer_outlasts_three_other_items), CASE(a_map_agrees_with_an_array),
           CASE(a_failure_of_the_store_sticks))
