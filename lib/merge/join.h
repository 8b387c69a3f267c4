/* Several traces as one, on one clock. Equal definitions become one, and locations and
 * communicators stay apart, so no event comes to name a partner from another trace. */
#ifndef TRK_MERGE_JOIN_H
#define TRK_MERGE_JOIN_H

#include "lib/pipeline/pipeline.h"

typedef enum {
    TRK_ALIGN_START, /* the traces start together */
    TRK_ALIGN_CLOCK, /* they keep their distance: by date, or by timestamp if none has a date */
    TRK_ALIGN_EITHER /* by clock if they state that they are the ranks of one run */
} trk_alignment;

/* Surveys at least one pipeline, and starts `joined` on the streams of all. The pipelines have to
 * outlive it. The caller closes it, also after an error. */
trk_status trk_join_open(trk_pipeline *pipelines, size_t count, trk_alignment alignment,
                         trk_pipeline *joined, trk_error *err);

#endif
