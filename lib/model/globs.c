#include "lib/model/globs.h"

#include <fnmatch.h>
#include <string.h>

uint32_t trk_match_regions(const trk_defs *defs, const char *glob, bool *matched)
{
    uint32_t count = 0;

    for (uint32_t region = 0; region < trk_defs_count(defs, TRK_REGIONS); region++) {
        const char *name = trk_defs_name(defs, TRK_REGIONS, region);
        /* A pasted name such as "operator[]" or "f(int [3])" would not match itself. */
        if (name && (strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0)) {
            matched[region] = true;
            count++;
        }
    }
    return count;
}
