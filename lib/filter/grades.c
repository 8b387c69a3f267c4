#include "lib/filter/grades.h"

#include "lib/filter/places.h"

/* A frame's user words. */
enum { POSITION, COMMUNICATES };

typedef struct {
    uint64_t events[TRK_GRADE_TOP + 1];
} trk_grade_counts;

typedef struct {
    const trk_defs *defs;
    const trk_criteria *criteria;
    trk_grades *grades;
    trk_grade_counts counts;
    /* By the number of bits in a duration: how many steps it surely reaches. */
    uint8_t steps_below[65];
} grading;

typedef struct {
    trk_stack stack;
    trk_side_cursor head;
} place;

typedef struct {
    uint64_t events, calls[TRK_GRADE_TOP + 1];
} grading_lane;

static inline uint8_t grade_by_duration(const grading *g, uint64_t ticks)
{
    const trk_criteria *c = g->criteria;

    if (c->step_count == 0 || ticks < c->min_ticks)
        return ticks < c->min_ticks ? TRK_GRADE_FAIL : TRK_GRADE_TOP;

    unsigned reached = g->steps_below[ticks ? 64 - __builtin_clzll(ticks) : 0];
    while (reached < c->step_count && c->steps[reached] <= ticks)
        reached++;
    return (uint8_t)(TRK_GRADE_PASS + reached);
}

/* Grades a frame that ends at this time, or never if that is UINT64_MAX. `outer` lie around it. */
static TRK_ALWAYS_INLINE trk_status grade_frame(const grading *g, grading_lane *state, place *p,
                                                const trk_frame *frame, size_t outer, uint64_t time,
                                                trk_error *err)
{
    uint8_t grade = TRK_GRADE_TOP;

    if (frame->implied || frame->user[COMMUNICATES])
        return TRK_OK;
    if (outer >= g->criteria->max_depth)
        grade = TRK_GRADE_FAIL;
    else if (time != UINT64_MAX)
        grade = grade_by_duration(g, time - TRK_MIN(frame->time, time));
    if (grade == TRK_GRADE_TOP)
        return TRK_OK;
    state->calls[grade]++;
    return trk_side_file_set(&g->grades->tape, &p->head, frame->user[POSITION], grade, err);
}

static trk_status grade_closed(const grading *g, grading_lane *state, place *p, trk_step step,
                               size_t outer, uint64_t time, trk_error *err)
{
    for (uint32_t i = 0; i < step.closed_count; i++)
        TRK_TRY(grade_frame(g, state, p, &step.closed[i], outer + i, time, err));
    return TRK_OK;
}

static void note_communication(trk_stack *stack)
{
    trk_frame *frames = stack->task.frames.items;

    for (size_t at = trk_stack_depth(stack); at-- > 0 && !frames[at].user[COMMUNICATES];)
        frames[at].user[COMMUNICATES] = true;
}

static inline trk_status open_call(const grading *g, place *p, const trk_event *ev, trk_error *err)
{
    return trk_side_file_put(&g->grades->tape, &p->head, trk_location(ev), TRK_GRADE_TOP,
                             &trk_stack_top(&p->stack)->user[POSITION], err);
}

static trk_status grade_event(const grading *g, grading_lane *state, place *p,
                              const trk_batch *batch, const trk_event *ev, trk_error *err)
{
    trk_event_kind kind = trk_kind(ev);
    size_t depth = trk_stack_depth(&p->stack);
    trk_step step = trk_stack_step(&p->stack, g->defs, batch, ev);

    if (trk_event_schema[kind].classes & (TRK_CLASS_MPI | TRK_CLASS_RMA))
        note_communication(&p->stack);
    TRK_TRY(grade_closed(g, state, p, step, depth - step.closed_count, ev->time, err));
    return step.opened_count && kind != TRK_EV_CALLING_CONTEXT_SAMPLE ? open_call(g, p, ev, err)
                                                                      : TRK_OK;
}

static trk_status grade_batch(trk_lane *lane, trk_batch *batch)
{
    grading_lane *state = lane->state;
    place *places = lane->slots;

    state->events += batch->count;
    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        place *p = &places[trk_slot(lane, ev)];
        const trk_frame *frame;
        if (trk_plain_kind(ev) == TRK_EV_ENTER) {
            if (trk_stack_enter(&p->stack, ev->time, ev->data).opened_count)
                TRK_TRY(open_call(lane->self, p, ev, lane->err));
        } else if ((frame = trk_take_plain_leave(&p->stack, ev))) {
            TRK_TRY(grade_frame(lane->self, state, p, frame, trk_stack_depth(&p->stack), ev->time,
                                lane->err));
        } else if (trk_is_void(ev)) {
            state->events--;
        } else {
            TRK_TRY(grade_event(lane->self, state, p, batch, ev, lane->err));
        }
    }
    return TRK_OK;
}

static trk_status finish_lane(trk_lane *lane)
{
    const grading *g = lane->self;
    grading_lane *state = lane->state;
    place *places = lane->slots;

    for (place *p = places; p < places + lane->count; p++) {
        trk_step step;
        do {
            step = trk_stack_drain(&p->stack, UINT64_MAX);
            TRK_TRY(grade_closed(g, state, p, step, 0, UINT64_MAX, lane->err));
        } while (step.switched);
        TRK_TRY(trk_side_file_finish(&g->grades->tape, &p->head, lane->err));
    }

    uint64_t *events = ((trk_grade_counts *)lane->results)->events;
    for (unsigned grade = 0; grade < TRK_GRADE_TOP; grade++) {
        events[grade] = 2 * state->calls[grade];
        state->events -= TRK_MIN(state->events, events[grade]);
    }
    events[TRK_GRADE_TOP] = state->events;
    return trk_check_stacks(lane);
}

static void end_slot(void *slot)
{
    trk_stack_free(&((place *)slot)->stack);
    trk_side_cursor_free(&((place *)slot)->head);
}

static const trk_reduction reductions[] = { TRK_REDUCE(TRK_SUM, trk_grade_counts, events), { 0 } };

trk_status trk_grade_calls(trk_pipeline *pipeline, const trk_criteria *criteria, trk_grades *grades,
                           trk_error *err)
{
    static const trk_stage_ops consumer = { .lane_size = sizeof(grading_lane),
                                            .slot_size = sizeof(place),
                                            .batch = grade_batch,
                                            .finish = finish_lane,
                                            .end_slot = end_slot,
                                            .results = TRK_RESULTS(grading, counts, reductions) };
    grading g = { .defs = pipeline->input->defs, .criteria = criteria, .grades = grades };

    for (unsigned bits = 1, reached = 0; bits <= 64; bits++) {
        while (reached < criteria->step_count && criteria->steps[reached] <= (uint64_t)1
                                                                                 << (bits - 1))
            reached++;
        g.steps_below[bits] = (uint8_t)reached;
    }
    TRK_TRY(trk_side_file_open(&grades->tape, pipeline->ctx, trk_defs_count(g.defs, TRK_LOCATIONS),
                               err));
    TRK_TRY(trk_pipeline_survey(pipeline, &consumer, &g, err));
    memcpy(grades->events, g.counts.events, sizeof grades->events);
    return TRK_OK;
}
