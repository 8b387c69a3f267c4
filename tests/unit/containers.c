/* The containers of lib/base, against plain arrays. */
#include "tests/unit/check.h"

#include "lib/base/buf.h"
#include "lib/base/intern.h"
#include "lib/base/map.h"

enum { KEYS = 300 };

static void churn_map(const uint64_t *keys, size_t count)
{
    uint64_t values[KEYS] = { 0 }; /* 0 for an absent key */
    size_t present = 0;
    trk_map map = { 0 };

    for (size_t step = 0; step < 10 * count; step++) {
        size_t i = check_below(count);
        present -= values[i] != 0;
        values[i] = check_below(3) ? check_random() | 1 : 0;
        present += values[i] != 0;
        if (values[i])
            CHECK(trk_map_put(&map, keys[i], values[i]));
        else
            trk_map_remove(&map, keys[i]);

        CHECK_EQ(map.count, present);
        for (size_t k = 0; k < count; k++) {
            const uint64_t *found = trk_map_find(&map, keys[k]);
            CHECK_EQ(found ? *found : 0, values[k]);
        }
    }
    trk_map_free(&map);
}

static void map_follows_puts_and_removals(void)
{
    uint64_t keys[KEYS] = { 0, UINT64_MAX };

    for (size_t count = 2; count <= KEYS; count += 1 + count / 4) {
        for (size_t i = 2; i < count; i++)
            keys[i] = check_any_width() << 9 | i;
        churn_map(keys, count);
    }
}

static void map_slot_starts_as_zero_also_after_a_removal(void)
{
    trk_map map = { 0 };

    CHECK(trk_map_put(&map, 7, 99));
    CHECK_EQ(*trk_map_slot_for(&map, 7), 99);
    trk_map_remove(&map, 7);
    CHECK_EQ(*trk_map_slot_for(&map, 7), 0);
    trk_map_free(&map);
}

/* Keys that hold zero bytes and are prefixes of each other. */
static void intern_numbers_keys_in_order_of_arrival(void)
{
    static struct {
        char bytes[12];
        size_t len;
        const char *stored;
    } known[2000];
    size_t count = 0;
    trk_intern table = { 0 };

    while (count < TRK_COUNT(known)) {
        char *key = known[count].bytes;
        size_t len = known[count].len = check_below(sizeof known->bytes + 1), want = 0;
        for (size_t i = 0; i < len; i++)
            key[i] = (char)check_below(2);
        while (known[want].len != len || memcmp(known[want].bytes, key, len) != 0)
            want++;
        CHECK_EQ(trk_intern_find(&table, key, len), want < count ? want : TRK_NONE);
        CHECK_EQ(trk_intern_add(&table, key, len), want);
        if (want == count)
            known[count++].stored = table.keys.items[want].bytes;
    }
    for (size_t i = 0; i < count; i++) {
        CHECK(known[i].stored == table.keys.items[i].bytes && (uintptr_t)known[i].stored % 8 == 0);
        CHECK(memcmp(known[i].stored, known[i].bytes, known[i].len) == 0);
        CHECK_EQ(known[i].stored[known[i].len], '\0');
    }
    trk_intern_free(&table);
}

static void arena_blocks_are_zeroed_aligned_and_apart(void)
{
    uint8_t *blocks[250];
    size_t sizes[TRK_COUNT(blocks)];
    trk_arena arena = { 0 };

    for (size_t i = 0; i < TRK_COUNT(blocks); i++) {
        sizes[i] = check_below((uint64_t)1 << check_below(19));
        blocks[i] = trk_arena_alloc(&arena, sizes[i]);
        CHECK(blocks[i] && (uintptr_t)blocks[i] % 8 == 0);
        for (size_t k = 0; k < sizes[i]; k++)
            CHECK_EQ(blocks[i][k], 0);
        memset(blocks[i], (int)i + 1, sizes[i]);
    }
    for (size_t i = 0; i < TRK_COUNT(blocks); i++)
        for (size_t k = 0; k < sizes[i]; k++)
            CHECK_EQ(blocks[i][k], i + 1);
    CHECK(!trk_arena_alloc(&arena, SIZE_MAX - 3));
    trk_arena_free(&arena);
}

static void vector_survives_a_size_that_overflows(void)
{
    trk_u64_vec vec = { 0 };

    for (uint64_t i = 0; i < 1000; i++)
        CHECK(trk_vec_push(&vec, i * i));
    CHECK(!trk_vec_reserve(&vec, SIZE_MAX - 10));
    CHECK(!trk_vec_reserve(&vec, SIZE_MAX / 8));
    CHECK_EQ(vec.count, 1000);
    for (uint64_t i = 0; i < 1000; i++)
        CHECK_EQ(vec.items[i], i * i);
    trk_vec_free(&vec);
}

static void buffer_formats_at_every_fill_level(void)
{
    char want[2000];

    for (int width = 1; width < 1200; width++) {
        trk_buf buf = { 0 };
        trk_buf_printf(&buf, "%*d", width, 7);
        trk_buf_i64(&buf, INT64_MIN);
        trk_buf_printf(&buf, "%s", "|");
        trk_buf_u64(&buf, UINT64_MAX);
        snprintf(want, sizeof want, "%*d%" PRId64 "|%" PRIu64, width, 7, INT64_MIN, UINT64_MAX);
        CHECK_STR(trk_buf_string(&buf), want);
        trk_buf_free(&buf);
    }
}

static void buffer_remembers_that_it_could_not_grow(void)
{
    trk_buf buf = { 0 };

    trk_buf_text(&buf, "before");
    CHECK(!trk_buf_room(&buf, SIZE_MAX - 2));
    trk_buf_text(&buf, "after");
    CHECK(buf.failed);
    CHECK_STR(trk_buf_string(&buf), "");
    trk_buf_free(&buf);
}

static void binary_search_stops_where_a_linear_one_does(void)
{
    for (uint32_t end = 0; end < 20; end++)
        for (uint32_t start = 0; start <= end; start++)
            for (uint32_t wanted = 0; wanted <= end + 1; wanted++) {
                uint32_t low = start;
                TRK_BISECT(low, end, i, i < wanted);
                CHECK_EQ(low, TRK_CLAMP(wanted, start, end));
            }
}

CHECK_MAIN(CASE(map_follows_puts_and_removals), CASE(map_slot_starts_as_zero_also_after_a_removal),
           CASE(intern_numbers_keys_in_order_of_arrival),
           CASE(arena_blocks_are_zeroed_aligned_and_apart),
           CASE(vector_survives_a_size_that_overflows), CASE(buffer_formats_at_every_fill_level),
           CASE(buffer_remembers_that_it_could_not_grow),
           CASE(binary_search_stops_where_a_linear_one_does))
