/* A random trace in memory, and an input that offers it in any of the ways that a reader may. */
#ifndef TRK_TESTS_SYNTHETIC_H
#define TRK_TESTS_SYNTHETIC_H

#include "lib/pipeline/pipeline.h"
#include "tests/unit/check.h"

/* An event. Its serial, the position in the trace, gives it a content that no other has. */
typedef struct {
    uint64_t time;
    uint64_t due; /* the latest time on its location so far, by which a merge places it */
    uint32_t location, serial;
} sample;

typedef TRK_VEC(sample) sample_vec;

typedef struct {
    uint32_t locations, processes;
    sample_vec events; /* location by location */
} model;

static inline int by_due_time(const void *a, const void *b)
{
    const sample *x = a, *y = b;

    return x->due != y->due ? trk_compare_u64(&x->due, &y->due) : (int)x->serial - (int)y->serial;
}

static inline void sort_samples(sample_vec *samples)
{
    if (samples->count)
        qsort(samples->items, samples->count, sizeof(sample), by_due_time);
}

/* Times repeat a lot, within a location and across them. With `falling`, some go back. */
static inline model random_model(uint32_t locations, uint32_t most_events, bool falling)
{
    model m = { locations, 1 + check_below(locations), { 0 } };
    uint32_t longest_step = 1u << check_below(6);

    for (uint32_t location = 0; location < locations; location++) {
        uint64_t due = 1000 + check_below(20);
        for (uint32_t n = check_below(8) ? check_below(most_events) : 0, i = 0; i < n; i++) {
            uint64_t time = falling && i && !check_below(9) ? due - check_below(30)
                                                            : (due += check_below(longest_step));
            uint32_t serial = (uint32_t)m.events.count;
            CHECK(trk_vec_push(&m.events, (sample){ time, due, location, serial }));
        }
    }
    return m;
}

static inline uint32_t process_in(const model *m, uint32_t location)
{
    CHECK(m->processes > 0);
    return location % m->processes;
}

/* Most events are plain calls; the others have fields, some of them many, and attributes. */
static inline size_t words_of(uint32_t serial)
{
    return serial % 3 ? 0 : serial % 99 ? 1 + serial % 4 : 150;
}

static inline void add_sample(trk_batch *batch, const sample *s)
{
    uint64_t words[160];
    size_t count = words_of(s->serial);

    for (size_t i = 0; i < count + TRK_ATTR_WORDS; i++)
        words[i] = s->serial + i;
    if (count == 0)
        trk_batch_add_call(batch, s->time, s->location, TRK_EV_ENTER, s->serial);
    else
        trk_batch_add(batch, s->time, s->location, TRK_EV_PROGRAM_BEGIN,
                      (trk_payload){ words, count, words + count, s->serial % 2 });
}

/* Checks that an event is whole. */
static inline uint32_t serial_of(const trk_batch *batch, const trk_event *ev)
{
    uint64_t region;
    trk_payload payload = trk_event_payload(batch, ev, &region);
    uint32_t serial = (uint32_t)payload.fields[0];
    size_t count = words_of(serial);

    CHECK_EQ(trk_kind(ev), count ? TRK_EV_PROGRAM_BEGIN : TRK_EV_ENTER);
    CHECK_EQ(payload.field_words, TRK_MAX(count, 1));
    CHECK_EQ(payload.attribute_count, count && serial % 2);
    for (size_t i = 0; i < count + payload.attribute_count * TRK_ATTR_WORDS; i++)
        CHECK_EQ(payload.fields[i], serial + i);
    return serial;
}

/* How a reader offers the trace. */
typedef struct {
    uint32_t streams; /* that the locations are assigned to at random; 0 for one of its own each */
    bool once, unordered;
    uint32_t longest_fill; /* as when a pipe has no more; 0 for full batches */
} offer;

typedef struct {
    sample_vec events;
    size_t fails_at; /* the number of events before an error */
    unsigned opens;
} track;

typedef struct {
    trk_input input;
    offer offer;
    track *tracks; /* by stream */
    atomic_uint open_now, most_open;
} synthetic;

typedef struct {
    trk_stream stream;
    synthetic *owner;
    uint32_t index;
    size_t next;
} synthetic_stream;

static trk_status synthetic_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    synthetic_stream *s = (synthetic_stream *)stream;
    const track *t = &s->owner->tracks[s->index];
    uint32_t longest = s->owner->offer.longest_fill;

    CHECK(batch->count == 0 && batch->limit > 0 && !stream->ended);
    for (; !trk_batch_full(batch) && (!longest || batch->count < longest); s->next++) {
        if (s->next == t->fails_at)
            return trk_fail(err, TRK_E_CORRUPT, "stream %u is damaged", s->index);
        if (s->next == t->events.count)
            return TRK_END;
        add_sample(batch, &t->events.items[s->next]);
    }
    return TRK_OK;
}

static void synthetic_close(trk_stream *stream)
{
    ((synthetic_stream *)stream)->owner->open_now--;
}

static trk_status synthetic_open(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                                 trk_error *err)
{
    synthetic *owner = (synthetic *)input;
    synthetic_stream *s = malloc(sizeof *s);
    unsigned open = ++owner->open_now;

    (void)err;
    CHECK(s && index < input->stream_count && memory <= input->ctx->memory);
    CHECK(owner->tracks[index].opens++ == 0 || !input->once);
    if (open > owner->most_open)
        owner->most_open = open;
    *s = (synthetic_stream){
        { .fill = synthetic_fill, .release = synthetic_close }, owner, index, 0
    };
    *out = &s->stream;
    return TRK_OK;
}

static void synthetic_release(trk_input *input)
{
    synthetic *s = (synthetic *)input;

    CHECK_EQ(s->open_now, 0);
    for (uint32_t i = 0; i < input->stream_count; i++)
        trk_vec_free(&s->tracks[i].events);
    free(s->tracks);
}

/* Location i has the id i. `keep` is a location map that leaves some out, or NULL. */
static inline trk_defs *model_defs(const model *m, const uint32_t *keep)
{
    trk_defs *defs = trk_defs_new();
    trk_error err;

    for (uint32_t i = 0; i < m->processes; i++)
        trk_defs_emit(defs, TRK_DEF_LOCATION_GROUP, i, TRK_NONE, 0, TRK_NONE, TRK_NONE);
    for (uint32_t i = 0; i < m->locations; i++)
        if (!keep || keep[i] != TRK_NONE)
            trk_defs_emit(defs, TRK_DEF_LOCATION, i, TRK_NONE, 0, 0, process_in(m, i));
    CHECK_OK(trk_defs_seal(defs, &err), &err);
    return defs;
}

/* A file in time order need not have equal times in order of location. */
static inline void scramble_ties(sample_vec *events)
{
    for (size_t i = 1; i < events->count; i++) {
        sample a = events->items[i - 1], b = events->items[i];
        if (a.due == b.due && b.time == b.due && a.location != b.location && check_below(4)) {
            events->items[i - 1] = b;
            events->items[i] = a;
        }
    }
}

static inline synthetic *synthetic_new(trk_context *ctx, const model *m, offer how)
{
    static const trk_input_ops ops = { .open = synthetic_open, .release = synthetic_release };
    synthetic *s = trk_input_new(sizeof *s, &ops, ctx);
    uint32_t streams = how.streams ? how.streams : m->locations;
    uint32_t *stream_of = trk_nones(m->locations);
    trk_error err;

    s->offer = how;
    s->input.defs = model_defs(m, NULL);
    s->input.once = how.once;
    s->input.unordered = how.unordered;
    CHECK((s->tracks = trk_zeroed(streams, sizeof *s->tracks)));
    for (uint32_t i = 0; i < m->locations; i++)
        stream_of[i] = how.streams ? check_below(streams) : i;
    for (size_t i = 0; i < m->events.count; i++)
        CHECK(trk_vec_push(&s->tracks[stream_of[m->events.items[i].location]].events,
                           m->events.items[i]));
    for (uint32_t i = 0; i < streams; i++) {
        s->tracks[i].fails_at = SIZE_MAX;
        if (!how.unordered) {
            sort_samples(&s->tracks[i].events);
            scramble_ties(&s->tracks[i].events);
        }
    }
    CHECK_OK(trk_input_set_streams(&s->input, streams, stream_of, &err), &err);
    return s;
}

#endif
