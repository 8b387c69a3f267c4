/* Marks the events of the cut set, and changes the definitions to suit. */
#include <strings.h>

#include "lib/order/group_table.h"
#include "lib/repair/lifetimes.h"
#include "lib/repair/stages.h"

typedef struct {
    trk_repair_stage base;
    const trk_repair *repair; /* while it is prepared */
    trk_cut_set set;
} groups_stage;

static bool cuts_all_of(const trk_cuts *cuts, unsigned classes)
{
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        if ((trk_event_schema[kind].classes & classes) == classes && cuts[kind] != TRK_CUTS_ALL)
            return false;
    return true;
}

static bool may_cut_family(const trk_cuts *cuts, unsigned family)
{
    for (trk_event_kind kind = 0; family != TRK_NO_FAMILY && kind < TRK_EV_COUNT; kind++)
        if (trk_event_schema[kind].group.family == family && cuts[kind] != TRK_CUTS_NONE)
            return true;
    return false;
}

/* No survey is needed if the filters cut only whole classes of events. */
static bool needs_survey(const trk_cuts *cuts)
{
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++) {
        trk_action action = trk_event_schema[kind].group;
        bool cuts_group = action.family && action.effect != TRK_OBSERVES && cuts[kind];
        if ((cuts_group || may_cut_family(cuts, trk_enclosing_family(kind))) &&
            !cuts_all_of(cuts, trk_event_schema[kind].classes))
            return true;
    }
    return false;
}

/* Traces promise in these properties that no event of a family is missing. A window cannot keep
 * any such promise, since it may not have read what lies outside it. */
static void withdraw_promises(trk_defs *defs, const bool *loses, bool windowed)
{
    static const struct {
        const char *name;
        trk_family family;
    } promises[] = {
        { "OTF2::MPI_COMMUNICATION_COMPLETE", TRK_FAMILY_REQUEST },
        { "OTF2::MPI_COMMUNICATION_COMPLETE", TRK_FAMILY_COLLECTIVE },
        { "OTF2::THREAD_FORK_JOIN_EVENT_COMPLETE", TRK_FAMILY_TEAM },
        { "OTF2::THREAD_FORK_JOIN_EVENT_COMPLETE", TRK_FAMILY_TASK },
        { "OTF2::THREAD_CREATE_WAIT_EVENT_COMPLETE", TRK_FAMILY_THREAD },
        { "OTF2::THREAD_LOCK_EVENT_COMPLETE", TRK_FAMILY_LOCK },
    };

    for (size_t i = 0; i < defs->tables[TRK_DETAILS].count; i++) {
        const trk_def *detail = &defs->tables[TRK_DETAILS].items[i];
        for (size_t k = 0; detail->kind == TRK_DEF_TRACE_PROPERTY && k < TRK_COUNT(promises); k++) {
            const char *name = trk_defs_text(defs, detail->words[TRK_TRACE_PROPERTY_NAME]);
            if ((windowed || loses[promises[k].family]) && strcasecmp(name, promises[k].name) == 0)
                detail->words[TRK_TRACE_PROPERTY_VALUE] = trk_defs_add_text(defs, "false");
        }
    }
}

static trk_status groups_prepare(trk_stage *stage, trk_error *err)
{
    groups_stage *g = (groups_stage *)stage;
    const trk_repair *repair = g->repair;

    TRK_TRY(trk_stage_copy_defs(stage, err));
    if (repair->raw || !needs_survey(repair->cuts))
        for (unsigned family = 0; family < TRK_FAMILY_COUNT; family++)
            g->set.loses[family] = may_cut_family(repair->cuts, family);
    else if (!repair->lacks_groups)
        TRK_TRY(trk_cut_set_find(&g->set, stage, err));
    withdraw_promises(stage->defs, g->set.loses, repair->windowed);
    if (!repair->raw && repair->cuts[TRK_EV_COMM_CREATE] == TRK_CUTS_ALL)
        trk_extend_lifetimes(stage->defs, TRK_COMMS, NULL);
    if (!repair->raw && repair->cuts[TRK_EV_RMA_WIN_CREATE] == TRK_CUTS_ALL)
        trk_extend_lifetimes(stage->defs, TRK_RMA_WINS, NULL);
    return TRK_OK;
}

/* An event of an RMA transfer that comes after the completion goes if the transfer went. */
static void follow_transfer(trk_group_lane *state, trk_event_group *group)
{
    if (trk_is_late_transfer(group))
        group->user |= trk_spill_map_get(&state->ended, group->name);
    else if (!group->unclosed)
        trk_spill_map_set(&state->ended, group->name, group->user || group->has_cut);
}

static trk_status groups_batch(trk_lane *lane, trk_batch *batch)
{
    bool has_late_transfers = ((groups_stage *)lane->self)->set.has_late_transfers;
    trk_group_lane *state = lane->state;

    for (trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        trk_event_group *group = trk_group_lane_take(state, lane, batch, ev);
        if (group && has_late_transfers && group->family == TRK_FAMILY_RMA_TRANSFER)
            follow_transfer(state, group);
        if (group && (group->user || (group->has_cut && !group->reopened)))
            trk_cut_to_repair(lane, ev);
    }
    return trk_spill_check(&state->spill, lane->err);
}

trk_status trk_add_whole_groups(trk_repair *repair, bool *loses_tasks, trk_error *err)
{
    static const trk_stage_ops defs_only = { .size = sizeof(groups_stage),
                                             .prepare = groups_prepare };
    static const trk_stage_ops ops = { .order = TRK_BY_PROCESS,
                                       .size = sizeof(groups_stage),
                                       .lane_size = sizeof(trk_group_lane),
                                       .slot_size = sizeof(trk_group_cursor),
                                       .results = TRK_REPAIR_RESULTS,
                                       .prepare = groups_prepare,
                                       .begin = trk_group_lane_begin,
                                       .batch = groups_batch,
                                       .end = trk_group_lane_end };
    groups_stage initial = { .repair = repair };

    TRK_TRY(trk_add_repair_stage(repair, repair->raw || repair->lacks_groups ? &defs_only : &ops,
                                 &initial.base, err));
    *loses_tasks = ((const groups_stage *)repair->last)->set.loses[TRK_FAMILY_TASK];
    return TRK_OK;
}
