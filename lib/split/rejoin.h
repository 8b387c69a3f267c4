/* tmerge --join: the trace that tsplit took apart. */
#ifndef TRK_SPLIT_REJOIN_H
#define TRK_SPLIT_REJOIN_H

#include "lib/pipeline/pipeline.h"

/* Reads all pieces, in any order and one at a time, into a store, and starts `joined` on that.
 * The caller closes it, also after an error. */
trk_status trk_rejoin_open(trk_context *ctx, char *const *paths, size_t count, trk_pipeline *joined,
                           trk_error *err);

#endif
