/* Timestamps far outside the rest, such as the 0 of a kernel whose time the profiler has lost.
 *
 * The events form periods, between which nothing happens for more than a day. The run is the period
 * with the most events, and any that comes closer to it than a thousand times its length. The other
 * events are far, unless they are more than half as many as the run's. */
#ifndef TRK_ANALYSIS_CHECK_FAR_TIMES_H
#define TRK_ANALYSIS_CHECK_FAR_TIMES_H

#include "lib/base/vec.h"
#include "lib/model/time.h"

typedef struct {
    uint64_t first, last, events, location;
} trk_period;

typedef TRK_VEC(trk_period) trk_periods;

/* In ticks. */
static inline uint64_t trk_day(const trk_clock *clock)
{
    return trk_rescale((uint64_t)24 * 3600, 1, clock->resolution);
}

/* Adds events to the periods of their location, which may stay empty if there are none. Their times
 * lie from period.first to period.last. False if memory runs out. */
bool trk_add_period(trk_periods *periods, trk_period period, uint64_t day);

/* Sorts the periods of all locations, and returns the extent of the run. */
trk_period trk_find_run(trk_period *periods, size_t count, uint64_t day);

typedef struct {
    char text[3 * TRK_SECONDS_MAX];
} trk_far_text;

/* Says how far a period is from the run, or is "" if it belongs to the run. */
trk_far_text trk_describe_far(trk_period period, trk_period run, const trk_clock *clock);

#endif
