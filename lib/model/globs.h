/* Which regions a user means by a pattern. */
#ifndef TRK_MODEL_GLOBS_H
#define TRK_MODEL_GLOBS_H

#include "lib/model/defs.h"

/* Sets the entries of the regions whose name matches a shell pattern, or is that very text, and
 * returns how many match. The array has an entry for each region of the definitions. */
uint32_t trk_match_regions(const trk_defs *defs, const char *glob, bool *matched);

#endif
