/* One survey counts what each process has of each channel and series, and a second judges each
 * link (lib/track/links.h). One that cannot be paired is removed here, which brings the counts of
 * all partners back into step. One that lacks an event of its own is only marked, and the repair
 * of the filters removes it with its partners. A lane is one process. */
#include "lib/track/links.h"
#include "lib/salvage/pairing.h"
#include "lib/salvage/stages.h"

/* In trk_post.user. */
enum { POST_LINK, POST_UNCOUNTED };

typedef struct {
    trk_stage stage;
    trk_pairing pairing;
    bool judging;                   /* the counts are complete */
    trk_ordinals *removed, *marked; /* by location */
    atomic_bool *unopened;          /* by I/O handle: it is used while it is not open */
    /* Only the masters' gaps hide messages, unless some other thread communicates, or has a gap
     * and is needed to explain the counts. */
    atomic_bool workers_communicate, workers_have_gaps;
    bool workers_count;
} links_stage;

typedef struct {
    /* Of a link, `inherits_cut` means "remove", `is_needed` that it has its first event, and
     * `share_count` is the kind of that event. */
    trk_links links;
    links_stage *stage;
    uint32_t process;
    trk_messages messages;
    trk_collectives collectives;
    trk_roll roll;
    bool *in_gap; /* by slot */
    uint32_t threads_in_gap;
    trk_map handles; /* how often each is open */
    uint64_t dropped;
} links_lane;

/* Real traces leave RMA operations and file locks open, or close them twice. */
static bool must_be_whole(const trk_link *link)
{
    unsigned family = trk_link_rules[link->last_kind].family;

    return family != TRK_LINK_RMA_TRANSFER && family != TRK_LINK_RMA_LOCK &&
           family != TRK_LINK_IO_LOCK;
}

static void judge(trk_links *links, const trk_link *link)
{
    links_stage *l = ((links_lane *)links)->stage;
    bool broken = link->marked || (must_be_whole(link) && (!link->is_needed || link->depth));

    if (l->judging && (link->inherits_cut || broken))
        links->failed |= !trk_ordinals_add(
            &(link->inherits_cut ? l->removed : l->marked)[link->location], link->serial);
}

static uint64_t hash_words(uint64_t a, uint64_t b, uint64_t c)
{
    return trk_hash_u64(trk_hash_u64(trk_hash_u64(a) ^ b) ^ c);
}

static trk_party pair_party(uint64_t name, unsigned side)
{
    return (trk_party){ name, side, { .family = TRK_NONE } };
}

/* Counts one more for the party, and says whether it has its partners. */
static bool is_paired(links_lane *s, trk_party party)
{
    uint64_t ordinal = trk_roll_count(&s->roll, &party);

    return !s->stage->judging || trk_pairing_keeps(&s->stage->pairing, &party, ordinal);
}

/* An operation that was posted in a gap is one of those that the gap has swallowed. */
static void attach(links_lane *s, trk_post *post, trk_link *link, bool lacks_start)
{
    if (post && !post->user[POST_LINK]) {
        post->user[POST_LINK] = (uint64_t)(link - s->links.pool.items) + 1;
        post->user[POST_UNCOUNTED] = lacks_start && s->roll.epoch;
        link->holds++;
    }
}

static void detach(links_lane *s, const trk_post *post, trk_party party, uint64_t ordinal)
{
    bool counts = ordinal != TRK_NO_ORDINAL && !post->user[POST_UNCOUNTED];
    bool stays = counts ? is_paired(s, party) : post->state == TRK_POST_CANCELLED;

    if (post->user[POST_LINK]) {
        trk_link *link = &s->links.pool.items[post->user[POST_LINK] - 1];
        link->inherits_cut |= !stays;
        trk_links_release(&s->links, link);
    }
}

static bool is_member(const trk_defs *defs, const trk_collective *call)
{
    const trk_def *comm = trk_defs_get(defs, TRK_COMMS, trk_series_comm(defs, call->series));

    if (call->series.process != TRK_NONE || call->ordinal == TRK_NO_ORDINAL)
        return true;
    for (size_t at = TRK_COMM_GROUP;
         comm && at <= TRK_COMM_GROUP + (size_t)(comm->kind == TRK_DEF_INTER_COMM); at++)
        if (trk_group_position(defs->ranks, comm->words[at], call->location) != TRK_NONE)
            return true;
    return false;
}

/* Only its completion says what a request was, or that it was cancelled. If a gap may have
 * swallowed that, those that were posted after it are in doubt. */
static void take_settled(links_lane *s, bool at_gap)
{
    for (const trk_end *end; (end = trk_messages_next(&s->messages));) {
        trk_channel c = end->channel;
        uint64_t name =
            hash_words(0, (uint64_t)c.comm << 32 | c.tag, (uint64_t)c.sender << 32 | c.receiver);
        bool in_doubt = at_gap && end->post.state == TRK_POST_ABANDONED;
        s->roll.epoch += in_doubt;
        detach(s, &end->post, pair_party(name, end->side),
               in_doubt ? TRK_NO_ORDINAL : end->ordinal);
    }
    for (const trk_collective *call;
         (call = trk_collectives_next(&s->collectives, s->links.defs));) {
        trk_series series = call->series;
        uint64_t name = hash_words(1 + series.family, series.scope, series.process);
        s->roll.epoch += at_gap && call->post.state == TRK_POST_ABANDONED;
        detach(s, &call->post, (trk_party){ name, s->process, series },
               is_member(s->links.defs, call) ? call->ordinal : TRK_NO_ORDINAL);
    }
}

static void settle_all(links_lane *s, bool at_gap)
{
    trk_messages_finish(&s->messages);
    trk_collectives_finish(&s->collectives);
    take_settled(s, at_gap);
    s->links.failed |= s->messages.failed || s->collectives.failed;
    trk_messages_free(&s->messages);
    trk_collectives_free(&s->collectives);
    s->messages = (trk_messages){ 0 };
    s->collectives = (trk_collectives){ 0 };
}

static bool is_master(const links_lane *s, const trk_event *ev)
{
    return s->links.defs->ranks->processes[s->process].master == trk_location(ev);
}

/* For a gap's mark, or the first linked event after it. */
static void cross_edge(links_lane *s, bool *in_gap, const trk_event *ev)
{
    if (*in_gap == trk_is_gap(ev))
        return;
    if (!s->stage->workers_count && !is_master(s, ev)) {
        s->stage->workers_have_gaps = true;
        return;
    }
    settle_all(s, true);
    s->roll.epoch++;
    *in_gap = trk_is_gap(ev);
    s->threads_in_gap = *in_gap ? s->threads_in_gap + 1 : s->threads_in_gap - 1;
}

/* A creation needs its begin and the reverse. A wait needs its end, but not the reverse. */
static void pair_threads(links_lane *s, trk_link *link, trk_event_kind kind, const uint64_t *fields)
{
    bool starts = kind == TRK_EV_THREAD_CREATE || kind == TRK_EV_THREAD_BEGIN;
    bool own = kind == TRK_EV_THREAD_BEGIN || kind == TRK_EV_THREAD_END;
    uint64_t contingent = fields[TRK_THREAD_CONTINGENT], sequence = fields[TRK_THREAD_SEQUENCE];
    trk_party party = pair_party(hash_words(UINT64_MAX - starts, contingent, sequence), own);
    uint64_t epoch = s->roll.epoch;

    if (sequence == UINT64_MAX || contingent == TRK_NONE)
        return;
    /* These pair by their number, which no gap puts in doubt. */
    s->roll.epoch = 0;
    link->marked |= !is_paired(s, party) && kind != TRK_EV_THREAD_END;
    s->roll.epoch = epoch;
}

static void change_handle(links_lane *s, uint64_t handle, int change)
{
    uint64_t *open = trk_map_slot_for(&s->handles, handle);

    s->links.failed |= !open;
    if (open && (*open || change > 0))
        *open += (uint64_t)change;
    else if (open)
        s->stage->unopened[handle] = true;
}

static void follow_handles(links_lane *s, trk_event_kind kind, const uint64_t *fields)
{
    if (kind == TRK_EV_IO_DELETE_FILE || trk_link_rules[kind].role > TRK_NESTS)
        return;
    change_handle(s, fields[0],
                  (kind == TRK_EV_IO_CREATE_HANDLE) - (kind == TRK_EV_IO_DESTROY_HANDLE));
    if (kind == TRK_EV_IO_DUPLICATE_HANDLE)
        change_handle(s, fields[1], 1);
}

/* Requests of all kinds share their ids. */
static const uint8_t completes[TRK_EV_COUNT] = {
    [TRK_EV_MPI_ISEND_COMPLETE] = TRK_EV_MPI_ISEND,
    [TRK_EV_MPI_IRECV] = TRK_EV_MPI_IRECV_REQUEST,
    [TRK_EV_NON_BLOCKING_COLLECTIVE_COMPLETE] = TRK_EV_NON_BLOCKING_COLLECTIVE_REQUEST,
};

static void take_link(links_lane *s, const trk_batch *batch, const trk_event *ev)
{
    const trk_defs *defs = s->links.defs;
    trk_event_kind kind = trk_kind(ev);
    trk_link *link = trk_links_step(&s->links, batch, ev);

    if (!link)
        return;
    if (trk_link_rules[kind].role <= TRK_ADDS || kind == TRK_EV_THREAD_TASK_CREATE ||
        kind == TRK_EV_OMP_TASK_CREATE) {
        link->is_needed = true;
        link->share_count = (uint8_t)kind;
    }
    link->marked |= completes[kind] && completes[kind] != link->share_count;
    if (trk_link_rules[kind].family == TRK_LINK_THREAD)
        pair_threads(s, link, kind, trk_fields(batch, ev));
    if (trk_messages_heed(kind) || trk_collectives_heed(kind)) {
        trk_message_step message = trk_messages_step(&s->messages, defs, batch, ev);
        trk_collective_step collective = trk_collectives_step(&s->collectives, defs, batch, ev);
        attach(s, (trk_post *)message.end, link, message.unknown);
        attach(s, (trk_post *)collective.call, link, collective.unknown);
        take_settled(s, s->threads_in_gap > 0);
        if (!s->stage->workers_communicate && !is_master(s, ev))
            s->stage->workers_communicate = true;
    }
    trk_links_release(&s->links, link);
}

static trk_status check_memory(const links_lane *s, trk_error *err)
{
    bool failed = s->links.failed || s->roll.failed || s->messages.failed || s->collectives.failed;

    return failed ? trk_fail_memory(err) : TRK_OK;
}

static trk_status survey_begin(trk_lane *lane)
{
    links_lane *s = lane->state;
    const trk_defs *defs = lane->defs;

    s->stage = lane->self;
    s->process = defs->ranks->process_of[lane->locations[0]];
    s->links = (trk_links){
        .defs = defs, .slots = lane->count, .slot_of = lane->slot_of, .settled = judge
    };
    s->in_gap = trk_zeroed(lane->count, sizeof *s->in_gap);
    return s->in_gap ? TRK_OK : trk_fail_memory(lane->err);
}

static trk_status survey_batch(trk_lane *lane, trk_batch *batch)
{
    links_lane *s = lane->state;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        if (trk_is_gap(ev) || (s->threads_in_gap && trk_is_linked(trk_kind(ev))))
            cross_edge(s, &s->in_gap[trk_slot(lane, ev)], ev);
        if (trk_event_schema[trk_kind(ev)].classes & TRK_CLASS_IO)
            follow_handles(s, trk_kind(ev), trk_fields(batch, ev));
        if (trk_is_linked(trk_kind(ev)))
            take_link(s, batch, ev);
    }
    return check_memory(s, lane->err);
}

static trk_status survey_finish(trk_lane *lane)
{
    settle_all(lane->state, ((links_lane *)lane->state)->threads_in_gap > 0);
    trk_links_finish(lane->state);
    return check_memory(lane->state, lane->err);
}

static trk_status survey_gather(trk_lane *lane)
{
    links_stage *l = lane->self;
    const links_lane *s = lane->state;

    return l->judging || trk_pairing_add(&l->pairing, s->links.defs, &s->roll, !s->threads_in_gap)
               ? TRK_OK
               : trk_fail_memory(lane->err);
}

static void free_lane(trk_lane *lane)
{
    links_lane *s = lane->state;

    trk_links_free(&s->links);
    trk_messages_free(&s->messages);
    trk_collectives_free(&s->collectives);
    trk_roll_free(&s->roll);
    trk_map_free(&s->handles);
    free(s->in_gap);
}

/* A handle whose creation is lost was open from the start. */
static trk_status precreate_handles(links_stage *l, trk_error *err)
{
    trk_defs *defs = l->stage.defs = trk_defs_copy(l->stage.input_defs);

    if (!defs)
        return trk_fail_memory(err);
    for (uint32_t handle = 0; handle < trk_defs_count(defs, TRK_IO_HANDLES); handle++) {
        uint64_t *flags = &defs->tables[TRK_IO_HANDLES].items[handle].words[TRK_HANDLE_FLAGS];
        if (!l->unopened[handle] || *flags & TRK_IO_HANDLE_FLAG_PRE_CREATED)
            continue;
        *flags |= TRK_IO_HANDLE_FLAG_PRE_CREATED;
        trk_defs_emit(defs, TRK_DEF_IO_HANDLE_STATE, 0, handle, TRK_IO_ACCESS_READ_WRITE, 0);
    }
    return trk_defs_seal(defs, err);
}

static trk_status links_prepare(trk_stage *stage, trk_error *err)
{
    static const trk_stage_ops survey = { .order = TRK_BY_PROCESS,
                                          .lane_size = sizeof(links_lane),
                                          .begin = survey_begin,
                                          .batch = survey_batch,
                                          .finish = survey_finish,
                                          .gather = survey_gather,
                                          .end = free_lane };
    links_stage *l = (links_stage *)stage;
    uint32_t locations = trk_defs_count(stage->input_defs, TRK_LOCATIONS);

    l->removed = trk_zeroed(locations, sizeof *l->removed);
    l->marked = trk_zeroed(locations, sizeof *l->marked);
    l->unopened =
        trk_zeroed(trk_defs_count(stage->input_defs, TRK_IO_HANDLES), sizeof *l->unopened);
    if (!l->removed || !l->marked || !l->unopened)
        return trk_fail_memory(err);
    TRK_TRY(trk_pipeline_survey(stage->pipeline, &survey, l, err));
    if (l->workers_have_gaps && (l->workers_communicate || l->pairing.has_unexplained_loss)) {
        trk_pairing_free(&l->pairing);
        l->pairing = (trk_pairing){ 0 };
        l->workers_count = true;
        TRK_TRY(trk_pipeline_survey(stage->pipeline, &survey, l, err));
    }
    l->judging = true;
    TRK_TRY(trk_pipeline_survey(stage->pipeline, &survey, l, err));
    return precreate_handles(l, err);
}

static trk_status links_begin(trk_lane *lane)
{
    ((links_lane *)lane->state)->links =
        (trk_links){ .defs = lane->defs,
                     .slots = lane->count,
                     .slot_of = lane->slot_of,
                     .condemned = ((links_stage *)lane->self)->removed };
    return TRK_OK;
}

static trk_status links_apply(trk_lane *lane, trk_batch *batch)
{
    const trk_ordinals *marked = ((links_stage *)lane->self)->marked;
    links_lane *s = lane->state;
    size_t kept = 0;

    for (trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        trk_link *link = trk_is_linked(trk_kind(ev)) ? trk_links_step(&s->links, batch, ev) : NULL;
        bool goes = link ? link->condemned : trk_is_gap(ev);
        if (link && trk_ordinals_has(&marked[link->location], link->serial))
            trk_cut(ev);
        if (link) {
            s->dropped += goes || trk_is_cut(ev);
            trk_links_release(&s->links, link);
        }
        if (!goes)
            batch->events[kept++] = *ev;
    }
    batch->count = kept;
    return check_memory(s, lane->err);
}

static void links_end(trk_lane *lane)
{
    trk_lose(lane->ctx, ((links_lane *)lane->state)->dropped,
             "events whose counterparts are missing or in doubt");
    free_lane(lane);
}

static void links_release(trk_stage *stage)
{
    links_stage *l = (links_stage *)stage;
    uint32_t locations = trk_defs_count(stage->input_defs, TRK_LOCATIONS);

    for (uint32_t i = 0; l->removed && l->marked && i < locations; i++) {
        trk_vec_free(&l->removed[i]);
        trk_vec_free(&l->marked[i]);
    }
    free(l->removed);
    free(l->marked);
    free(l->unopened);
    trk_pairing_free(&l->pairing);
}

trk_status trk_salvage_links(trk_pipeline *pipeline, trk_error *err)
{
    static const trk_stage_ops ops = { .order = TRK_BY_PROCESS,
                                       .size = sizeof(links_stage),
                                       .lane_size = sizeof(links_lane),
                                       .prepare = links_prepare,
                                       .begin = links_begin,
                                       .batch = links_apply,
                                       .end = links_end,
                                       .release = links_release };

    TRK_TRY(trk_pipeline_add(pipeline, &ops, NULL, err));

    const links_stage *l = (links_stage *)trk_input_stage(pipeline->input);
    for (uint32_t i = 0; i < trk_defs_count(l->stage.input_defs, TRK_LOCATIONS); i++)
        if (l->marked[i].count)
            return trk_salvage_repair(pipeline, err);
    return TRK_OK;
}
