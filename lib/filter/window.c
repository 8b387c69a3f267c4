#include "lib/filter/window.h"

#include "lib/filter/edge.h"
#include "lib/track/links.h"

enum { PENDING_CALLS = 128 };

typedef struct {
    trk_stage stage;
    trk_window window;
    const char *option, *trace;
    uint64_t read_until;
    /* For the message about a window without events. */
    pthread_mutex_t lock;
    uint64_t first_seen, last_seen;
    bool shows_events;
} window_stage;

typedef struct {
    enum { BEFORE, INSIDE, AFTER } phase;
    trk_batch old;
    uint64_t first_seen, last_seen;
    bool shows_events;
} window_lane;

/* Passes the edges of the window up to this time. */
static void advance(const window_stage *w, const trk_lane *lane, trk_batch *batch, uint64_t time)
{
    window_lane *state = lane->state;
    trk_edge *edges = lane->slots;
    size_t count = batch->count;

    if (state->phase == BEFORE && time >= w->window.from) {
        for (uint32_t slot = 0; slot < lane->count; slot++) {
            trk_edge *edge = &edges[slot];
            trk_edge_open(
                (trk_site){ batch, w->window.from, lane->locations[slot], &edge->activity },
                w->stage.input_defs, edge);
        }
        state->phase = INSIDE;
    }
    if (state->phase == INSIDE && time >= w->window.to && w->window.to != UINT64_MAX) {
        for (uint32_t slot = 0; slot < lane->count; slot++) {
            const trk_edge *edge = &edges[slot];
            trk_edge_close(
                (trk_site){ batch, w->window.to, lane->locations[slot], &edge->activity },
                w->stage.input_defs, edge);
        }
        state->phase = AFTER;
    }
    state->shows_events |= batch->count > count;
}

/* Outside the window the repair needs only the events that belong to others. The switches of tasks
 * go, since the stacks of later stages would heed them. */
static void pass_marked(trk_batch *batch, trk_event ev)
{
    trk_event_kind kind = trk_kind(&ev);

    if (trk_is_linked(kind) && !trk_is_task_switch(kind)) {
        trk_cut(&ev);
        trk_put_entry(batch, ev);
    }
}

static void take_wide(const trk_defs *defs, trk_edge *edge, trk_batch *batch, const trk_event *ev,
                      bool before)
{
    trk_event_kind kind = trk_kind(ev);
    trk_step step = trk_activity_step(&edge->activity, defs, batch, ev);

    /* Whether a fork or a team reaches into the window shows only at its end. */
    if (trk_edge_follow_scopes(edge, batch, ev, before))
        return;
    if (before) {
        pass_marked(batch, *ev);
    } else if (kind == TRK_EV_CALLING_CONTEXT_ENTER || kind == TRK_EV_CALLING_CONTEXT_SAMPLE) {
        trk_limit_unwinding(&edge->activity.stack, step, trk_fields(batch, ev), edge->shown_frames);
        edge->shown_frames = SIZE_MAX;
    }
}

/* A plain enter or leave without its time, as a number. That of a leave is its enter's plus 1. */
static uint64_t call_code(const trk_event *ev)
{
    return (uint64_t)ev->data << 32 | ev->head;
}

_Static_assert(TRK_EV_LEAVE == TRK_EV_ENTER + 1, "for call_code");

static void take_calls(const window_stage *w, const trk_lane *lane, const trk_batch *batch,
                       const uint64_t *codes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        trk_event ev = { 0, (uint32_t)codes[i], (uint32_t)(codes[i] >> 32) };
        trk_edge *edge = (trk_edge *)lane->slots + trk_slot(lane, &ev);
        trk_stack_step(&edge->activity.stack, w->stage.input_defs, batch, &ev);
    }
}

/* Follows the events from `ev` on that lie in the same phase, and returns where the rest starts.
 * Most leaves close the enter before them. Such pairs cancel here, with no branch to mispredict,
 * and never reach the stacks. */
static const trk_event *follow_phase(const window_stage *w, const trk_lane *lane, trk_batch *batch,
                                     const trk_event *ev, const trk_event *end)
{
    window_lane *state = lane->state;
    trk_edge *edges = lane->slots;
    bool before = state->phase == BEFORE;
    uint64_t last = before ? w->window.from - 1 : w->window.to - (w->window.to != UINT64_MAX);
    uint64_t codes[1 + PENDING_CALLS] = { 0 }; /* the first matches nothing */
    size_t pending = 0;

    for (; ev < end && ev->time <= last; ev++) {
        if (!trk_is_wide(ev)) {
            uint64_t code = codes[pending + 1] = call_code(ev);
            pending += 1 - 2 * (size_t)(codes[pending] + 1 == code);
            if (pending < PENDING_CALLS)
                continue;
        }
        if (trk_stack_heeds(trk_kind(ev))) {
            take_calls(w, lane, batch, codes + 1, pending);
            pending = 0;
        }
        if (trk_is_wide(ev))
            take_wide(w->stage.input_defs, &edges[trk_slot(lane, ev)], batch, ev, before);
    }
    take_calls(w, lane, batch, codes + 1, pending);
    return ev;
}

static trk_status window_apply(trk_stage *stage, trk_lane *lane, trk_batch *batch, trk_error *err)
{
    const window_stage *w = (window_stage *)stage;
    window_lane *state = lane->state;
    const trk_event *ev = batch->events, *end = ev + batch->count;

    (void)err;
    state->first_seen = TRK_MIN(state->first_seen, ev->time);
    state->last_seen = TRK_MAX(state->last_seen, end[-1].time);
    trk_take_entries(batch, &state->old);
    while (ev < end) {
        advance(w, lane, batch, ev->time);
        if (state->phase == AFTER)
            break;
        const trk_event *first = ev;
        ev = follow_phase(w, lane, batch, first, end);
        size_t count = (size_t)(ev - first);
        if (state->phase == INSIDE && trk_batch_reserve(batch, count, 0)) {
            memcpy(batch->events + batch->count, first, count * sizeof *first);
            batch->count += count;
            state->shows_events = true;
        }
    }
    for (; ev < end && ev->time <= w->read_until; ev++)
        if (trk_is_wide(ev))
            pass_marked(batch, *ev);
    return ev < end ? TRK_END : TRK_OK;
}

static trk_status window_flush(trk_stage *stage, trk_lane *lane, trk_batch *batch, trk_error *err)
{
    trk_edge *edges = lane->slots;

    for (uint32_t slot = 0; slot < lane->count; slot++)
        if (!trk_activity_ok(&edges[slot].activity))
            return trk_fail_memory(err);
    advance((window_stage *)stage, lane, batch, UINT64_MAX);
    return TRK_END;
}

static trk_status window_begin(trk_stage *stage, trk_lane *lane, trk_error *err)
{
    window_lane *state = lane->state;

    (void)stage, (void)err;
    state->first_seen = UINT64_MAX;
    return TRK_OK;
}

static void window_end(trk_stage *stage, trk_lane *lane)
{
    window_stage *w = (window_stage *)stage;
    window_lane *state = lane->state;
    trk_edge *edges = lane->slots;

    pthread_mutex_lock(&w->lock);
    w->first_seen = TRK_MIN(w->first_seen, state->first_seen);
    w->last_seen = TRK_MAX(w->last_seen, state->last_seen);
    w->shows_events |= state->shows_events;
    pthread_mutex_unlock(&w->lock);
    for (uint32_t slot = 0; slot < lane->count; slot++)
        trk_edge_free(&edges[slot]);
    trk_batch_free(&state->old);
}

static void window_combine(trk_stage *stage, trk_reduce_buffer *parcel)
{
    window_stage *w = (window_stage *)stage;

    w->first_seen = trk_combine_min(parcel, w->first_seen);
    w->last_seen = trk_combine_max(parcel, w->last_seen);
    w->shows_events = trk_combine_any(parcel, w->shows_events);
}

static trk_duration_text since_start(const window_stage *w, uint64_t time)
{
    const trk_clock *clock = &w->stage.input_defs->clock;

    return trk_describe_duration(time - TRK_MIN(clock->start, time), clock->resolution);
}

static trk_status window_conclude(trk_stage *stage, trk_error *err)
{
    const window_stage *w = (window_stage *)stage;

    if (w->first_seen == UINT64_MAX)
        return TRK_OK;
    if (w->last_seen < w->window.from)
        return trk_fail(err, TRK_E_USAGE, "%s: the window starts at %s, but %s runs from %s to %s",
                        w->option, since_start(w, w->window.from).text, w->trace,
                        since_start(w, w->first_seen).text, since_start(w, w->last_seen).text);
    if (!w->shows_events)
        return trk_fail(
            err, TRK_E_USAGE,
            "%s: %s has no event and no open call from %s to %s; its first event is at %s",
            w->option, w->trace, since_start(w, w->window.from).text,
            since_start(w, w->window.to).text, since_start(w, w->first_seen).text);
    return TRK_OK;
}

/* Cuts a marker down to the window. False if nothing of it is left. */
static bool clip_marker(uint64_t *words, trk_window window)
{
    uint64_t start = words[TRK_MARKER_TIME];
    uint64_t end = start + TRK_MIN(words[TRK_MARKER_DURATION], UINT64_MAX - start);

    if (start >= window.to || (start < window.from && end <= window.from))
        return false;
    words[TRK_MARKER_TIME] = TRK_MAX(start, window.from);
    words[TRK_MARKER_DURATION] = TRK_MIN(end, window.to) - words[TRK_MARKER_TIME];
    return true;
}

static trk_status window_prepare(trk_stage *stage, trk_pipeline *pipeline, trk_error *err)
{
    size_t kept = 0;

    (void)pipeline;
    if (!trk_find_detail(stage->input_defs, TRK_DEF_MARKER))
        return TRK_OK;
    if (!(stage->defs = trk_defs_copy(stage->input_defs)))
        return trk_fail_memory(err);

    trk_def_vec *details = &stage->defs->tables[TRK_DETAILS];
    for (size_t i = 0; i < details->count; i++) {
        trk_def detail = details->items[i];
        if (detail.kind != TRK_DEF_MARKER ||
            clip_marker(detail.words, ((window_stage *)stage)->window))
            details->items[kept++] = detail;
    }
    details->count = kept;
    return trk_defs_seal(stage->defs, err);
}

static const trk_stage_ops window_ops = {
    .lane_size = sizeof(window_lane),
    .slot_size = sizeof(trk_edge),
    .prepare = window_prepare,
    .begin = window_begin,
    .apply = window_apply,
    .flush = window_flush,
    .end = window_end,
    .combine = window_combine,
    .conclude = window_conclude,
};

trk_status trk_window_add(trk_filtering *filtering, trk_window window, const char *option,
                          trk_error *err)
{
    const trk_index *index;

    TRK_TRY(trk_pipeline_narrow(filtering->pipeline, window.from, window.to, &index, err));

    window_stage *w = trk_stage_new(sizeof *w, &window_ops, TRK_BY_LANE);

    if (w)
        *w = (window_stage){
            .stage = w->stage,
            .window = window,
            .option = option,
            .trace = filtering->selection ? "the selection" : filtering->pipeline->name,
            .read_until = UINT64_MAX,
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .first_seen = index ? index->profile.first : UINT64_MAX,
            .last_seen = index ? index->profile.last : 0,
        };
    trk_may_cut_links(filtering);
    filtering->windowed |=
        window.from > filtering->pipeline->input->defs->clock.start || window.to != UINT64_MAX;
    return trk_pipeline_add(filtering->pipeline, (trk_stage *)w, err);
}

void trk_windows_read_until(trk_pipeline *pipeline, uint64_t time)
{
    for (const trk_input *input = pipeline->input; input; input = input->upstream) {
        trk_stage *stage = trk_input_stage(input);
        if (stage && stage->ops == &window_ops)
            ((window_stage *)stage)->read_until = time;
    }
}
