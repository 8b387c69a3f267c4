/* Calls are balanced by the rule of lib/calls/stack.h. A call that is open at a gap and never left
 * ends where the gap begins, so that it does not swallow all that follows. */
#include "lib/calls/walker.h"
#include "lib/filter/open_calls.h"
#include "lib/salvage/salvage.h"

/* In trk_frame.user: the number of its enter among the location's events, and whether a gap came
 * while it was open. */
enum { FRAME_NUMBER, FRAME_AT_GAP };

typedef struct {
    trk_stage stage;
    bool has_gaps;
    trk_map *stale; /* by location: the numbers of the enters whose leaves lay in a gap */
} calls_stage;

typedef struct {
    trk_open_calls edge;
    trk_batch out;
    trk_batch waiting; /* the metrics since the last other event, all of one time */
    uint64_t number, time;
    bool unwinds_anew; /* the stack is not the one that the next unwind distance counts from */
    uint64_t strays, closed, lone_metrics, lone_ends;
} calls_lane;

static trk_step follow(calls_lane *state, const trk_defs *defs, const trk_batch *batch,
                       const trk_event *ev)
{
    trk_step step = trk_activity_step(&state->edge.activity, defs, batch, ev);

    if (step.opened_count)
        trk_stack_top(&state->edge.activity.stack)->user[FRAME_NUMBER] = state->number;
    return step;
}

static void note_stale(void *self, const trk_frame *frame, bool left)
{
    const trk_lane *lane = self;
    trk_map *stale = &((calls_stage *)lane->self)->stale[lane->locations[0]];

    if (!left && frame->user[FRAME_AT_GAP] && !trk_map_put(stale, frame->user[FRAME_NUMBER], 1))
        ((calls_lane *)lane->state)->edge.activity.stack.failed = true;
}

static const trk_walker stale_finder = { .close = note_stale };

static trk_status survey_batch(trk_lane *lane, trk_batch *batch)
{
    calls_lane *state = lane->state;
    trk_task *task = &state->edge.activity.stack.task;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        state->number++;
        if (!trk_is_gap(ev)) {
            trk_step step = follow(state, lane->defs, batch, ev);
            trk_walk_step(&stale_finder, lane, &state->edge.activity.stack, step,
                          trk_is_leave(trk_kind(ev)));
            continue;
        }
        /* The outermost call is likely to last, even if a later cut hides its leave. */
        for (size_t i = task->frames.count; i-- > 1 && !task->frames.items[i].user[FRAME_AT_GAP];)
            task->frames.items[i].user[FRAME_AT_GAP] = true;
    }
    return trk_activity_ok(&state->edge.activity) ? TRK_OK : trk_fail_memory(lane->err);
}

static trk_status survey_finish(trk_lane *lane)
{
    trk_stack *stack = &((calls_lane *)lane->state)->edge.activity.stack;

    trk_walk_end(&stale_finder, lane, stack);
    return trk_lane_status(lane, stack->failed);
}

static void free_lane(trk_lane *lane)
{
    calls_lane *state = lane->state;

    trk_open_calls_free(&state->edge);
    trk_batch_free(&state->out);
    trk_batch_free(&state->waiting);
}

static trk_status calls_prepare(trk_stage *stage, trk_error *err)
{
    static const trk_stage_ops survey = { .lane_size = sizeof(calls_lane),
                                          .batch = survey_batch,
                                          .finish = survey_finish,
                                          .end = free_lane };
    calls_stage *c = (calls_stage *)stage;

    c->stale = trk_zeroed(trk_defs_count(stage->input_defs, TRK_LOCATIONS), sizeof *c->stale);
    if (!c->stale)
        return trk_fail_memory(err);
    return c->has_gaps ? trk_pipeline_survey(stage->pipeline, &survey, c, err) : TRK_OK;
}

/* Passes on the waiting metrics, the synchronous ones only if a call follows. */
static void release_metrics(calls_lane *state, const trk_defs *defs, bool call_follows)
{
    trk_batch *waiting = &state->waiting;

    for (size_t i = 0; i < waiting->count; i++) {
        const trk_event *ev = &waiting->events[i];
        if (call_follows || trk_occurrence(defs, waiting, ev) > TRK_OCCURRENCE_SYNCHRONOUS)
            trk_batch_copy(&state->out, waiting, ev);
        else
            state->lone_metrics++;
    }
    trk_batch_clear(waiting);
}

/* Repeats the last values of the strictly synchronous metrics that a call lacks. */
static void complete_metrics(calls_lane *state)
{
    const trk_batch *known = &state->edge.activity.metrics, *waiting = &state->waiting;

    for (size_t i = 0; i < known->count; i++) {
        trk_event ev = known->events[i];
        size_t at = 0;
        while (at < waiting->count && trk_fields(waiting, &waiting->events[at])[TRK_METRIC_REF] !=
                                          trk_fields(known, &ev)[TRK_METRIC_REF])
            at++;
        ev.time = state->time;
        if (at < waiting->count)
            continue;
        trk_batch_copy(&state->out, known, &ev);
        if (!state->out.failed)
            trk_clear_amounts(state->edge.activity.defs, &state->out,
                              &state->out.events[state->out.count - 1]);
    }
}

static trk_site site_of(calls_lane *state, const trk_lane *lane)
{
    return (trk_site){ &state->out, state->time, lane->locations[0], &state->edge.activity };
}

static bool has_task_frames(const trk_stack *stack)
{
    for (size_t i = 0; i < stack->suspended.count; i++)
        if (stack->suspended.items[i].frames.count)
            return true;
    return false;
}

/* Closes all teams, forks and tasks, and the location's own calls down to the innermost one that
 * is not stale. Without `stale` it closes them all. */
static void close_open(calls_lane *state, const trk_lane *lane, const trk_map *stale)
{
    trk_stack *stack = &state->edge.activity.stack;
    const trk_task *own = trk_own_task(stack);
    trk_stack kept = { .has_contexts = stack->has_contexts };
    size_t depth = stale ? own->frames.count : 0, first = state->out.count;

    while (depth && trk_map_find(stale, own->frames.items[depth - 1].user[FRAME_NUMBER]))
        depth--;
    for (size_t i = 0; i < depth; i++) {
        kept.failed |= !trk_vec_push(&kept.task.frames, own->frames.items[i]);
        own->frames.items[i].implied = true; /* so that it gets no leave */
    }
    trk_leave_open_calls(site_of(state, lane), lane->defs, &state->edge);
    for (size_t i = first; i < state->out.count; i++)
        state->closed += trk_is_leave(trk_kind(&state->out.events[i]));
    kept.failed |= stack->failed;
    trk_stack_free(stack);
    *stack = kept;
    state->edge.scopes.count = 0;
    state->unwinds_anew = true;
}

/* Makes the fields of a call agree with the step that it took. */
static void amend_call(calls_lane *state, trk_batch *batch, trk_event *ev, trk_step step)
{
    trk_event_kind kind = trk_kind(ev);

    state->unwinds_anew |= step.fault != TRK_NESTING_OK;
    if (kind == TRK_EV_LEAVE) {
        trk_set_region(batch, ev, step.closed->region);
    } else if (kind != TRK_EV_ENTER && !trk_is_leave(kind) && state->unwinds_anew) {
        trk_fields(batch, ev)[TRK_UNWIND_DISTANCE] = UINT32_MAX;
        state->unwinds_anew = false;
    }
}

/* Whether an event ends a fork or a team that is not the innermost open one. */
static bool is_lone_end(const trk_open_calls *edge, const trk_batch *batch, const trk_event *ev)
{
    const trk_schema *schema = &trk_event_schema[trk_kind(ev)];
    const trk_scope *last = edge->scopes.count ? &edge->scopes.items[edge->scopes.count - 1] : NULL;

    return schema->group.family == TRK_FAMILY_TEAM && schema->group.effect == TRK_CLOSES &&
           (!last || last->kind != schema->opener ||
            (schema->group.key && last->fields[0] != trk_fields(batch, ev)[0]));
}

static void take_event(calls_lane *state, const trk_lane *lane, trk_batch *batch, trk_event *ev)
{
    trk_event_kind kind = trk_kind(ev);
    bool is_call = trk_event_schema[kind].classes & TRK_CLASS_REGION;

    if (!is_call && is_lone_end(&state->edge, batch, ev)) {
        state->lone_ends++;
        return;
    }
    if (!is_call)
        trk_follow_scopes(&state->edge, batch, ev, false);

    /* From the first calling context on, nothing could leave the calls of a task. */
    const trk_stack *stack = &state->edge.activity.stack;
    if (is_call && kind != TRK_EV_ENTER && !trk_is_leave(kind) && !stack->has_contexts &&
        has_task_frames(stack))
        close_open(state, lane, &(trk_map){ 0 });

    trk_step step = follow(state, lane->defs, batch, ev);
    if (kind == TRK_EV_METRIC) {
        trk_batch_copy(&state->waiting, batch, ev);
        return;
    }
    if (step.fault == TRK_NESTING_STRAY) {
        release_metrics(state, lane->defs, false);
        state->strays++;
        return;
    }
    for (uint32_t i = step.closed_count; step.fault && i-- > trk_is_leave(kind);) {
        trk_make_leave(site_of(state, lane), &step.closed[i]);
        state->closed += !step.closed[i].implied;
    }
    if (kind == TRK_EV_LEAVE && step.closed->region == TRK_NONE) {
        /* Only its calling context can name this frame. */
        release_metrics(state, lane->defs, false);
        trk_make_leave(site_of(state, lane), step.closed);
        return;
    }
    if (is_call)
        amend_call(state, batch, ev, step);
    if (is_call && kind != TRK_EV_CALLING_CONTEXT_SAMPLE)
        complete_metrics(state);
    release_metrics(state, lane->defs, is_call);
    trk_batch_copy(&state->out, batch, ev);
}

static trk_status hand_on(calls_lane *state, trk_batch *batch, trk_status st)
{
    trk_batch_swap(batch, &state->out);
    trk_batch_clear(&state->out);
    batch->failed |= state->waiting.failed || !trk_activity_ok(&state->edge.activity);
    return st;
}

static trk_status calls_batch(trk_lane *lane, trk_batch *batch)
{
    calls_lane *state = lane->state;

    for (trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        state->number++;
        if (ev->time != state->time || trk_is_gap(ev))
            release_metrics(state, lane->defs, false);
        state->time = ev->time;
        if (!trk_is_gap(ev)) {
            take_event(state, lane, batch, ev);
            continue;
        }
        close_open(state, lane, &((calls_stage *)lane->self)->stale[lane->locations[0]]);
        trk_put_entry(&state->out, *ev);
    }
    return hand_on(state, batch, TRK_OK);
}

static trk_status calls_flush(trk_lane *lane, trk_batch *batch)
{
    release_metrics(lane->state, lane->defs, false);
    close_open(lane->state, lane, NULL);
    return hand_on(lane->state, batch, TRK_END);
}

static void calls_end(trk_lane *lane)
{
    const calls_lane *state = lane->state;

    trk_lose(lane->ctx, state->strays, "leaves without an open call");
    trk_lose(lane->ctx, state->closed, "ends of calls; a leave was made up for each");
    trk_lose(lane->ctx, state->lone_metrics, "synchronous metrics without their call");
    trk_lose(lane->ctx, state->lone_ends, "ends of forks and teams that are not open");
    free_lane(lane);
}

static void calls_release(trk_stage *stage)
{
    calls_stage *c = (calls_stage *)stage;

    for (uint32_t i = 0; c->stale && i < trk_defs_count(stage->input_defs, TRK_LOCATIONS); i++)
        trk_map_free(&c->stale[i]);
    free(c->stale);
}

trk_status trk_salvage_calls(trk_pipeline *pipeline, bool has_gaps, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(calls_stage),
                                       .lane_size = sizeof(calls_lane),
                                       .prepare = calls_prepare,
                                       .batch = calls_batch,
                                       .flush = calls_flush,
                                       .end = calls_end,
                                       .release = calls_release };

    return trk_pipeline_add(pipeline, &ops, &(calls_stage){ .has_gaps = has_gaps }, err);
}
