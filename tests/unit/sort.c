/* The external sort, in memory and through one and two levels of runs. */
#include "lib/order/sort.h"
#include "tests/unit/check.h"

enum { SERIAL, TIE, FIELDS };

static trk_u128 tie_of(const trk_batch *batch, const trk_event *ev)
{
    return trk_fields(batch, ev)[TIE];
}

static void check_stream(trk_sorter *sorter, const uint64_t *keys, uint64_t count)
{
    trk_batch batch = { .limit = 1 + check_below(300) };
    trk_stream *stream;
    trk_error err;
    trk_status st;
    uint64_t seen = 0;

    CHECK_OK(trk_sorter_open(sorter, &stream, &err), &err);
    while ((st = trk_stream_next(stream, &batch, &err)) == TRK_OK) {
        for (const trk_event *ev = batch.events; ev < batch.events + batch.count; ev++) {
            const uint64_t *fields = trk_fields(&batch, ev);
            CHECK(seen < count);
            CHECK_EQ((uint64_t)trk_location(ev) << 56 | ev->time << 40 | fields[TIE] << 32 |
                         fields[SERIAL],
                     keys[seen++]);
        }
    }
    CHECK_EQ(st, TRK_END);
    CHECK_EQ(seen, count);
    trk_stream_close(stream);
    trk_batch_free(&batch);
}

static void check_sort(uint64_t count, bool ties)
{
    trk_context ctx = { .memory = 1 };
    uint64_t *keys = trk_zeroed(count, sizeof *keys);
    trk_sorter sorter;
    trk_error err;

    CHECK(keys);
    sorter = trk_sorter_new(&ctx, ties ? tie_of : NULL);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t time = check_below(100), fields[FIELDS] = { i, ties ? check_below(3) : 0 };
        uint32_t location = check_below(5);
        trk_payload payload = { fields, FIELDS, NULL, 0 };
        CHECK_OK(trk_sorter_add(&sorter, time, location, TRK_EV_PARAMETER_INT, payload, &err),
                 &err);
        keys[i] = (uint64_t)location << 56 | time << 40 | fields[TIE] << 32 | i;
    }
    qsort(keys, count, sizeof *keys, trk_compare_u64);
    check_stream(&sorter, keys, count);
    check_stream(&sorter, keys, count);
    trk_sorter_free(&sorter);
    free(keys);
}

static void sorts_stably_at_any_size(void)
{
    static const uint64_t counts[] = { 0, 1, 255, 256, 257, 5000, 256 * 65, 40000 };

    for (size_t i = 0; i < TRK_COUNT(counts); i++) {
        check_sort(counts[i], false);
        check_sort(counts[i], true);
    }
}

CHECK_MAIN(CASE(sorts_stably_at_any_size))
