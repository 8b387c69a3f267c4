/* The profile of a whole trace; see lib/calls/profiler.h. */
#ifndef TRK_ANALYSIS_PROFILE_PROFILE_H
#define TRK_ANALYSIS_PROFILE_PROFILE_H

#include "lib/calls/profiler.h"
#include "lib/pipeline/pipeline.h"

/* Takes it from the input's index, or else makes the final pass over the pipeline. Call
 * trk_profile_free whatever the result. */
trk_status trk_profile_run(trk_pipeline *pipeline, trk_profile *profile, trk_error *err);

static inline double trk_profile_seconds(const trk_profile *profile, trk_u128 ticks)
{
    return (double)ticks / (double)profile->resolution;
}

typedef struct {
    uint64_t count;
    const char *name;
} trk_kind_count;

typedef struct {
    const char *format, *producer; /* the second may be NULL */
    uint32_t ranks, processes, locations;
    uint64_t first, duration; /* ticks from the start to the first event, and on to the last */
    uint64_t date;            /* of the start, as in trk_clock */
    trk_u128 exclusive;       /* the ticks of all regions together */
    trk_profile profile;
    trk_kind_count kinds[TRK_EV_COUNT]; /* that occur, the most frequent first */
    size_t kind_count;
} trk_overview;

/* Profiles a trace. The rows start with the region that has the most exclusive time, or without
 * by_time the most events. Call trk_profile_free on the profile whatever the result. */
trk_status trk_overview_run(trk_pipeline *pipeline, bool by_time, trk_overview *overview,
                            trk_error *err);

/* qsort's comparison for rows of a profile: the most exclusive time first, and then by name. */
int trk_compare_exclusive(const void *left, const void *right);

#endif
