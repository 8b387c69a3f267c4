/* The two stages that remove locations. The first removes their events, and the second renumbers
 * the ranks. The stages between them see the ranks of the input. */
#include "lib/model/ranks.h"
#include "lib/repair/stages.h"
#include "lib/repair/subset.h"

typedef struct {
    trk_repair_stage base;
    const trk_selection *selection;
    bool raw;
} subset_stage;

/* Whether the repair needs this event of a thread that goes. A team is removed only if its master
 * thread goes, so the repair must not see the team events of a worker. */
static bool is_needed_for_matching(const trk_defs *defs, const trk_batch *batch,
                                   const trk_event *ev)
{
    trk_event_kind kind = trk_kind(ev);
    uint32_t location = trk_location(ev);

    if (kind == TRK_EV_THREAD_TEAM_BEGIN || kind == TRK_EV_THREAD_TEAM_END)
        return trk_rank_location(defs->ranks, trk_fields(batch, ev)[0], location, 0) == location;
    return trk_is_grouped(kind);
}

/* Whether an event passes, which it may do marked. */
static bool isolate(const trk_lane *lane, const trk_batch *batch, trk_event *ev)
{
    const subset_stage *s = lane->self;
    const trk_defs *defs = lane->defs;
    unsigned fate = s->selection->fates[trk_location(ev)];

    if (trk_kind(ev) == TRK_EV_METRIC) {
        uint64_t metric = trk_fields(batch, ev)[TRK_METRIC_REF];
        if (metric < trk_defs_count(defs, TRK_METRICS) &&
            defs->tables[TRK_METRICS].items[metric].kind == TRK_DEF_METRIC_INSTANCE)
            return fate & TRK_STAYS && s->selection->keep[TRK_METRICS][metric];
    }
    if (!(fate & TRK_CHOSEN)) {
        trk_cut(ev);
        return fate & TRK_FOR_MATCHING && is_needed_for_matching(defs, batch, ev);
    }
    if (!s->raw && trk_is_wide(ev) && trk_subset_lacks(s->selection, batch, ev))
        trk_cut_to_repair(lane, ev);
    return true;
}

static trk_status isolate_batch(trk_lane *lane, trk_batch *batch)
{
    const subset_stage *s = lane->self;
    const uint8_t *fates = s->selection->fates;
    trk_event *events = batch->events;
    size_t kept = 0, count = batch->count;

    /* In the usual lane, a location that stays, the first loop does it all. */
    if (lane->count == 1 && fates[lane->locations[0]] & TRK_CHOSEN)
        while (kept < count && (!trk_is_wide(&events[kept]) || isolate(lane, batch, &events[kept])))
            kept++;
    for (size_t i = kept; i < count; i++)
        if (trk_is_wide(&events[i]) ? isolate(lane, batch, &events[i])
                                    : fates[trk_location(&events[i])] & TRK_CHOSEN)
            events[kept++] = events[i];
    batch->count = kept;
    return TRK_OK;
}

trk_status trk_add_isolation(trk_repair *repair, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(subset_stage),
                                       .results = TRK_REPAIR_RESULTS,
                                       .batch = isolate_batch };
    subset_stage s = { .selection = repair->selection, .raw = repair->raw };

    if (repair->selection->cuts_groups)
        trk_may_cut_groups(repair->cuts);
    return trk_add_repair_stage(repair, &ops, &s.base, err);
}

static trk_status shrink_prepare(trk_stage *stage, trk_error *err)
{
    TRK_TRY(trk_stage_copy_defs(stage, err));
    TRK_TRY(trk_subset_shrink(((subset_stage *)stage)->selection, stage->defs, &stage->remap, err));
    stage->location_map = stage->remap.index_of[TRK_LOCATIONS];
    return TRK_OK;
}

static trk_status shrink_batch(trk_lane *lane, trk_batch *batch)
{
    const subset_stage *s = lane->self;

    for (size_t i = 0; i < batch->count; i++)
        if (trk_is_wide(&batch->events[i]))
            trk_subset_renumber(s->selection, batch, &batch->events[i]);
    trk_remap_batch(&s->base.stage.remap, batch);
    return TRK_OK;
}

trk_status trk_add_shrinking(trk_repair *repair, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(subset_stage),
                                       .prepare = shrink_prepare,
                                       .batch = shrink_batch };
    subset_stage s = { .selection = repair->selection };

    return trk_pipeline_add(repair->pipeline, &ops, &s, err);
}
