/* --during: the window in which certain calls of a region take place.
 *
 * It comes before the selection of locations, so that the window is the same for any of those. */
#include <inttypes.h>

#include "lib/filter/lists.h"
#include "lib/filter/window.h"

/* A frame's user words: whether it is or lies within a call of the region, and its number if it is
 * an outermost one. */
enum { WITHIN, NUMBER };

typedef struct {
    uint64_t from, to;   /* the first enter, and the last leave or UINT64_MAX if that never comes */
    uint64_t most_calls; /* on one location, as far as they were counted */
} findings;

static const trk_reduction reductions[] = {
    TRK_REDUCE(TRK_MINIMUM, findings, from),
    TRK_REDUCE(TRK_MAXIMUM, findings, to),
    TRK_REDUCE(TRK_MAXIMUM, findings, most_calls),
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
    uint64_t open; /* of the wanted calls; there may be one in each task */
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
    if (!is_wanted(s, frame))
        return;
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
            found->to = UINT64_MAX;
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

trk_status trk_read_during(trk_pipeline *pipeline, const char *text, trk_window *window,
                           trk_error *err)
{
    const trk_defs *defs = pipeline->input->defs;
    search s = { .defs = defs,
                 .matched = trk_zeroed(trk_defs_count(defs, TRK_REGIONS), sizeof(bool)) };
    trk_status st = s.matched ? find_calls(&s, pipeline, text, err) : trk_fail_memory(err);

    free(s.matched);
    /* A window does not hold its end, and this one has to hold the last leave. */
    *window = (trk_window){ s.found.from,
                            TRK_MAX(s.found.to, s.found.from) + (s.found.to != UINT64_MAX) };
    return st;
}

static trk_status add_window(trk_filtering *filtering, const char *text, trk_error *err)
{
    trk_window window;

    TRK_TRY(trk_read_during(filtering->pipeline, text, &window, err));
    TRK_TRY(trk_measure_for_time(filtering, err));
    return trk_window_add(filtering, window, "--during", err);
}

/* A further --during counts the calls within the window so far. */
static trk_status add_during(trk_filtering *filtering, trk_error *err)
{
    TRK_EACH_SETTING(calls, &filtering->pipeline->ctx->settings, "during")
        TRK_TRY(add_window(filtering, calls->text, err));
    return TRK_OK;
}

static const trk_option options[] = {
    { "during", "REGION[:N[-M]]", "keep the time from the Nth to the Mth call of a region", 0 },
    { 0 },
};

const trk_filter trk_filter_during = { "By call", options, add_during };
