/* The profile of a whole trace; see lib/calls/profiler.h. */
#ifndef TRK_ANALYSIS_PROFILE_PROFILE_H
#define TRK_ANALYSIS_PROFILE_PROFILE_H

#include "lib/calls/profiler.h"
#include "lib/pipeline/pipeline.h"

/* Takes it from the input's index, or else makes the final pass over the pipeline. The rows are in
 * strcmp's order. Call trk_profile_free whatever the result. */
trk_status trk_profile_run(trk_pipeline *pipeline, trk_profile *profile, trk_error *err);

static inline double trk_profile_seconds(const trk_profile *profile, trk_u128 ticks)
{
    return (double)ticks / (double)profile->resolution;
}

#endif
