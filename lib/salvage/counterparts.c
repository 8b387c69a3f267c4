/* Removes the event groups whose counterparts are lost or in doubt. A survey finds them: a group
 * that lacks an event of its own is incomplete, and pairing.h says which cannot be paired. In the
 * survey, a lane is one process. */
#include "lib/repair/lifetimes.h"
#include "lib/salvage/pairing.h"
#include "lib/salvage/salvage.h"

typedef struct {
    uint64_t *last_epochs;
    bool *unopened; /* by I/O handle: it is used while it is not open */
    bool workers_communicate, workers_have_gaps;
} findings;

typedef struct {
    trk_partners partners;
    bool workers_count; /* the gaps of any thread hide messages, and not only the master's */
    findings found;
} survey;

typedef struct {
    trk_partner_lane own;
    uint64_t epoch;
    uint32_t threads_in_gap;
    trk_map handles; /* how often each is open */
} survey_lane;

/* The bit of an event's tag. */
enum { AFTER_GAP = 1 };

/* Real traces leave RMA operations and file locks open, or close them twice. */
static bool is_incomplete(const trk_event_group *group)
{
    bool may_dangle = group->family == TRK_FAMILY_RMA_TRANSFER ||
                      group->family == TRK_FAMILY_RMA_LOCK || group->family == TRK_FAMILY_IO_LOCK;
    bool has_start =
        group->opener || trk_event_schema[group->last_kind].group.effect == TRK_STANDS_ALONE;

    return group->has_cut || trk_is_closed_wrongly(group) ||
           (!may_dangle && (!has_start || group->unclosed));
}

/* Only its completion says what a request was, or that it was cancelled. If a gap may have
 * swallowed that, the operations that were posted after it are in doubt. One that was posted in a
 * gap is among those that the gap has swallowed, so it is not counted. */
static void take_operation(const trk_lane *lane, const trk_operation *o, bool at_gap)
{
    survey_lane *s = lane->state;
    uint64_t tag = o->user[o->user[TRK_POSTING] ? TRK_POSTING : TRK_COMPLETION];
    bool in_doubt = at_gap && o->state == TRK_OPERATION_ABANDONED;
    trk_group_run run = trk_tag_run(tag, o->key, trk_partner_of(lane->defs, o));
    bool counts = trk_takes_place(o) && !in_doubt && !(o->unposted && run.value & AFTER_GAP) &&
                  (o->key.series == TRK_SERIES_OF_MESSAGES ||
                   trk_key_has_member(lane->defs, o->key, o->location));

    s->epoch += in_doubt;
    run.value = trk_pairing_value(s->epoch, TRK_UNPAIRED);
    if (counts)
        trk_partner_lane_add(&s->own, run);
    else if (o->state != TRK_OPERATION_CANCELLED)
        trk_partner_lane_give(&s->own, run.location, run.serial, TRK_UNPAIRED);
}

static void take_settled(const trk_lane *lane, bool at_gap)
{
    trk_partner_lane *own = lane->state;

    for (const trk_operation *o; (o = trk_requests_next(&own->requests));)
        take_operation(lane, o, at_gap);
    for (const trk_event_group *group; (group = trk_groups_next(&own->groups));)
        if (is_incomplete(group))
            trk_partner_lane_give(own, group->location, group->serial, TRK_INCOMPLETE);
}

/* A gap begins at its mark, and ends at the location's next grouped event. */
static void follow_gaps(const trk_lane *lane, const trk_event *ev)
{
    survey_lane *s = lane->state;
    bool *in_gap = (bool *)lane->slots + trk_slot(lane, ev);

    if (*in_gap == trk_is_gap(ev))
        return;
    if (!((survey *)lane->self)->workers_count &&
        lane->defs->ranks->thread_of[trk_location(ev)] != 0) {
        ((findings *)lane->results)->workers_have_gaps = true;
        return;
    }
    trk_requests_abandon(&s->own.requests);
    take_settled(lane, true);
    s->epoch++;
    *in_gap = trk_is_gap(ev);
    s->threads_in_gap = *in_gap ? s->threads_in_gap + 1 : s->threads_in_gap - 1;
}

static void act_on_handle(const trk_lane *lane, uint64_t handle, trk_effect effect)
{
    survey_lane *s = lane->state;
    uint64_t *open = trk_map_slot_for(&s->handles, handle);

    if (!trk_spill_expect(&s->own.spill, open))
        return;
    if (effect == TRK_OPENS)
        ++*open;
    else if (*open)
        *open -= effect == TRK_CLOSES;
    else
        trk_set_flag(&((findings *)lane->results)->unopened[handle]);
}

/* Threads pair by their number, which no gap puts in doubt. A creation needs its begin and the
 * reverse. A wait needs its end, but not the reverse. */
static void pair_thread(trk_partner_lane *own, const trk_event_group *group, trk_action action,
                        const uint64_t *fields)
{
    trk_group_run run =
        trk_tag_run(trk_group_tag(group, 0), trk_lifetime_key(action, fields), action.effect);

    run.value = trk_pairing_value(0, group->last_kind == TRK_EV_THREAD_END ? 0 : TRK_INCOMPLETE);
    trk_partner_lane_add(own, run);
}

static void take_grouped(const trk_lane *lane, const trk_batch *batch, const trk_event *ev)
{
    survey_lane *s = lane->state;
    trk_action lifetime = trk_event_schema[trk_kind(ev)].lifetime;
    const trk_event_group *group = trk_groups_take(&s->own.groups, batch, ev);

    if (!group)
        return;
    if (group->family == TRK_FAMILY_THREAD && !trk_names_nothing(lifetime, trk_fields(batch, ev)))
        pair_thread(&s->own, group, lifetime, trk_fields(batch, ev));
    if (trk_is_operation(trk_kind(ev))) {
        trk_requests_take(&s->own.requests, batch, ev,
                          trk_group_tag(group, s->epoch ? AFTER_GAP : 0));
        ((findings *)lane->results)->workers_communicate |=
            lane->defs->ranks->thread_of[trk_location(ev)] != 0;
    }
    take_settled(lane, s->threads_in_gap > 0);
}

static trk_status survey_batch(trk_lane *lane, trk_batch *batch)
{
    survey_lane *s = lane->state;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        trk_action lifetime = trk_event_schema[trk_kind(ev)].lifetime;
        if (trk_is_gap(ev) || (s->threads_in_gap && trk_is_grouped(trk_kind(ev))))
            follow_gaps(lane, ev);
        if (trk_kind(ev) == TRK_EV_IO_DUPLICATE_HANDLE)
            act_on_handle(lane, trk_fields(batch, ev)[0], TRK_OBSERVES);
        if (lifetime.family == TRK_FAMILY_IO_HANDLE)
            act_on_handle(lane, trk_key_field(lifetime, trk_fields(batch, ev)), lifetime.effect);
        if (trk_is_grouped(trk_kind(ev)))
            take_grouped(lane, batch, ev);
    }
    return trk_spill_check(&s->own.spill, lane->err);
}

static trk_status survey_finish(trk_lane *lane)
{
    survey_lane *s = lane->state;

    trk_requests_abandon(&s->own.requests);
    trk_groups_finish(&s->own.groups);
    take_settled(lane, s->threads_in_gap > 0);
    for (uint32_t slot = 0; slot < lane->count; slot++)
        ((findings *)lane->results)->last_epochs[lane->locations[slot]] =
            s->threads_in_gap ? TRK_NO_LAST_EPOCH : s->epoch;
    return trk_partner_lane_finish(&s->own, lane->err);
}

static void survey_end(trk_lane *lane)
{
    trk_map_free(&((survey_lane *)lane->state)->handles);
    trk_partner_lane_end(lane);
}

/* Finds the fates of the groups. A handle whose creation is lost was open from the start. */
static trk_status run_survey(trk_stage *stage, survey *s, trk_error *err)
{
    static const trk_reduction reductions[] = {
        TRK_REDUCE_BY(TRK_LOCATIONS, TRK_MAXIMUM, findings, last_epochs),
        TRK_REDUCE_BY(TRK_IO_HANDLES, TRK_UNION, findings, unopened),
        TRK_REDUCE(TRK_UNION, findings, workers_communicate),
        TRK_REDUCE(TRK_UNION, findings, workers_have_gaps),
        { 0 },
    };
    static const trk_stage_ops ops = { .order = TRK_BY_PROCESS,
                                       .lane_size = sizeof(survey_lane),
                                       .slot_size = sizeof(bool),
                                       .results = TRK_RESULTS(survey, found, reductions),
                                       .begin = trk_partner_lane_begin,
                                       .batch = survey_batch,
                                       .finish = survey_finish,
                                       .end = survey_end };
    trk_defs *defs = stage->defs;
    trk_status st = trk_partners_begin(&s->partners, stage->pipeline->input, err);

    if (st == TRK_OK)
        st = trk_pipeline_survey(stage->pipeline, &ops, s, err);

    trk_pairing pairing = { stage->input_defs, s->found.last_epochs, { 0 } };
    st = trk_partners_resolve(&s->partners, st, trk_pair_series, &pairing, &stage->groups, err);
    for (uint32_t handle = 0; st == TRK_OK && handle < trk_defs_count(defs, TRK_IO_HANDLES);
         handle++)
        if (s->found.unopened[handle])
            trk_precreate_handle(defs, handle, TRK_IO_ACCESS_READ_WRITE, 0);
    trk_vec_free(&pairing.members);
    free(s->found.last_epochs);
    free(s->found.unopened);
    return st;
}

/* Only the masters' gaps hide messages, unless some other thread communicates, or has a gap and is
 * needed to explain the counts. */
static trk_status counterparts_prepare(trk_stage *stage, trk_error *err)
{
    survey first = { .workers_count = false }, second = { .workers_count = true };

    TRK_TRY(trk_stage_copy_defs(stage, err));
    TRK_TRY(run_survey(stage, &first, err));
    if (first.found.workers_have_gaps && (first.found.workers_communicate ||
                                          trk_group_table_values(stage->groups) & TRK_UNEXPLAINED))
        TRK_TRY(run_survey(stage, &second, err));
    return TRK_OK;
}

static trk_status counterparts_batch(trk_lane *lane, trk_batch *batch)
{
    trk_group_lane *known = lane->state;
    size_t kept = 0;

    for (trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        const trk_event_group *group = trk_group_lane_take(known, lane, batch, ev);
        bool goes = group ? group->user & TRK_UNPAIRED : trk_is_gap(ev);
        if (group && group->user & TRK_INCOMPLETE)
            trk_cut(ev);
        lane->lost += group && (goes || trk_is_cut(ev));
        if (!goes)
            batch->events[kept++] = *ev;
    }
    batch->count = kept;
    return trk_spill_check(&known->spill, lane->err);
}

trk_status trk_salvage_counterparts(trk_pipeline *pipeline, trk_error *err)
{
    static const trk_stage_ops ops = { .order = TRK_BY_PROCESS,
                                       .size = sizeof(trk_stage),
                                       .lane_size = sizeof(trk_group_lane),
                                       .slot_size = sizeof(trk_group_cursor),
                                       .prepare = counterparts_prepare,
                                       .begin = trk_group_lane_begin,
                                       .batch = counterparts_batch,
                                       .end = trk_group_lane_end,
                                       .loss =
                                           "events whose counterparts are missing or in doubt" };

    TRK_TRY(trk_pipeline_add(pipeline, &ops, NULL, err));

    const trk_stage *stage = trk_input_stage(pipeline->input);
    return trk_group_table_values(stage->groups) & TRK_INCOMPLETE
               ? trk_salvage_repair(pipeline, err)
               : TRK_OK;
}
