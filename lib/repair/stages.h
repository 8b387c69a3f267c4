/* The stages of the repair, in their order. repair.c adds those that the filters call for. */
#ifndef TRK_REPAIR_STAGES_H
#define TRK_REPAIR_STAGES_H

#include "lib/repair/repair.h"

/* The first member of a stage that marks events which no filter has marked. */
typedef struct trk_repair_stage {
    trk_stage stage;
    const struct trk_repair_stage *before;
    uint64_t removed[TRK_EV_COUNT]; /* its results: how many of each kind */
} trk_repair_stage;

static const trk_reduction trk_repair_sums[] = {
    { TRK_SUM, 0, TRK_SIZE_OF(trk_repair_stage, removed), TRK_NO_TABLE },
    { 0 },
};

#define TRK_REPAIR_RESULTS TRK_RESULTS(trk_repair_stage, removed, trk_repair_sums)

static inline trk_status trk_add_repair_stage(trk_repair *repair, const trk_stage_ops *ops,
                                              trk_repair_stage *initial, trk_error *err)
{
    initial->before = repair->last;
    TRK_TRY(trk_pipeline_add(repair->pipeline, ops, initial, err));
    repair->last = (trk_repair_stage *)trk_input_stage(repair->pipeline->input);
    return TRK_OK;
}

static inline void trk_cut_to_repair(const trk_lane *lane, trk_event *ev)
{
    ((uint64_t *)lane->results)[trk_kind(ev)] += !trk_is_cut(ev);
    trk_cut(ev);
}

static inline void trk_uncut(trk_event *ev)
{
    ev->head &= ~(uint32_t)TRK_CUT;
}

typedef struct {
    bool loses[TRK_FAMILY_COUNT]; /* any event of the family goes */
    bool has_late_transfers;      /* see trk_is_late_transfer */
} trk_cut_set;

/* For a stage that is being prepared: surveys the pipeline, as a rule once, and gives the groups of
 * the cut set a value in stage->groups. In stage->defs it makes what loses its creation or its
 * destruction exist throughout. */
trk_status trk_cut_set_find(trk_cut_set *set, trk_stage *stage, trk_error *err);

/* Removes the events of the locations that go, and marks those that refer to them. */
trk_status trk_add_isolation(trk_repair *repair, trk_error *err);

/* Marks the rest of each event group that loses an event or a partner. Stores whether tasks go. */
trk_status trk_add_whole_groups(trk_repair *repair, bool *loses_tasks, trk_error *err);

/* Moves the calls of each task whose events are marked to the task that it interrupted. */
trk_status trk_add_dissolution(trk_repair *repair, trk_error *err);

/* Removes the locations that go from the definitions, and renumbers the ranks. */
trk_status trk_add_shrinking(trk_repair *repair, trk_error *err);

/* Marks synchronous metrics as their calls are marked, or makes them asynchronous if all calls go.
 * Sets *loses_samples if it may mark any. */
trk_status trk_add_metric_binding(trk_repair *repair, bool *loses_samples, trk_error *err);

/* Corrects unwind distances, removes the marked events, and reports. */
trk_status trk_add_sweep(trk_repair *repair, trk_error *err);

#endif
