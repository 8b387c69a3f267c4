/* Which regions a new measurement should leave out: those of the user's code that are short and
 * frequent, and in which nothing but such code ever runs. */
#ifndef TRK_ANALYSIS_PROFILE_SUGGEST_H
#define TRK_ANALYSIS_PROFILE_SUGGEST_H

#include "lib/pipeline/pipeline.h"

typedef struct {
    uint64_t regions, saved, events; /* `saved` of all `events` go with the regions */
    trk_buf file;                    /* in the syntax of Score-P; the caller frees it */
} trk_suggestion;

/* Makes the final pass. A region is short if its calls take less than `limit` seconds on average.
 * Of the regions that qualify, it names the `top` that save the most. */
trk_status trk_suggest_filter(trk_pipeline *pipeline, trk_decimal limit, uint64_t top,
                              trk_suggestion *suggestion, trk_error *err);

#endif
