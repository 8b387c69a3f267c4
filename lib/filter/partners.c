#include "lib/filter/partners.h"

#include "lib/filter/lists.h"
#include "lib/filter/window.h"
#include "lib/model/ranks.h"
#include "lib/open/dry_run.h"

typedef struct {
    trk_stage stage;
    bool *named; /* by location: it belongs to one of --ranks */
} ranks_stage;

typedef struct {
    bool *is_peer; /* by location */
} findings;

typedef struct {
    trk_window window;
    findings found;
} search;

/* The location at the other end of a message, or TRK_NONE. */
static uint32_t peer_of(const trk_defs *defs, const trk_batch *batch, const trk_event *ev)
{
    const uint64_t *fields = trk_fields(batch, ev);

    return trk_rank_location(defs->ranks, fields[TRK_MSG_COMM], trk_location(ev),
                             fields[TRK_MSG_PEER]);
}

static trk_status read_ranks(trk_stage *stage, trk_error *err)
{
    bool *named = trk_arena_alloc(&stage->arena, trk_defs_count(stage->input_defs, TRK_LOCATIONS));

    if (!(((ranks_stage *)stage)->named = named))
        return trk_fail_memory(err);
    return trk_read_lists(stage->pipeline, "ranks", TRK_LIST_OF_RANKS, named, err);
}

/* Keeps the survey from reading the events of all other ranks. */
static trk_status map_ranks(trk_stage *stage, trk_error *err)
{
    uint32_t count = trk_defs_count(stage->input_defs, TRK_LOCATIONS);

    TRK_TRY(read_ranks(stage, err));
    if (!(stage->location_map = trk_arena_alloc(&stage->arena, count * sizeof(uint32_t))))
        return trk_fail_memory(err);
    for (uint32_t location = 0; location < count; location++)
        stage->location_map[location] =
            ((ranks_stage *)stage)->named[location] ? location : TRK_NONE;
    return TRK_OK;
}

static trk_status search_batch(trk_lane *lane, trk_batch *batch)
{
    const search *s = lane->self;

    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        if (!trk_has_envelope(trk_kind(ev)) || trk_is_cut(ev) || ev->time < s->window.from ||
            ev->time >= s->window.to)
            continue;

        uint32_t peer = peer_of(lane->defs, batch, ev);
        if (peer != TRK_NONE)
            trk_set_flag(&((findings *)lane->results)->is_peer[peer]);
    }
    return TRK_OK;
}

static trk_status survey(trk_pipeline *pipeline, search *s, trk_error *err)
{
    static const trk_reduction unions[] = {
        TRK_REDUCE_BY(TRK_LOCATIONS, TRK_UNION, findings, is_peer), { 0 }
    };
    static const trk_stage_ops mapping = { .size = sizeof(ranks_stage), .prepare = map_ranks };
    static const trk_stage_ops consumer = { .results = TRK_RESULTS(search, found, unions),
                                            .batch = search_batch };
    trk_dry_run run;

    TRK_TRY(trk_dry_run_begin(&run, pipeline, err));

    trk_status st = trk_pipeline_add(pipeline, &mapping, NULL, err);
    if (st == TRK_OK)
        st = trk_pipeline_survey(pipeline, &consumer, s, err);
    trk_dry_run_end(&run);
    return st;
}

trk_status trk_find_partners(trk_filtering *filtering, bool **wanted, trk_error *err)
{
    trk_pipeline *pipeline = filtering->pipeline;
    search s = { 0 };

    if (!trk_settings_get(&pipeline->ctx->settings, "ranks"))
        return trk_fail(err, TRK_E_USAGE, "--with-partners needs --ranks, as in --ranks 3");
    TRK_TRY(trk_read_time(filtering, &s.window, err));

    trk_status st = survey(pipeline, &s, err);
    bool *locations = *wanted = s.found.is_peer;
    TRK_TRY(st);

    const trk_ranks *ranks = pipeline->input->defs->ranks;
    for (uint32_t i = 0; i < ranks->process_count; i++) {
        const trk_process *process = &ranks->processes[i];
        bool any = false;
        for (uint32_t k = 0; k < process->count; k++)
            any |= locations[process->locations[k]];
        for (uint32_t k = 0; k < process->count; k++)
            locations[process->locations[k]] = any;
    }
    return trk_read_lists(pipeline, "ranks", TRK_LIST_OF_RANKS, locations, err);
}

static trk_status messages_batch(trk_lane *lane, trk_batch *batch)
{
    const bool *named = ((const ranks_stage *)lane->self)->named;

    for (trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        if (trk_has_envelope(trk_kind(ev)) && !named[trk_location(ev)]) {
            uint32_t peer = peer_of(lane->defs, batch, ev);
            trk_cut_if(ev, peer == TRK_NONE || !named[peer]);
        }
    }
    return TRK_OK;
}

trk_status trk_add_partner_messages(trk_filtering *filtering, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(ranks_stage),
                                       .prepare = read_ranks,
                                       .batch = messages_batch };

    trk_may_cut(filtering, TRK_CLASS_P2P);
    return trk_pipeline_add(filtering->pipeline, &ops, NULL, err);
}
