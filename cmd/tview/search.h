/* Finding regions by name, and their calls. */
#ifndef TRK_TVIEW_SEARCH_H
#define TRK_TVIEW_SEARCH_H

#include "cmd/tview/scene.h"

/* Whether a name holds the text, in any letter case, or is what the text has in double quotes. */
bool tview_name_matches(const char *name, const char *text);

typedef struct {
    uint64_t start, end;
    uint32_t row; /* TRK_NONE if the call takes no time, or its location has no row */
} tview_found_call;

/* The first call of a matching region that starts at or after `time`, or else the first of all.
 * TRK_END if there is none. */
trk_status tview_find_call(const tview_scene *scene, const char *text, uint64_t time,
                           tview_found_call *found, trk_error *err);

#endif
