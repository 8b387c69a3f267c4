#include "lib/open/gaps.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    uint32_t location;
    uint64_t from, to;
    trk_error cause;
} gap;

struct trk_gaps {
    trk_input input;
    atomic_bool found;
    pthread_mutex_t lock;
    /* The first ones by location and time, so the list does not depend on threads or passes. */
    gap listed[TRK_MOST_DAMAGE_NOTES + 1];
    size_t count;
};

typedef struct {
    trk_stream stream; /* it has no source once nothing more can be read */
    trk_gaps *gaps;
    trk_lane lane;
    uint64_t time; /* of the last event, or UINT64_MAX */
    uint64_t count;
    char *cause; /* the first in this gap, or NULL outside a gap */
} bridged_stream;

trk_status trk_open_member(trk_source *source, const char *path, size_t piece, bool *missing,
                           trk_error *err)
{
    bool lost = false;

    TRK_TRY(trk_source_open(source, path, piece, missing ? missing : &lost, err));
    if (lost)
        return trk_fail(err, TRK_E_TRUNCATED, "%s: cannot open: No such file or directory", path);
    return TRK_OK;
}

static int compare_gaps(const gap *a, const gap *b)
{
    TRK_ORDER_BY(a->location, b->location);
    TRK_ORDER_BY(a->from + 1, b->from + 1); /* the addition puts a gap at the start first */
    return strcmp(a->cause.message, b->cause.message);
}

void trk_gaps_add(trk_gaps *gaps, const char *cause, uint32_t location, uint64_t from, uint64_t to)
{
    gap added = { .location = location, .from = from, .to = to };
    size_t at = 0, most = TRK_COUNT(gaps->listed);
    int order = 1;

    trk_error_append(&added.cause, "%s", cause);
    pthread_mutex_lock(&gaps->lock);
    while (at < gaps->count && (order = compare_gaps(&gaps->listed[at], &added)) < 0)
        at++;
    if (order != 0 && at < most) {
        gaps->count += gaps->count < most;
        memmove(gaps->listed + at + 1, gaps->listed + at, (gaps->count - at - 1) * sizeof added);
        gaps->listed[at] = added;
    }
    pthread_mutex_unlock(&gaps->lock);
}

static trk_duration_text describe(const trk_clock *clock, uint64_t time, const char *undefined)
{
    trk_duration_text words;

    if (time != UINT64_MAX)
        return trk_describe_duration(time - TRK_MIN(time, clock->start), clock->resolution);
    snprintf(words.text, sizeof words.text, "%s", undefined);
    return words;
}

static void combine_gaps(void *self, trk_reduce_buffer *buffer)
{
    trk_gaps *gaps = self;

    if (trk_transfer_word(buffer, gaps->found))
        gaps->found = true;
    for (uint64_t i = 0, count = trk_transfer_word(buffer, gaps->count); i < count; i++) {
        gap g = gaps->listed[buffer->use == TRK_PACKING ? i : 0];
        if (trk_transfer(buffer, &g, sizeof g))
            trk_gaps_add(gaps, g.cause.message, g.location, g.from, g.to);
    }
}

trk_status trk_gaps_report(trk_gaps *gaps, const trk_clock *clock, bool *found, trk_error *err)
{
    trk_context *ctx = gaps->input.ctx;

    TRK_TRY(trk_allreduce(ctx, combine_gaps, gaps, err));
    for (size_t i = 0; i < TRK_MIN(gaps->count, TRK_MOST_DAMAGE_NOTES); i++) {
        const gap *g = &gaps->listed[i];
        char where[64] = "several locations";
        if (g->location != TRK_NONE)
            snprintf(where, sizeof where, "location %" PRIu64,
                     trk_location_id(gaps->input.defs, g->location));
        trk_note(ctx, "damage on %s from %s to %s: %s", where,
                 describe(clock, g->from, "the start").text, describe(clock, g->to, "the end").text,
                 g->cause.message);
    }
    if (gaps->count > TRK_MOST_DAMAGE_NOTES)
        trk_note(ctx, TRK_MORE_DAMAGE);
    *found = gaps->found;
    return TRK_OK;
}

/* Damage with no event in between is one gap. */
static trk_status begin_gap(bridged_stream *s, trk_error *err)
{
    if (!trk_is_damage(err))
        return TRK_ERROR;
    return s->cause || (s->cause = strdup(err->message)) ? TRK_OK : trk_fail_memory(err);
}

/* Puts the marks before the events of the batch. */
static void end_gap(bridged_stream *s, trk_batch *batch)
{
    uint64_t time = batch->count ? batch->events[0].time : UINT64_MAX;
    uint32_t count = s->lane.count;

    trk_gaps_add(s->gaps, s->cause, count == 1 ? s->lane.locations[0] : TRK_NONE, s->time, time);
    free(s->cause);
    s->cause = NULL;
    s->gaps->found = true;
    s->count++;
    if (count == 0 || !trk_batch_reserve(batch, count, 0))
        return;
    memmove(batch->events + count, batch->events, batch->count * sizeof *batch->events);
    batch->count += count;
    for (uint32_t slot = 0; slot < count; slot++)
        batch->events[slot] =
            (trk_event){ time, trk_event_head(s->lane.locations[slot], TRK_GAP_MARK), TRK_NONE };
}

static trk_status bridged_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    bridged_stream *s = (bridged_stream *)stream;
    trk_stream *source = stream->source;
    trk_status st = source && !source->ended ? source->fill(source, batch, err) : TRK_END;
    bool has_events = batch->count > 0;

    if (s->cause && (has_events || st == TRK_END))
        end_gap(s, batch);
    if (has_events)
        s->time = batch->events[batch->count - 1].time;
    if (st != TRK_ERROR)
        return st;
    TRK_TRY(begin_gap(s, err));
    if (err->code == TRK_E_TRUNCATED || !s->gaps->input.upstream->resumes) {
        trk_stream_close(source);
        stream->source = NULL;
    }
    return TRK_OK;
}

static void release_stream(trk_stream *stream)
{
    bridged_stream *s = (bridged_stream *)stream;

    trk_lose(s->gaps->input.ctx, s->count, "damaged stretches of events");
    free(s->cause);
}

static trk_status bridged_open(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                               trk_error *err)
{
    trk_input *reader = input->upstream;
    bridged_stream *s = trk_stream_new(sizeof *s, bridged_fill, release_stream);

    if (!s)
        return trk_fail_memory(err);
    s->gaps = (trk_gaps *)input;
    s->lane = trk_input_lane(input, index, 0);
    s->time = UINT64_MAX;

    trk_status st = reader->ops->open(reader, index, memory, &s->stream.source, err);
    return trk_stream_opened(&s->stream, st == TRK_OK ? st : begin_gap(s, err), out);
}

static void bridged_release(trk_input *input)
{
    pthread_mutex_destroy(&((trk_gaps *)input)->lock);
}

trk_status trk_pipeline_bridge_gaps(trk_pipeline *pipeline, trk_gaps **gaps, trk_error *err)
{
    static const trk_input_ops ops = { .open = bridged_open, .release = bridged_release };
    trk_input *reader = pipeline->input, *found = reader;

    while (found->ops != &ops && found->upstream)
        found = found->upstream;
    *gaps = (trk_gaps *)found;
    if (found->ops == &ops)
        return TRK_OK;
    if (!(*gaps = trk_input_over(sizeof **gaps, &ops, reader)))
        return trk_fail_memory(err);
    pthread_mutex_init(&(*gaps)->lock, NULL);
    pipeline->input = &(*gaps)->input;
    return trk_input_keep_streams(pipeline->input, err);
}
