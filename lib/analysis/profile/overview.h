/* The figures that describe a trace as a whole, with its kinds of event and its regions by size. */
#ifndef TRK_ANALYSIS_PROFILE_OVERVIEW_H
#define TRK_ANALYSIS_PROFILE_OVERVIEW_H

#include "lib/analysis/profile/profile.h"

typedef struct {
    uint64_t count;
    const char *name;
} trk_kind_count;

typedef struct {
    const char *format, *producer; /* the second may be NULL */
    uint32_t ranks, processes, locations;
    uint64_t first,
        duration;       /* ticks from the trace's start to its first event, and on to its last */
    trk_u128 exclusive; /* the ticks of all regions together */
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
