/* A stage as an input, and what it owns. */
#include "lib/model/ranks.h"
#include "lib/order/group_table.h"
#include "lib/pipeline/plan.h"

typedef struct {
    trk_input input;
    trk_stage *stage;
    uint32_t sources[]; /* by stream: that of upstream */
} staged_input;

trk_status trk_stage_copy_defs(trk_stage *stage, trk_error *err)
{
    stage->defs = trk_defs_copy(stage->input_defs);
    return stage->defs ? TRK_OK : trk_fail_memory(err);
}

trk_status trk_stage_detach_defs(trk_stage *stage, trk_error *err)
{
    TRK_TRY(trk_stage_copy_defs(stage, err));
    stage->defs->late = trk_late_new();
    stage->defs->owns_late = stage->defs->late;
    return stage->defs->late ? TRK_OK : trk_fail_memory(err);
}

void trk_stage_free(trk_stage *stage)
{
    if (stage->ops->release)
        stage->ops->release(stage);
    trk_defs_free(stage->defs);
    trk_remap_free(&stage->remap);
    trk_group_table_free(stage->groups);
    trk_arena_free(&stage->arena);
    free(stage);
}

static trk_status staged_open(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                              trk_error *err)
{
    const staged_input *staged = (staged_input *)input;
    trk_lane_request request = { .stage = staged->stage,
                                 .input = input->upstream,
                                 .index = staged->sources[index],
                                 .counts = !input->pass.survey,
                                 .lane_memory = memory / 8,
                                 .stream_memory = memory / 8 * 7 };

    /* Otherwise all that comes before the stage would be the same thread's work. */
    if (staged->stage->order == TRK_BY_TIME)
        request.ahead_memory = memory / 8;
    return trk_lane_open(request, out, err);
}

static void staged_release(trk_input *input)
{
    trk_stage_free(((staged_input *)input)->stage);
}

static const trk_input_ops staged_ops = { staged_open, staged_release, NULL };

/* Keeps the streams that have a location left, and all streams of a pipe. */
static trk_status keep_streams(staged_input *staged, trk_error *err)
{
    const trk_input *upstream = staged->input.upstream;
    const uint32_t *map = staged->stage->location_map;
    uint32_t *stream_of = trk_nones(trk_defs_count(staged->input.defs, TRK_LOCATIONS)), count = 0;

    for (uint32_t source = 0; stream_of && source < upstream->stream_count; source++) {
        trk_lane lane = trk_input_lane(upstream, source, 0);
        bool kept = !map || upstream->once;
        for (uint32_t slot = 0; slot < lane.count; slot++) {
            uint32_t location = map ? map[lane.locations[slot]] : lane.locations[slot];
            if (location != TRK_NONE) {
                stream_of[location] = count;
                kept = true;
            }
        }
        if (kept)
            staged->sources[count++] = source;
    }
    return trk_input_set_streams(&staged->input, count, stream_of, err);
}

static bool mixes_processes(const trk_input *input)
{
    const uint32_t *process_of = input->defs->ranks->process_of;

    for (uint32_t index = 0; index < input->stream_count; index++) {
        trk_lane lane = trk_input_lane(input, index, 0);
        for (uint32_t slot = 1; slot < lane.count; slot++)
            if (process_of[lane.locations[slot]] != process_of[lane.locations[0]])
                return true;
    }
    return false;
}

trk_status trk_stage_input(trk_stage *stage, trk_input *upstream, trk_input **out, trk_error *err)
{
    size_t sources = upstream->stream_count * sizeof(uint32_t);
    staged_input *staged = trk_input_over(sizeof *staged + sources, &staged_ops, upstream);

    if (!staged) {
        trk_stage_free(stage);
        return trk_fail_memory(err);
    }
    staged->stage = stage;
    staged->input.removes_cuts = stage->ops->removes_cuts;
    staged->input.unordered |= stage->ops->moves_processes && mixes_processes(upstream);
    if (stage->defs)
        staged->input.defs = stage->defs;
    *out = &staged->input;
    return keep_streams(staged, err);
}

trk_stage *trk_input_stage(const trk_input *input)
{
    return input->ops == &staged_ops ? ((const staged_input *)input)->stage : NULL;
}

uint32_t trk_upstream_index(const trk_input *input, uint32_t location)
{
    return trk_input_stage(input)
               ? ((const staged_input *)input)->sources[input->stream_of[location]]
               : input->upstream->stream_of[location];
}
