#include "lib/analysis/profile/profile.h"

typedef struct {
    const trk_defs *defs;
    trk_profile *profile;
} profiling;

static trk_status check_memory(const trk_lane *lane, trk_error *err)
{
    return ((const trk_profiler *)lane->state)->failed ? trk_fail_memory(err) : TRK_OK;
}

static trk_status begin_lane(trk_lane *lane)
{
    trk_profiler_init(lane->state, ((const profiling *)lane->self)->defs, lane->count);
    return check_memory(lane, lane->err);
}

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    trk_profiler *profiler = lane->state;

    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++)
        trk_profiler_take(profiler, trk_slot(lane, ev), batch, ev, 0);
    return check_memory(lane, lane->err);
}

static trk_status finish_lane(trk_lane *lane)
{
    trk_profiler_finish(lane->state);
    return check_memory(lane, lane->err);
}

static trk_status gather_lane(trk_lane *lane)
{
    const profiling *p = lane->self;
    const trk_profiler *profiler = lane->state;

    return trk_profile_add(p->profile, p->defs, &profiler->profile) ? TRK_OK
                                                                    : trk_fail_memory(lane->err);
}

static void end_lane(trk_lane *lane)
{
    trk_profiler_free(lane->state);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const trk_profile_row *)a)->name, ((const trk_profile_row *)b)->name);
}

trk_status trk_profile_run(trk_pipeline *pipeline, trk_profile *profile, trk_error *err)
{
    static const trk_stage_ops consumer = { .lane_size = sizeof(trk_profiler),
                                            .begin = begin_lane,
                                            .batch = take_batch,
                                            .finish = finish_lane,
                                            .gather = gather_lane,
                                            .end = end_lane };
    const trk_index *index = pipeline->input->index;
    profiling p = { .defs = pipeline->input->defs, .profile = profile };
    trk_status st;

    *profile = (trk_profile){ .resolution = p.defs->clock.resolution };
    if (index)
        st = trk_profile_add(profile, p.defs, &index->profile) ? TRK_OK : trk_fail_memory(err);
    else
        st = trk_pipeline_run(pipeline, &consumer, &p, err);
    trk_vec_sort(&profile->rows, compare_names);
    return st;
}
