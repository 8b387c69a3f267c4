/* From the calls of collective operations and fences to instances. The pass sends all calls of one
 * operation to the same bucket, whose task matches them. */
#include "lib/analysis/waits/replay.h"
#include "lib/model/collective_ops.h"

/* So many operations of a series in a row share a bucket, so that records travel in larger blocks.
 */
enum { OPERATIONS_TOGETHER = 64, KEY_WORDS = 4 };

/* A member's call. In its record, a fence is followed by the processes that it has accessed, and a
 * non-blocking operation by the call that completes it. */
typedef struct {
    uint64_t ordinal, comm_and_process, series, location;
    trk_sent_call call;
    uint64_t begin, end, sent, received;
    uint64_t last_transfer; /* of a fence: when it ended, or 0 */
    uint32_t rank;
    uint32_t op : 31, root : 1;
} member;

enum { MEMBER_WORDS = sizeof(member) / sizeof(uint64_t) };

/* A member whose partners have not all been read yet. */
typedef struct {
    member m;
    trk_sent_call completion;
    uint32_t targets; /* of a fence: the first, or 0 */
} waiting;

typedef struct {
    uint32_t next, process;
} target;

/* The task of a bucket. The first user word of an operation is its member in the pool. */
typedef struct {
    trk_workspace *ws;
    const trk_defs *defs;
    trk_matcher matcher;
    trk_pool members, targets;

    /* Of the instance at hand. */
    TRK_VEC(trk_call) calls;
    TRK_VEC(trk_sent_call) completions;
    trk_u64_vec marks;
    trk_map pairs; /* by process: the pairs with transfers that it is part of */
} bucket_task;

/* MPI's fence synchronises each member with each, in both directions. */
static void offer_pairs(bucket_task *s, trk_instance fence)
{
    for (const trk_call *c = fence.calls; c < fence.calls + fence.count; c++) {
        uint64_t mark = trk_map_get(&s->pairs, s->defs->ranks->process_of[c->location], 0);
        if (s->ws->paths.items[c->path].mpi)
            trk_offer(s->ws, TRK_AT_PAIRS,
                      &(trk_instance){ c, 1, .amount = 2 * fence.count, .marks = &mark });
    }
}

static bool is_about_handle(const trk_operation *o)
{
    return o->op > (o->key.series == TRK_SERIES_OF_RMA_COLLECTIVES ? TRK_OP_BARRIER
                                                                   : TRK_OP_REDUCE_SCATTER_BLOCK);
}

static void offer(bucket_task *s, const trk_operation *first)
{
    bool on_window = first->key.series == TRK_SERIES_OF_RMA_COLLECTIVES;
    trk_instance in = { s->calls.items,
                        s->calls.count,
                        .marks = s->marks.items,
                        .op = first->op,
                        .waits = s->ws->w,
                        .comm = on_window ? trk_window_comm(s->defs, first->key.comm)
                                          : first->key.comm };

    if (is_about_handle(first)) {
        in.op = TRK_OP_CREATE_HANDLE;
        trk_arrange_collective(&in, s->calls.items);
        trk_offer(s->ws, TRK_AT_HANDLE, &in);
    } else if (on_window) {
        trk_offer(s->ws, TRK_AT_FENCE, &in);
        offer_pairs(s, in);
    } else if (in.op == TRK_OP_BARRIER && s->marks.count == in.count) {
        trk_offer(s->ws, TRK_AT_FENCE, &in);
    } else if (in.count > 1) {
        trk_arrange_collective(&in, s->calls.items);
        s->ws->warnings[TRK_EARLY_COLLECTIVES] += trk_collective_is_early(&in);
        trk_offer(s->ws, TRK_AT_COLLECTIVE, &in);
    }
}

/* A member is in a non-blocking operation from the call that posts it to its completion. Arranging
 * reorders the calls, so here `own` keeps each call's position in `completions`. */
static void send_needs(bucket_task *s, const trk_operation *first)
{
    trk_instance in = { s->calls.items,          s->calls.count,     .op = first->op,
                        .comm = first->key.comm, .from = UINT64_MAX, .waits = s->ws->w };

    for (size_t i = 0; i < in.count; i++) {
        const trk_sent_call *completion = &s->completions.items[i];
        trk_call *call = &s->calls.items[i];
        if (!completion->number)
            return;
        call->own = i;
        in.from = TRK_MIN(in.from, call->enter);
        in.to = TRK_MAX(in.to, TRK_MAX(call->end, completion->enter + completion->ticks));
    }
    trk_arrange_collective(&in, s->calls.items);
    for (const trk_call *c = in.calls; c < in.calls + in.count; c++) {
        const trk_call *awaited = trk_awaited_member(&in, c);
        if (awaited && awaited != c)
            trk_send_need(s->ws, &s->completions.items[c->own], TRK_NEEDS_MEMBER, awaited, &in);
    }
}

static void count_pair(bucket_task *s, uint32_t process)
{
    uint64_t *count = trk_map_slot_for(&s->pairs, process);

    if (trk_spill_expect(&s->ws->spill, count))
        ++*count;
}

/* Moves a member from its pool into the instance at hand. */
static void collect(bucket_task *s, const trk_operation *o)
{
    uint32_t number = (uint32_t)o->user[0];
    const waiting *w = trk_pool_at(&s->members, number);
    trk_call call = trk_unpack_call(&w->m.call);

    call.begin = w->m.begin;
    call.end = w->m.end;
    call.sent = w->m.sent;
    call.received = w->m.received;
    call.rank = w->m.rank;
    call.root = w->m.root;
    s->ws->failed |= !trk_vec_push(&s->calls, call);
    if (o->key.series == TRK_SERIES_OF_NON_BLOCKING_COLLECTIVES)
        s->ws->failed |= !trk_vec_push(&s->completions, w->completion);
    /* A format without windows has a barrier in place of the fence. */
    if (o->key.series == TRK_SERIES_OF_RMA_COLLECTIVES || call.kind == TRK_REGION_IS_FENCE)
        s->ws->failed |= !trk_vec_push(&s->marks, w->m.last_transfer);
    for (uint32_t link = w->targets; link;) {
        target t = *(target *)trk_pool_at(&s->targets, link);
        count_pair(s, s->defs->ranks->process_of[o->location]);
        count_pair(s, t.process);
        trk_pool_give(&s->targets, link);
        link = t.next;
    }
    trk_pool_give(&s->members, number);
}

static void take_match(bucket_task *s, const trk_match *match)
{
    bool blocking = match->parts->key.series != TRK_SERIES_OF_NON_BLOCKING_COLLECTIVES;
    bool sound = match->whole;

    s->calls.count = s->completions.count = s->marks.count = 0;
    for (const trk_operation *o = match->parts; o < match->parts + match->count; o++) {
        sound &= o->op == match->parts->op;
        collect(s, o);
    }
    if (!sound)
        s->ws->warnings[TRK_PARTIAL_COLLECTIVES] += !is_about_handle(match->parts);
    else if (!trk_workspace_failed(s->ws))
        blocking ? offer(s, match->parts) : send_needs(s, match->parts);
    trk_map_free(&s->pairs);
}

static void take_member(bucket_task *s, const uint64_t *record)
{
    uint32_t number = trk_pool_take(&s->members);
    waiting *w = trk_pool_at(&s->members, number);
    size_t words = trk_record_words(record);

    memcpy(&w->m, record, sizeof w->m);
    w->completion.number = w->targets = 0;
    for (size_t i = MEMBER_WORDS; w->m.series == TRK_SERIES_OF_RMA_COLLECTIVES && i < words; i++) {
        uint32_t link = trk_pool_take(&s->targets);
        *(target *)trk_pool_at(&s->targets, link) = (target){ w->targets, (uint32_t)record[i] };
        w->targets = link;
    }
    if (w->m.series == TRK_SERIES_OF_NON_BLOCKING_COLLECTIVES && words > MEMBER_WORDS)
        memcpy(&w->completion, record + MEMBER_WORDS, sizeof w->completion);

    trk_operation o = { .user = { number },
                        .state = TRK_OPERATION_DONE,
                        .key = { (uint32_t)w->m.series, (uint32_t)(w->m.comm_and_process >> 32),
                                 .process = (uint32_t)w->m.comm_and_process },
                        .location = (uint32_t)w->m.location,
                        .op = w->m.op,
                        .ordinal = w->m.ordinal };
    const trk_match *match = trk_matcher_add(&s->matcher, &o);
    if (match)
        take_match(s, match);
}

void trk_match_collectives(trk_workspace *ws, uint32_t bucket)
{
    if (!trk_receive(ws, TRK_MEMBERS, bucket, KEY_WORDS))
        return;

    bucket_task s = { ws, ws->w->defs, trk_matcher_new(ws->w->defs, &ws->spill),
                      .members = TRK_POOL(&ws->spill, waiting),
                      .targets = TRK_POOL(&ws->spill, target) };
    for (const uint64_t *record; (record = trk_next_record(ws));)
        take_member(&s, record);
    trk_matcher_finish(&s.matcher);
    for (const trk_match *match; (match = trk_matcher_next(&s.matcher));)
        take_match(&s, match);
    trk_matcher_free(&s.matcher);
    trk_pool_free(&s.members);
    trk_pool_free(&s.targets);
    trk_vec_free(&s.calls);
    trk_vec_free(&s.completions);
    trk_vec_free(&s.marks);
}

/* The pass. The user words of a non-blocking operation are the held calls that post and complete
 * it. */

typedef struct trk_replay_collectives {
    trk_requests requests;
    trk_u32_vec accessed;
    uint64_t *begins; /* by location: the time of its last mpi_collective_begin */
} state;

static void describe_part(const trk_replay *r, const trk_operation *o, trk_call *call)
{
    call->sent = trk_known_bytes(o->bytes);
    call->received = trk_known_bytes(o->received);
    call->root = trk_root_process(r->defs, o) == r->defs->ranks->process_of[o->location];
    if (o->op == TRK_OP_SCAN || o->op == TRK_OP_EXSCAN)
        call->rank = trk_location_rank(r->defs->ranks, o->key.comm, o->location, o->location);
}

/* Returns the `more` words that follow in the record, or NULL. */
static uint64_t *send_member(trk_replay *r, const trk_operation *o, const trk_call *call,
                             uint64_t last_transfer, size_t more)
{
    member m = { .ordinal = o->ordinal,
                 .comm_and_process = (uint64_t)o->key.comm << 32 | o->key.process,
                 .series = o->key.series,
                 .location = o->location,
                 .call = trk_pack_call(call, 0, 0),
                 .begin = call->begin,
                 .end = call->end,
                 .sent = call->sent,
                 .received = call->received,
                 .last_transfer = last_transfer,
                 .rank = call->rank,
                 .op = o->op & INT32_MAX,
                 .root = call->root };
    uint64_t bucket = trk_hash_u64(m.comm_and_process) + o->ordinal / OPERATIONS_TOGETHER;

    return trk_send(r->ws, TRK_MEMBERS, bucket % TRK_SHARED_BUCKETS, &m, sizeof m, more);
}

static void join_collective(trk_replay *r, const trk_call *call, trk_deferred deferred)
{
    trk_u32_vec *accessed = &r->collectives->accessed;
    trk_operation o = {
        .key = trk_collective_key(r->defs, (trk_series)deferred.second, deferred.scope,
                                  call->location),
        .location = call->location,
        .op = deferred.what,
        .ordinal = deferred.first,
    };
    uint64_t last_transfer = 0;

    accessed->count = 0;
    if (o.key.series == TRK_SERIES_OF_RMA_COLLECTIVES && !is_about_handle(&o))
        last_transfer = trk_replay_fence(r, deferred.scope, call, accessed);

    uint64_t *targets = send_member(r, &o, call, last_transfer, accessed->count);
    for (size_t i = 0; targets && i < accessed->count; i++)
        targets[i] = accessed->items[i];
}

static void count_part(trk_replay *r, const trk_operation *o, const trk_call *call)
{
    uint32_t variety = call->sent ? (call->received ? TRK_EXCHANGES : TRK_ONLY_SENDS)
                                  : (call->received ? TRK_ONLY_RECEIVES : TRK_MOVES_NOTHING);

    if (!is_about_handle(o))
        trk_offer(r->ws, TRK_AT_PART, &(trk_instance){ call, 1, .variety = variety });
}

/* Takes a blocking collective at its end event. It is sent to the matcher once its call has
 * returned. */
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
            r, (trk_deferred){ join_collective, o->key.comm, o->op, o->ordinal, o->key.series },
            &call);
}

/* If the trace lacks the call that posts an operation, nobody can wait for that call, and the
 * record has no completion. */
static void send_nonblocking(trk_replay *r, const trk_operation *o, trk_send_order order,
                             const trk_sent_call calls[2])
{
    trk_call call = trk_unpack_call(&calls[TRK_POSTING]);
    size_t size = calls[TRK_POSTING].number ? sizeof *calls : 0;

    (void)order;
    describe_part(r, o, &call);
    call.begin = call.enter;
    call.end = o->time;

    uint64_t *completion = send_member(r, o, &call, 0, size / sizeof *completion);
    if (completion)
        memcpy(completion, &calls[TRK_COMPLETION], size);
}

static void note_nonblocking(trk_replay *r, const trk_operation *o)
{
    bool done = o->state == TRK_OPERATION_DONE;

    if (done && o->user[TRK_COMPLETION]) {
        trk_call call = trk_held(r, (uint32_t)o->user[TRK_COMPLETION])->call;
        describe_part(r, o, &call);
        count_part(r, o, &call);
    }
    trk_replay_send(r, o, done && o->key.comm != TRK_NONE ? send_nonblocking : NULL);
}

static void take_operations(trk_replay *r)
{
    for (const trk_operation *o; (o = trk_requests_next(&r->collectives->requests));)
        if (o->opener == TRK_EV_NON_BLOCKING_COLLECTIVE_REQUEST)
            note_nonblocking(r, o);
        else
            note_blocking(r, o);
}

/* The begin events are not passed on to `requests`, so a blocking call comes out as soon as it
 * ends. */
static void take(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    trk_event_kind kind = trk_kind(ev);
    uint32_t location = trk_location(ev), user = 0;

    if (kind == TRK_EV_MPI_COLLECTIVE_BEGIN)
        r->collectives->begins[location] = r->threads[location].now;
    if (kind == TRK_EV_NON_BLOCKING_COLLECTIVE_REQUEST ||
        kind == TRK_EV_NON_BLOCKING_COLLECTIVE_COMPLETE)
        user = trk_replay_hold(r, location, TRK_COMPLETES_OTHERS);
    else if (!trk_ends_collective(kind))
        return;
    if (kind == TRK_EV_NON_BLOCKING_COLLECTIVE_COMPLETE)
        trk_replay_take_probe(r, user);
    if (!trk_requests_take(&r->collectives->requests, batch, ev, user))
        trk_replay_release(r, user);
    take_operations(r);
}

static void finish(trk_replay *r)
{
    trk_requests_abandon(&r->collectives->requests);
    take_operations(r);
}

static void begin(trk_replay *r, void *zeroed, void *by_location)
{
    r->collectives = zeroed;
    *r->collectives = (state){ trk_requests_new(r->defs, &r->ws->spill), .begins = by_location };
}

static void end(trk_replay *r)
{
    trk_requests_free(&r->collectives->requests);
    trk_vec_free(&r->collectives->accessed);
}

const trk_replay_part trk_replay_collectives = {
    TRK_CLASS_COLLECTIVE | TRK_CLASS_RMA, sizeof(state), sizeof(uint64_t), begin, take, finish, end
};

void trk_renumber_member(uint64_t *record, size_t words, const trk_u32_vec *numbers)
{
    trk_renumber_path(record, words, offsetof(member, call.path), numbers);
    if (record[offsetof(member, series) / sizeof *record] == TRK_SERIES_OF_NON_BLOCKING_COLLECTIVES)
        trk_renumber_path(record, words, sizeof(member) + offsetof(trk_sent_call, path), numbers);
}
