/* --min-duration, --max-depth and --max-size: the stage that acts on the grades of the calls. */
#include "lib/base/number.h"
#include "lib/filter/grades.h"
#include "lib/filter/places.h"

/* A frame's user word. An implied frame has that of the frame around it. */
enum { GONE };

typedef struct {
    trk_stage stage;
    trk_criteria criteria;
    trk_grades grades;
    unsigned bar; /* the lowest grade that stays */
} size_stage;

typedef struct {
    trk_stack stack;
    trk_side_cursor head;
    /* After a sample that lost frames, until the next calling context that stays: one more than
     * the frames that it has left. Otherwise 0. */
    size_t shown;
} place;

/* A sample moves out of the calls that go, and out of those past the depth limit. */
static size_t sample_depth(const size_stage *s, const trk_stack *stack)
{
    const trk_frame *frames = stack->task.frames.items;
    size_t depth = trk_stack_depth(stack);

    while (depth && (frames[depth - 1].user[GONE] ||
                     (frames[depth - 1].implied && depth > s->criteria.max_depth)))
        depth--;
    return depth;
}

/* Rewrites a calling context's enter or sample so that it has only its outer `depth` frames, and
 * does not continue frames that the sample before has lost. */
static void shorten(place *p, uint64_t *fields, size_t depth)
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

static void take_context(const size_stage *s, place *p, trk_step step, trk_batch *batch,
                         trk_event *ev)
{
    trk_frame *frames = p->stack.task.frames.items;
    size_t depth = trk_stack_depth(&p->stack);

    for (size_t i = TRK_MAX(depth - step.opened_count, 1); i < depth; i++)
        if (frames[i].implied)
            frames[i].user[GONE] = frames[i - 1].user[GONE];
    if (trk_kind(ev) == TRK_EV_CALLING_CONTEXT_SAMPLE)
        depth = sample_depth(s, &p->stack);
    trk_cut_if(ev, depth == 0);
    if (!trk_is_cut(ev))
        shorten(p, trk_fields(batch, ev), depth);
}

static TRK_ALWAYS_INLINE trk_status open_call(size_stage *s, place *p, trk_event *ev,
                                              trk_error *err)
{
    uint8_t grade;

    TRK_TRY(trk_side_file_get(&s->grades.tape, &p->head, trk_location(ev), &grade, err));
    trk_stack_top(&p->stack)->user[GONE] = grade < s->bar;
    trk_cut_if(ev, grade < s->bar);
    return TRK_OK;
}

static trk_status take_event(size_stage *s, place *p, trk_batch *batch, trk_event *ev,
                             trk_error *err)
{
    trk_event_kind kind = trk_kind(ev);
    trk_step step = trk_stack_step(&p->stack, s->stage.input_defs, batch, ev);
    const trk_frame *top = trk_stack_top(&p->stack);

    if (step.opened_count && kind != TRK_EV_CALLING_CONTEXT_SAMPLE)
        TRK_TRY(open_call(s, p, ev, err));
    if (trk_is_leave(kind))
        trk_cut_if(ev, step.closed_count && step.closed[0].user[GONE]);
    else if (kind == TRK_EV_CALLING_CONTEXT_ENTER || kind == TRK_EV_CALLING_CONTEXT_SAMPLE)
        take_context(s, p, step, batch, ev);
    else if (trk_event_schema[kind].classes & TRK_CLASS_PARAMETER)
        trk_cut_if(ev, top && top->user[GONE]);
    return TRK_OK;
}

static trk_status size_batch(trk_lane *lane, trk_batch *batch)
{
    size_stage *s = lane->self;
    place *places = lane->slots;

    for (trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        place *p = &places[trk_slot(lane, ev)];
        const trk_frame *frame;
        if (trk_plain_kind(ev) == TRK_EV_ENTER) {
            if (trk_stack_enter(&p->stack, ev->time, ev->data).opened_count)
                TRK_TRY(open_call(s, p, ev, lane->err));
        } else if ((frame = trk_take_plain_leave(&p->stack, ev))) {
            trk_cut_if(ev, frame->user[GONE]);
        } else if (!trk_is_void(ev)) {
            TRK_TRY(take_event(s, p, batch, ev, lane->err));
        }
    }
    return TRK_OK;
}

static void end_slot(void *slot)
{
    trk_stack_free(&((place *)slot)->stack);
    trk_side_cursor_free(&((place *)slot)->head);
}

static trk_status size_prepare(trk_stage *stage, trk_error *err)
{
    size_stage *s = (size_stage *)stage;

    return trk_grade_calls(stage->pipeline, &s->criteria, &s->grades, err);
}

static void size_release(trk_stage *stage)
{
    trk_side_file_close(&((size_stage *)stage)->grades.tape);
}

static trk_status read_criteria(const trk_settings *settings, uint64_t resolution,
                                trk_criteria *criteria, trk_error *err)
{
    const char *duration = trk_settings_get(settings, "min-duration");
    const char *depth = trk_settings_get(settings, "max-depth");
    const char *at = duration;
    trk_decimal seconds = { 0, 0 };

    *criteria = (trk_criteria){ .max_depth = UINT64_MAX };
    if (at && (!trk_parse_seconds(&at, &seconds) || *at))
        return trk_fail(err, TRK_E_USAGE, "--min-duration '%s': expected a time such as 10us",
                        duration);
    if (!trk_decimal_scale(seconds, resolution, &criteria->min_ticks))
        criteria->min_ticks = UINT64_MAX;
    at = depth;
    if (at && (!trk_parse_u64(&at, &criteria->max_depth) || *at))
        return trk_fail(err, TRK_E_USAGE, "--max-depth '%s': expected a number of levels", depth);
    return TRK_OK;
}

extern const trk_filter trk_filter_size;

static trk_status add_size(trk_filtering *filtering, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(size_stage),
                                       .slot_size = sizeof(place),
                                       .prepare = size_prepare,
                                       .batch = size_batch,
                                       .finish = trk_check_stacks,
                                       .end_slot = end_slot,
                                       .release = size_release };
    const trk_settings *settings = &filtering->pipeline->ctx->settings;
    const char *size = trk_settings_get(settings, "max-size");
    uint64_t resolution = filtering->pipeline->input->defs->clock.resolution, limit = 0;
    trk_criteria criteria;

    TRK_TRY(read_criteria(settings, resolution, &criteria, err));
    if (size && !trk_parse_size(size, &limit))
        return trk_fail(err, TRK_E_USAGE, "--max-size '%s': expected a size such as 200M", size);
    if (size)
        trk_set_size_steps(&criteria, resolution);
    else if (criteria.min_ticks == 0 && criteria.max_depth == UINT64_MAX)
        return TRK_OK;

    trk_may_cut(filtering, TRK_CLASS_REGION | TRK_CLASS_PARAMETER);
    TRK_TRY(trk_pipeline_add(filtering->pipeline, &ops,
                             &(size_stage){ .criteria = criteria, .bar = TRK_GRADE_PASS }, err));

    size_stage *s = (size_stage *)trk_input_stage(filtering->pipeline->input);
    return size ? trk_fit_size(filtering, &trk_filter_size, &s->grades, limit, &s->bar, err)
                : TRK_OK;
}

static const trk_option options[] = {
    { "min-duration", "TIME", "remove shorter calls, unless they hold communication", 0 },
    { "max-depth", "N", "remove calls deeper than N, unless they hold communication", 0 },
    { "max-size", "SIZE", "pick the least --min-duration with which the output fits", 0 },
    { 0 },
};

const trk_filter trk_filter_size = { "By size", options, add_size };
