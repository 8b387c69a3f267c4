/* --during: the window in which certain calls of a region take place.
 *
 * It comes before the selection of locations, so that the window is the same for any of those. */
#include <inttypes.h>

#include "lib/filter/lists.h"
#include "lib/filter/window.h"
#include "lib/model/ranks.h"

/* A frame's user words: whether it is or lies within a call of the region, and its number if it is
 * an outermost one. */
enum { WITHIN, NUMBER };

typedef struct {
    uint64_t from, to;   /* the first enter, and the last leave or UINT64_MAX if that never comes */
    uint64_t most_calls; /* on one location, as far as they were counted */
    /* By location: its own first enter and last leave, with the depths of trk_own_edge. */
    uint64_t *own_from, *own_to, *from_depth, *to_depth;
} findings;

static const trk_reduction reductions[] = {
    TRK_REDUCE(TRK_MINIMUM, findings, from),
    TRK_REDUCE(TRK_MAXIMUM, findings, to),
    TRK_REDUCE(TRK_MAXIMUM, findings, most_calls),
    TRK_REDUCE_BY(TRK_LOCATIONS, TRK_MINIMUM, findings, own_from),
    TRK_REDUCE_BY(TRK_LOCATIONS, TRK_MAXIMUM, findings, own_to),
    TRK_REDUCE_BY(TRK_LOCATIONS, TRK_MAXIMUM, findings, from_depth),
    TRK_REDUCE_BY(TRK_LOCATIONS, TRK_MAXIMUM, findings, to_depth),
    { 0 },
};

typedef struct {
    const trk_defs *defs;
    bool *matched; /* by region */
    uint64_t first, last;
    findings found;
} search;

typedef struct {
    trk_stack stack;
    uint64_t calls;
    uint64_t open;           /* of the wanted calls; there may be one in each task */
    trk_own_edge after_last; /* the end of the latest call */
} counted_calls;

static bool is_wanted(const search *s, const trk_frame *frame)
{
    return frame->user[NUMBER] >= s->first && frame->user[NUMBER] <= s->last;
}

static inline void close_frame(void *self, const trk_frame *frame, bool left)
{
    const trk_visit *v = self;
    const search *s = v->filter;
    counted_calls *at = v->slot;
    findings *found = v->lane->results;

    (void)left;
    if (!frame->user[NUMBER])
        return;
    /* If the call takes no time, a depth could not tell its leave from its enter. */
    at->after_last = (trk_own_edge){ v->ev->time, 0 };
    if (left && frame->time < v->ev->time)
        at->after_last.depth = trk_stack_depth(&at->stack) + 1;
    if (!is_wanted(s, frame))
        return;
    found->own_to[trk_location(v->ev)] = v->ev->time;
    found->to_depth[trk_location(v->ev)] = at->after_last.depth;
    found->to = TRK_MAX(found->to, v->ev->time);
    *(uint32_t *)v->lane->state += --at->open == 0 && at->calls >= s->last;
}

static inline void open_frame(void *self, trk_frame *frame)
{
    const trk_visit *v = self;
    const search *s = v->filter;
    counted_calls *at = v->slot;

    frame->user[WITHIN] = trk_stack_depth(&at->stack) && frame[-1].user[WITHIN];
    if (frame->user[WITHIN] || frame->region >= trk_defs_count(s->defs, TRK_REGIONS) ||
        !s->matched[frame->region])
        return;
    frame->user[WITHIN] = true;
    frame->user[NUMBER] = ++at->calls;
    if (is_wanted(s, frame)) {
        findings *found = v->lane->results;
        found->from = TRK_MIN(found->from, frame->time);
        at->open++;
        if (at->calls == s->first) {
            found->own_from[trk_location(v->ev)] = frame->time;
            if (at->after_last.time == frame->time)
                found->from_depth[trk_location(v->ev)] = at->after_last.depth;
        }
    }
}

/* A lane's state is the number of its locations that are past their last wanted call. */
static trk_status search_batch(trk_lane *lane, trk_batch *batch)
{
    static const trk_walker walker = { .close = close_frame, .open = open_frame };

    TRK_TRY(trk_walk_batch(&walker, lane, sizeof(counted_calls), batch));
    return *(uint32_t *)lane->state == lane->count ? TRK_END : TRK_OK;
}

static trk_status finish_lane(trk_lane *lane)
{
    findings *found = lane->results;
    const counted_calls *slots = lane->slots;

    for (const counted_calls *c = slots; c < slots + lane->count; c++) {
        found->most_calls = TRK_MAX(found->most_calls, c->calls);
        if (c->open)
            found->to = found->own_to[lane->locations[c - slots]] = UINT64_MAX;
    }
    return TRK_OK;
}

/* A name may itself end in a colon and a number, as "!$omp for @a.c:11" does. */
static trk_status parse_request(search *s, const char *text, trk_error *err)
{
    const char *colon = strrchr(text, ':');

    s->first = 1;
    s->last = UINT64_MAX;
    if (trk_match_regions(s->defs, text, s->matched))
        return TRK_OK;
    if (!colon || !trk_parse_range(colon + 1, &s->first, &s->last))
        return trk_fail(err, TRK_E_USAGE, "--during '%s': no region has this name%s", text,
                        colon ? ", and it does not end in :N, :N- or :N-M" : "");
    if (s->first == 0 || s->last < s->first)
        return trk_fail(err, TRK_E_USAGE, "--during '%s': %s", text,
                        s->first ? "the last call comes before the first" : "calls count from 1");

    char *glob = strndup(text, (size_t)(colon - text));
    trk_status st = glob ? TRK_OK : trk_fail_memory(err);
    if (glob && trk_match_regions(s->defs, glob, s->matched) == 0)
        st = trk_fail(err, TRK_E_USAGE, "--during '%s': no region matches '%s'", text, glob);
    free(glob);
    return st;
}

static trk_status find_calls(search *s, trk_pipeline *pipeline, const char *text, trk_error *err)
{
    static const trk_stage_ops consumer = { .lane_size = sizeof(uint32_t),
                                            .slot_size = sizeof(counted_calls),
                                            .results = TRK_RESULTS(search, found, reductions),
                                            .batch = search_batch,
                                            .finish = finish_lane,
                                            .end_slot = trk_stack_free };

    TRK_TRY(parse_request(s, text, err));
    TRK_TRY(trk_pipeline_survey(pipeline, &consumer, s, err));
    if (s->found.most_calls == 0)
        return trk_fail(err, TRK_E_USAGE, "--during '%s': %s has no call of that region", text,
                        pipeline->name);
    if (s->found.most_calls < s->first)
        return trk_fail(err, TRK_E_USAGE, "--during '%s': the last call in %s is number %" PRIu64,
                        text, pipeline->name, s->found.most_calls);
    if (s->found.most_calls < s->last && s->last != UINT64_MAX)
        trk_note(pipeline->ctx, "--during '%s': the last call is number %" PRIu64, text,
                 s->found.most_calls);
    return TRK_OK;
}

static trk_status run_search(search *s, trk_pipeline *pipeline, const char *text, trk_error *err)
{
    s->defs = pipeline->input->defs;
    s->matched = trk_zeroed(trk_defs_count(s->defs, TRK_REGIONS), sizeof(bool));
    return s->matched ? find_calls(s, pipeline, text, err) : trk_fail_memory(err);
}

static void search_free(search *s)
{
    free(s->matched);
    free(s->found.own_from);
    free(s->found.own_to);
    free(s->found.from_depth);
    free(s->found.to_depth);
}

/* A window does not hold its end, and this one has to hold the last leave. */
static trk_window window_around(uint64_t enter, uint64_t leave)
{
    return (trk_window){ enter, TRK_MAX(leave, enter) + (leave != UINT64_MAX) };
}

trk_status trk_read_during(trk_pipeline *pipeline, const char *text, trk_window *window,
                           trk_error *err)
{
    search s = { 0 };
    trk_status st = run_search(&s, pipeline, text, err);

    *window = window_around(s.found.from, s.found.to);
    search_free(&s);
    return st;
}

/* A location without such calls, as a worker thread or a GPU stream is, follows its process. A
 * process without any gets the window of the whole trace. */
static void place_windows(const findings *found, const trk_process *process,
                          trk_own_window *windows)
{
    uint64_t from = UINT64_MAX, to = 0;

    for (uint32_t i = 0; i < process->count; i++) {
        from = TRK_MIN(from, found->own_from[process->locations[i]]);
        to = TRK_MAX(to, found->own_to[process->locations[i]]);
    }

    trk_window shared =
        from == UINT64_MAX ? window_around(found->from, found->to) : window_around(from, to);
    for (uint32_t i = 0; i < process->count; i++) {
        uint32_t at = process->locations[i];
        trk_window own = window_around(found->own_from[at], found->own_to[at]);
        windows[at] = (trk_own_window){ { { shared.from, 0 }, { shared.to, 0 } } };
        if (own.from != UINT64_MAX)
            windows[at] = (trk_own_window){ { { own.from, found->from_depth[at] },
                                              { found->to_depth[at] ? found->own_to[at] : own.to,
                                                found->to_depth[at] } } };
    }
}

static trk_status add_own_windows(trk_filtering *filtering, const search *s, trk_error *err)
{
    trk_own_window *windows = trk_zeroed(trk_defs_count(s->defs, TRK_LOCATIONS), sizeof *windows);

    if (!windows)
        return trk_fail_memory(err);
    for (uint32_t i = 0; i < s->defs->ranks->process_count; i++)
        place_windows(&s->found, &s->defs->ranks->processes[i], windows);

    trk_status st = trk_own_windows_add(filtering, windows, err);
    free(windows);
    return st;
}

/* The windows of the locations are cut from one that holds them all, which spares reading the rest.
 * That one opens its calls a tick earlier, so that they are there when the first of those starts.
 */
static trk_status add_windows(trk_filtering *filtering, search *s, const char *text, trk_error *err)
{
    bool per_location = trk_settings_get(&filtering->pipeline->ctx->settings, "per-location");

    TRK_TRY(run_search(s, filtering->pipeline, text, err));
    TRK_TRY(trk_measure_for_time(filtering, err));

    trk_window window = window_around(s->found.from, s->found.to);
    window.from -= per_location && window.from;
    TRK_TRY(trk_window_add(filtering, window, "--during", err));
    return per_location ? add_own_windows(filtering, s, err) : TRK_OK;
}

/* A further --during counts the calls within the window so far. */
static trk_status add_during(trk_filtering *filtering, trk_error *err)
{
    const trk_settings *settings = &filtering->pipeline->ctx->settings;

    if (!trk_settings_get(settings, "during"))
        return trk_fail(err, TRK_E_USAGE,
                        "--per-location needs --during, as in --during step:10-12");
    TRK_EACH_SETTING(calls, settings, "during") {
        search s = { 0 };
        trk_status st = add_windows(filtering, &s, calls->text, err);
        search_free(&s);
        TRK_TRY(st);
    }
    return TRK_OK;
}

static const trk_option options[] = {
    { "during", "REGION[:N[-M]]", "keep the time from the Nth to the Mth call of a region", 0 },
    { "per-location", NULL, "with --during: cut each location to its own calls", 0 },
    { 0 },
};

const trk_filter trk_filter_during = { "By call", options, add_during };
