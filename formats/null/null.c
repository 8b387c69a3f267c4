/* Decodes every event and writes nothing: a check that a trace reads, and a measure of speed. */
#include "lib/open/format.h"

static trk_status null_write(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    static const trk_stage_ops nothing = { 0 };

    (void)out;
    return trk_pipeline_run(pipeline, &nothing, NULL, err);
}

const trk_format trk_format_null = {
    .name = "null",
    .summary = "decodes every event and writes nothing",
    .discards = true,
    .write = null_write,
};
