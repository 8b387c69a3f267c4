#include "lib/filter/region_globs.h"

#include <fnmatch.h>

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

bool trk_match_region_option(trk_context *ctx, const trk_defs *defs, const char *option,
                             bool *matched)
{
    size_t position = 0;
    bool given = false;

    for (const char *glob; (glob = trk_settings_next(&ctx->settings, option, &position));) {
        given = true;
        if (trk_match_regions(defs, glob, matched) == 0)
            trk_note(ctx, "--%s '%s' matches no region%s", option, glob,
                     strchr(glob, ',') ? "; give the option once for each pattern" : "");
    }
    return given;
}
