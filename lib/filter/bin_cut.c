/* The stage that marks the calls in the low bins of duration. */
#include "lib/filter/duration_bins.h"

/* A frame's user word, as trk_leave_with_enter reads it. An implied frame has that of the frame
 * around it. */
enum { GONE };

typedef struct {
    trk_stage stage;
    trk_duration_bins bins;
    unsigned least_bin; /* that stays */
} size_stage;

/* A sample moves out of the calls that go, and out of those past the depth limit. */
static size_t sample_depth(const size_stage *s, const trk_stack *stack)
{
    const trk_frame *frames = stack->task.frames.items;
    size_t depth = trk_stack_depth(stack);

    while (depth && (frames[depth - 1].user[GONE] ||
                     (frames[depth - 1].implied && depth > s->bins.max_depth)))
        depth--;
    return depth;
}

/* Rewrites a calling context's enter or sample so that it has only its outer `depth` frames, and
 * does not continue frames that the sample before has lost. */
static void shorten(trk_bins_slot *p, uint64_t *fields, size_t depth)
{
    size_t full = trk_stack_depth(&p->stack);
    uint64_t distance = fields[TRK_UNWIND_DISTANCE];
    size_t kept = full - TRK_MIN(distance - (distance > 0), full);
    size_t most = p->shown ? TRK_MIN(p->shown - 1, depth) : depth;

    if (depth < full)
        fields[TRK_UNWIND_CONTEXT] = p->stack.task.frames.items[depth - 1].context;
    if (distance != UINT32_MAX && (depth < full || most < kept) && (distance || most < depth))
        fields[TRK_UNWIND_DISTANCE] = depth - TRK_MIN(kept, most) + 1;
    p->shown = depth < full ? depth + 1 : 0;
}

static inline void open_frame(void *self, trk_frame *frame)
{
    trk_visit *v = self;
    size_stage *s = v->filter;
    trk_bins_slot *at = v->slot;
    uint8_t bin = TRK_BIN_STAYS;

    if (frame->implied) {
        frame->user[GONE] = trk_stack_depth(&at->stack) && frame[-1].user[GONE];
        return;
    }
    v->status =
        trk_side_file_get(&s->bins.file, &at->cursor, trk_location(v->ev), &bin, v->lane->err);
    frame->user[GONE] = bin < s->least_bin;
    trk_cut_if(v->ev, bin < s->least_bin);
}

static inline void take_other(void *self, trk_step step)
{
    const trk_visit *v = self;
    const trk_frame *top = trk_stack_top(v->slot);
    trk_event_kind kind = trk_kind(v->ev);

    (void)step;
    if (trk_event_schema[kind].classes & TRK_CLASS_PARAMETER)
        trk_cut_if(v->ev, top && top->user[GONE]);
    if (trk_is_cut(v->ev) ||
        (kind != TRK_EV_CALLING_CONTEXT_ENTER && kind != TRK_EV_CALLING_CONTEXT_SAMPLE))
        return;

    size_t depth = kind == TRK_EV_CALLING_CONTEXT_SAMPLE ? sample_depth(v->filter, v->slot)
                                                         : trk_stack_depth(v->slot);
    trk_cut_if(v->ev, depth == 0);
    if (depth)
        shorten(v->slot, trk_fields(v->batch, v->ev), depth);
}

static trk_status size_batch(trk_lane *lane, trk_batch *batch)
{
    static const trk_walker walker = { .close = trk_leave_with_enter,
                                       .open = open_frame,
                                       .other = take_other };

    return trk_walk_batch(&walker, lane, sizeof(trk_bins_slot), batch);
}

static trk_status size_prepare(trk_stage *stage, trk_error *err)
{
    return trk_fill_bins(stage->pipeline, &((size_stage *)stage)->bins, err);
}

static void size_release(trk_stage *stage)
{
    trk_side_file_close(&((size_stage *)stage)->bins.file);
}

trk_status trk_add_bin_cut(trk_filtering *filtering, trk_duration_bins settings,
                           const trk_duration_bins **bins, unsigned **least_bin, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(size_stage),
                                       .slot_size = sizeof(trk_bins_slot),
                                       .prepare = size_prepare,
                                       .batch = size_batch,
                                       .end_slot = trk_end_bins_slot,
                                       .release = size_release };

    trk_may_cut(filtering, TRK_CLASS_REGION | TRK_CLASS_PARAMETER);
    TRK_TRY(trk_pipeline_add(filtering->pipeline, &ops,
                             &(size_stage){ .bins = settings, .least_bin = TRK_BIN_SHORTEST },
                             err));

    size_stage *s = (size_stage *)trk_input_stage(filtering->pipeline->input);
    *bins = &s->bins;
    *least_bin = &s->least_bin;
    return TRK_OK;
}
