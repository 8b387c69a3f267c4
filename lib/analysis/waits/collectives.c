/* From the calls of collective operations and fences to instances. */
#include "lib/analysis/waits/replay.h"
#include "lib/model/collective_ops.h"

/* A member's call, which waits for those of the others. */
typedef struct {
    trk_call call;
    uint64_t last_transfer; /* of a fence: when it ended, or 0 */
    uint32_t targets;       /* of a fence: the first, or 0 */
} member;

typedef struct {
    uint32_t next, process;
} target;

/* The first user word of a blocking operation is its member. Those of a non-blocking one are the
 * held calls that post and complete it. */
typedef struct trk_replay_collectives {
    trk_matcher matcher;
    trk_pool members, targets;

    /* Of the instance at hand. */
    TRK_VEC(trk_call) calls;
    trk_u64_vec marks;
    trk_map pairs; /* by process: the pairs with transfers that it is part of */
    trk_u32_vec accessed;

    uint64_t begins[]; /* by location: the time of its last mpi_collective_begin */
} state;

/* MPI's fence synchronises each member with each, in both directions. */
static void offer_pairs(trk_replay *r, trk_instance fence)
{
    for (const trk_call *c = fence.calls; c < fence.calls + fence.count; c++) {
        uint64_t mark =
            trk_map_get(&r->collectives->pairs, r->defs->ranks->process_of[c->location], 0);
        if (trk_path_region(r->w, c->path)->mpi)
            trk_replay_offer(r, TRK_AT_PAIRS,
                             (trk_instance){ c, 1, .amount = 2 * fence.count, .marks = &mark });
    }
}

static bool is_about_handle(const trk_operation *o)
{
    return o->op > (o->key.series == TRK_SERIES_OF_RMA_COLLECTIVES ? TRK_OP_BARRIER
                                                                   : TRK_OP_REDUCE_SCATTER_BLOCK);
}

static void offer(trk_replay *r, const trk_operation *first)
{
    state *s = r->collectives;
    bool on_window = first->key.series == TRK_SERIES_OF_RMA_COLLECTIVES;
    trk_instance in = { s->calls.items,
                        s->calls.count,
                        .marks = s->marks.items,
                        .op = first->op,
                        .waits = r->w,
                        .comm = on_window ? trk_window_comm(r->defs, first->key.comm)
                                          : first->key.comm };

    if (is_about_handle(first)) {
        in.op = TRK_OP_CREATE_HANDLE;
        trk_arrange_collective(&in, s->calls.items);
        trk_replay_offer(r, TRK_AT_HANDLE, in);
    } else if (on_window) {
        trk_replay_offer(r, TRK_AT_FENCE, in);
        offer_pairs(r, in);
    } else if (in.op == TRK_OP_BARRIER && s->marks.count == in.count) {
        trk_replay_offer(r, TRK_AT_FENCE, in);
    } else if (in.count > 1) {
        trk_arrange_collective(&in, s->calls.items);
        r->w->doubts[TRK_EARLY_COLLECTIVES] += trk_collective_is_early(&in);
        trk_replay_offer(r, TRK_AT_COLLECTIVE, in);
    }
}

static void describe_part(const trk_replay *r, const trk_operation *o, trk_call *call)
{
    call->sent = trk_known_bytes(o->bytes);
    call->received = trk_known_bytes(o->received);
    call->root = trk_root_process(r->defs, o) == r->defs->ranks->process_of[o->location];
    if (o->op == TRK_OP_SCAN || o->op == TRK_OP_EXSCAN)
        call->rank = trk_location_rank(r->defs->ranks, o->key.comm, o->location, o->location);
}

/* A member is in a non-blocking operation from the call that posts it to its completion. Here `own`
 * has the held call that completes it. */
static void note_needs(trk_replay *r, const trk_match *match)
{
    state *s = r->collectives;
    trk_instance in = { .op = match->parts->op, .comm = match->parts->key.comm, .waits = r->w };

    for (const trk_operation *o = match->parts; o < match->parts + match->count; o++) {
        if (!o->user[TRK_POSTING] || !o->user[TRK_COMPLETION])
            return;

        trk_call call = trk_held(r, (uint32_t)o->user[TRK_POSTING])->call;
        describe_part(r, o, &call);
        call.begin = call.enter;
        call.end = o->time;
        call.own = o->user[TRK_COMPLETION];
        in.from = in.to ? TRK_MIN(in.from, call.enter) : call.enter;
        in.to = TRK_MAX(in.to, TRK_MAX(o->time, trk_held(r, (uint32_t)call.own)->call.leave));
        if (!trk_spill_expect(&r->spill, trk_vec_push(&s->calls, call)))
            return;
    }
    in.calls = s->calls.items;
    in.count = s->calls.count;
    trk_arrange_collective(&in, s->calls.items);
    for (const trk_call *c = in.calls; c < in.calls + in.count; c++) {
        const trk_call *awaited = trk_awaited_member(&in, c);
        if (awaited && awaited != c)
            trk_replay_need(r, (uint32_t)c->own, TRK_NEEDS_MEMBER, awaited, &in);
    }
}

static void release_calls(trk_replay *r, const trk_operation *o)
{
    trk_replay_release(r, (uint32_t)o->user[TRK_POSTING]);
    trk_replay_release(r, (uint32_t)o->user[TRK_COMPLETION]);
}

static void count_pair(trk_replay *r, uint32_t process)
{
    uint64_t *count = trk_map_slot_for(&r->collectives->pairs, process);

    if (trk_spill_expect(&r->spill, count))
        ++*count;
}

/* Moves a member from its pool into the instance at hand. */
static void collect(trk_replay *r, const trk_operation *operation)
{
    state *s = r->collectives;
    uint32_t number = (uint32_t)operation->user[0];
    member m = *(member *)trk_pool_at(&s->members, number);

    trk_pool_give(&s->members, number);
    trk_spill_expect(&r->spill, trk_vec_push(&s->calls, m.call));
    /* A format without windows has a barrier in place of the fence. */
    if (operation->key.series == TRK_SERIES_OF_RMA_COLLECTIVES ||
        m.call.kind == TRK_REGION_IS_FENCE)
        trk_spill_expect(&r->spill, trk_vec_push(&s->marks, m.last_transfer));
    while (m.targets) {
        target t = *(target *)trk_pool_at(&s->targets, m.targets);
        count_pair(r, r->defs->ranks->process_of[operation->location]);
        count_pair(r, t.process);
        trk_pool_give(&s->targets, m.targets);
        m.targets = t.next;
    }
}

static void take_match(trk_replay *r, const trk_match *match)
{
    state *s = r->collectives;

    if (!match)
        return;

    bool blocking = match->parts->key.series != TRK_SERIES_OF_NON_BLOCKING_COLLECTIVES;
    bool sound = match->whole;
    s->calls.count = s->marks.count = 0;
    for (const trk_operation *o = match->parts; o < match->parts + match->count; o++) {
        sound &= o->op == match->parts->op;
        if (blocking)
            collect(r, o);
    }
    if (!sound)
        r->w->doubts[TRK_PARTIAL_COLLECTIVES] += !is_about_handle(match->parts);
    else if (!trk_replay_failed(r))
        blocking ? offer(r, match->parts) : note_needs(r, match);
    for (size_t i = 0; !blocking && i < match->count; i++)
        release_calls(r, &match->parts[i]);
    trk_map_free(&s->pairs);
}

static void end_epoch(trk_replay *r, member *m, uint32_t window)
{
    state *s = r->collectives;

    m->last_transfer = trk_replay_fence(r, window, &m->call, &s->accessed);
    for (size_t i = 0; i < s->accessed.count; i++) {
        uint32_t number = trk_pool_take(&s->targets);
        *(target *)trk_pool_at(&s->targets, number) = (target){ m->targets, s->accessed.items[i] };
        m->targets = number;
    }
}

static void join_collective(trk_replay *r, const trk_call *call, trk_duty duty)
{
    trk_pool *members = &r->collectives->members;
    trk_series series = (trk_series)duty.second;
    trk_operation operation = {
        .user = { trk_pool_take(members) },
        .state = TRK_OPERATION_DONE,
        .key = trk_collective_key(r->defs, series, duty.scope, call->location),
        .location = call->location,
        .op = duty.what,
        .ordinal = duty.first,
    };
    member *m = trk_pool_at(members, (uint32_t)operation.user[0]);

    *m = (member){ .call = *call };
    if (series == TRK_SERIES_OF_RMA_COLLECTIVES && !is_about_handle(&operation))
        end_epoch(r, m, duty.scope);
    take_match(r, trk_matcher_add(&r->collectives->matcher, &operation));
}

static void count_part(trk_replay *r, const trk_operation *o, const trk_call *call)
{
    uint32_t variety = call->sent ? (call->received ? TRK_EXCHANGES : TRK_ONLY_SENDS)
                                  : (call->received ? TRK_ONLY_RECEIVES : TRK_MOVES_NOTHING);

    if (!is_about_handle(o))
        trk_replay_offer(r, TRK_AT_PART, (trk_instance){ call, 1, .variety = variety });
}

/* Right after the event that ends it. It goes to the matcher once it has returned. */
static void note_blocking(trk_replay *r, const trk_operation *o)
{
    trk_call call = trk_replay_call(r, o->location, false);

    call.begin = TRK_MAX(call.enter, r->collectives->begins[o->location]);
    call.end = call.leave;
    if (o->key.series != TRK_SERIES_OF_RMA_COLLECTIVES) {
        describe_part(r, o, &call);
        count_part(r, o, &call);
    }
    r->threads[o->location].probe.leave = 0;
    if (o->key.comm != TRK_NONE && !trk_replay_failed(r))
        trk_replay_defer(
            r, (trk_duty){ join_collective, o->key.comm, o->op, o->ordinal, o->key.series }, &call);
}

static void note_nonblocking(trk_replay *r, const trk_operation *o)
{
    bool done = o->state == TRK_OPERATION_DONE;

    if (done && o->user[TRK_COMPLETION]) {
        trk_call call = trk_held(r, (uint32_t)o->user[TRK_COMPLETION])->call;
        describe_part(r, o, &call);
        count_part(r, o, &call);
    }
    if (done && o->key.comm != TRK_NONE)
        take_match(r, trk_matcher_add(&r->collectives->matcher, o));
    else
        release_calls(r, o);
}

static void take_operations(trk_replay *r)
{
    for (const trk_operation *o; (o = trk_requests_next(&r->collectives->matcher.requests));)
        if (o->opener == TRK_EV_NON_BLOCKING_COLLECTIVE_REQUEST)
            note_nonblocking(r, o);
        else
            note_blocking(r, o);
}

/* Without the events that begin them, blocking calls come out as soon as they end. */
static void take(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    trk_event_kind kind = trk_kind(ev);
    uint32_t location = trk_location(ev), user = 0;

    if (kind == TRK_EV_MPI_COLLECTIVE_BEGIN)
        r->collectives->begins[location] = r->threads[location].now;
    if (kind == TRK_EV_NON_BLOCKING_COLLECTIVE_REQUEST ||
        kind == TRK_EV_NON_BLOCKING_COLLECTIVE_COMPLETE)
        user = trk_replay_hold(r, location);
    else if (!trk_ends_collective(kind))
        return;
    if (kind == TRK_EV_NON_BLOCKING_COLLECTIVE_COMPLETE)
        trk_replay_take_probe(r, user);
    if (!trk_requests_take(&r->collectives->matcher.requests, batch, ev, user))
        trk_replay_release(r, user);
    take_operations(r);
}

static void finish(trk_replay *r)
{
    trk_requests_abandon(&r->collectives->matcher.requests);
    take_operations(r);
    trk_matcher_finish(&r->collectives->matcher);
    for (const trk_match *match; (match = trk_matcher_next(&r->collectives->matcher));)
        take_match(r, match);
}

static void begin(trk_replay *r, void *zeroed)
{
    state *s = r->collectives = zeroed;

    s->matcher = trk_matcher_new(r->defs, &r->spill);
    s->members = TRK_POOL(&r->spill, member);
    s->targets = TRK_POOL(&r->spill, target);
}

static void end(trk_replay *r)
{
    state *s = r->collectives;

    trk_matcher_free(&s->matcher);
    trk_pool_free(&s->members);
    trk_pool_free(&s->targets);
    trk_vec_free(&s->calls);
    trk_vec_free(&s->marks);
    trk_vec_free(&s->accessed);
}

const trk_replay_part trk_replay_collectives = {
    TRK_CLASS_COLLECTIVE | TRK_CLASS_RMA, sizeof(state), sizeof(uint64_t), begin, take, finish, end
};
