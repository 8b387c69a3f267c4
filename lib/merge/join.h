/* Several traces as one, on one clock. Equal definitions become one, and locations and
 * communicators stay apart, so no event comes to name a partner from another trace. */
#ifndef TRK_MERGE_JOIN_H
#define TRK_MERGE_JOIN_H

#include "lib/pipeline/pipeline.h"

typedef enum {
    TRK_ALIGN_START, /* the traces start together */
    TRK_ALIGN_CLOCK  /* they keep their distance: by date if all have one, or else by timestamp */
} trk_alignment;

/* Surveys at least one pipeline, and makes an input with the streams of all. The pipelines have to
 * outlive it. An input stored in *out is closed by the caller, also after an error. */
trk_status trk_join_open(trk_pipeline *pipelines, size_t count, trk_alignment alignment,
                         trk_input **out, trk_error *err);

#endif
