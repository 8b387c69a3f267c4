#include "lib/salvage/salvage.h"

#include "lib/pipeline/location_reader.h"

trk_status trk_pipeline_salvage(trk_pipeline *pipeline, trk_error *err)
{
    trk_gaps *gaps;
    bool has_gaps;

    TRK_TRY(trk_pipeline_bridge_gaps(pipeline, &gaps, err));
    TRK_TRY(trk_pipeline_separate(pipeline, err));
    TRK_TRY(trk_salvage_times(pipeline, gaps, err));
    TRK_TRY(trk_salvage_far_times(pipeline, err));
    TRK_TRY(trk_salvage_definitions(pipeline, err));
    TRK_TRY(trk_gaps_report(gaps, &pipeline->input->defs->clock, &has_gaps, err));
    TRK_TRY(trk_salvage_calls(pipeline, has_gaps, err));
    TRK_TRY(trk_salvage_counterparts(pipeline, err));
    return trk_salvage_leftovers(pipeline, err);
}
