/* The stages of the repair, in their order. repair.c adds those that the filters call for. */
#ifndef TRK_REPAIR_REPAIR_H
#define TRK_REPAIR_REPAIR_H

#include "lib/filter/filter.h"

/* By kind, the events that no filter marked and that go all the same. */
typedef struct {
    _Atomic uint64_t of[TRK_EV_COUNT];
    const trk_pass *pass; /* they are not counted in a survey */
} trk_repairs;

static inline void trk_cut_to_repair(trk_repairs *repairs, trk_event *ev)
{
    if (!trk_is_cut(ev) && !repairs->pass->survey)
        repairs->of[trk_kind(ev)]++;
    trk_cut(ev);
}

static inline void trk_uncut(trk_event *ev)
{
    ev->head &= ~(uint32_t)TRK_CUT;
}

/* Removes the events of the locations that go, and marks those that refer to them. Without
 * `repairs` it only removes. */
trk_status trk_add_isolation(trk_filtering *filtering, trk_repairs *repairs, trk_error *err);

/* Moves the calls of each task whose events are marked to the task that it interrupted. */
trk_status trk_add_dissolution(trk_filtering *filtering, trk_repairs *repairs, trk_error *err);

/* Removes the locations that go from the definitions, and renumbers the ranks. */
trk_status trk_add_shrinking(trk_filtering *filtering, trk_error *err);

/* Removes the marked events. With `repairs` it also sees to synchronous metrics and to unwind
 * distances, and reports. */
trk_status trk_add_sweep(trk_filtering *filtering, trk_repairs *repairs, trk_error *err);

#endif
