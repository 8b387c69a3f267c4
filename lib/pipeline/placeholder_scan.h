/* For a reader with many streams, whose events may need late placeholders. Those are numbered as
 * they arrive. So that threads, merges and ranks have no say in that, the first one to be needed
 * has all of them made, by a reading of all streams in order.
 *
 * The ranks of a cluster share out that reading, but cannot combine their findings in mid-pass.
 * So the run fails with TRK_E_START_OVER, and its next attempt scans as soon as the trace is open.
 */
#ifndef TRK_PIPELINE_PLACEHOLDER_SCAN_H
#define TRK_PIPELINE_PLACEHOLDER_SCAN_H

#include "lib/cluster/cluster.h"
#include "lib/stream/input.h"

#define TRK_E_START_OVER ((trk_error_code)100)

typedef struct trk_placeholder_scan {
    trk_input *reader;
    /* Tells a stream that was just opened to add placeholders without asking, and report nothing.
     */
    void (*enlist)(trk_stream *stream);
    pthread_mutex_t lock;
    atomic_bool done;
} trk_placeholder_scan;

/* The reader calls this once its streams can be opened. */
trk_status trk_placeholder_scan_start(trk_placeholder_scan *scan, trk_input *reader,
                                      void (*enlist)(trk_stream *stream), trk_error *err);

/* Any other stream calls this before it adds a placeholder. */
trk_status trk_placeholder_scan_now(trk_placeholder_scan *scan, trk_error *err);

/* After an allreduce has failed and the pipeline is closed: whether to carry out the run once more.
 */
bool trk_starts_over(trk_context *ctx, const trk_error *err);

/* Adds the late placeholders in the buffer to those of defs, in their order. */
void trk_combine_placeholders(const trk_defs *defs, trk_reduce_buffer *buffer);

#endif
