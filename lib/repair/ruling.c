#include "lib/repair/ruling.h"

/* The trails of a round get this part of the memory budget. */
enum { TRAIL_SHARE = 64 };

typedef struct {
    trk_ruling *ruling;
    bool first;
    _Atomic int64_t *room; /* for trails */
    trk_poll poll;
    bool again;
    uint64_t horizon; /* when the last link with an unmarked event was settled */
} survey_round;

typedef struct {
    trk_sharing sharing;
    survey_round round; /* this lane's part */
    uint64_t now;
    bool loses[TRK_LINK_FAMILIES];
} survey_lane;

static bool shares_a_cut(const survey_lane *s, const trk_link *link)
{
    for (unsigned i = 0; i < link->share_count; i++) {
        const trk_ordinals *decided = s->round.poll.ballots.items[link->shares[i].series].decided;
        if (decided && trk_ordinals_has(decided, link->shares[i].ordinal))
            return true;
    }
    return false;
}

static void judge(trk_links *links, const trk_link *link)
{
    survey_lane *s = (survey_lane *)links;
    bool cut = link->marked || link->condemned || link->inherits_cut || shares_a_cut(s, link);

    if (link->unmarked)
        s->round.horizon = TRK_MAX(s->round.horizon, s->now);
    /* Transfers that never complete have nothing but an id in common. */
    if (link->added_to && link->depth)
        return;
    if (cut && link->unmarked && !link->condemned) {
        links->failed |=
            !trk_ordinals_add(&s->round.ruling->condemned[link->location], link->serial);
        s->loses[trk_link_rules[link->last_kind].family] = true;
        s->round.again |= link->is_needed;
    }
    /* Later rounds end at the horizon, so they may miscount the links that are marked. */
    if (link->marked && !s->round.first)
        return;
    if (!cut && link->share_count == 1 && !link->is_needed)
        trk_poll_trace(&s->round.poll, link, s->round.room);
    else
        for (unsigned i = 0; i < link->share_count; i++)
            trk_poll_vote(&s->round.poll, link->shares[i], cut);
}

static uint32_t number_series(trk_sharing *sharing, const trk_series_key *key)
{
    survey_round *round = &((survey_lane *)sharing)->round;
    size_t known = round->poll.ballots.count;
    uint32_t number = trk_poll_series(&round->poll, key);

    if (number == known)
        round->poll.ballots.items[number].decided = trk_poll_cuts(&round->ruling->decided, key);
    return number;
}

/* An origin has the status flags in its low half. Above them is the mode, or the duplicated handle.
 * Of several the greatest counts, so that the order of lanes does not matter. */
#define CREATED ((uint64_t)2 << 62)
#define DUPLICATED ((uint64_t)1 << 62)
enum { ORIGIN_MASK = (1 << 30) - 1 };

static void note_origin(trk_ruling *ruling, uint64_t handle, uint64_t how, uint64_t source,
                        uint64_t status)
{
    uint64_t origin = how | (source & ORIGIN_MASK) << 32 | (uint32_t)status, old = 0;

    if (handle < trk_defs_count(ruling->defs, TRK_IO_HANDLES))
        while (old < origin &&
               !atomic_compare_exchange_weak(&ruling->origins[handle], &old, origin))
            continue;
}

static void inherit(survey_lane *s, trk_link *link, const trk_event *ev)
{
    trk_link_family needs = trk_link_rules[trk_kind(ev)].needs;
    trk_link *around = needs ? trk_links_around(&s->sharing.links, needs, trk_location(ev)) : NULL;

    if (around && (around->marked || around->condemned))
        link->inherits_cut = true;
    else if (around && !link->marked)
        around->is_needed = true;
}

static void take_event(survey_lane *s, const trk_batch *batch, const trk_event *ev)
{
    const uint64_t *fields = trk_fields(batch, ev);

    s->now = ev->time;
    s->loses[trk_link_rules[trk_kind(ev)].family] |= trk_is_cut(ev);
    if (trk_kind(ev) == TRK_EV_IO_CREATE_HANDLE)
        note_origin(s->round.ruling, fields[0], CREATED, fields[1], fields[3]);
    if (trk_kind(ev) == TRK_EV_IO_DUPLICATE_HANDLE)
        note_origin(s->round.ruling, fields[1], DUPLICATED, fields[0], fields[2]);

    trk_link *link = trk_sharing_step(&s->sharing, batch, ev);
    if (link) {
        inherit(s, link, ev);
        trk_links_release(&s->sharing.links, link);
    }
}

static trk_status check_memory(const survey_lane *s, trk_error *err)
{
    return trk_sharing_failed(&s->sharing) || s->round.poll.failed ? trk_fail_memory(err) : TRK_OK;
}

static trk_status survey_begin(trk_lane *lane)
{
    const survey_round *round = lane->self;
    survey_lane *s = lane->state;

    s->round =
        (survey_round){ .ruling = round->ruling, .first = round->first, .room = round->room };
    s->sharing.links = (trk_links){ .defs = round->ruling->defs,
                                    .slots = lane->count,
                                    .slot_of = lane->slot_of,
                                    .condemned = round->ruling->condemned,
                                    .settled = judge };
    s->sharing.number_series = number_series;
    return TRK_OK;
}

static trk_status survey_batch(trk_lane *lane, trk_batch *batch)
{
    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++)
        if (trk_is_wide(ev) && trk_is_linked(trk_kind(ev)))
            take_event(lane->state, batch, ev);
    return check_memory(lane->state, lane->err);
}

static trk_status survey_finish(trk_lane *lane)
{
    survey_lane *s = lane->state;

    s->now = UINT64_MAX;
    trk_sharing_finish(&s->sharing);
    return check_memory(s, lane->err);
}

static trk_status survey_gather(trk_lane *lane)
{
    survey_round *round = lane->self;
    const survey_lane *s = lane->state;

    round->again |= s->round.again;
    round->horizon = TRK_MAX(round->horizon, s->round.horizon);
    round->ruling->has_stragglers |= s->sharing.links.has_stragglers;
    for (unsigned family = 0; family < TRK_LINK_FAMILIES; family++)
        round->ruling->loses[family] |= s->loses[family];
    trk_poll_add(&round->poll, &s->round.poll, false);
    return trk_lane_status(lane, round->poll.failed);
}

static void survey_combine(void *self, trk_reduce_buffer *buffer)
{
    survey_round *round = self;
    static const trk_reduction of_round[] = { TRK_REDUCE(TRK_UNION, survey_round, again),
                                              TRK_REDUCE(TRK_MAXIMUM, survey_round, horizon),
                                              { 0 } };
    static const trk_reduction of_ruling[] = { TRK_REDUCE(TRK_UNION, trk_ruling, has_stragglers),
                                               TRK_REDUCE(TRK_UNION, trk_ruling, loses),
                                               TRK_REDUCE_BY(TRK_IO_HANDLES, TRK_MAXIMUM,
                                                             trk_ruling, origins),
                                               { 0 } };

    trk_combine_results(buffer, of_round, round, NULL);
    trk_combine_results(buffer, of_ruling, round->ruling, round->ruling->defs);
    trk_poll_combine(&round->poll, buffer);
}

static void survey_end(trk_lane *lane)
{
    survey_lane *s = lane->state;

    trk_sharing_free(&s->sharing);
    trk_poll_free(&s->round.poll);
}

static trk_status hold_round(survey_round *round, trk_pipeline *pipeline, trk_pass pass,
                             trk_error *err)
{
    static const trk_stage_ops consumer = { .order = TRK_BY_PROCESS,
                                            .lane_size = sizeof(survey_lane),
                                            .begin = survey_begin,
                                            .batch = survey_batch,
                                            .finish = survey_finish,
                                            .gather = survey_gather,
                                            .end = survey_end,
                                            .combine = survey_combine };
    trk_status st = trk_pipeline_pass(pipeline, pass, &consumer, round, err);

    if (st == TRK_OK) {
        round->again |= !trk_poll_settle(&round->poll, round->ruling->condemned);
        trk_poll_add(&round->ruling->decided, &round->poll, true);
        st = round->ruling->decided.failed ? trk_fail_memory(err) : TRK_OK;
    }
    trk_poll_free(&round->poll);
    return st;
}

trk_status trk_ruling_find(trk_ruling *ruling, trk_pipeline *pipeline, trk_error *err)
{
    const trk_defs *defs = pipeline->input->defs;
    trk_pass pass = TRK_SURVEY;

    ruling->defs = defs;
    ruling->condemned = trk_zeroed(trk_defs_count(defs, TRK_LOCATIONS), sizeof(trk_ordinals));
    ruling->origins = trk_zeroed(trk_defs_count(defs, TRK_IO_HANDLES), sizeof *ruling->origins);
    if (!ruling->condemned || !ruling->origins)
        return trk_fail_memory(err);
    for (bool first = true, again = true; again; first = false) {
        _Atomic int64_t room = (int64_t)(pipeline->ctx->memory / TRAIL_SHARE);
        survey_round round = { .ruling = ruling, .first = first, .room = &room };
        TRK_TRY(hold_round(&round, pipeline, pass, err));
        pass.cuts_until = round.horizon;
        again = round.again;
    }
    return TRK_OK;
}

bool trk_ruling_cuts_life(const trk_ruling *ruling, trk_link_family family, uint32_t ref)
{
    const trk_ordinals *cut =
        trk_poll_cuts(&ruling->decided, &(trk_series_key){ .family = family });

    return cut && trk_ordinals_has(cut, ref);
}

bool trk_ruling_handle_state(const trk_ruling *ruling, uint32_t handle, uint64_t *mode,
                             uint64_t *status)
{
    uint32_t handles = trk_defs_count(ruling->defs, TRK_IO_HANDLES);
    uint64_t origin = ruling->origins[handle];

    *status = (uint32_t)origin;
    *mode = TRK_IO_ACCESS_READ_WRITE;
    if (!origin)
        return false;
    for (uint32_t steps = 0; origin & DUPLICATED && steps < handles; steps++) {
        handle = origin >> 32 & ORIGIN_MASK;
        origin = handle < handles ? ruling->origins[handle] : 0;
    }
    if (origin & CREATED)
        *mode = origin >> 32 & ORIGIN_MASK;

    const trk_def_vec *details = &ruling->defs->tables[TRK_DETAILS];
    for (size_t i = 0; !origin && i < details->count; i++)
        if (details->items[i].kind == TRK_DEF_IO_HANDLE_STATE &&
            details->items[i].words[0] == handle)
            *mode = details->items[i].words[1];
    return true;
}

void trk_ruling_free(trk_ruling *ruling)
{
    for (uint32_t i = 0; ruling->condemned && i < trk_defs_count(ruling->defs, TRK_LOCATIONS); i++)
        trk_vec_free(&ruling->condemned[i]);
    free(ruling->condemned);
    free(ruling->origins);
    trk_poll_free(&ruling->decided);
}
