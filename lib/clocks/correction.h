/* --fix-clocks: moves each process in time, so that no effect precedes its cause. */
#ifndef TRK_CLOCKS_CORRECTION_H
#define TRK_CLOCKS_CORRECTION_H

#include "lib/pipeline/pipeline.h"

#define TRK_FIX_CLOCKS_OPTION                                                               \
    {                                                                                       \
        "fix-clocks", NULL, "first correct the clocks, so that no message arrives early", 0 \
    }

/* If that option is set: surveys the trace, makes a note of the outcome, and adds the stage unless
 * there is nothing to correct. It comes before all that selects events. */
trk_status trk_add_clock_correction(trk_pipeline *pipeline, trk_error *err);

#endif
