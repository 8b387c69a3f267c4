/* --per-location: the stage that cuts each location to a window of its own. */
#include "lib/filter/window.h"

typedef struct {
    trk_stage stage;
    const trk_own_window *windows; /* by location */
    bool leaves_blanks;            /* see trk_activity */
} own_stage;

enum { START, END, PAST };

typedef struct {
    trk_open_calls calls;
    unsigned next_edge;
} own_slot;

/* The edges of a lane's locations in order of time. A key is the first tick that lies wholly past
 * the edge, and an index is 2 * slot + START or END. */
typedef struct {
    trk_sort_key *edges;
    size_t passed;
} own_lane;

static const trk_own_edge *edge_of(const trk_lane *lane, size_t slot, unsigned which)
{
    return &((const own_stage *)lane->self)->windows[lane->locations[slot]].edges[which];
}

static void pass_edge(const trk_lane *lane, trk_batch *batch, size_t slot, unsigned which)
{
    own_slot *at = (own_slot *)lane->slots + slot;
    trk_site site = { batch, edge_of(lane, slot, which)->time, lane->locations[slot],
                      &at->calls.activity };

    if (at->next_edge != which || site.time == UINT64_MAX)
        return;
    at->next_edge++;
    trk_make_edge_samples(site, trk_has_open_calls(&site.activity->stack));
    if (which == START)
        trk_enter_open_calls(site, lane->defs, &at->calls);
    else
        trk_leave_open_calls(site, lane->defs, &at->calls);
}

static void advance(const trk_lane *lane, trk_batch *batch, uint64_t time)
{
    own_lane *own = lane->state;

    for (; own->passed < 2 * (size_t)lane->count; own->passed++) {
        const trk_sort_key *next = &own->edges[own->passed];
        size_t slot = (uint32_t)next->index / 2;
        if (next->key > time)
            break;
        pass_edge(lane, batch, slot, next->index % 2);
    }
}

static trk_status own_begin(trk_lane *lane)
{
    own_lane *own = lane->state;
    size_t count = 2 * (size_t)lane->count;

    if (!(own->edges = trk_zeroed(count, sizeof *own->edges)))
        return trk_fail_memory(lane->err);
    for (size_t i = 0; i < count; i++) {
        const trk_own_edge *edge = edge_of(lane, i / 2, i % 2);
        bool within_tick = edge->depth && edge->time != UINT64_MAX;
        /* Of two with one key, that within the tick before comes first. */
        own->edges[i] =
            (trk_sort_key){ edge->time + within_tick, (uint64_t)!within_tick << 32 | i };
        ((own_slot *)lane->slots)[i / 2].calls.activity.leaves_blanks =
            ((const own_stage *)lane->self)->leaves_blanks;
    }
    qsort(own->edges, count, sizeof *own->edges, trk_compare_keys);
    return TRK_OK;
}

static void take_event(const trk_lane *lane, trk_batch *batch, const trk_event *ev)
{
    size_t slot = trk_slot(lane, ev);
    own_slot *at = (own_slot *)lane->slots + slot;

    if (at->next_edge == PAST) {
        trk_pass_outside(&at->calls, batch, *ev);
        return;
    }
    if (trk_is_wide(ev))
        trk_follow_wide(lane->defs, &at->calls, batch, ev, at->next_edge == START);
    else
        trk_stack_step(&at->calls.activity.stack, lane->defs, batch, ev);
    if (at->next_edge == END)
        trk_put_entry(batch, *ev);

    const trk_own_edge *edge = edge_of(lane, slot, at->next_edge);
    if (ev->time == edge->time && trk_event_schema[trk_kind(ev)].classes & TRK_CLASS_REGION &&
        trk_stack_depth(&at->calls.activity.stack) < edge->depth)
        pass_edge(lane, batch, slot, at->next_edge);
}

static trk_status own_batch(trk_lane *lane, trk_batch *batch)
{
    const trk_event *ev = batch->events, *end = ev + batch->count;

    trk_take_entries(batch, lane->spare);
    for (; ev < end; ev++) {
        advance(lane, batch, ev->time);
        take_event(lane, batch, ev);
    }
    return TRK_OK;
}

static trk_status own_flush(trk_lane *lane, trk_batch *batch)
{
    const own_slot *slots = lane->slots;

    for (uint32_t slot = 0; slot < lane->count; slot++)
        TRK_TRY(trk_lane_status(lane, !trk_activity_ok(&slots[slot].calls.activity)));
    advance(lane, batch, UINT64_MAX);
    return TRK_END;
}

static void own_end(trk_lane *lane)
{
    free(((own_lane *)lane->state)->edges);
}

static trk_status own_prepare(trk_stage *stage, trk_error *err)
{
    own_stage *s = (own_stage *)stage;
    size_t size = trk_defs_count(stage->input_defs, TRK_LOCATIONS) * sizeof *s->windows;
    void *copy = trk_arena_alloc(&stage->arena, size);

    if (!copy)
        return trk_fail_memory(err);
    s->windows = memcpy(copy, s->windows, size);
    return TRK_OK;
}

trk_status trk_own_windows_add(trk_filtering *filtering, const trk_own_window *windows,
                               trk_error *err)
{
    static const trk_stage_ops ops = { .order = TRK_BY_LANE,
                                       .size = sizeof(own_stage),
                                       .lane_size = sizeof(own_lane),
                                       .slot_size = sizeof(own_slot),
                                       .prepare = own_prepare,
                                       .begin = own_begin,
                                       .batch = own_batch,
                                       .flush = own_flush,
                                       .end = own_end,
                                       .end_slot = trk_open_calls_free };
    trk_pipeline *pipeline = filtering->pipeline;
    own_stage s = { .windows = windows,
                    .leaves_blanks = !trk_settings_get(&pipeline->ctx->settings, "raw") &&
                                     trk_any_spans_time(pipeline->input->defs) };

    trk_may_cut_groups(filtering->cuts);
    filtering->windowed = true;
    filtering->has_estimates |= s.leaves_blanks;
    TRK_TRY(trk_pipeline_add(pipeline, &ops, &s, err));
    if (!s.leaves_blanks)
        return TRK_OK;
    return trk_add_own_edge_values(pipeline,
                                   ((own_stage *)trk_input_stage(pipeline->input))->windows, err);
}
