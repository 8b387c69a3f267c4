/* Finding regions by name, and their calls. */
#ifndef TRK_ANALYSIS_VIEW_SEARCH_H
#define TRK_ANALYSIS_VIEW_SEARCH_H

#include "lib/analysis/view/scene.h"

/* Whether a name holds the text, in any letter case, or is what the text has in double quotes. */
bool trk_name_matches(const char *name, const char *text);

typedef struct {
    uint64_t start, end;
    uint32_t row; /* TRK_NONE if the call takes no time, or its location has no row */
} trk_found_call;

/* The first call of a matching region that starts at or after `time`, or else the first of all.
 * TRK_END if there is none. */
trk_status trk_scene_find_call(const trk_scene *scene, const char *text, uint64_t time,
                               trk_found_call *found, trk_error *err);

#endif
