#include "lib/pipeline/location_reader.h"

#include "lib/pipeline/plan.h"

bool trk_pipeline_is_separate(const trk_pipeline *pipeline)
{
    const trk_input *input = pipeline->input;

    for (uint32_t index = 0; index < input->stream_count; index++)
        if (trk_input_lane(input, index, 0).count != 1)
            return false;
    /* A pipe has to be read to its end, whatever the caller needs of it. */
    return !input->once;
}

trk_status trk_pipeline_separate(trk_pipeline *pipeline, trk_error *err)
{
    return trk_pipeline_is_separate(pipeline) ? TRK_OK : trk_plan_spool(pipeline, err);
}

trk_status trk_location_reader_open(trk_location_reader *reader, const trk_pipeline *pipeline,
                                    uint32_t location, size_t memory, trk_error *err)
{
    trk_input *input = pipeline->input;

    if (input->stream_of[location] == TRK_NONE)
        return TRK_OK;
    reader->batch.limit = TRK_CLAMP(memory / 4 / TRK_BATCH_BYTES_PER_EVENT, 16, 1024);
    return input->ops->open(input, input->stream_of[location], memory / 4 * 3, &reader->stream,
                            err);
}

void trk_location_reader_close(trk_location_reader *reader)
{
    trk_stream_close(reader->stream);
    trk_batch_free(&reader->batch);
    *reader = (trk_location_reader){ 0 };
}
