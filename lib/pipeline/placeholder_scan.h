/* For a reader with many streams, whose events may need late placeholders. Those are numbered as
 * they arrive, but the numbers must not depend on threads, merges or ranks. So when the first one
 * is needed, a scan reads all streams in order and makes them all.
 *
 * The ranks of a cluster share that scan, but cannot combine their findings in the middle of a
 * pass. So the run fails with TRK_E_START_OVER, and its next attempt scans as soon as the trace is
 * open. */
#ifndef TRK_PIPELINE_PLACEHOLDER_SCAN_H
#define TRK_PIPELINE_PLACEHOLDER_SCAN_H

#include "lib/cluster/cluster.h"
#include "lib/stream/input.h"

#define TRK_E_START_OVER ((trk_error_code)100)

typedef struct trk_placeholder_scan {
    trk_input *reader;
    /* Makes a stream that was just opened a part of the scan. It then adds placeholders without
     * calling trk_placeholder_scan_now, and reports nothing. */
    void (*enlist)(trk_stream *stream);
    pthread_mutex_t lock;
    atomic_bool done;
} trk_placeholder_scan;

/* The reader calls this once its streams can be opened. */
trk_status trk_placeholder_scan_start(trk_placeholder_scan *scan, trk_input *reader,
                                      void (*enlist)(trk_stream *stream), trk_error *err);

/* Any other stream calls this before it adds a placeholder. */
trk_status trk_placeholder_scan_now(trk_placeholder_scan *scan, trk_error *err);

/* After an allreduce has failed: whether to carry out the run once more. */
bool trk_starts_over(trk_context *ctx, const trk_error *err);

/* Adds the late placeholders in the buffer to those of defs, in their order. */
void trk_combine_placeholders(const trk_defs *defs, trk_reduce_buffer *buffer);

#endif
