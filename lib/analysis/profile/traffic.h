/* Tables of the data that a program moves. Each makes the final pass, and lists its `top` rows. */
#ifndef TRK_ANALYSIS_PROFILE_TRAFFIC_H
#define TRK_ANALYSIS_PROFILE_TRAFFIC_H

#include "lib/analysis/profile/tally.h"

extern const trk_key trk_message_keys[], trk_io_keys[];

/* A message counts where and when it is sent, unless it is cancelled. */
trk_status trk_message_table(trk_pipeline *pipeline, const trk_keys *keys, uint64_t top,
                             trk_rows *table, trk_error *err);

/* An operation counts where and when it completes. One that serves another, as a POSIX write does
 * inside one of MPI, counts only if the paradigm is a key. */
trk_status trk_io_table(trk_pipeline *pipeline, const trk_keys *keys, uint64_t top, trk_rows *table,
                        trk_error *err);

#endif
