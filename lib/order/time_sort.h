/* Events in memory, in order of time and then location. */
#ifndef TRK_ORDER_TIME_SORT_H
#define TRK_ORDER_TIME_SORT_H

#include "lib/model/batch.h"

/* It has no branch, because the processor cannot predict where times are equal. */
static inline bool trk_precedes(const trk_event *a, const trk_event *b)
{
    return ((trk_u128)a->time << 64 | trk_location(a)) <
           ((trk_u128)b->time << 64 | trk_location(b));
}

typedef struct {
    uint64_t least, most;
} trk_bounds;

#define TRK_NO_BOUNDS ((trk_bounds){ UINT64_MAX, 0 })

static inline void trk_bounds_include(trk_bounds *bounds, uint64_t value)
{
    *bounds = (trk_bounds){ TRK_MIN(bounds->least, value), TRK_MAX(bounds->most, value) };
}

/* A stable sort of at least one event. `times` are their bounds, and scratch has room for all. */
void trk_sort_by_time(trk_event *events, size_t count, trk_bounds times, trk_event *scratch);

#endif
