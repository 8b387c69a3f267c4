/* What a trace holds: its events by kind, and calls, time and events by region, over all locations.
 *
 * Time counts once for a region however often it is on a location's stack. A task's calls count
 * while it runs, and towards the inclusive time of the location's own frames. Calls that are still
 * open end with their location's last event. For broken nesting see lib/track/stack.h. */
#ifndef TRK_ANALYSIS_PROFILE_H
#define TRK_ANALYSIS_PROFILE_H

#include "lib/pipeline/pipeline.h"

/* Regions of one name share a row, since some producers define them anew for each process. */
typedef struct {
    const char *name; /* lives as long as the definitions */
    uint64_t calls;   /* with samples, how often the region newly appeared on the stack */
    uint64_t events;  /* its enters and leaves with their metrics, and the others directly inside */
    trk_u128 inclusive, exclusive; /* ticks, whose sum over the locations may exceed 64 bits */
} trk_profile_row;

typedef struct {
    TRK_VEC(trk_profile_row) rows; /* of the regions that were called, in strcmp's order */
    uint64_t events, kinds[TRK_EV_COUNT];
    uint64_t first, last; /* the times of the earliest and the latest event; 0 without events */
    uint64_t resolution;
} trk_profile;

/* Makes the final pass over a pipeline. Call trk_profile_free whatever the result. */
trk_status trk_profile_run(trk_pipeline *pipeline, trk_profile *profile, trk_error *err);

void trk_profile_free(trk_profile *profile);

static inline double trk_profile_seconds(const trk_profile *profile, trk_u128 ticks)
{
    return (double)ticks / (double)profile->resolution;
}

#endif
