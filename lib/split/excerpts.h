/* The entries of a stored trace (see lib/index/entry.h), by which a piece reads only its own part.
 */
#ifndef TRK_SPLIT_EXCERPTS_H
#define TRK_SPLIT_EXCERPTS_H

#include "lib/filter/window.h"
#include "lib/index/file.h"

typedef struct {
    trk_slabs slabs;
    trk_sections sections; /* their offsets are in `scratch` */
    trk_scratch scratch;
    bool incomplete;
} trk_excerpts;

/* Scans a pipeline that ends with an input that can seek. Each time in `starts` begins a slab, and
 * the first slab also holds all that is earlier. *x arrives zeroed, and borrows `starts`;
 * call trk_excerpts_free whatever happens. */
trk_status trk_excerpts_find(trk_excerpts *x, trk_pipeline *pipeline, const trk_u64_vec *starts,
                             trk_error *err);

/* Appends to that pipeline an input with what a window needs. */
trk_status trk_add_excerpt(trk_excerpts *x, trk_pipeline *pipeline, trk_window window,
                           trk_error *err);

void trk_excerpts_free(trk_excerpts *x);

#endif
