#include "lib/filter/duration_bins.h"

/* A frame's user words: where its bin is in the file, and whether it holds communication. */
enum { POSITION, COMMUNICATES };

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

/* Takes a frame that ends at this time, or never if that is UINT64_MAX. `outer` lie around it. */
static TRK_ALWAYS_INLINE trk_status bin_frame(const trk_lane *lane, trk_bins_slot *slot,
                                              const trk_frame *frame, size_t outer, uint64_t time)
{
    trk_duration_bins *bins = lane->self;
    uint8_t bin = TRK_BIN_STAYS;

    if (frame->implied || frame->user[COMMUNICATES])
        return TRK_OK;
    if (outer >= bins->max_depth)
        bin = TRK_BIN_GOES;
    else if (time != UINT64_MAX)
        bin = bin_of_duration(bins, time - TRK_MIN(frame->time, time));
    if (bin == TRK_BIN_STAYS)
        return TRK_OK;
    ((uint64_t *)lane->results)[bin] += 2;
    return trk_side_file_set(&bins->file, &slot->cursor, frame->user[POSITION], bin, lane->err);
}

static inline trk_status take_enter(const trk_lane *lane, void *slot, trk_event *ev,
                                    trk_frame *frame)
{
    return trk_side_file_put(&((trk_duration_bins *)lane->self)->file,
                             &((trk_bins_slot *)slot)->cursor, trk_location(ev), TRK_BIN_STAYS,
                             &frame->user[POSITION], lane->err);
}

static trk_status take_leave(const trk_lane *lane, void *slot, trk_event *ev, trk_frame *frame)
{
    return bin_frame(lane, slot, frame, trk_stack_depth(slot), ev->time);
}

/* The frames of a task that has ended had none around them. */
static trk_status bin_closed(const trk_lane *lane, trk_bins_slot *slot, trk_step step,
                             uint64_t time)
{
    size_t outer = step.switched ? 0 : trk_stack_depth(&slot->stack) - step.opened_count;

    for (uint32_t i = 0; i < step.closed_count; i++)
        TRK_TRY(bin_frame(lane, slot, &step.closed[i], outer + i, time));
    return TRK_OK;
}

/* The lane's state is the number of its events that are not void. */
static trk_status take_other(const trk_lane *lane, void *slot, trk_batch *batch, trk_event *ev,
                             trk_step step)
{
    trk_stack *stack = slot;
    trk_frame *frames = stack->task.frames.items;

    (void)batch;
    if (trk_is_void(ev)) {
        --*(uint64_t *)lane->state;
        return TRK_OK;
    }
    if (trk_event_schema[trk_kind(ev)].classes & (TRK_CLASS_MPI | TRK_CLASS_RMA))
        for (size_t at = trk_stack_depth(stack); at-- > 0 && !frames[at].user[COMMUNICATES];)
            frames[at].user[COMMUNICATES] = true;
    TRK_TRY(bin_closed(lane, slot, step, ev->time));
    if (!step.opened_count || trk_kind(ev) == TRK_EV_CALLING_CONTEXT_SAMPLE)
        return TRK_OK;
    return take_enter(lane, slot, ev, trk_stack_top(stack));
}

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    *(uint64_t *)lane->state += batch->count;
    return trk_walk_calls(lane, batch, sizeof(trk_bins_slot), take_enter, take_leave, take_other);
}

static trk_status finish_lane(trk_lane *lane)
{
    trk_duration_bins *bins = lane->self;
    trk_bins_slot *slots = lane->slots;
    uint64_t *events = lane->results;

    for (trk_bins_slot *slot = slots; slot < slots + lane->count; slot++) {
        for (trk_step step = { .switched = true }; step.switched;) {
            step = trk_stack_drain(&slot->stack, UINT64_MAX);
            TRK_TRY(bin_closed(lane, slot, step, UINT64_MAX));
        }
        TRK_TRY(trk_lane_status(lane, slot->stack.failed));
        TRK_TRY(trk_side_file_finish(&bins->file, &slot->cursor, lane->err));
    }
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
