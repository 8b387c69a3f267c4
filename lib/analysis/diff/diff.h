/* Comparing two traces: event by event, or by their profiles. Side 0 is A and side 1 is B. */
#ifndef TRK_ANALYSIS_DIFF_DIFF_H
#define TRK_ANALYSIS_DIFF_DIFF_H

#include "lib/pipeline/pipeline.h"

typedef struct {
    trk_decimal tolerance; /* seconds */
    bool hide_equal;       /* a comparison of profiles lists only the regions that differ */
    uint64_t limit;        /* of the locations or regions that the report lists */
} trk_diff_options;

/* A zeroed one is empty. The caller frees the report, whatever the result. */
typedef struct {
    uint64_t compared, differing; /* locations with events, or regions */
    trk_buf report;               /* lines for the user */
} trk_diff;

/* Makes the final pass over both pipelines, and reports the first difference of each location,
 * the earliest first. */
trk_status trk_diff_events(trk_pipeline pipelines[2], const trk_diff_options *options,
                           trk_diff *diff, trk_error *err);

/* The same for calls and times by region, the greatest change in exclusive time first. */
trk_status trk_diff_profiles(trk_pipeline pipelines[2], const trk_diff_options *options,
                             trk_diff *diff, trk_error *err);

#endif
