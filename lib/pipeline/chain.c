/* A pipeline as a chain of inputs: its two ends, and the pass that it is set up for. */
#include "lib/pipeline/plan.h"

void trk_pipeline_start(trk_pipeline *pipeline, trk_input *input, const char *name)
{
    *pipeline = (trk_pipeline){ .ctx = input->ctx, .input = input, .name = name };
}

void trk_plan_cut_back(trk_pipeline *pipeline, const trk_input *end)
{
    while (pipeline->input != end) {
        trk_input *last = pipeline->input;
        pipeline->input = last->upstream;
        trk_input_close(last);
    }
}

void trk_pipeline_close(trk_pipeline *pipeline)
{
    trk_plan_cut_back(pipeline, NULL);
    free(pipeline->path);
    free(pipeline->unpacked);
    pipeline->path = pipeline->unpacked = NULL;
}

trk_input *trk_plan_reader(const trk_pipeline *pipeline)
{
    trk_input *input = pipeline->input;

    while (input->upstream)
        input = input->upstream;
    return input;
}

/* What has become of a location of the reader in this input, or TRK_NONE. */
static uint32_t follow_location(const trk_input *input, uint32_t location)
{
    const trk_stage *stage = trk_input_stage(input);

    if (input->upstream)
        location = follow_location(input->upstream, location);
    return location != TRK_NONE && stage && stage->location_map ? stage->location_map[location]
                                                                : location;
}

bool trk_plan_reads(const trk_pipeline *pipeline, const trk_input *reader, uint32_t index)
{
    const trk_input *last = pipeline->input;
    trk_lane lane = trk_input_lane(reader, index, 0);

    for (uint32_t slot = 0; slot < lane.count; slot++) {
        uint32_t location = follow_location(last, lane.locations[slot]);
        if (location != TRK_NONE && last->stream_of[location] != TRK_NONE)
            return true;
    }
    return lane.count == 0;
}

void trk_plan_expect_final_pass(const trk_pipeline *pipeline)
{
    trk_input_set_pass(pipeline->input, pipeline->dry_run ? TRK_SURVEY : TRK_FINAL_PASS);
}

trk_remarks trk_plan_begin_survey(const trk_pipeline *pipeline, trk_pass pass)
{
    trk_input_set_pass(pipeline->input, pass);
    return trk_set_remarks_aside(pipeline->ctx);
}

void trk_plan_end_survey(const trk_pipeline *pipeline, trk_remarks earlier)
{
    trk_context_forget_losses(pipeline->ctx);
    trk_restore_remarks(pipeline->ctx, earlier);
    trk_plan_expect_final_pass(pipeline);
}
