/* From MPI's one-sided transfers and epochs to instances.
 *
 * The n-th access epoch of an origin that names a target goes with the n-th exposure epoch of that
 * target that names the origin. That is the rule of messages, so their matcher pairs them: the
 * origin is the sender, and the window the communicator. The task of a process pairs the ends of
 * its own epochs with those that its partners have sent. */
#include "lib/analysis/waits/replay.h"

/* What an origin did to one target in the current epoch. */
typedef struct {
    uint32_t process;
    uint64_t last_end;
    trk_call longest; /* if any transfer waits for the post, it is this one */
    uint64_t longest_start;
} target;

/* A window as one process sees it. */
typedef struct {
    trk_call opening[2]; /* by side: its start and its post */
    TRK_VEC(target) targets;
    trk_map target_of; /* by process: the position + 1 */
} window_state;

/* The record of an epoch, as its own process or a partner gets it. */
typedef struct {
    trk_send_order order;
    uint32_t what; /* see below */
    uint32_t side, window;
    uint32_t other; /* the partner or the sender; for EPOCH, the number of partners */
    trk_sent_call opening, closing;
    /* From an origin that has transferred something to that target. */
    uint64_t has_data, last_end, longest_start;
    trk_sent_call longest;
} epoch_end;

/* An epoch comes right before its own ends. */
enum { EPOCH, OWN_END, PARTNERS_END };

typedef struct {
    trk_call calls[3]; /* opening, closing, and the latest post or complete of its partners */
    uint64_t partners, missing, with_data, last_end;
    uint64_t from, to; /* hold its own calls and those of its partners */
    uint8_t side;
    bool lone;
} epoch;

/* The task of a process. The user words of an operation are its end, and its epoch or 0. */
typedef struct {
    trk_workspace *ws;
    trk_pool epochs, ends;
    trk_matcher matcher;
} epoch_task;

typedef struct trk_replay_windows {
    TRK_VEC(window_state) states;
    trk_map state_of; /* by window << 32 | process: the position + 1 */
} state;

/* The state of a window in a call's process. The pointer holds until the next call. NULL if memory
 * runs out. */
static window_state *state_for(trk_replay *r, uint32_t window, const trk_call *call)
{
    state *s = r->windows;
    uint64_t key = (uint64_t)window << 32 | r->defs->ranks->process_of[call->location];
    uint64_t *link = trk_map_slot_for(&s->state_of, key);

    if (link && !*link && trk_vec_push(&s->states, (window_state){ 0 }))
        *link = s->states.count;
    r->ws->failed |= !link || !*link;
    return r->ws->failed ? NULL : &s->states.items[*link - 1];
}

static void forget_targets(window_state *v)
{
    while (v->targets.count)
        trk_map_remove(&v->target_of, v->targets.items[--v->targets.count].process);
}

static void finish_transfer(trk_replay *r, const trk_call *call, trk_deferred deferred)
{
    window_state *v = state_for(r, deferred.scope, call);
    uint64_t *link = v ? trk_map_slot_for(&v->target_of, deferred.what) : NULL;

    if (link && !*link && trk_vec_push(&v->targets, (target){ .process = deferred.what }))
        *link = v->targets.count;
    if (!link || !*link) {
        r->ws->failed = true;
        return;
    }

    target *t = &v->targets.items[*link - 1];
    t->last_end = deferred.second ? deferred.second : call->leave;
    if (call->leave - call->enter >= t->longest.leave - t->longest.enter) {
        t->longest = *call;
        t->longest_start = deferred.first;
    }
}

uint64_t trk_replay_fence(trk_replay *r, uint32_t window, const trk_call *call,
                          trk_u32_vec *targets)
{
    window_state *v = state_for(r, window, call);
    uint64_t last = 0;

    targets->count = 0;
    if (!v)
        return 0;
    for (size_t i = 0; i < v->targets.count; i++) {
        last = TRK_MAX(last, v->targets.items[i].last_end);
        r->ws->failed |= !trk_vec_push(targets, v->targets.items[i].process);
    }
    forget_targets(v);
    return last;
}

static void release_epoch(epoch_task *p, uint32_t number, bool lone)
{
    epoch *e = trk_pool_at(&p->epochs, number);

    e->lone |= lone;
    if (--e->missing || trk_workspace_failed(p->ws))
        return;
    p->ws->warnings[TRK_LONE_EPOCHS] += e->lone;
    if (!e->lone) {
        trk_offer(
            p->ws, TRK_AT_PAIRS,
            &(trk_instance){ &e->calls[1], 1, .amount = e->partners, .marks = &e->with_data });
        if (e->partners && e->side == TRK_SEND)
            trk_offer(p->ws, TRK_AT_ACCESS,
                      &(trk_instance){ e->calls, 3, .from = e->from, .to = e->to });
        else if (e->partners)
            trk_offer(p->ws, TRK_AT_EXPOSURE,
                      &(trk_instance){ &e->calls[1], 2, .marks = &e->last_end, .from = e->from,
                                       .to = e->to });
    }
    trk_pool_give(&p->epochs, number);
}

static uint64_t start_of(const epoch_end *end)
{
    return end->opening.enter + end->opening.ticks ? end->opening.enter : end->closing.enter;
}

static uint64_t end_of(const trk_sent_call *call)
{
    return call->enter + call->ticks;
}

static void pair(epoch_task *p, epoch *e, const epoch_end *own, const epoch_end *partner)
{
    const epoch_end *origin = e->side == TRK_SEND ? own : partner;
    trk_call awaited = trk_unpack_call(e->side == TRK_SEND ? &partner->opening : &partner->closing);
    const trk_call *latest = &e->calls[2];

    e->from = TRK_MIN(e->from, start_of(partner));
    e->to = TRK_MAX(e->to, end_of(&partner->closing));
    if (awaited.enter > latest->enter ||
        (awaited.enter == latest->enter && awaited.location >= latest->location))
        e->calls[2] = awaited;
    e->with_data += origin->has_data;
    e->last_end = TRK_MAX(e->last_end, TRK_MAX(end_of(&origin->opening), origin->last_end));
    if (own->has_data) {
        const trk_call calls[] = { trk_unpack_call(&own->longest), awaited };
        trk_offer(
            p->ws, TRK_AT_TARGET,
            &(trk_instance){ calls, 2, .marks = &own->longest_start,
                             .from = TRK_MIN(start_of(own), start_of(partner)),
                             .to = TRK_MAX(end_of(&own->closing), end_of(&partner->closing)) });
    }
}

static void take_match(epoch_task *p, const trk_match *match)
{
    const trk_operation *own = match->ends[match->parts->key.tag];
    const trk_operation *partner = match->ends[!match->parts->key.tag];

    if (own && partner) {
        epoch_end ends[] = { *(epoch_end *)trk_pool_at(&p->ends, (uint32_t)own->user[0]),
                             *(epoch_end *)trk_pool_at(&p->ends, (uint32_t)partner->user[0]) };
        pair(p, trk_pool_at(&p->epochs, (uint32_t)own->user[1]), &ends[0], &ends[1]);
    }
    if (own)
        release_epoch(p, (uint32_t)own->user[1], !partner);
    for (size_t i = 0; i < match->count; i++)
        trk_pool_give(&p->ends, (uint32_t)match->parts[i].user[0]);
}

/* The tag is the side of this process, which may be its own partner. */
static void take_end(epoch_task *p, const epoch_end *end, uint32_t latest_epoch)
{
    bool own = end->what == OWN_END;
    trk_operation o = {
        .user = { trk_pool_take(&p->ends), own ? latest_epoch : 0 },
        .state = TRK_OPERATION_DONE,
        .side = (uint8_t)end->side,
        .key = { .comm = end->window, .sender = end->other, .tag = own ? end->side : !end->side }
    };

    *(epoch_end *)trk_pool_at(&p->ends, (uint32_t)o.user[0]) = *end;

    const trk_match *match = trk_matcher_add(&p->matcher, &o);
    if (match)
        take_match(p, match);
}

static uint32_t take_epoch(epoch_task *p, const epoch_end *end)
{
    uint32_t number = trk_pool_take(&p->epochs);

    *(epoch *)trk_pool_at(&p->epochs, number) =
        (epoch){ .calls = { trk_unpack_call(&end->opening), trk_unpack_call(&end->closing) },
                 .partners = end->other,
                 .missing = (uint64_t)end->other + 1,
                 .from = start_of(end),
                 .to = end_of(&end->closing),
                 .side = (uint8_t)end->side };
    release_epoch(p, number, false);
    return number;
}

void trk_match_epochs(trk_workspace *ws, uint32_t process)
{
    if (!trk_receive(ws, TRK_EPOCH_ENDS, process, TRK_SEND_ORDER_WORDS))
        return;

    epoch_task p = { ws, TRK_POOL(&ws->spill, epoch), TRK_POOL(&ws->spill, epoch_end),
                     trk_matcher_new(ws->w->defs, &ws->spill) };
    uint32_t latest = 0;
    for (const uint64_t *record; (record = trk_next_record(ws));) {
        epoch_end end;
        memcpy(&end, record, sizeof end);
        if (end.what == EPOCH)
            latest = take_epoch(&p, &end);
        else
            take_end(&p, &end, latest);
    }
    trk_matcher_finish(&p.matcher);
    for (const trk_match *match; (match = trk_matcher_next(&p.matcher));)
        take_match(&p, match);
    trk_pool_free(&p.epochs);
    trk_pool_free(&p.ends);
    trk_matcher_free(&p.matcher);
}

static void send_end(trk_replay *r, epoch_end end, uint32_t what, uint32_t to, uint32_t other)
{
    end.order = trk_next_send_order(r, end.closing.location);
    end.what = what;
    end.other = other;
    if (to != TRK_NONE)
        trk_send(r->ws, TRK_EPOCH_ENDS, to, &end, sizeof end, 0);
}

static void close_epoch(trk_replay *r, window_state *v, const trk_call *call, trk_deferred deferred,
                        uint8_t side)
{
    const trk_ranks *ranks = r->defs->ranks;
    const trk_def *group = trk_defs_get(r->defs, TRK_GROUPS, deferred.what);
    uint32_t self = ranks->process_of[call->location], size = group ? trk_group_size(group) : 0;
    const epoch_end whole = { .side = side,
                              .window = deferred.scope,
                              .opening = trk_pack_call(&v->opening[side], 0, 0),
                              .closing = trk_pack_call(call, 0, 0) };

    send_end(r, whole, EPOCH, self, size);
    v->opening[side] = (trk_call){ 0 };
    for (uint32_t i = 0; i < size; i++) {
        uint32_t location = trk_group_location(ranks, group, i);
        uint32_t other = location == TRK_NONE ? TRK_NONE : ranks->process_of[location];
        uint64_t link = side == TRK_SEND ? trk_map_get(&v->target_of, other, 0) : 0;
        epoch_end end = whole;
        if (link) {
            const target *t = &v->targets.items[link - 1];
            end.has_data = 1;
            end.last_end = t->last_end;
            end.longest_start = t->longest_start;
            end.longest = trk_pack_call(&t->longest, 0, 0);
        }
        send_end(r, end, OWN_END, self, other);
        send_end(r, end, PARTNERS_END, other, self);
    }
    if (side == TRK_SEND)
        forget_targets(v);
}

static void finish_epoch_call(trk_replay *r, const trk_call *call, trk_deferred deferred)
{
    bool origin = call->kind == TRK_REGION_IS_START || call->kind == TRK_REGION_IS_COMPLETE;
    uint8_t side = origin ? TRK_SEND : TRK_RECEIVE;
    window_state *v = state_for(r, deferred.scope, call);

    if (v && (call->kind == TRK_REGION_IS_START || call->kind == TRK_REGION_IS_POST))
        v->opening[side] = *call;
    else if (v)
        close_epoch(r, v, call, deferred, side);
}

static void note_transfer(trk_replay *r, trk_call call, const uint64_t *fields, uint64_t sent,
                          uint64_t received)
{
    const trk_ranks *ranks = r->defs->ranks;
    uint32_t window = (uint32_t)fields[TRK_RMA_WIN], comm = trk_window_comm(r->defs, window);
    uint32_t remote = trk_rank_location(ranks, comm, call.location, fields[TRK_RMA_REMOTE]);

    call.sent = trk_known_bytes(sent);
    call.received = trk_known_bytes(received);
    trk_offer(r->ws, TRK_AT_TRANSFER, &(trk_instance){ .calls = &call, .count = 1 });
    if (remote != TRK_NONE)
        trk_replay_defer(
            r, (trk_deferred){ finish_transfer, window, ranks->process_of[remote], call.leave, 0 },
            &call);
}

/* Accelerators and other libraries have such events too, but not inside calls of MPI. */
static void take(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    const trk_frame *top = trk_mpi_frame(r, trk_location(ev));

    if (!top)
        return;

    const uint64_t *fields = trk_fields(batch, ev);
    trk_call call = trk_replay_call(r, trk_location(ev), false);
    trk_deferred *deferred = trk_held_by(top) ? &trk_held(r, trk_held_by(top))->deferred : NULL;
    switch (trk_kind(ev)) {
    case TRK_EV_RMA_PUT:
        note_transfer(r, call, fields, fields[TRK_RMA_BYTES], 0);
        break;
    case TRK_EV_RMA_GET:
        note_transfer(r, call, fields, 0, fields[TRK_RMA_BYTES]);
        break;
    case TRK_EV_RMA_ATOMIC:
        note_transfer(r, call, fields, fields[TRK_ATOMIC_SENT], fields[TRK_ATOMIC_RECEIVED]);
        break;
    case TRK_EV_RMA_OP_COMPLETE_BLOCKING:
    case TRK_EV_RMA_OP_COMPLETE_NON_BLOCKING:
    case TRK_EV_RMA_OP_COMPLETE_REMOTE:
        /* A completion in a later call tells when the epoch ended, and not when the transfer
         * did. */
        if (deferred && deferred->perform == finish_transfer)
            deferred->second = call.leave;
        break;
    case TRK_EV_RMA_GROUP_SYNC:
        if (call.kind >= TRK_REGION_IS_POST && call.kind <= TRK_REGION_IS_WINDOW_TEST &&
            (call.kind != TRK_REGION_IS_WINDOW_TEST ||
             fields[TRK_RMA_SYNC_LEVEL] & TRK_SYNC_LEVEL_MEMORY))
            trk_replay_defer(r,
                             (trk_deferred){ finish_epoch_call, (uint32_t)fields[TRK_RMA_SYNC_WIN],
                                             (uint32_t)fields[TRK_RMA_SYNC_GROUP], 0, 0 },
                             &call);
        break;
    default:
        break;
    }
}

static void begin(trk_replay *r, void *zeroed, void *by_location)
{
    (void)by_location;
    r->windows = zeroed;
}

static void end(trk_replay *r)
{
    state *s = r->windows;

    for (size_t i = 0; i < s->states.count; i++) {
        trk_vec_free(&s->states.items[i].targets);
        trk_map_free(&s->states.items[i].target_of);
    }
    trk_vec_free(&s->states);
    trk_map_free(&s->state_of);
}

const trk_replay_part trk_replay_windows = {
    TRK_CLASS_RMA, sizeof(state), 0, begin, take, NULL, end
};

void trk_renumber_epoch_end(uint64_t *record, size_t words, const trk_u32_vec *numbers)
{
    trk_renumber_path(record, words, offsetof(epoch_end, opening.path), numbers);
    trk_renumber_path(record, words, offsetof(epoch_end, closing.path), numbers);
    trk_renumber_path(record, words, offsetof(epoch_end, longest.path), numbers);
}
