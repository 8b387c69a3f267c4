/* The cut set is the event groups that have to go although no filter has marked all their events.
 * A group goes if one of its events is marked, if a partner in its message, its collective or its
 * thread team goes, or if the group around it goes.
 *
 * In a round of the survey, every group tells the series that it is part of whether it is cut. If
 * one partner of a message, a collective or a team is, the others join the cut set.
 *
 * A group that joins in this way may take more with it: the tasks of a team, the communicator that
 * a collective creates, or whatever else a thread is tied to. Then there is another round.
 * Messages, collectives and teams depend on nothing else, so the first round settles them. */
#include "lib/order/partners.h"
#include "lib/repair/lifetimes.h"
#include "lib/repair/stages.h"

/* The bits of a group's user word, of its runs, and of its value in the table. */
enum {
    CUT = 1,
    SPREADS = 2, /* other groups go if it does */
    KNOWN = 4    /* an earlier round has put it into the set */
};

typedef struct {
    trk_cut_set set;
    uint64_t horizon; /* when the last group with an unmarked event ended */
    trk_lifetimes lifetimes;
} findings;

typedef struct {
    trk_partners partners;
    trk_group_table *known;       /* NULL in the first round */
    trk_spill_array cut_ordinals; /* of the series at hand, a bit each */
    findings found;
} survey_round;

/* The state of a group so far, as the bits CUT and SPREADS. */
static uint64_t state_of(const trk_event_group *group)
{
    return (group->user & (CUT | SPREADS)) | (group->has_cut ? CUT : 0) |
           (group->key_count > 1 ? SPREADS : 0);
}

/* The partners need to know only that a group is cut, not which one it is. So cut groups lose their
 * names here, and all fit into one run. */
static void tell_partners(trk_partner_lane *own, trk_group_run run)
{
    if (run.value & CUT) {
        run.location = run.serial = 0;
        run.value = CUT;
    }
    trk_partner_lane_add(own, run);
}

static void take_operation(const trk_lane *lane, const trk_operation *o)
{
    uint64_t latest = o->user[o->user[TRK_COMPLETION] ? TRK_COMPLETION : TRK_POSTING];

    if (trk_takes_place(o))
        tell_partners(lane->state, trk_tag_run(latest, o->key, trk_partner_of(lane->defs, o)));
}

/* A team has each of its threads as a partner. A lifetime is a series of one, with every group that
 * opens or closes it as a partner. */
static void take_key(const trk_lane *lane, const trk_event_group *group, trk_match_key key)
{
    uint64_t tag = trk_group_tag(group, state_of(group));
    trk_group_run run = trk_tag_run(tag, key, tag);

    if (key.series == TRK_SERIES_OF_TEAMS) {
        if (((survey_round *)lane->self)->known)
            return;
        run.partner = group->location;
        run.ordinal = group->team_ordinal;
    } else if (run.value & CUT) {
        trk_lifetimes_cut(&((findings *)lane->results)->lifetimes, lane->defs, key);
    }
    tell_partners(lane->state, run);
}

static void end_group(const trk_lane *lane, const trk_event_group *group, uint64_t now)
{
    findings *found = lane->results;
    uint64_t state = state_of(group);

    if (group->has_uncut)
        found->horizon = TRK_MAX(found->horizon, now);
    /* Transfers that never complete have nothing but an id in common. */
    if (group->reopened && group->unclosed)
        return;
    if (state & CUT && group->has_uncut) {
        trk_partner_lane_give(lane->state, group->location, group->serial,
                              group->user & KNOWN ? CUT : state);
        found->set.loses[group->family] = true;
    }
    for (unsigned i = 0; i < group->key_count; i++)
        take_key(lane, group, group->keys[i]);
}

static void take_settled(const trk_lane *lane, uint64_t now)
{
    trk_partner_lane *own = lane->state;

    for (const trk_event_group *group; (group = trk_groups_next(&own->groups));)
        end_group(lane, group, now);
    for (const trk_operation *o; (o = trk_requests_next(&own->requests));)
        take_operation(lane, o);
}

static void take_event(const trk_lane *lane, const trk_batch *batch, const trk_event *ev)
{
    const survey_round *round = lane->self;
    trk_partner_lane *own = lane->state;
    findings *found = lane->results;
    trk_event_group *group = trk_groups_take(&own->groups, batch, ev);

    found->set.loses[trk_event_schema[trk_kind(ev)].group.family] |= trk_is_cut(ev);
    if (!group)
        return;
    if (group->is_new && trk_group_value(round->known, lane, group, &own->spill))
        group->user = CUT | KNOWN;
    found->set.has_late_transfers |= trk_is_late_transfer(group);
    if (group->family == TRK_FAMILY_IO_HANDLE)
        trk_lifetimes_take(&found->lifetimes, lane->defs, batch, ev);

    trk_event_group *around = trk_groups_enclosing(&own->groups, ev);
    if (around && state_of(around) & CUT)
        group->user |= CUT;
    else if (around && !group->has_cut)
        around->user |= SPREADS;

    if (!round->known && trk_is_operation(trk_kind(ev)))
        trk_requests_take(&own->requests, batch, ev, trk_group_tag(group, state_of(group)));
    take_settled(lane, ev->time);
}

static trk_status survey_batch(trk_lane *lane, trk_batch *batch)
{
    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++)
        if (trk_is_wide(ev) && trk_is_grouped(trk_kind(ev)))
            take_event(lane, batch, ev);
    return trk_spill_check(&((trk_partner_lane *)lane->state)->spill, lane->err);
}

static trk_status survey_finish(trk_lane *lane)
{
    trk_partner_lane *own = lane->state;

    trk_groups_finish(&own->groups);
    trk_requests_abandon(&own->requests);
    take_settled(lane, UINT64_MAX);
    return trk_partner_lane_finish(own, lane->err);
}

static uint64_t *word_of(survey_round *round, uint64_t ordinal)
{
    return trk_spill_at(&round->cut_ordinals, ordinal / 64);
}

/* Sets the bits of the ordinals that any partner has cut, as far as `end`. */
static void collect_cuts(survey_round *round, trk_partners *series, uint64_t end)
{
    for (uint64_t ordinal = 0; ordinal < end; ordinal += 64)
        *word_of(round, ordinal) = 0;
    for (uint64_t i = 0; i < series->count; i++) {
        trk_group_run run = trk_partners_run(series, i);
        uint64_t stop = run.value & CUT ? TRK_MIN(run.ordinal + run.count, end) : 0;
        for (uint64_t at = run.ordinal; at < stop; at = (at | 63) + 1)
            *word_of(round, at) |= UINT64_MAX >> (64 - TRK_MIN(stop - at, 64)) << at % 64;
    }
}

static void resolve_series(void *self, trk_partners *series)
{
    uint64_t uncut_end = 0;

    for (uint64_t i = 0; i < series->count; i++) {
        trk_group_run run = trk_partners_run(series, i);
        if (!(run.value & CUT))
            uncut_end = TRK_MAX(uncut_end, run.ordinal + run.count);
    }
    collect_cuts(self, series, uncut_end);
    for (uint64_t i = 0; i < series->count; i++) {
        trk_group_run run = trk_partners_run(series, i);
        for (uint64_t k = 0; !(run.value & CUT) && k < run.count; k++)
            if (*word_of(self, run.ordinal + k) >> (run.ordinal + k) % 64 & 1)
                trk_partners_give(series, &run, k, run.value | CUT);
    }
}

static trk_status survey(survey_round *round, trk_stage *stage, trk_pass pass, trk_error *err)
{
    static const trk_reduction reductions[] = {
        TRK_REDUCE(TRK_UNION, findings, set),
        TRK_REDUCE(TRK_MAXIMUM, findings, horizon),
        TRK_REDUCE_BY(TRK_COMMS, TRK_UNION, findings, lifetimes.cut_comms),
        TRK_REDUCE_BY(TRK_RMA_WINS, TRK_UNION, findings, lifetimes.cut_windows),
        TRK_REDUCE_BY(TRK_IO_HANDLES, TRK_UNION, findings, lifetimes.cut_handles),
        TRK_REDUCE_BY(TRK_IO_HANDLES, TRK_MAXIMUM, findings, lifetimes.origins),
        { 0 },
    };
    static const trk_stage_ops ops = { .order = TRK_BY_PROCESS,
                                       .lane_size = sizeof(trk_partner_lane),
                                       .slot_size = sizeof(trk_group_cursor),
                                       .results = TRK_RESULTS(survey_round, found, reductions),
                                       .begin = trk_partner_lane_begin,
                                       .batch = survey_batch,
                                       .finish = survey_finish,
                                       .end = trk_partner_lane_end };
    trk_status st = trk_partners_begin(&round->partners, stage->pipeline->input, err);

    round->cut_ordinals = TRK_SPILL_ARRAY(&round->partners.spill, uint64_t);
    if (st == TRK_OK)
        st = trk_pipeline_pass(stage->pipeline, pass, &ops, round, err);
    st = trk_partners_resolve(&round->partners, st, resolve_series, round, &stage->groups, err);
    trk_spill_array_free(&round->cut_ordinals);
    return st;
}

trk_status trk_cut_set_find(trk_cut_set *set, trk_stage *stage, trk_error *err)
{
    trk_pass pass = TRK_SURVEY;
    trk_status st;

    do {
        survey_round round = { .known = stage->groups, .found.set = *set };
        if ((st = survey(&round, stage, pass, err)) == TRK_OK)
            trk_lifetimes_extend(&round.found.lifetimes, stage->defs);
        trk_lifetimes_free(&round.found.lifetimes);
        *set = round.found.set;
        pass.cuts_until = round.found.horizon;
    } while (st == TRK_OK && trk_group_table_values(stage->groups) & SPREADS);
    return st;
}
