/* Comparing two traces: event by event, or by their profiles. Side 0 is A and side 1 is B. */
#ifndef TRK_ANALYSIS_DIFF_DIFF_H
#define TRK_ANALYSIS_DIFF_DIFF_H

#include "lib/analysis/profile/tally.h"

typedef struct {
    trk_decimal tolerance; /* seconds */
    bool hide_equal;       /* a comparison of profiles lists only the regions that differ */
    uint64_t limit;        /* of the locations or regions that the report lists */
    trk_keys keys;         /* of a profile; with none it is by region */

    /* With a gate, only those rows differ whose exclusive time is above the noise floor and has
     * grown by over so many percent. A floor in percent is a share of all exclusive time in A. */
    bool gate;
    trk_decimal fail_above;
    trk_time_value noise_floor;
} trk_diff_options;

/* A zeroed one is empty. The caller frees the report and the table, whatever the result. */
typedef struct {
    uint64_t compared, differing; /* locations with events, or regions */
    trk_rows table;
    trk_buf report; /* of events: the same as lines for the user */
} trk_diff;

/* Makes the final pass over both pipelines, and reports the first difference of each location,
 * the earliest first. */
trk_status trk_diff_events(trk_pipeline pipelines[2], const trk_diff_options *options,
                           trk_diff *diff, trk_error *err);

/* The same for calls and times, the greatest change in exclusive time first. With keys or a gate,
 * runs with different numbers of ranks are compared by their means per rank. */
trk_status trk_diff_profiles(trk_pipeline pipelines[2], const trk_diff_options *options,
                             trk_diff *diff, trk_error *err);

#endif
