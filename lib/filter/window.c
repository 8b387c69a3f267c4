#include "lib/filter/window.h"

#include "lib/base/size_text.h"
#include "lib/calls/pending_calls.h"
#include "lib/filter/open_calls.h"
#include "lib/index/index.h"
#include "lib/model/details.h"
#include "lib/repair/counters.h"
#include "lib/repair/launches.h"

/* A window that has had to read this much suggests an index. */
#define WORTH_AN_INDEX (1024 * TRK_MIB)

/* For the message about a window without events. */
typedef struct {
    uint64_t first, last; /* of the events that came in */
    bool shows_events;
    bool cut_short; /* a later window needed no more, so `last` may be too early */
} findings;

static const trk_reduction reductions[] = {
    TRK_REDUCE(TRK_MINIMUM, findings, first),
    TRK_REDUCE(TRK_MAXIMUM, findings, last),
    TRK_REDUCE(TRK_UNION, findings, shows_events),
    TRK_REDUCE(TRK_UNION, findings, cut_short),
    { 0 },
};

typedef struct {
    trk_stage stage;
    trk_window window;
    const char *option, *trace;
    bool follows_window;
    bool leaves_blanks;      /* see trk_activity */
    const uint8_t *meanings; /* from trk_spanning_meanings */
    trk_narrowing rest;
    trk_buf *summary;
    findings found;
} window_stage;

/* The state of a lane. */
typedef enum { BEFORE, INSIDE, AFTER } phase;

/* Passes the ends of the window up to this time. */
static void advance(const window_stage *w, const trk_lane *lane, trk_batch *batch, uint64_t time)
{
    phase *state = lane->state;
    trk_open_calls *slots = lane->slots;
    size_t count = batch->count;

    if (*state == BEFORE && time >= w->window.from) {
        for (uint32_t slot = 0; slot < lane->count; slot++) {
            trk_site site = { batch, w->window.from, lane->locations[slot], &slots[slot].activity };
            trk_make_edge_samples(site, trk_has_open_calls(&site.activity->stack));
            trk_enter_open_calls(site, lane->defs, &slots[slot]);
        }
        *state = INSIDE;
    }
    if (*state == INSIDE && time >= w->window.to && w->window.to != UINT64_MAX) {
        for (uint32_t slot = 0; slot < lane->count; slot++) {
            trk_site site = { batch, w->window.to, lane->locations[slot], &slots[slot].activity };
            trk_make_edge_samples(site, trk_has_open_calls(&site.activity->stack));
            trk_leave_open_calls(site, lane->defs, &slots[slot]);
        }
        *state = AFTER;
    }
    ((findings *)lane->results)->shows_events |= batch->count > count;
}

/* Whether the values at an edge may depend on this event. */
static bool is_neighbour(const trk_open_calls *calls, const trk_batch *batch, const trk_event *ev)
{
    bool known = false;

    if (trk_kind(ev) == TRK_EV_METRIC && calls->activity.leaves_blanks)
        trk_find_last_sample(&calls->activity.metrics, trk_fields(batch, ev)[TRK_METRIC_REF],
                             &known);

    const trk_def *class = known ? trk_sample_class(calls->activity.defs, batch, ev) : NULL;
    return class && class->count > TRK_METRIC_CLASS_MEMBERS;
}

/* Outside the window, the repair needs only grouped events and samples. Task switches are removed,
 * since they would change the stacks of later stages. */
void trk_pass_outside(const trk_open_calls *calls, trk_batch *batch, trk_event ev)
{
    trk_event_kind kind = trk_kind(&ev);

    if (trk_is_grouped(kind) && !trk_is_task_switch(kind)) {
        trk_cut(&ev);
        trk_put_entry(batch, ev);
    } else if (is_neighbour(calls, batch, &ev)) {
        trk_mark_values(batch, &ev, TRK_VALUE_OUTSIDE);
        trk_put_entry(batch, ev);
    }
}

void trk_follow_wide(const trk_defs *defs, trk_open_calls *calls, trk_batch *batch,
                     const trk_event *ev, bool before)
{
    trk_event_kind kind = trk_kind(ev);
    trk_step step = trk_activity_step(&calls->activity, defs, batch, ev);

    /* Whether a fork or a team reaches into the window shows only at its end. */
    if (trk_follow_scopes(calls, batch, ev, before))
        return;
    if (before && kind == TRK_EV_ENTER) {
        trk_follow_arguments(calls, defs, batch, ev);
    } else if (before) {
        trk_pass_outside(calls, batch, *ev);
    } else if (kind == TRK_EV_CALLING_CONTEXT_ENTER || kind == TRK_EV_CALLING_CONTEXT_SAMPLE) {
        trk_limit_unwinding(&calls->activity.stack, step, trk_fields(batch, ev),
                            calls->shown_frames);
        calls->shown_frames = SIZE_MAX;
    }
}

static void take_calls(const trk_lane *lane, const trk_batch *batch, const trk_pending_calls codes,
                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        trk_event ev = trk_pending_call(codes, i);
        trk_open_calls *calls = (trk_open_calls *)lane->slots + trk_slot(lane, &ev);
        trk_stack_step(&calls->activity.stack, lane->defs, batch, &ev);
    }
}

/* Follows the events from `ev` on that lie in the same phase, and returns where the rest starts.
 */
static const trk_event *follow_phase(const window_stage *w, const trk_lane *lane, trk_batch *batch,
                                     const trk_event *ev, const trk_event *end)
{
    trk_open_calls *slots = lane->slots;
    bool before = *(phase *)lane->state == BEFORE;
    uint64_t last = before ? w->window.from - 1 : w->window.to - (w->window.to != UINT64_MAX);
    trk_pending_calls codes = { 0 };
    size_t pending = 0;

    for (uint64_t latest = 0; ev < end; ev++) {
        ev += trk_add_pending_run(codes, &pending, ev, end, last, &latest);
        if (ev == end || ev->time > last)
            break;
        if (!trk_is_wide(ev) &&
            (pending = trk_add_pending(codes, pending, *ev)) < TRK_MOST_PENDING_CALLS)
            continue;
        if (trk_kind(ev) == TRK_EV_METRIC &&
            !trk_spanning_meanings_of(w->meanings, lane->defs, batch, ev))
            continue;
        if (trk_stack_heeds(trk_kind(ev))) {
            take_calls(lane, batch, codes, pending);
            pending = 0;
        }
        if (trk_is_wide(ev))
            trk_follow_wide(lane->defs, &slots[trk_slot(lane, ev)], batch, ev, before);
    }
    take_calls(lane, batch, codes, pending);
    return ev;
}

static trk_status window_begin(trk_lane *lane)
{
    trk_open_calls *slots = lane->slots;

    for (uint32_t slot = 0; slot < lane->count; slot++)
        slots[slot].activity.leaves_blanks = ((const window_stage *)lane->self)->leaves_blanks;
    return TRK_OK;
}

static trk_status window_batch(trk_lane *lane, trk_batch *batch)
{
    const window_stage *w = lane->self;
    phase *state = lane->state;
    findings *found = lane->results;
    const trk_event *ev = batch->events, *end = ev + batch->count;

    found->first = TRK_MIN(found->first, ev->time);
    found->last = TRK_MAX(found->last, end[-1].time);
    found->cut_short = true; /* until the flush */
    trk_take_entries(batch, lane->spare);
    while (ev < end) {
        advance(w, lane, batch, ev->time);
        if (*state == AFTER)
            break;
        const trk_event *first = ev;
        ev = follow_phase(w, lane, batch, first, end);
        size_t count = (size_t)(ev - first);
        if (*state == INSIDE && trk_batch_reserve(batch, count, 0)) {
            memcpy(batch->events + batch->count, first, count * sizeof *first);
            batch->count += count;
            found->shows_events = true;
        }
    }
    for (; ev < end && ev->time <= lane->pass->cuts_until; ev++)
        if (trk_is_wide(ev))
            trk_pass_outside((trk_open_calls *)lane->slots + trk_slot(lane, ev), batch, *ev);
    return ev < end ? TRK_END : TRK_OK;
}

static trk_status window_flush(trk_lane *lane, trk_batch *batch)
{
    trk_open_calls *slots = lane->slots;

    for (uint32_t slot = 0; slot < lane->count; slot++)
        if (!trk_activity_ok(&slots[slot].activity))
            return trk_fail_memory(lane->err);
    advance(lane->self, lane, batch, UINT64_MAX);
    ((findings *)lane->results)->cut_short = false;
    return TRK_END;
}

static trk_duration_text since_start(const window_stage *w, uint64_t time)
{
    const trk_clock *clock = &w->stage.input_defs->clock;

    return trk_describe_duration(time - TRK_MIN(clock->start, time), clock->resolution);
}

static trk_status window_conclude(trk_stage *stage, trk_error *err)
{
    const window_stage *w = (window_stage *)stage;
    uint64_t first = w->rest.known ? w->rest.first : w->found.first;
    uint64_t last = w->rest.known ? w->rest.last : w->found.last;

    if (w->rest.could_seek && w->summary && trk_bytes_read() > WORTH_AN_INDEX)
        trk_buf_printf(w->summary, "; all passes read %s, so run tindex before the next window",
                       trk_describe_size(trk_bytes_read()).text);
    /* With two windows, neither may have seen the whole trace. The repair then reports. */
    if (first == UINT64_MAX || w->found.cut_short || w->follows_window)
        return TRK_OK;
    if (last < w->window.from)
        return trk_fail(err, TRK_E_USAGE, "%s: the window starts at %s, but %s runs from %s to %s",
                        w->option, since_start(w, w->window.from).text, w->trace,
                        since_start(w, first).text, since_start(w, last).text);
    if (!w->found.shows_events)
        return trk_fail(
            err, TRK_E_USAGE,
            "%s: %s has no event and no open call from %s to %s; its first event is at %s",
            w->option, w->trace, since_start(w, w->window.from).text,
            since_start(w, w->window.to).text, since_start(w, first).text);
    return TRK_OK;
}

/* Cuts a marker down to the window. False if nothing of it is left. One whose duration is
 * undefined counts as an instant. */
static bool clip_marker(uint64_t *words, trk_window window)
{
    uint64_t start = words[TRK_MARKER_TIME];
    uint64_t end = start + TRK_MIN(words[TRK_MARKER_DURATION], UINT64_MAX - start);

    if (words[TRK_MARKER_DURATION] == UINT64_MAX)
        return start >= window.from && start < window.to;
    if (start >= window.to || (start < window.from && end <= window.from))
        return false;
    words[TRK_MARKER_TIME] = TRK_MAX(start, window.from);
    words[TRK_MARKER_DURATION] = TRK_MIN(end, window.to) - words[TRK_MARKER_TIME];
    return true;
}

static trk_status window_prepare(trk_stage *stage, trk_error *err)
{
    window_stage *w = (window_stage *)stage;

    if (!(w->meanings = trk_spanning_meanings(stage->input_defs, &stage->arena)))
        return trk_fail_memory(err);
    /* Which placeholders the reader has made depends on how far it has read. */
    if (w->rest.lacks_late)
        TRK_TRY(trk_stage_detach_defs(stage, err));
    if (!trk_find_detail(stage->input_defs, TRK_DEF_MARKER))
        return TRK_OK;
    if (!stage->defs)
        TRK_TRY(trk_stage_copy_defs(stage, err));
    TRK_REMOVE_DETAILS(stage->defs, def,
                       def->kind == TRK_DEF_MARKER && !clip_marker(def->words, w->window));
    return TRK_OK;
}

static const trk_stage_ops window_ops = {
    .order = TRK_BY_LANE,
    .size = sizeof(window_stage),
    .results = TRK_RESULTS(window_stage, found, reductions),
    .lane_size = sizeof(phase),
    .slot_size = sizeof(trk_open_calls),
    .prepare = window_prepare,
    .begin = window_begin,
    .batch = window_batch,
    .flush = window_flush,
    .end_slot = trk_open_calls_free,
    .conclude = window_conclude,
};

trk_status trk_window_add(trk_filtering *filtering, trk_window window, const char *option,
                          trk_error *err)
{
    window_stage w = { .window = window,
                       .option = option,
                       .summary = filtering->summary,
                       .follows_window = filtering->windowed,
                       .trace =
                           filtering->selection ? "the selection" : filtering->pipeline->name };

    TRK_TRY(trk_narrow_to_window(filtering->pipeline, window.from, window.to, &w.rest, err));
    TRK_TRY(trk_pipeline_complete(filtering->pipeline, err));
    trk_may_cut_groups(filtering->cuts);
    filtering->lacks_groups |= w.rest.lacks_groups;
    filtering->windowed |=
        window.from > filtering->pipeline->input->defs->clock.start || window.to != UINT64_MAX;
    w.leaves_blanks = !trk_settings_get(&filtering->pipeline->ctx->settings, "raw") &&
                      trk_any_spans_time(filtering->pipeline->input->defs) && !w.rest.lacks_samples;
    TRK_TRY(trk_pipeline_add(filtering->pipeline, &window_ops, &w, err));
    if (!trk_settings_get(&filtering->pipeline->ctx->settings, "raw"))
        TRK_TRY(trk_add_launch_backlog(filtering->pipeline, window.from, err));
    filtering->has_estimates |= w.leaves_blanks;
    return w.leaves_blanks ? trk_add_edge_values(filtering->pipeline, window.from, window.to, err)
                           : TRK_OK;
}
