/* One lane of a stage or a consumer, from its beginning to its end. */
#include "lib/order/parts.h"
#include "lib/order/read_ahead.h"
#include "lib/order/slabs.h"
#include "lib/pipeline/plan.h"

typedef struct {
    trk_stream stream; /* its source is NULL once the lane has had its last event */
    trk_stage *stage;
    bool from_pipe, counts;
    bool has_more; /* of the last batch */
    bool mapped;   /* the stage's location_map changes something in this lane */
    uint64_t events_in, events_out;
    trk_batch spare;
    trk_lane lane;
    max_align_t room[]; /* for the lane's state, results and slots */
} lane_stream;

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
static trk_status stop_reading(lane_stream *s, trk_error *err)
{
    trk_batch rest = { .limit = 4096 };
    trk_status st = TRK_OK;

    while (s->from_pipe && st == TRK_OK)
        st = trk_stream_next(s->stream.source, &rest, err);
    trk_batch_free(&rest);
    trk_stream_close(s->stream.source);
    s->stream.source = NULL;
    return st == TRK_ERROR ? TRK_ERROR : TRK_OK;
}

static trk_status feed(lane_stream *s, trk_batch *batch, trk_error *err)
{
    trk_status st = trk_stream_next(s->stream.source, batch, err);

    if (s->lane.count > 1)
        trk_fetch_words(batch);
    s->events_in += batch->count;
    s->has_more = st == TRK_OK && s->stage->ops->more;
    if (st == TRK_OK && s->stage->ops->batch)
        st = s->stage->ops->batch(&s->lane, batch);
    return st == TRK_END ? stop_reading(s, err) : st;
}

static trk_status take_more(lane_stream *s, trk_batch *batch)
{
    trk_status st = s->stage->ops->more(&s->lane, batch);

    s->has_more = st == TRK_OK;
    return st == TRK_ERROR ? TRK_ERROR : TRK_OK;
}

static trk_status finish(lane_stream *s, trk_batch *batch)
{
    const trk_stage_ops *ops = s->stage->ops;
    trk_status st = ops->flush ? ops->flush(&s->lane, batch) : TRK_END;

    if (st != TRK_END)
        return st;
    if (ops->finish)
        TRK_TRY(ops->finish(&s->lane));
    if (ops->gather && s->counts) {
        pthread_mutex_lock(&s->stage->lock);
        st = ops->gather(&s->lane);
        pthread_mutex_unlock(&s->stage->lock);
    }
    return st == TRK_ERROR ? TRK_ERROR : TRK_END;
}

static trk_status lane_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    lane_stream *s = (lane_stream *)stream;

    s->lane.err = err;

    trk_status st = s->has_more        ? take_more(s, batch)
                    : s->stream.source ? feed(s, batch, err)
                                       : finish(s, batch);
    batch->failed |= s->spare.failed;
    if (s->mapped)
        map_locations(s->stage->location_map, batch);
    s->events_out += batch->count;
    return st;
}

static void lane_close(trk_stream *stream)
{
    lane_stream *s = (lane_stream *)stream;
    trk_stage *stage = s->stage;
    trk_lane *lane = &s->lane;

    trk_lose(lane->ctx, lane->lost, "%s", stage->ops->loss);
    if (stage->ops->end)
        stage->ops->end(lane);
    for (uint32_t slot = 0; stage->ops->end_slot && slot < lane->count; slot++)
        stage->ops->end_slot((char *)lane->slots + slot * lane->slot_size);
    trk_batch_free(&s->spare);

    pthread_mutex_lock(&stage->lock);
    stage->failed |= !trk_results_end_lane(stage->ops->results.reductions, lane->results,
                                           s->counts ? trk_stage_results(stage) : NULL);
    if (s->counts) {
        stage->events_in += s->events_in;
        stage->events_out += s->events_out;
    }
    pthread_mutex_unlock(&stage->lock);
}

static size_t room_for(size_t bytes)
{
    return (bytes + sizeof(max_align_t) - 1) / sizeof(max_align_t);
}

/* Takes over the source. NULL if memory runs out. */
static lane_stream *new_lane(const trk_lane_request *request, trk_stream *source)
{
    trk_stage *stage = request->stage;
    const trk_stage_ops *ops = stage->ops;
    trk_lane lane = trk_input_lane(request->input, request->index, request->lane_memory);
    size_t results = room_for(ops->lane_size), slots = results + room_for(ops->results.size);
    size_t room = slots * sizeof(max_align_t) + lane.count * ops->slot_size;
    lane_stream *s = trk_stream_over(&source, sizeof *s + room, lane_fill, lane_close);

    if (!s)
        return NULL;
    lane.self = stage->self;
    lane.ctx = stage->ctx;
    lane.defs = stage->input_defs;
    lane.pass = &request->input->pass;
    lane.groups = stage->groups;
    lane.spare = &s->spare;
    lane.state = s->room;
    lane.results = s->room + results;
    lane.slots = s->room + slots;
    lane.slot_size = ops->slot_size;
    trk_results_start_lane(ops->results.reductions, lane.results, trk_stage_results(stage));

    s->stage = stage;
    s->from_pipe = request->input->once;
    s->counts = request->counts;
    s->lane = lane;
    for (uint32_t slot = 0; stage->location_map && slot < lane.count; slot++)
        s->mapped |= stage->location_map[lane.locations[slot]] != lane.locations[slot];
    return s;
}

trk_status trk_lane_open(trk_lane_request request, trk_stream **out, trk_error *err)
{
    const trk_stage_ops *ops = request.stage->ops;
    trk_input *input = request.input;
    trk_stream *source;

    TRK_TRY(trk_open_in_parts(input, request.index, request.stream_memory, &source, err));
    if (request.ahead_memory)
        TRK_TRY(trk_read_ahead(input, &source, request.ahead_memory, err));

    lane_stream *s = new_lane(&request, source);
    if (!s)
        return trk_fail_memory(err);
    s->lane.err = err;

    bool failed = ops->begin && ops->begin(&s->lane) != TRK_OK;
    return trk_stream_opened(&s->stream, failed ? TRK_ERROR : TRK_OK, out);
}
