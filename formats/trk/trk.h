/* What the entry of the format needs from its reader and its writer. */
#ifndef TRK_TRK_TRK_H
#define TRK_TRK_TRK_H

#include "lib/open/format.h"

enum { TRKF_LARGEST_SLAB = 1 << 21 }; /* in events */

trk_status trk_trk_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                        trk_error *err);
trk_status trk_trk_write(trk_pipeline *pipeline, trk_output *out, trk_error *err);

/* Adds the stage for --precision, if that is set. */
trk_status trk_trk_add_rounding(trk_pipeline *pipeline, trk_error *err);

#endif
