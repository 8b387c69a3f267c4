/* tsplit: writes a trace as pieces. */
#ifndef TRK_SPLIT_SPLIT_H
#define TRK_SPLIT_SPLIT_H

#include "lib/split/edges.h"

/* As trk_target_open. The number takes the place of the pattern's one %d or %0Nd, and %% is a
 * percent sign. */
trk_status trk_open_piece(trk_target *target, trk_context *ctx, const char *pattern,
                          uint64_t number, trk_error *err);

/* The pipeline is a store alone. No piece gets its name before all are complete. */
trk_status trk_write_pieces(trk_pipeline *whole, const trk_split_rule *rule, const char *pattern,
                            trk_buf *summary, trk_error *err);

#endif
