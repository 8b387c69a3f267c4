/* Which regions a user means. Each array has an entry for each region of the definitions. */
#ifndef TRK_FILTER_REGION_GLOBS_H
#define TRK_FILTER_REGION_GLOBS_H

#include "lib/pipeline/input.h"

/* Sets the entries of the regions whose name matches a shell pattern, or is that very text, and
 * returns how many match. */
uint32_t trk_match_regions(const trk_defs *defs, const char *glob, bool *matched);

/* The same for each value of an option, with a note for one that matches nothing. Returns whether
 * the option was given. */
bool trk_match_region_option(trk_context *ctx, const trk_defs *defs, const char *option,
                             bool *matched);

/* Sets the entries of the regions that Score-P would not have recorded with this filter file. */
trk_status trk_match_filter_file(trk_context *ctx, const trk_defs *defs, const char *path,
                                 bool *excluded, trk_error *err);

#endif
