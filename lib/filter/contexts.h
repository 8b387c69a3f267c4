/* Taking regions out of the tree of calling contexts.
 *
 * No context changes its index. Each gets its nearest ancestor that stays as its parent, so one
 * whose region goes becomes a leaf, which only marked events use. */
#ifndef TRK_FILTER_CONTEXTS_H
#define TRK_FILTER_CONTEXTS_H

#include "lib/pipeline/stage.h"

/* A zeroed one changes nothing. */
typedef struct {
    const trk_defs *defs; /* with the old tree */
    /* By context: itself if it stays, or else its nearest ancestor that does, or TRK_NONE. */
    uint32_t *nearest;
    uint32_t count;
} trk_thinning;

/* gone has an entry for each region, and a last one for a context without a region. Gives the
 * stage definitions with the new tree, unless it is the same as the old one. */
trk_status trk_thinning_start(trk_thinning *thinning, trk_stage *stage, const bool *gone,
                              trk_error *err);

/* Puts the fields of a calling context's enter or sample in terms of the new tree. Returns false
 * for a sample that has no frame left. */
bool trk_thin_event(const trk_thinning *thinning, trk_event_kind kind, uint64_t *fields);

#endif
