/* Turns the changes of a location's innermost region into cells, on many levels at once.
 *
 * Only a bin that holds a change gets a cell. The bins from there to the next such one are wholly
 * the region that ran at its end. */
#ifndef TRK_ANALYSIS_VIEW_BINNER_H
#define TRK_ANALYSIS_VIEW_BINNER_H

#include "lib/analysis/view/parts.h"

/* What a location did in the bins that are still open: stretches of time, one after the other, each
 * with its ticks by region. A zeroed one is at the time 0. */
typedef struct {
    TRK_VEC(struct trk_stretch) stretches;
    TRK_VEC(struct trk_region_ticks) ticks;
    uint64_t now;
} trk_history;

typedef struct trk_binner trk_binner;

/* The caller sets the first part, and may change it between replays. */
struct trk_binner {
    unsigned finest, coarsest;
    /* Gets each level's cells in order. `after` is the region at the bin's end, or TRK_NONE. */
    void (*put)(void *self, unsigned level, uint64_t bin, const trk_view_cell *cell,
                uint32_t after);
    void *self;

    /* The open stretch, which is the history's latest. `idle`, the number of regions, stands for
     * none. */
    uint32_t idle, region;
    const uint8_t *class_of;
    uint64_t start;
    uint64_t *ticks; /* by region */
    uint32_t *seen, seen_count;
    bool failed; /* running out of memory sticks */
};

void trk_binner_init(trk_binner *b, const trk_view *view);
void trk_binner_free(trk_binner *b);

/* Goes on with the worker's replay, and takes the history up to the time `until` with it. Events
 * before the history's time only build the stack. A bin that the history has entered on a coarser
 * `finest` gets a cell that means nothing. Without a worker, that time has no calls. */
void trk_binner_replay(trk_binner *b, trk_history *h, trk_view_worker *w, uint64_t until);

void trk_history_free(trk_history *h);

#endif
