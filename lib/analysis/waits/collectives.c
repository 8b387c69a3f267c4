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

/* The user word of an operation is its member, or 0 if no pattern looks at such operations. */
typedef struct trk_replay_collectives {
    trk_matcher matcher;
    trk_pool members, targets;

    /* Of the instance at hand. */
    TRK_VEC(trk_call) calls;
    trk_u64_vec marks;
    trk_map pairs; /* by process: the pairs with transfers that it is part of */
    trk_u32_vec accessed;
} state;

static int by_rank(const void *left, const void *right)
{
    const trk_call *a = left, *b = right;

    return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank)
                              : (a->location > b->location) - (a->location < b->location);
}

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

static void offer(trk_replay *r, const trk_operation *first)
{
    state *s = r->collectives;
    trk_instance in = { s->calls.items, s->calls.count, .marks = s->marks.items, .op = first->op };

    if (first->key.series == TRK_SERIES_OF_RMA_COLLECTIVES) {
        trk_replay_offer(r, TRK_AT_FENCE, in);
        offer_pairs(r, in);
    } else if (in.op == TRK_OP_BARRIER && s->marks.count == in.count) {
        trk_replay_offer(r, TRK_AT_FENCE, in);
    } else if (in.count > 1) {
        if (in.op == TRK_OP_SCAN || in.op == TRK_OP_EXSCAN)
            trk_vec_sort(&s->calls, by_rank);
        /* The members of these two may exchange data with few of the others. */
        bool sparse = in.op == TRK_OP_ALLTOALLV || in.op == TRK_OP_ALLTOALLW;
        in.variety = sparse ? TRK_ROLE_COLL_OTHER : trk_op_shape(in.op);
        r->w->doubts[TRK_EARLY_COLLECTIVES] += trk_collective_is_early(&in);
        trk_replay_offer(r, TRK_AT_COLLECTIVE, in);
    }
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
    bool alike = true;

    if (!match)
        return;
    s->calls.count = s->marks.count = 0;
    for (const trk_operation *o = match->parts; o < match->parts + match->count; o++) {
        alike &= o->op == match->parts->op;
        if (o->user[0])
            collect(r, o);
    }
    if (s->calls.count && (!match->whole || !alike))
        r->w->doubts[TRK_PARTIAL_COLLECTIVES]++;
    else if (s->calls.count && !trk_replay_failed(r))
        offer(r, match->parts);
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
    if (series == TRK_SERIES_OF_RMA_COLLECTIVES)
        end_epoch(r, m, duty.scope);
    take_match(r, trk_matcher_add(&r->collectives->matcher, &operation));
}

/* Right after the event that ends or completes it. A blocking call goes to the matcher once it has
 * returned, and a non-blocking one is only counted. */
static void note_call(trk_replay *r, const trk_operation *o)
{
    bool fence = o->key.series == TRK_SERIES_OF_RMA_COLLECTIVES;
    bool matches =
        o->key.series != TRK_SERIES_OF_NON_BLOCKING_COLLECTIVES && o->key.comm != TRK_NONE;
    trk_call call = trk_replay_call(r, o->location, false);

    if (o->op > (fence ? TRK_OP_BARRIER : TRK_OP_REDUCE_SCATTER_BLOCK)) {
        if (matches)
            take_match(r, trk_matcher_add(&r->collectives->matcher, o));
        return;
    }
    call.sent = trk_known_bytes(o->bytes);
    call.received = trk_known_bytes(o->received);
    if (!fence) {
        call.root = trk_root_process(r->defs, o) == r->defs->ranks->process_of[o->location];
        if (o->op == TRK_OP_SCAN || o->op == TRK_OP_EXSCAN)
            call.rank = trk_location_rank(r->defs->ranks, o->key.comm, o->location, o->location);
        uint32_t variety = call.sent ? (call.received ? TRK_EXCHANGES : TRK_ONLY_SENDS)
                                     : (call.received ? TRK_ONLY_RECEIVES : TRK_MOVES_NOTHING);
        trk_replay_offer(r, TRK_AT_PART, (trk_instance){ &call, 1, .variety = variety });
    }
    if (matches && !trk_replay_failed(r))
        trk_replay_defer(
            r, (trk_duty){ join_collective, o->key.comm, o->op, o->ordinal, o->key.series }, &call);
}

/* Without the events that begin them, calls come out as soon as they end. */
static void take(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    trk_requests *requests = &r->collectives->matcher.requests;

    if (!trk_ends_collective(trk_kind(ev)))
        return;
    trk_requests_take(requests, batch, ev, 0);
    for (const trk_operation *o; (o = trk_requests_next(requests));)
        note_call(r, o);
}

static void finish(trk_replay *r)
{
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
    TRK_CLASS_COLLECTIVE | TRK_CLASS_RMA, sizeof(state), 0, begin, take, finish, end
};
