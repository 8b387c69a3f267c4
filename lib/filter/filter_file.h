#ifndef TRK_FILTER_FILTER_FILE_H
#define TRK_FILTER_FILTER_FILE_H

#include "lib/stream/input.h"

/* Sets the entries of the regions that Score-P would not have recorded with this filter file. The
 * array has an entry for each region of the definitions. */
trk_status trk_match_filter_file(trk_context *ctx, const trk_defs *defs, const char *path,
                                 bool *excluded, trk_error *err);

#endif
