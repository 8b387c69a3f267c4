/* The merge in slabs, on traces that are long enough for many rounds. */
#include "lib/order/slabs.h"
#include "lib/base/thread_pool.h"
#include "lib/order/time_sort.h"
#include "tests/unit/synthetic.h"

static int by_key_and_data(const void *left, const void *right)
{
    const trk_event *a = left, *b = right;

    if (trk_precedes(a, b) || trk_precedes(b, a))
        return trk_precedes(a, b) ? -1 : 1;
    return (a->data > b->data) - (a->data < b->data);
}

/* Clusters of any width at any distance, so that the sort has to go several levels down. */
static void the_sort_is_stable_for_any_spread_of_times(void)
{
    enum { MOST = 3000 };
    static trk_event got[MOST], want[MOST], scratch[MOST];

    for (int round = 0; round < 100; round++) {
        uint32_t count = 1 + check_below(MOST), locations = 1u << check_below(24);
        uint64_t centres[4], width = check_any_width() >> check_below(64);
        trk_bounds times = TRK_NO_BOUNDS;
        for (size_t i = 0; i < TRK_COUNT(centres); i++)
            centres[i] = round % 4 ? check_any_width() : UINT64_MAX;
        for (uint32_t i = 0; i < count; i++) {
            uint64_t time = centres[check_below(4)] + (width ? check_random() % width : 0);
            got[i] = want[i] =
                (trk_event){ time, check_below(locations) << 9 | check_below(512), i };
            trk_bounds_include(&times, time);
        }
        qsort(want, count, sizeof *want, by_key_and_data);
        trk_sort_by_time(got, count, times, scratch);
        CHECK(memcmp(got, want, count * sizeof *got) == 0);
    }
}

/* Locations take turns at bursts and pauses. With `falling`, a time goes back late in the trace. */
static model bursty_model(uint32_t locations, uint32_t events, bool falling)
{
    model m = { locations, locations, { 0 } };

    for (uint32_t location = 0; location < locations; location++) {
        uint64_t due = 100, step = 1;
        uint32_t count = location % 5 == 4 ? check_below(3) : check_below(2 * events / locations);
        for (uint32_t i = 0; i < count; i++) {
            if (check_below(500) == 0)
                step = (uint64_t)1 << check_below(12);

            bool falls = falling && location == 1 && i == count / 4 * 3 + 1;
            if (!falls)
                due += check_below(2000) ? check_below(step) : check_any_width() >> 24;
            CHECK(trk_vec_push(
                &m.events, (sample){ due - falls * 50, due, location, (uint32_t)m.events.count }));
        }
    }
    return m;
}

/* As a stage may leave it: the words of later events come first, and some belong to none. */
static trk_status reversing_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    trk_batch plain = { .limit = batch->limit };
    trk_status st = trk_stream_next(stream->source, &plain, err);

    for (size_t i = st == TRK_OK ? plain.count : 0; i-- > 0;) {
        trk_batch_copy(batch, &plain, &plain.events[i]);
        plain.events[i] = batch->events[batch->count - 1];
        CHECK(trk_vec_push(&batch->arena, UINT64_MAX));
    }
    for (size_t i = 0; i < batch->count; i++)
        batch->events[i] = plain.events[i];
    trk_batch_free(&plain);
    return st;
}

static trk_status open_stream(void *self, uint32_t index, trk_stream **out, size_t *limit,
                              trk_error *err)
{
    trk_input *input = *(trk_input **)self;

    *limit = 1;
    TRK_TRY(input->ops->open(input, index, 0, out, err));
    return index % 3 == 2 ? trk_stream_wrap(out, reversing_fill, NULL, err) : TRK_OK;
}

/* Threads that read a merge as the encoders do. */
typedef struct {
    trk_stream *stream;
    const sample_vec *want;
    bool claims;
    _Atomic uint64_t turns;
    uint64_t read, compared;
    size_t seen;
    trk_status st;
    trk_error err;
} reading;

static void read_in_turns(void *shared)
{
    reading *r = shared;
    trk_slab slab = { .batch.limit = 100 };
    trk_error err;

    for (bool more = true; more; trk_turn_end(&r->compared)) {
        uint64_t turn = r->turns++;
        trk_turn_await(&r->read, turn);
        if (r->st == TRK_OK)
            r->st = r->claims ? trk_slab_claim(r->stream, &slab, &r->err)
                              : trk_stream_next(r->stream, &slab.batch, &r->err);
        more = r->st == TRK_OK;
        trk_turn_end(&r->read);
        if (more && r->claims)
            CHECK_OK(trk_slab_complete(&slab, &err), &err);
        trk_turn_await(&r->compared, turn);
        for (size_t i = 0; more && i < slab.batch.count; i++) {
            CHECK(r->seen < r->want->count);
            CHECK_EQ(serial_of(&slab.batch, &slab.batch.events[i]), r->want->items[r->seen].serial);
            CHECK_EQ(slab.batch.events[i].time, r->want->items[r->seen++].time);
        }
    }
    trk_batch_free(&slab.batch);
    trk_batch_free(&slab.scratch);
}

static void check_merge(bool falling, bool damaged)
{
    trk_context ctx = { .memory = TRK_MIB };
    uint32_t locations = 2 + check_below(1u << check_below(8));
    model m = bursty_model(locations, 30000, falling);
    synthetic *s = synthetic_new(&ctx, &m, (offer){ .longest_fill = check_below(2) * 7 });
    trk_input *input = &s->input;
    reading r = { .want = &m.events, .claims = check_below(2) };
    trk_thread_pool pool;
    unsigned threads = 1 + check_below(4);

    if (damaged)
        s->tracks[0].fails_at = s->tracks[0].events.count / 2;
    sort_samples(&m.events);
    trk_thread_pool_begin(&pool, threads);
    CHECK_OK(trk_slabs_open(locations, open_stream, &input, sizeof(trk_input *), locations,
                            TRK_MIB << check_below(6), &r.stream, &r.err),
             &r.err);
    trk_run_parallel(threads, read_in_turns, &r);
    trk_stream_close(r.stream);
    trk_thread_pool_end(&pool);
    CHECK_EQ(r.st, damaged ? TRK_ERROR : TRK_END);
    if (damaged)
        CHECK_HAS(r.err.message, "stream 0 is damaged");
    else
        CHECK_EQ(r.seen, m.events.count);
    trk_input_close(input);
    trk_vec_free(&m.events);
}

static void bursts_and_pauses_come_out_in_order(void)
{
    for (int round = 0; round < 16; round++)
        check_merge(false, false);
}

static void an_event_whose_time_falls_follows_the_one_before_it(void)
{
    for (int round = 0; round < 8; round++)
        check_merge(true, false);
}

static void damage_ends_the_merge_without_a_gap_before_it(void)
{
    for (int round = 0; round < 8; round++)
        check_merge(round % 2, true);
}

CHECK_MAIN(CASE(the_sort_is_stable_for_any_spread_of_times),
           CASE(bursts_and_pauses_come_out_in_order),
           CASE(an_event_whose_time_falls_follows_the_one_before_it),
           CASE(damage_ends_the_merge_without_a_gap_before_it))
