/* The profiler's loop over a run of one location's events, as far as they are enters, leaves that
 * match, and events that act on no stack. */
#ifndef TRK_CALLS_PROFILE_RUN_H
#define TRK_CALLS_PROFILE_RUN_H

#include "lib/calls/profiler.h"

typedef struct {
    const trk_batch *batch;
    uint64_t last; /* it ends before an event with a later time */
    /* The number of the next event. Those of the kinds with `counts` raise it by 1. */
    uint64_t number;
    const bool *counts;
} trk_profiled_run;

/* Takes events from `ev` on, and returns how many. The next is one for trk_profiler_take. */
size_t trk_profiler_take_run(trk_profiler *p, uint32_t slot, const trk_profiled_run *run,
                             const trk_event *ev);

#endif
