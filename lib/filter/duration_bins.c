#include "lib/filter/duration_bins.h"

/* A frame's user words, of which the first is where its bin is in the file. */
enum { POSITION, FLAGS };
enum { TOO_DEEP = 1, COMMUNICATES = 2 };

trk_decimal trk_bin_bound(unsigned position)
{
    static const unsigned tenths[] = { 10, 15, 20, 30, 50, 70 };

    return (trk_decimal){ tenths[position % TRK_COUNT(tenths)],
                          (int)(position / TRK_COUNT(tenths)) - 10 };
}

static inline uint8_t bin_of_duration(const trk_duration_bins *bins, uint64_t ticks)
{
    if (!bins->uses_bounds || ticks < bins->min_ticks)
        return ticks < bins->min_ticks ? TRK_BIN_GOES : TRK_BIN_STAYS;

    unsigned reached = bins->bounds_below[ticks ? 64 - __builtin_clzll(ticks) : 0];
    while (reached < TRK_BIN_BOUNDS && bins->bounds[reached] <= ticks)
        reached++;
    return (uint8_t)(TRK_BIN_SHORTEST + reached);
}

static inline void open_frame(void *self, trk_frame *frame)
{
    trk_visit *v = self;
    trk_duration_bins *bins = v->filter;
    trk_bins_slot *at = v->slot;

    frame->user[FLAGS] = trk_stack_depth(&at->stack) >= bins->max_depth ? TOO_DEEP : 0;
    if (!frame->implied && v->status == TRK_OK)
        v->status = trk_side_file_put(&bins->file, &at->cursor, trk_location(v->ev), TRK_BIN_STAYS,
                                      &frame->user[POSITION], v->lane->err);
}

/* A call that never ends is closed at the time UINT64_MAX. */
static inline void close_frame(void *self, const trk_frame *frame, bool left)
{
    trk_visit *v = self;
    trk_duration_bins *bins = v->filter;
    uint64_t time = v->ev->time;
    uint8_t bin = TRK_BIN_STAYS;

    (void)left;
    if (frame->implied || frame->user[FLAGS] & COMMUNICATES)
        return;
    if (frame->user[FLAGS] & TOO_DEEP)
        bin = TRK_BIN_GOES;
    else if (time != UINT64_MAX)
        bin = bin_of_duration(bins, time - TRK_MIN(frame->time, time));
    if (bin == TRK_BIN_STAYS || v->status != TRK_OK)
        return;
    ((uint64_t *)v->lane->results)[bin] += 2;
    v->status = trk_side_file_set(&bins->file, &((trk_bins_slot *)v->slot)->cursor,
                                  frame->user[POSITION], bin, v->lane->err);
}

/* The lane's state is the number of its events that are not void. */
static inline void take_other(void *self, trk_step step)
{
    const trk_visit *v = self;
    trk_frame *frames = ((trk_stack *)v->slot)->task.frames.items;

    (void)step;
    if (trk_is_void(v->ev))
        --*(uint64_t *)v->lane->state;
    else if (trk_event_schema[trk_kind(v->ev)].classes & (TRK_CLASS_MPI | TRK_CLASS_RMA))
        for (size_t i = trk_stack_depth(v->slot);
             i-- > 0 && !(frames[i].user[FLAGS] & COMMUNICATES);)
            frames[i].user[FLAGS] |= COMMUNICATES;
}

static const trk_walker walker = { .close = close_frame, .open = open_frame, .other = take_other };

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    *(uint64_t *)lane->state += batch->count;
    return trk_walk_batch(&walker, lane, sizeof(trk_bins_slot), batch);
}

trk_status trk_close_calls(const trk_walker *closer, trk_lane *lane, trk_side_file *file)
{
    for (uint32_t i = 0; i < lane->count; i++) {
        trk_bins_slot *slot = (trk_bins_slot *)lane->slots + i;
        trk_event never = { UINT64_MAX, trk_event_head(lane->locations[i], TRK_EV_LEAVE),
                            TRK_NONE };
        trk_batch empty = { 0 };
        trk_visit end = { lane, lane->self, slot, &empty, &never, TRK_OK };
        trk_walk_end(closer, &end, &slot->stack);
        TRK_TRY(end.status);
        TRK_TRY(trk_lane_status(lane, slot->stack.failed || empty.failed));
        TRK_TRY(trk_side_file_finish(file, &slot->cursor, lane->err));
    }
    return TRK_OK;
}

static trk_status finish_lane(trk_lane *lane)
{
    trk_duration_bins *bins = lane->self;
    uint64_t *events = lane->results;

    TRK_TRY(trk_close_calls(&walker, lane, &bins->file));
    events[TRK_BIN_STAYS] = *(uint64_t *)lane->state;
    for (unsigned bin = 0; bin < TRK_BIN_STAYS; bin++)
        events[TRK_BIN_STAYS] -= TRK_MIN(events[TRK_BIN_STAYS], events[bin]);
    return TRK_OK;
}

void trk_end_bins_slot(void *slot)
{
    trk_stack_free(slot);
    trk_side_cursor_free(&((trk_bins_slot *)slot)->cursor);
}

trk_status trk_fill_bins(trk_pipeline *pipeline, trk_duration_bins *bins, trk_error *err)
{
    static const trk_reduction sums[] = { { TRK_SUM, 0, sizeof bins->events, TRK_NO_TABLE },
                                          { 0 } };
    static const trk_stage_ops consumer = { .lane_size = sizeof(uint64_t),
                                            .slot_size = sizeof(trk_bins_slot),
                                            .results = TRK_RESULTS(trk_duration_bins, events, sums),
                                            .batch = take_batch,
                                            .finish = finish_lane,
                                            .end_slot = trk_end_bins_slot };
    const trk_defs *defs = pipeline->input->defs;

    for (unsigned i = 0; i < TRK_BIN_BOUNDS; i++) {
        if (!trk_decimal_scale(trk_bin_bound(i), defs->clock.resolution, &bins->bounds[i]))
            bins->bounds[i] = UINT64_MAX;
        for (unsigned bits = 1; bits <= 64; bits++)
            if (bins->bounds[i] <= (uint64_t)1 << (bits - 1))
                bins->bounds_below[bits]++;
    }
    TRK_TRY(trk_side_file_open(&bins->file, pipeline->ctx->memory,
                               trk_defs_count(defs, TRK_LOCATIONS), err));
    return trk_pipeline_survey(pipeline, &consumer, bins, err);
}
