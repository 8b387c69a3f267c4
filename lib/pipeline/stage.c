#include "lib/pipeline/stage.h"

#include "lib/order/read_ahead.h"

typedef struct {
    trk_input input;
    trk_stage *stage;
    uint32_t *sources; /* by stream: that of upstream */
} staged_input;

typedef struct {
    trk_stream stream;
    trk_stage *stage;
    trk_stream *source; /* NULL once the stage has had its last event */
    bool from_pipe;
    bool mapped; /* the stage's location_map changes something in this lane */
    trk_lane lane;
} staged_stream;

void *trk_stage_new(size_t size, const trk_stage_ops *ops, trk_order order)
{
    trk_stage *stage = calloc(1, size);

    if (stage) {
        stage->ops = ops;
        stage->order = order;
    }
    return stage;
}

void trk_stage_free(trk_stage *stage)
{
    if (stage->ops->release)
        stage->ops->release(stage);
    trk_defs_free(stage->defs);
    free(stage->location_map);
    free(stage);
}

static void map_locations(const uint32_t *map, trk_batch *batch)
{
    trk_event *events = batch->events;
    size_t kept = 0;

    for (size_t i = 0, count = batch->count; i < count; i++) {
        uint32_t location = map[trk_location(&events[i])];
        if (kept != i)
            events[kept] = events[i];
        trk_set_location(&events[kept], location);
        kept += location != TRK_NONE;
    }
    batch->count = kept;
}

/* The rest of a pipe is read all the same: its writer may yet fail, and must not be cut off. */
static trk_status stop_reading(staged_stream *s, trk_error *err)
{
    trk_batch rest = { .limit = 4096 };
    trk_status st = TRK_OK;

    while (s->from_pipe && st == TRK_OK)
        st = trk_stream_next(s->source, &rest, err);
    trk_batch_free(&rest);
    trk_stream_close(s->source);
    s->source = NULL;
    return st == TRK_ERROR ? TRK_ERROR : TRK_OK;
}

static trk_status pull(staged_stream *s, trk_batch *batch, trk_error *err)
{
    trk_stage *stage = s->stage;
    trk_status st = trk_stream_next(s->source, batch, err);

    if (!stage->ctx->surveying)
        stage->events_in += batch->count;
    if (st == TRK_OK && stage->ops->apply)
        st = stage->ops->apply(stage, &s->lane, batch, err);
    return st == TRK_END ? stop_reading(s, err) : st;
}

static trk_status staged_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    staged_stream *s = (staged_stream *)stream;
    trk_stage *stage = s->stage;
    trk_status st = TRK_END;

    if (s->source)
        st = pull(s, batch, err);
    else if (stage->ops->flush)
        st = stage->ops->flush(stage, &s->lane, batch, err);
    if (s->mapped)
        map_locations(stage->location_map, batch);
    if (!stage->ctx->surveying)
        stage->events_out += batch->count;
    return st;
}

static void staged_close(trk_stream *stream)
{
    staged_stream *s = (staged_stream *)stream;

    if (s->lane.state && s->stage->ops->end)
        s->stage->ops->end(s->stage, &s->lane);
    trk_stream_close(s->source);
    trk_lane_free(&s->lane);
    free(s);
}

static trk_status staged_open(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                              trk_error *err)
{
    const staged_input *staged = (staged_input *)input;
    trk_stage *stage = staged->stage;
    trk_input *upstream = input->upstream;
    staged_stream *s = calloc(1, sizeof *s);

    if (!s)
        return trk_fail_memory(err);
    s->stream = (trk_stream){ staged_fill, staged_close, false };
    s->stage = stage;
    s->from_pipe = upstream->once;
    s->lane = trk_input_lane(upstream, staged->sources[index], memory / 8);
    for (uint32_t slot = 0; stage->location_map && slot < s->lane.count; slot++)
        s->mapped |= stage->location_map[s->lane.locations[slot]] != s->lane.locations[slot];

    trk_status st = trk_lane_allocate(&s->lane, stage->ops->lane_size, stage->ops->slot_size, err);
    if (st == TRK_OK && stage->ops->begin)
        st = stage->ops->begin(stage, &s->lane, err);
    if (st == TRK_OK)
        st = upstream->ops->open(upstream, s->lane.index, memory / 8 * 7, &s->source, err);
    /* Otherwise the merge and the stage would be one thread's work. */
    if (st == TRK_OK && stage->order == TRK_BY_TIME)
        st = trk_read_ahead(upstream, &s->source, memory / 8, err);
    if (st == TRK_OK)
        *out = &s->stream;
    else
        staged_close(&s->stream);
    return st;
}

static void staged_release(trk_input *input)
{
    trk_stage_free(((staged_input *)input)->stage);
    free(((staged_input *)input)->sources);
}

static const trk_input_ops staged_ops = { staged_open, staged_release, NULL };

/* Keeps the streams that have a location left, and all streams of a pipe. */
static trk_status keep_streams(staged_input *staged, trk_error *err)
{
    const trk_input *upstream = staged->input.upstream;
    const uint32_t *map = staged->stage->location_map;
    uint32_t *stream_of = trk_nones(trk_defs_count(staged->input.defs, TRK_LOCATIONS)), count = 0;

    staged->sources = trk_zeroed(upstream->stream_count, sizeof *staged->sources);
    if (!stream_of || !staged->sources) {
        free(stream_of);
        return trk_fail_memory(err);
    }
    for (uint32_t source = 0; source < upstream->stream_count; source++) {
        trk_lane lane = trk_input_lane(upstream, source, 0);
        bool kept = !map || upstream->once;
        for (uint32_t slot = 0; slot < lane.count; slot++) {
            uint32_t location = map ? map[lane.locations[slot]] : lane.locations[slot];
            if (location != TRK_NONE) {
                stream_of[location] = count;
                kept = true;
            }
        }
        if (kept)
            staged->sources[count++] = source;
    }
    return trk_input_set_streams(&staged->input, count, stream_of, err);
}

trk_status trk_stage_input(trk_stage *stage, trk_input *upstream, trk_input **out, trk_error *err)
{
    staged_input *staged = trk_input_over(sizeof *staged, &staged_ops, upstream);

    if (!staged) {
        trk_stage_free(stage);
        return trk_fail_memory(err);
    }
    staged->stage = stage;
    if (stage->defs)
        staged->input.defs = stage->defs;
    if (keep_streams(staged, err) != TRK_OK) {
        trk_input_close(&staged->input);
        return TRK_ERROR;
    }
    *out = &staged->input;
    return TRK_OK;
}

trk_stage *trk_input_stage(const trk_input *input)
{
    return input->ops == &staged_ops ? ((const staged_input *)input)->stage : NULL;
}
