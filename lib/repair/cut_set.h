/* The cut set is the event groups that have to go although no filter has marked all their events.
 * A group goes if one of its events is marked, if a partner in its message, its collective or its
 * thread team goes, or if the group around it goes. */
#ifndef TRK_REPAIR_CUT_SET_H
#define TRK_REPAIR_CUT_SET_H

#include "lib/order/group_table.h"
#include "lib/pipeline/pipeline.h"

/* A zeroed one is empty. Free `groups` in the end. */
typedef struct {
    trk_group_table *groups;      /* those in the set have a value */
    bool loses[TRK_FAMILY_COUNT]; /* any event of the family goes */
    bool has_late_transfers;      /* see trk_is_late_transfer */
} trk_cut_set;

/* Surveys the pipeline, as a rule once. In defs, a copy of its definitions, it makes what loses its
 * creation or its destruction exist throughout. */
trk_status trk_cut_set_find(trk_cut_set *set, trk_pipeline *pipeline, trk_defs *defs,
                            trk_error *err);

#endif
