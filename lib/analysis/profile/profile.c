#include "lib/analysis/profile/profile.h"

typedef struct {
    trk_profile *profile;
    const trk_defs *defs;
} profiling;

static trk_status check_memory(const trk_lane *lane)
{
    return trk_lane_status(lane, ((const trk_profiler *)lane->state)->failed);
}

static trk_status begin_lane(trk_lane *lane)
{
    trk_profiler_init(lane->state, lane->defs, lane->count);
    return check_memory(lane);
}

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    trk_profiler *profiler = lane->state;

    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++)
        trk_profiler_take(profiler, trk_slot(lane, ev), batch, ev, 0);
    return check_memory(lane);
}

static trk_status finish_lane(trk_lane *lane)
{
    trk_profiler_finish(lane->state);
    return check_memory(lane);
}

static trk_status gather_lane(trk_lane *lane)
{
    const trk_profiler *profiler = lane->state;
    const profiling *whole = lane->self;

    return trk_lane_status(lane, !trk_profile_add(whole->profile, lane->defs, &profiler->profile));
}

static void combine(void *self, trk_reduce_buffer *buffer)
{
    trk_combine_profile(buffer, ((profiling *)self)->profile, ((profiling *)self)->defs);
}

static void end_lane(trk_lane *lane)
{
    trk_profiler_free(lane->state);
}

trk_status trk_profile_run(trk_pipeline *pipeline, trk_profile *profile, trk_error *err)
{
    static const trk_stage_ops consumer = { .lane_size = sizeof(trk_profiler),
                                            .begin = begin_lane,
                                            .batch = take_batch,
                                            .finish = finish_lane,
                                            .gather = gather_lane,
                                            .end = end_lane,
                                            .combine = combine,
                                            .only_for_root = true };
    const trk_input *input = pipeline->input;

    *profile = (trk_profile){ .resolution = input->defs->clock.resolution };
    if (!input->index)
        return trk_pipeline_run(pipeline, &consumer, &(profiling){ profile, input->defs }, err);
    return trk_profile_add(profile, input->defs, &input->index->profile) ? TRK_OK
                                                                         : trk_fail_memory(err);
}
