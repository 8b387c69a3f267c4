/* Whatever the reader offers and whatever the threads and the memory, the planner delivers what
 * sorting and filtering one array gives. */
#include "tests/unit/synthetic.h"

#include "lib/order/merge.h"
#include "tests/unit/files.h"

static trk_error err;
static trk_context ctx;
static trk_pipeline pipeline;
static model trace;
static synthetic *reader;
static sample_vec expected; /* in time order, after the stages so far */

static offer random_offer(void)
{
    offer how = { .streams = check_below(2) ? 0 : 1 + check_below(4) };

    how.once = check_below(3) == 0;
    how.unordered = how.streams && check_below(4) == 0;
    how.longest_fill = check_below(2) ? 0 : 1 + check_below(9);
    return how;
}

/* The budgets go far below a user's least, so that small traces need several passes. */
static void start(model m, offer how)
{
    trk_context_init(&ctx);
    ctx.threads = 1 + check_below(4);
    ctx.memory = check_below(2) ? 8 * TRK_MIB : 16 * TRK_KIB << check_below(6);
    trace = m;
    reader = synthetic_new(&ctx, &trace, how);
    trk_pipeline_start(&pipeline, &reader->input, "synthetic");
    for (size_t i = 0; i < trace.events.count; i++)
        CHECK(trk_vec_push(&expected, trace.events.items[i]));
    sort_samples(&expected);
}

static void start_at_random(bool falling)
{
    model m = random_model(check_below(24), 1u << check_below(9), falling);

    start(m, random_offer());
}

static void stop(void)
{
    trk_pipeline_close(&pipeline);
    trk_context_free(&ctx);
    trk_vec_free(&trace.events);
    trk_vec_free(&expected);
}

static const sample *identify(const trk_defs *defs, const trk_batch *batch, const trk_event *ev)
{
    uint32_t serial = serial_of(batch, ev);

    CHECK(serial < trace.events.count);
    CHECK_EQ(ev->time, trace.events.items[serial].time);
    CHECK_EQ(trk_location_id(defs, trk_location(ev)), trace.events.items[serial].location);
    return &trace.events.items[serial];
}

/* The encoder writes each event's serial. */

static trk_status encode_mark(void *self, trk_buf *out, trk_error *error)
{
    (void)self, (void)error;
    trk_buf_text(out, "mark");
    return TRK_OK;
}

static trk_status encode_serials(void *self, const trk_batch *batch, trk_buf *out, trk_error *error)
{
    (void)self, (void)error;
    for (size_t i = 0; i < batch->count; i++)
        trk_buf_add(out, &identify(pipeline.input->defs, batch, &batch->events[i])->serial, 4);
    return TRK_OK;
}

/* A slab ends with the event that fills it, or with the trace. */
static trk_status check_slab(void *self, const trk_batch *batch, trk_buf *out, trk_error *error)
{
    trk_batch slab = { .limit = ((trk_encoder *)self)->slab };

    (void)error;
    CHECK_EQ(out->len, 4 * batch->count);
    if (slab.limit == 0)
        return TRK_OK;
    for (size_t i = pipeline.events; i < expected.count && !trk_batch_full(&slab); i++)
        add_sample(&slab, &expected.items[i]);
    CHECK(batch->count == slab.count && batch->arena.count == slab.arena.count);
    trk_batch_free(&slab);
    return TRK_OK;
}

static trk_status encode(void)
{
    static const trk_layout layout = { 0 };
    trk_encoder encoder = { .slab = check_below(3) ? 0 : 1 + check_below(300),
                            .serial = check_below(2),
                            .head = encode_mark,
                            .batch = encode_serials,
                            .in_turn = check_slab,
                            .tail = encode_mark };
    trk_output_request request = { .layout = &layout, .force = true };
    trk_output out;

    CHECK_OK(trk_output_open(&out, "serials", &request, &err), &err);
    trk_status st = trk_pipeline_encode(&pipeline, &encoder, &encoder, &out, &err);
    if (st == TRK_OK)
        st = trk_output_commit(&out, &err);
    trk_output_close(&out);
    return st;
}

static void check_encoding(void)
{
    trk_buf got = { 0 };

    CHECK_OK(encode(), &err);
    load("serials", &got);
    CHECK_EQ(got.len, 4 * (expected.count + 2));
    CHECK(strncmp(got.data, "mark", 4) == 0 && strncmp(got.data + got.len - 4, "mark", 4) == 0);
    for (size_t i = 0; i < expected.count; i++)
        if (memcmp(got.data + 4 + 4 * i, &expected.items[i].serial, 4) != 0)
            FAIL("event %zu of %zu is out of place", i, expected.count);
    CHECK_EQ(pipeline.events, expected.count);
    trk_buf_free(&got);
}

/* The consumer checks that each lane has its locations' events, in the order that it asked for. */

typedef struct {
    trk_order order;
    uint64_t events;
    atomic_int lanes_open;
} audit;

static trk_status audit_begin(trk_lane *lane)
{
    ((audit *)lane->self)->lanes_open++;
    return TRK_OK;
}

static trk_status audit_batch(trk_lane *lane, trk_batch *batch)
{
    CHECK(batch->count > 0);
    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        CHECK(trk_slot(lane, ev) < lane->count);
        CHECK_EQ(lane->locations[trk_slot(lane, ev)], trk_location(ev));
        CHECK(trk_vec_push((sample_vec *)lane->state, *identify(pipeline.input->defs, batch, ev)));
    }
    return TRK_OK;
}

static void check_order(const sample_vec *got, trk_order order)
{
    uint32_t *next_serial = trk_zeroed(trace.locations, sizeof *next_serial);

    CHECK(next_serial);
    for (size_t i = 0; i < got->count; i++) {
        const sample *ev = &got->items[i];
        CHECK(ev->serial >= next_serial[ev->location]);
        next_serial[ev->location] = ev->serial + 1;
        if (i > 0 && order == TRK_BY_LANE)
            CHECK(ev[-1].due <= ev->due);
        if (i > 0 && order > TRK_BY_LANE)
            CHECK(by_due_time(ev - 1, ev) < 0);
    }
    free(next_serial);
}

/* Whether the lane has to hold this event of `expected`. */
static bool belongs_in(const trk_lane *lane, trk_order order, const sample *ev)
{
    for (uint32_t slot = 0; slot < lane->count; slot++) {
        uint32_t id = (uint32_t)trk_location_id(pipeline.input->defs, lane->locations[slot]);
        if (id == ev->location ||
            (order == TRK_BY_PROCESS && process_in(&trace, id) == process_in(&trace, ev->location)))
            return true;
    }
    return order == TRK_BY_TIME;
}

static trk_status audit_gather(trk_lane *lane)
{
    audit *a = lane->self;
    sample_vec *got = lane->state;
    size_t matched = 0;

    check_order(got, a->order);
    sort_samples(got);
    for (size_t i = 0; i < expected.count; i++)
        if (belongs_in(lane, a->order, &expected.items[i]))
            CHECK(matched < got->count && got->items[matched++].serial == expected.items[i].serial);
    CHECK_EQ(got->count, matched);
    a->events += matched;
    return TRK_OK;
}

static void audit_end(trk_lane *lane)
{
    ((audit *)lane->self)->lanes_open--;
    trk_vec_free((sample_vec *)lane->state);
}

static trk_status run_audit(trk_order order, bool survey)
{
    trk_stage_ops consumer = { .order = order,
                               .lane_size = sizeof(sample_vec),
                               .begin = audit_begin,
                               .batch = audit_batch,
                               .gather = audit_gather,
                               .end = audit_end };
    audit a = { .order = order };
    trk_status st =
        trk_pipeline_pass(&pipeline, survey ? TRK_SURVEY : TRK_FINAL_PASS, &consumer, &a, &err);

    CHECK_EQ(a.lanes_open, 0);
    if (st == TRK_OK) {
        CHECK_EQ(a.events, expected.count);
        CHECK_EQ(pipeline.events, survey ? 0 : expected.count);
    }
    return st;
}

static trk_order random_order(void)
{
    return (trk_order)check_below(TRK_BY_TIME + 1);
}

static void check_final_pass(void)
{
    if (check_below(2))
        check_encoding();
    else
        CHECK_OK(run_audit(random_order(), false), &err);
}

/* The stage drops some events, all from a time on, and some locations. It holds each batch back
 * until the next one or the flush. */

typedef struct {
    trk_stage stage;
    uint32_t every; /* the serials that it drops are multiples of this */
    uint64_t until;
    bool surveys, drops_locations;
} sieve;

static bool passes(const sieve *s, const sample *ev)
{
    return ev->serial % s->every != 0 && ev->time < s->until;
}

static void drop_some_locations(trk_stage *stage)
{
    const trk_defs *defs = pipeline.input->defs;
    uint32_t *by_id = trk_nones(trace.locations), kept = 0;

    stage->location_map = stage->remap.index_of[TRK_LOCATIONS] =
        trk_nones(trk_defs_count(defs, TRK_LOCATIONS));
    for (uint32_t i = 0; i < trk_defs_count(defs, TRK_LOCATIONS); i++)
        if (check_below(3))
            by_id[trk_location_id(defs, i)] = stage->location_map[i] = kept++;
    stage->defs = model_defs(&trace, by_id);
    free(by_id);
}

static trk_status sieve_prepare(trk_stage *stage, trk_error *error)
{
    (void)error;
    if (((sieve *)stage)->drops_locations)
        drop_some_locations(stage);
    return ((sieve *)stage)->surveys ? run_audit(random_order(), true) : TRK_OK;
}

static trk_status sieve_batch(trk_lane *lane, trk_batch *batch)
{
    const sieve *s = lane->self;
    bool past =
        s->stage.order > TRK_BY_LOCATION && batch->events[batch->count - 1].time >= s->until;
    size_t kept = 0;

    for (size_t i = 0; i < batch->count; i++)
        if (passes(s, identify(lane->defs, batch, &batch->events[i])))
            batch->events[kept++] = batch->events[i];
    trk_lose(lane->ctx, batch->count - kept, "sieved events");
    batch->count = kept;
    trk_batch_swap(batch, lane->state);
    return past ? TRK_END : TRK_OK;
}

/* Gives out the held events early, now and then, and one at a time. */
static trk_status sieve_more(trk_lane *lane, trk_batch *batch)
{
    trk_batch *held = lane->state;

    if (held->count == 0 || serial_of(held, held->events) % 3 == 0)
        return TRK_END;
    trk_batch_copy(batch, held, held->events);
    memmove(held->events, held->events + 1, --held->count * sizeof *held->events);
    return TRK_OK;
}

static trk_status sieve_flush(trk_lane *lane, trk_batch *batch)
{
    trk_batch_swap(batch, lane->state);
    return TRK_END;
}

static void sieve_end(trk_lane *lane)
{
    trk_batch_free(lane->state);
}

static const trk_stage_ops sieve_ops = { .size = sizeof(sieve),
                                         .lane_size = sizeof(trk_batch),
                                         .prepare = sieve_prepare,
                                         .batch = sieve_batch,
                                         .more = sieve_more,
                                         .flush = sieve_flush,
                                         .end = sieve_end };

/* It lasts until the next call. */
static sieve *new_sieve(void)
{
    static sieve s;

    s = (sieve){ .stage.order = random_order(), .until = UINT64_MAX };
    s.every = 2 + check_below(9);
    s.surveys = check_below(3) == 0;
    return &s;
}

static void expect_of(const sieve *s)
{
    size_t kept = 0;

    for (size_t i = 0; i < expected.count; i++) {
        const sample *ev = &expected.items[i];
        if (passes(s, ev) && trk_find_location(pipeline.input->defs, ev->location) != TRK_NONE)
            expected.items[kept++] = *ev;
    }
    expected.count = kept;
}

static void add_sieve(sieve *s)
{
    CHECK_OK(trk_pipeline_add(&pipeline, &sieve_ops, s, &err), &err);
    expect_of(s);
}

static void any_plan_merges_by_time_and_location(void)
{
    for (int round = 0; round < 300; round++) {
        start_at_random(round % 2);
        check_encoding();
        stop();
    }
}

/* More than one tournament holds, and gaps in time that no key does. */
static void many_locations_and_long_gaps_merge_the_same_way(void)
{
    for (int round = 0; round < 40; round++) {
        model m = random_model(round ? 1 + check_below(300) : 4200, 12, round % 2);
        uint64_t stretch = UINT64_MAX / 1400 >> check_below(30);
        for (sample *s = m.events.items; s < m.events.items + m.events.count; s++)
            *s = (sample){ s->time * stretch, s->due * stretch, s->location, s->serial };
        start(m, random_offer());
        ctx.memory <<= check_below(8);
        check_encoding();
        stop();
    }
}

static void the_locations_within_a_batch_merge_the_same_way(void)
{
    for (int round = 0; round < 100; round++) {
        trk_batch all = { 0 }, part = { .limit = 1 + check_below(99) };
        trk_stream *stream;
        size_t seen = 0;
        start_at_random(round % 2);
        for (size_t i = 0; i < trace.events.count; i++)
            add_sample(&all, &trace.events.items[i]);

        CHECK_OK(trk_merge_batch(&all, &stream, &err), &err);
        while (trk_stream_next(stream, &part, &err) == TRK_OK)
            for (size_t i = 0; i < part.count; i++, seen++)
                CHECK(seen < expected.count &&
                      serial_of(&part, &part.events[i]) == expected.items[seen].serial);
        CHECK_EQ(seen, expected.count);
        trk_stream_close(stream);
        trk_batch_free(&part);
        trk_batch_free(&all);
        stop();
    }
}

static void lanes_have_the_order_asked_for_in_every_pass(void)
{
    for (int round = 0; round < 300; round++) {
        start_at_random(round % 2);
        for (uint32_t surveys = check_below(3); surveys > 0; surveys--)
            CHECK_OK(run_audit(random_order(), true), &err);
        CHECK_OK(run_audit(random_order(), false), &err);
        stop();
    }
}

static void any_chain_of_stages_gives_the_same_events(void)
{
    for (int round = 0; round < 400; round++) {
        start_at_random(false);
        uint64_t first = expected.count ? expected.items[0].time : 0;
        for (uint32_t stages = 1 + check_below(3); stages > 0; stages--) {
            sieve *s = new_sieve();
            if (check_below(2))
                s->until = 1000 + check_below(600);
            if (check_below(2))
                s->drops_locations = true;
            add_sieve(s);
        }
        check_final_pass();
        CHECK_EQ(pipeline.input->defs->clock.start, first);
        stop();
    }
}

static void surveys_count_no_event_and_no_loss_twice(void)
{
    for (int round = 0; round < 100; round++) {
        start_at_random(false);
        add_sieve(new_sieve());
        const trk_stage *first = trk_input_stage(pipeline.input);
        size_t between = expected.count;
        add_sieve(new_sieve());
        check_final_pass();

        CHECK(first->events_in == trace.events.count && first->events_out == between);
        CHECK_EQ(ctx.remarks.count ? ctx.remarks.items[0].count : 0,
                 trace.events.count - expected.count);
        stop();
    }
}

static void strict_turns_loss_into_failure(void)
{
    start(random_model(8, 100, false), (offer){ 0 });
    ctx.strict = true;
    trk_note(&ctx, "a note is no loss");
    CHECK_OK(trk_check_loss(&ctx, &err), &err);
    add_sieve(new_sieve());
    CHECK(encode() == TRK_ERROR && err.code == TRK_E_LOSS && access("serials", F_OK) != 0);
    CHECK_HAS(err.message, " sieved events");
    stop();
}

static void a_small_budget_keeps_few_streams_open(void)
{
    start(random_model(1000, 30, true), (offer){ 0 });
    ctx.memory = TRK_LEAST_MEMORY;
    check_encoding();
    CHECK(reader->most_open > 1 && reader->most_open <= 128);
    stop();

    start(random_model(1000, 30, true), (offer){ 0 });
    ctx.memory = TRK_LEAST_MEMORY;
    reader->input.overhead = 64 * TRK_KIB;
    check_encoding();
    CHECK(reader->most_open > 1 && reader->most_open <= 8);
    stop();
}

static void a_pipe_streams_without_a_temporary_file(void)
{
    CHECK(setenv("TMPDIR", "absent", 1) == 0);
    for (int surveys = 0; surveys <= 1; surveys++) {
        start(random_model(9, 300, false), (offer){ .streams = 1, .once = true });
        trk_clock_settle(&reader->input.defs->clock, 0);
        sieve *s = new_sieve();
        s->surveys = false;
        add_sieve(s);
        if (surveys) {
            CHECK_EQ(run_audit(TRK_BY_LOCATION, true), TRK_ERROR);
            CHECK_HAS(err.message, "set TMPDIR");
        } else {
            check_encoding();
        }
        stop();
    }
}

static void the_streams_of_dropped_locations_stay_closed(void)
{
    start(random_model(20, 50, false), (offer){ 0 });
    reader->input.defs->clock.start = 5;
    sieve *s = new_sieve();
    s->stage.order = TRK_BY_LOCATION;
    s->surveys = false;
    s->drops_locations = true;
    add_sieve(s);
    const uint32_t *location_map = trk_input_stage(pipeline.input)->location_map;
    check_encoding();
    for (uint32_t i = 0; i < trace.locations; i++)
        CHECK_EQ(reader->tracks[i].opens > 0, location_map[i] != TRK_NONE);
    stop();
}

static void damage(uint32_t stream)
{
    reader->tracks[stream].fails_at = check_below(reader->tracks[stream].events.count + 1);
}

static void the_lowest_damaged_lane_gives_the_error_on_any_threads(void)
{
    for (int round = 0; round < 60; round++) {
        start(random_model(12, 2000, false), (offer){ .longest_fill = 50 });
        ctx.memory = TRK_DEFAULT_MEMORY;
        reader->tracks[4].fails_at = reader->tracks[4].events.count;
        for (uint32_t stream = 5; stream < 12; stream++)
            damage(stream);
        CHECK_EQ(run_audit(TRK_BY_LOCATION, false), TRK_ERROR);
        CHECK_STR(err.message, "stream 4 is damaged");
        stop();
    }
}

static void damage_anywhere_fails_any_plan_and_leaves_no_output(void)
{
    for (int round = 0; round < 300; round++) {
        model m = random_model(1 + check_below(24), 200, false);
        start(m, random_offer());
        damage(check_below(reader->input.stream_count));

        sieve *s = new_sieve();
        s->surveys = false;
        if (trk_pipeline_add(&pipeline, &sieve_ops, s, &err) == TRK_OK) {
            expect_of(s);
            CHECK_EQ(encode(), TRK_ERROR);
        }
        CHECK_HAS(err.message, "is damaged");
        CHECK(access("serials", F_OK) != 0);
        stop();
    }
}

typedef struct {
    uint64_t events, first, last;
    unsigned locations; /* a bit for each */
    trk_u64_vec times;
    uint64_t *by_location;
} totals;

static trk_status add_totals(trk_lane *lane, trk_batch *batch)
{
    totals *own = lane->results;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        own->events++;
        own->first = TRK_MIN(own->first, ev->time);
        own->last = TRK_MAX(own->last, ev->time);
        own->locations |= 1u << trk_location(ev);
        own->by_location[trk_location(ev)]++;
        CHECK(trk_vec_push(&own->times, ev->time));
    }
    return TRK_OK;
}

static void declared_results_and_the_extent_are_the_same_for_any_lanes(void)
{
    static const trk_reduction reductions[] = {
        TRK_REDUCE(TRK_SUM, totals, events),
        TRK_REDUCE(TRK_MINIMUM, totals, first),
        TRK_REDUCE(TRK_MAXIMUM, totals, last),
        TRK_REDUCE(TRK_UNION, totals, locations),
        TRK_REDUCE(TRK_CONCATENATION, totals, times),
        TRK_REDUCE_BY(TRK_LOCATIONS, TRK_SUM, totals, by_location),
        { 0 },
    };

    for (int round = 0; round < 60; round++) {
        trk_stage_ops ops = { .order = random_order(),
                              .results = { 0, sizeof(totals), reductions },
                              .batch = add_totals };
        totals all = { 0 };
        unsigned locations = 0;
        start(random_model(1 + check_below(24), 100, false), random_offer());
        CHECK_OK(trk_pipeline_survey(&pipeline, &ops, &all, &err), &err);

        CHECK(all.events == expected.count && all.times.count == expected.count);
        trk_vec_sort(&all.times, trk_compare_u64);
        for (size_t i = 0; i < expected.count; i++) {
            CHECK_EQ(all.times.items[i], expected.items[i].time);
            locations |= 1u << expected.items[i].location;
            all.by_location[expected.items[i].location]--;
        }
        CHECK_EQ(all.locations, locations);
        for (uint32_t location = 0; location < trace.locations; location++)
            CHECK_EQ(all.by_location[location], 0);
        CHECK_EQ(all.first, expected.count ? expected.items[0].time : UINT64_MAX);
        CHECK_EQ(all.last, expected.count ? expected.items[expected.count - 1].time : 0);

        for (trk_extent_part part = 0; part < TRK_EXTENT_PARTS; part++)
            CHECK_OK(trk_pipeline_measure(&pipeline, part, &err), &err);
        trk_extent extent = pipeline.input->extent;
        CHECK(extent.first == all.first && extent.events == all.events);
        CHECK(extent.last == all.last && extent.latest == all.last);
        trk_vec_free(&all.times);
        free(all.by_location);
        stop();
    }
}

static void a_pipe_is_read_to_its_end_when_a_stage_has_had_enough(void)
{
    start(random_model(9, 300, false), (offer){ .streams = 1, .once = true, .longest_fill = 5 });
    trk_clock_settle(&reader->input.defs->clock, 0);
    reader->tracks[0].fails_at = trace.events.count;
    sieve *s = new_sieve();
    s->stage.order = TRK_BY_LANE;
    s->surveys = false;
    s->until = 0;
    add_sieve(s);
    CHECK_EQ(encode(), TRK_ERROR);
    CHECK_STR(err.message, "stream 0 is damaged");
    stop();
}

CHECK_MAIN(CASE(any_plan_merges_by_time_and_location),
           CASE(many_locations_and_long_gaps_merge_the_same_way),
           CASE(the_locations_within_a_batch_merge_the_same_way),
           CASE(lanes_have_the_order_asked_for_in_every_pass),
           CASE(any_chain_of_stages_gives_the_same_events),
           CASE(surveys_count_no_event_and_no_loss_twice), CASE(strict_turns_loss_into_failure),
           CASE(declared_results_and_the_extent_are_the_same_for_any_lanes),
           CASE(a_small_budget_keeps_few_streams_open),
           CASE(a_pipe_streams_without_a_temporary_file),
           CASE(the_streams_of_dropped_locations_stay_closed),
           CASE(the_lowest_damaged_lane_gives_the_error_on_any_threads),
           CASE(damage_anywhere_fails_any_plan_and_leaves_no_output),
           CASE(a_pipe_is_read_to_its_end_when_a_stage_has_had_enough))
