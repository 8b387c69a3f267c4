/* A profile by any of the keys region, path, class, rank, thread and time.
 *
 * By path, workers continue their master's path at the fork, and the inclusive time of a path is
 * the exclusive time of all paths that start with it. Otherwise times count as in profiler.h: once
 * for a region or a class, however often it is on a location's stack. */
#ifndef TRK_ANALYSIS_PROFILE_BREAKDOWN_H
#define TRK_ANALYSIS_PROFILE_BREAKDOWN_H

#include "lib/analysis/profile/counters.h"

/* The sums of a row. Those of the counters follow. */
enum { TRK_SUM_CALLS, TRK_SUM_INCLUSIVE, TRK_SUM_EXCLUSIVE, TRK_SUM_COUNTERS };

extern const trk_key trk_breakdown_keys[];

typedef struct {
    trk_keys keys;   /* the user's */
    trk_tally tally; /* has TRK_KEY_RANK in any case */
    trk_counter_columns counters;
    trk_map ranks;     /* those that have a call */
    uint64_t *rank_of; /* by location */
} trk_breakdown;

/* Makes the final pass. Call trk_breakdown_free whatever the result. */
trk_status trk_breakdown_run(trk_pipeline *pipeline, const trk_keys *keys, bool counters,
                             trk_breakdown *breakdown, trk_error *err);

void trk_breakdown_free(trk_breakdown *breakdown);

/* The same as a table of its `top` rows. */
trk_status trk_profile_table(trk_pipeline *pipeline, const trk_keys *keys, uint64_t top,
                             trk_rows *table, trk_error *err);

#endif
