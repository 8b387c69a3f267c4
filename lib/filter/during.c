/* --during: the window in which certain calls of a region take place.
 *
 * It comes before the selection of locations, so that the window is the same for any of those. */
#include <inttypes.h>

#include "lib/base/number.h"
#include "lib/filter/places.h"
#include "lib/filter/window.h"
#include "lib/model/globs.h"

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
} place;

typedef struct {
    uint32_t done; /* locations that are past their last wanted call */
    findings *found;
} search_lane;

static bool is_wanted(const search *s, const trk_frame *frame)
{
    return frame->user[NUMBER] >= s->first && frame->user[NUMBER] <= s->last;
}

static inline void close_frame(const search *s, search_lane *state, place *p,
                               const trk_frame *frame, uint64_t time)
{
    if (!is_wanted(s, frame))
        return;
    state->found->to = TRK_MAX(state->found->to, time);
    state->done += --p->open == 0 && p->calls >= s->last;
}

/* Takes the frame at this position of the stack. */
static inline void open_frame(const search *s, search_lane *state, place *p, size_t at)
{
    trk_frame *frame = &p->stack.task.frames.items[at];

    frame->user[WITHIN] = at && frame[-1].user[WITHIN];
    if (frame->user[WITHIN] || frame->region >= trk_defs_count(s->defs, TRK_REGIONS) ||
        !s->matched[frame->region])
        return;
    frame->user[WITHIN] = true;
    frame->user[NUMBER] = ++p->calls;
    if (is_wanted(s, frame)) {
        state->found->from = TRK_MIN(state->found->from, frame->time);
        p->open++;
    }
}

static void take_event(const search *s, search_lane *state, place *p, const trk_batch *batch,
                       const trk_event *ev)
{
    trk_step step = trk_stack_step(&p->stack, s->defs, batch, ev);
    size_t depth = trk_stack_depth(&p->stack);

    for (uint32_t i = 0; i < step.closed_count; i++)
        close_frame(s, state, p, &step.closed[i], ev->time);
    for (size_t at = depth - step.opened_count; at < depth; at++)
        open_frame(s, state, p, at);
}

static trk_status search_batch(trk_lane *lane, trk_batch *batch)
{
    const search *s = lane->self;
    search_lane *state = lane->state;
    place *places = lane->slots;

    state->found = lane->results;
    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        place *p = &places[trk_slot(lane, ev)];
        const trk_frame *frame;
        if (trk_plain_kind(ev) == TRK_EV_ENTER) {
            if (trk_stack_enter(&p->stack, ev->time, ev->data).opened_count)
                open_frame(s, state, p, trk_stack_depth(&p->stack) - 1);
        } else if ((frame = trk_take_plain_leave(&p->stack, ev))) {
            close_frame(s, state, p, frame, ev->time);
        } else if (!trk_is_void(ev)) {
            take_event(s, state, p, batch, ev);
        }
    }
    return state->done == lane->count ? TRK_END : TRK_OK;
}

static trk_status finish_lane(trk_lane *lane)
{
    findings *found = lane->results;
    const place *places = lane->slots;

    for (const place *p = places; p < places + lane->count; p++) {
        found->most_calls = TRK_MAX(found->most_calls, p->calls);
        if (p->open)
            found->to = UINT64_MAX;
    }
    return trk_check_stacks(lane);
}

/* Reads all of "N", "N-" or "N-M". */
static bool parse_numbers(const char *at, uint64_t *first, uint64_t *last)
{
    if (!trk_parse_u64(&at, first))
        return false;
    *last = *at == '-' ? UINT64_MAX : *first;
    if (*at == '-' && *++at && !trk_parse_u64(&at, last))
        return false;
    return !*at;
}

/* A name may itself end in a colon and a number, as "!$omp for @a.c:11" does. */
static trk_status parse_request(search *s, const char *text, trk_error *err)
{
    const char *colon = strrchr(text, ':');

    s->first = 1;
    s->last = UINT64_MAX;
    if (trk_match_regions(s->defs, text, s->matched))
        return TRK_OK;
    if (!colon || !parse_numbers(colon + 1, &s->first, &s->last))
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
    static const trk_stage_ops consumer = { .lane_size = sizeof(search_lane),
                                            .slot_size = sizeof(place),
                                            .results = TRK_RESULTS(search, found, reductions),
                                            .batch = search_batch,
                                            .finish = finish_lane,
                                            .end_slot = trk_end_stack };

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

static trk_status add_window(trk_filtering *filtering, const char *text, trk_error *err)
{
    const trk_defs *defs = filtering->pipeline->input->defs;
    search s = { .defs = defs,
                 .matched = trk_zeroed(trk_defs_count(defs, TRK_REGIONS), sizeof(bool)) };
    trk_status st =
        s.matched ? find_calls(&s, filtering->pipeline, text, err) : trk_fail_memory(err);
    trk_window window = { s.found.from, s.found.to };

    free(s.matched);
    TRK_TRY(st);
    TRK_TRY(trk_measure_for_time(filtering, err));
    /* A window does not hold its end, and this one has to hold the last leave. */
    window.to = TRK_MAX(window.to, window.from) + (window.to != UINT64_MAX);
    return trk_window_add(filtering, window, "--during", err);
}

/* A further --during counts the calls within the window so far. */
static trk_status add_during(trk_filtering *filtering, trk_error *err)
{
    const trk_settings *settings = &filtering->pipeline->ctx->settings;
    size_t position = 0;

    for (const char *text; (text = trk_settings_next(settings, "during", &position));)
        TRK_TRY(add_window(filtering, text, err));
    return TRK_OK;
}

static const trk_option options[] = {
    { "during", "REGION[:N[-M]]", "keep the time from the Nth to the Mth call of a region", 0 },
    { 0 },
};

const trk_filter trk_filter_during = { "By call", options, add_during };
