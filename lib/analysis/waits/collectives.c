/* From the calls of collective operations and fences to instances. */
#include "lib/analysis/waits/replay.h"

/* The key of an operation is its series and the low bits of its ordinal. */
enum { ORDINAL_BITS = 36 };

typedef struct {
    trk_series series;
    size_t members;
    uint64_t oldest; /* operations before this ordinal are done with */
} sequence;

typedef struct {
    TRK_VEC(trk_call) calls;
    trk_u64_vec marks, pairs; /* of a fence */
    uint32_t op;
    bool mixed; /* its members disagree on what it is */
} operation;

typedef struct trk_replay_collectives {
    trk_collectives tracker;
    trk_intern series;
    TRK_VEC(sequence) sequences; /* numbered like `series` */
    trk_u64_vec members;
    TRK_POOL(operation) pool;
    trk_map open;
    size_t waiting; /* calls */
} state;

static uint64_t key_of(uint32_t series, uint64_t ordinal)
{
    return (uint64_t)series << ORDINAL_BITS ^ ordinal;
}

static void forget(trk_replay *r, uint64_t key, uint32_t number)
{
    state *s = r->collectives;
    operation *o = trk_pool_at(&s->pool, number);

    s->waiting -= o->calls.count;
    trk_vec_free(&o->calls);
    trk_vec_free(&o->marks);
    trk_vec_free(&o->pairs);
    trk_map_remove(&s->open, key);
    trk_pool_give(r->w, &s->pool, number);
}

static int by_rank(const void *left, const void *right)
{
    const trk_call *a = left, *b = right;

    return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank)
                              : (a->location > b->location) - (a->location < b->location);
}

/* MPI's fence synchronises each member with each, in both directions. */
static void offer_pairs(trk_replay *r, const operation *o)
{
    trk_map needed = { 0 };

    for (size_t i = 0; i < 2 * o->pairs.count; i++) {
        uint64_t *count =
            trk_map_slot_for(&needed, (uint32_t)(o->pairs.items[i / 2] >> i % 2 * 32));
        if (count)
            ++*count;
        r->w->failed |= !count;
    }
    for (const trk_call *c = o->calls.items; c < o->calls.items + o->calls.count; c++) {
        const uint64_t *count = trk_map_find(&needed, r->defs->ranks->process_of[c->location]);
        uint64_t mark = count ? *count : 0;
        if (trk_path_region(r->w, c->path)->mpi)
            trk_replay_offer(r, TRK_AT_PAIRS,
                             (trk_instance){ c, 1, .amount = 2 * o->calls.count, .marks = &mark });
    }
    trk_map_free(&needed);
}

static void offer(trk_replay *r, const sequence *q, operation *o)
{
    trk_instance in = { o->calls.items, o->calls.count, .marks = o->marks.items, .op = o->op };

    if (o->mixed) {
        r->w->doubts[TRK_PARTIAL_COLLECTIVES]++;
    } else if (q->series.family == TRK_RMA_COLLECTIVES) {
        trk_replay_offer(r, TRK_AT_FENCE, in);
        offer_pairs(r, o);
    } else if (o->op == TRK_OP_BARRIER && o->marks.count == in.count) {
        trk_replay_offer(r, TRK_AT_FENCE, in);
    } else if (in.count > 1) {
        if (o->op == TRK_OP_SCAN || o->op == TRK_OP_EXSCAN)
            qsort(o->calls.items, o->calls.count, sizeof *o->calls.items, by_rank);
        r->w->doubts[TRK_EARLY_COLLECTIVES] += trk_collective_is_early(&in);
        trk_replay_offer(r, TRK_AT_COLLECTIVE, in);
    }
}

/* Gives up a sequence's operations before this one, oldest first, while too many calls wait. */
static void make_room(trk_replay *r, uint32_t series, uint64_t ordinal)
{
    state *s = r->collectives;
    sequence *q = &s->sequences.items[series];

    for (; s->waiting > r->budget + 4 * (size_t)r->w->locations && q->oldest < ordinal;
         q->oldest++) {
        const uint64_t *number = trk_map_find(&s->open, key_of(series, q->oldest));
        if (number) {
            r->w->doubts[TRK_PARTIAL_COLLECTIVES]++;
            forget(r, key_of(series, q->oldest), (uint32_t)*number);
        }
    }
}

/* The number of an operation, which is added if it is new; 0 if memory runs out. */
static uint32_t operation_for(trk_replay *r, uint64_t key, uint32_t op)
{
    state *s = r->collectives;
    uint64_t *number = trk_map_slot_for(&s->open, key);

    r->w->failed |= !number;
    if (number && !*number && (*number = trk_pool_take(r->w, &s->pool)))
        *trk_pool_at(&s->pool, *number) = (operation){ .op = op };
    return number ? (uint32_t)*number : 0;
}

void trk_replay_join_collective(trk_replay *r, const trk_call *call, trk_duty duty)
{
    state *s = r->collectives;
    const sequence *q = &s->sequences.items[duty.scope];
    uint64_t key = key_of(duty.scope, duty.first);

    make_room(r, duty.scope, duty.first);

    uint32_t number = duty.first < q->oldest ? 0 : operation_for(r, key, duty.what);
    if (!number)
        return;

    operation *o = trk_pool_at(&s->pool, number);
    o->mixed |= o->op != duty.what;
    if (q->series.family == TRK_RMA_COLLECTIVES) {
        uint64_t last = trk_replay_fence(r, q->series.scope,
                                         r->defs->ranks->process_of[call->location], &o->pairs);
        r->w->failed |= !trk_vec_push(&o->marks, last);
    } else if (call->kind == TRK_REGION_IS_FENCE) {
        /* A format without windows has a barrier in its place. */
        r->w->failed |= !trk_vec_push(&o->marks, 0);
    }
    r->w->failed |= !trk_vec_push(&o->calls, *call);
    s->waiting++;
    if (o->calls.count == q->members && !r->w->failed) {
        offer(r, q, o);
        forget(r, key, number);
    }
}

static uint32_t sequence_for(trk_replay *r, trk_series series)
{
    state *s = r->collectives;
    uint32_t number = trk_intern_add(&s->series, &series, sizeof series);

    if (number == s->sequences.count &&
        !(trk_series_members(r->defs, series, &s->members) &&
          trk_vec_push(&s->sequences, (sequence){ series, s->members.count, 0 })))
        number = TRK_NONE;
    r->w->failed |= number == TRK_NONE;
    return number;
}

static bool is_root(const trk_ranks *ranks, const trk_collective *c)
{
    if (c->root >= TRK_ROOT_THIS_GROUP)
        return c->root == TRK_ROOT_SELF;

    uint32_t root = trk_rank_location(ranks, c->series.scope, c->location, c->root);
    return root != TRK_NONE && ranks->process_of[root] == ranks->process_of[c->location];
}

/* Right after the event that ends or completes it. */
static void note_call(trk_replay *r, const trk_collective *c, bool settled)
{
    bool fence = c->series.family == TRK_RMA_COLLECTIVES;
    trk_call call = trk_replay_call(r, c->location, false);

    if (r->w->failed || c->op > (fence ? TRK_OP_BARRIER : TRK_OP_REDUCE_SCATTER_BLOCK))
        return;
    call.sent = c->sent == UINT64_MAX ? 0 : c->sent;
    call.received = c->received == UINT64_MAX ? 0 : c->received;
    if (!fence) {
        call.root = is_root(r->defs->ranks, c);
        if (c->op == TRK_OP_SCAN || c->op == TRK_OP_EXSCAN)
            call.rank =
                trk_location_rank(r->defs->ranks, c->series.scope, c->location, c->location);
        trk_replay_offer(r, TRK_AT_PART, (trk_instance){ .calls = &call, .count = 1 });
    }

    uint32_t series =
        settled && c->series.scope != TRK_NONE ? sequence_for(r, c->series) : TRK_NONE;
    if (series != TRK_NONE)
        trk_replay_defer(r, (trk_duty){ TRK_DUTY_COLLECTIVE, series, c->op, c->ordinal, 0 }, &call);
}

/* Non-blocking operations are only counted. */
static void take(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    trk_collectives *tracker = &r->collectives->tracker;
    const trk_collective *c = trk_collectives_step(tracker, r->defs, batch, ev).call;

    if (c && trk_kind(ev) == TRK_EV_NON_BLOCKING_COLLECTIVE_COMPLETE)
        note_call(r, c, false);
    while (trk_collectives_heed(trk_kind(ev)) && (c = trk_collectives_next(tracker, r->defs)))
        if (c->post.blocking && c->ordinal != TRK_NO_ORDINAL)
            note_call(r, c, true);
    r->w->failed |= tracker->failed;
}

static void finish(trk_replay *r)
{
    r->w->doubts[TRK_PARTIAL_COLLECTIVES] += r->collectives->open.count;
}

static bool begin(trk_replay *r)
{
    return (r->collectives = calloc(1, sizeof(state)));
}

static void end(trk_replay *r)
{
    state *s = r->collectives;

    if (!s)
        return;
    for (operation *o = s->pool.all.items; s->pool.all.count--; o++) {
        trk_vec_free(&o->calls);
        trk_vec_free(&o->marks);
        trk_vec_free(&o->pairs);
    }
    trk_pool_free(&s->pool);
    trk_map_free(&s->open);
    trk_vec_free(&s->members);
    trk_vec_free(&s->sequences);
    trk_intern_free(&s->series);
    trk_collectives_free(&s->tracker);
    free(s);
}

const trk_replay_part trk_replay_collectives = { TRK_CLASS_MPI | TRK_CLASS_RMA, begin, take, finish,
                                                 end };
