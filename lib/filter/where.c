/* --where: marks the events and the calls for which an expression is false.
 *
 * A call's duration and the attributes of its leave show only at its end. For those a survey judges
 * the calls, and leaves a byte for each in a side file. */
#include "lib/filter/duration_bins.h"
#include "lib/filter/expression/expression.h"

/* A frame's user words in the survey: where its byte is, and its depth << 32 | what keep_enter
 * gave. */
enum { POSITION, PLACE };

typedef struct {
    bool attributed[TRK_EV_COUNT]; /* see trk_expression_touches */
} findings;

typedef struct {
    trk_stage stage;
    const char *text;
    trk_expression expression;
    bool touched[TRK_EV_COUNT]; /* apart from calls */
    bool touches_calls;
    trk_side_file file;
    findings found;
} where_stage;

/* The wide enters of a lane's open calls. Tasks end theirs in any order, so each has a batch. */
typedef struct {
    TRK_VEC(trk_batch) batches;
    trk_u32_vec unused;
} kept_enters;

static trk_subject subject_of(const trk_batch *batch, const trk_event *ev, uint64_t *region)
{
    return (trk_subject){ trk_kind(ev), trk_location(ev), ev->time,
                          .payload = trk_event_payload(batch, ev, region) };
}

static bool fails(const trk_visit *v, const trk_subject *subject)
{
    const where_stage *w = v->filter;

    return !trk_expression_holds(&w->expression, subject, &v->batch->failed);
}

/* Returns one more than its position, or 0 if memory runs out. */
static uint64_t keep_enter(kept_enters *kept, const trk_batch *batch, const trk_event *ev)
{
    if (!kept->unused.count && !(trk_vec_reserve(&kept->unused, kept->batches.count + 1) &&
                                 trk_vec_push(&kept->batches, (trk_batch){ 0 })))
        return 0;

    size_t at =
        kept->unused.count ? kept->unused.items[--kept->unused.count] : kept->batches.count - 1;
    trk_batch_clear(&kept->batches.items[at]);
    trk_batch_copy(&kept->batches.items[at], batch, ev);
    return kept->batches.items[at].failed ? 0 : at + 1;
}

static inline void survey_open(void *self, trk_frame *frame)
{
    trk_visit *v = self;

    if (frame->implied || v->status != TRK_OK)
        return;
    v->status =
        trk_side_file_put(&((where_stage *)v->filter)->file, &((trk_bins_slot *)v->slot)->cursor,
                          trk_location(v->ev), false, &frame->user[POSITION], v->lane->err);
    if (trk_is_wide(v->ev) && !(frame->user[PLACE] = keep_enter(v->lane->state, v->batch, v->ev)))
        v->status = trk_fail_memory(v->lane->err);
    frame->user[PLACE] |= (uint64_t)(trk_stack_depth(v->slot) + 1) << 32;
}

/* A call that never ends is closed at the time UINT64_MAX. */
static inline void survey_close(void *self, const trk_frame *frame, bool left)
{
    trk_visit *v = self;
    trk_bins_slot *at = v->slot;
    kept_enters *kept = v->lane->state;
    uint32_t wide = (uint32_t)frame->user[PLACE];
    uint64_t region = frame->region, time = v->ev->time, unused;
    trk_subject call = { TRK_EV_ENTER, trk_location(v->ev), frame->time,
                         .payload = { &region, 1, NULL, 0 } };

    if (frame->implied || v->status != TRK_OK)
        return;
    if (wide) {
        const trk_batch *enter = &kept->batches.items[wide - 1];
        call = subject_of(enter, enter->events, &unused);
        kept->unused.items[kept->unused.count++] = wide - 1;
    }
    if (left)
        call.leave = trk_event_payload(v->batch, v->ev, &unused);
    call.depth = frame->user[PLACE] >> 32;
    call.duration = time == UINT64_MAX ? time : time - TRK_MIN(frame->time, time);
    if (fails(v, &call))
        v->status = trk_side_file_set(&((where_stage *)v->filter)->file, &at->cursor,
                                      frame->user[POSITION], true, v->lane->err);
}

static inline void survey_other(void *self, trk_step step)
{
    const trk_visit *v = self;
    const trk_expression *expression = &((const where_stage *)v->filter)->expression;
    bool *seen = &((findings *)v->lane->results)->attributed[trk_kind(v->ev)];

    (void)step;
    if (expression->has_attributes && !*seen && !trk_is_cut(v->ev))
        *seen = trk_expression_names_attribute(
            expression, trk_event_payload(v->batch, v->ev, &(uint64_t){ 0 }));
}

static const trk_walker survey_walker = { .close = survey_close,
                                          .open = survey_open,
                                          .other = survey_other };

static trk_status survey_batch(trk_lane *lane, trk_batch *batch)
{
    TRK_TRY(trk_walk_batch(&survey_walker, lane, sizeof(trk_bins_slot), batch));
    return trk_lane_status(lane, batch->failed);
}

static trk_status survey_finish(trk_lane *lane)
{
    return trk_close_calls(&survey_walker, lane, &((where_stage *)lane->self)->file);
}

static void survey_end(trk_lane *lane)
{
    kept_enters *kept = lane->state;

    for (size_t i = 0; i < kept->batches.count; i++)
        trk_batch_free(&kept->batches.items[i]);
    trk_vec_free(&kept->batches);
    trk_vec_free(&kept->unused);
}

static trk_status survey(where_stage *w, trk_error *err)
{
    static const trk_reduction unions[] = { TRK_REDUCE(TRK_UNION, findings, attributed), { 0 } };
    static const trk_stage_ops ops = { .lane_size = sizeof(kept_enters),
                                       .slot_size = sizeof(trk_bins_slot),
                                       .results = TRK_RESULTS(where_stage, found, unions),
                                       .batch = survey_batch,
                                       .finish = survey_finish,
                                       .end = survey_end,
                                       .end_slot = trk_end_bins_slot };

    TRK_TRY(trk_side_file_open(&w->file, w->stage.ctx->memory,
                               trk_defs_count(w->stage.input_defs, TRK_LOCATIONS), err));
    return trk_pipeline_survey(w->stage.pipeline, &ops, w, err);
}

static inline void open_frame(void *self, trk_frame *frame)
{
    trk_visit *v = self;
    where_stage *w = v->filter;
    trk_bins_slot *at = v->slot;
    uint8_t goes = false;

    if (frame->implied) {
        goes = trk_stack_depth(&at->stack) && frame[-1].user[0];
    } else if (w->expression.needs_leaves) {
        v->status =
            trk_side_file_get(&w->file, &at->cursor, trk_location(v->ev), &goes, v->lane->err);
    } else {
        uint64_t region;
        trk_subject call = subject_of(v->batch, v->ev, &region);
        call.depth = trk_stack_depth(&at->stack) + 1;
        goes = fails(v, &call);
    }
    frame->user[0] = goes ? TRK_CALL_GONE : 0;
    trk_cut_if(v->ev, goes && !frame->implied);
}

static void judge(const where_stage *w, trk_batch *batch, trk_event *ev, trk_event_kind kind)
{
    uint64_t region;
    trk_subject subject = subject_of(batch, ev, &region);

    subject.kind = kind;
    trk_cut_if(ev, !trk_expression_holds(&w->expression, &subject, &batch->failed));
}

static inline void take_other(void *self, trk_step step)
{
    const trk_visit *v = self;
    const where_stage *w = v->filter;
    const trk_frame *top = trk_stack_top(v->slot);
    trk_event_kind kind = trk_kind(v->ev);

    if (trk_event_schema[kind].classes & TRK_CLASS_PARAMETER)
        trk_cut_if(v->ev, top && top->user[0]);
    if (trk_is_cut(v->ev))
        return;
    if (w->touched[kind])
        judge(w, v->batch, v->ev, kind);
    else if (step.fault == TRK_NESTING_STRAY)
        judge(w, v->batch, v->ev,
              kind == TRK_EV_LEAVE ? TRK_EV_ENTER : TRK_EV_CALLING_CONTEXT_ENTER);
}

static trk_status where_batch(trk_lane *lane, trk_batch *batch)
{
    static const trk_walker walker = { .close = trk_leave_with_enter,
                                       .open = open_frame,
                                       .other = take_other };
    const where_stage *w = lane->self;

    if (w->touches_calls)
        return trk_walk_batch(&walker, lane, sizeof(trk_bins_slot), batch);
    for (trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++)
        if (w->touched[trk_kind(ev)] && !trk_is_cut(ev))
            judge(w, batch, ev, trk_kind(ev));
    return TRK_OK;
}

static trk_status where_prepare(trk_stage *stage, trk_error *err)
{
    where_stage *w = (where_stage *)stage;

    TRK_TRY(trk_expression_compile(&w->expression, w->text, stage->ctx, stage->input_defs,
                                   &stage->arena, err));
    if (w->expression.needs_leaves)
        TRK_TRY(survey(w, err));
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++) {
        bool touched = trk_expression_touches(&w->expression, kind, w->found.attributed[kind]);
        w->touches_calls |= touched && trk_is_enter(kind);
        w->touched[kind] = touched && !trk_is_enter(kind) && !trk_is_leave(kind);
    }
    return TRK_OK;
}

static void where_release(trk_stage *stage)
{
    trk_side_file_close(&((where_stage *)stage)->file);
}

static trk_status add_where(trk_filtering *filtering, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(where_stage),
                                       .slot_size = sizeof(trk_bins_slot),
                                       .prepare = where_prepare,
                                       .batch = where_batch,
                                       .end_slot = trk_end_bins_slot,
                                       .release = where_release };
    trk_pipeline *pipeline = filtering->pipeline;

    TRK_EACH_SETTING(where, &pipeline->ctx->settings, "where") {
        TRK_TRY(trk_pipeline_add(pipeline, &ops, &(where_stage){ .text = where->text }, err));

        const where_stage *w = (where_stage *)trk_input_stage(pipeline->input);
        if (w->touches_calls)
            trk_may_cut(filtering, TRK_CLASS_REGION | TRK_CLASS_PARAMETER);
        for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
            if (w->touched[kind] && filtering->cuts[kind] == TRK_CUTS_NONE)
                filtering->cuts[kind] = TRK_CUTS_SOME;
    }
    return TRK_OK;
}

static const trk_option options[] = {
    { "where", "EXPR", "keep what matches, as in 'bytes > 1M' or 'duration > 2ms'", 0 },
    { 0 },
};

const trk_filter trk_filter_where = { "By expression", options, add_where };
