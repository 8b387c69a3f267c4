/* From MPI's one-sided transfers and epochs to instances.
 *
 * The n-th access epoch of an origin that names a target goes with the n-th exposure epoch of that
 * target that names the origin. That is the rule of messages, so their matcher pairs them: the
 * origin is the sender, and the window the communicator. */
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
} view;

typedef struct {
    trk_call calls[3]; /* opening, closing, and the latest post or complete of its partners */
    uint64_t partners, missing, with_data, last_end;
    uint64_t from, to; /* hold its own calls and those of its partners */
    uint8_t side;
    bool lone;
} epoch;

/* The user words of an operation: the epoch, and an origin's record of the target or 0. */
enum { EPOCH, TARGET };

typedef struct trk_replay_windows {
    TRK_VEC(view) views;
    trk_map view_of; /* by window << 32 | process: the position + 1 */
    trk_pool epochs, targets;
    trk_matcher matcher;
} state;

static epoch *epoch_at(trk_replay *r, uint64_t number)
{
    return trk_pool_at(&r->windows->epochs, (uint32_t)number);
}

/* The view of a call's process, until the next call of this. NULL if memory runs out. */
static view *view_for(trk_replay *r, uint32_t window, const trk_call *call)
{
    state *s = r->windows;
    uint64_t key = (uint64_t)window << 32 | r->defs->ranks->process_of[call->location];
    uint64_t *link = trk_map_slot_for(&s->view_of, key);

    if (link && !*link && trk_vec_push(&s->views, (view){ 0 }))
        *link = s->views.count;
    r->w->failed |= !link || !*link;
    return r->w->failed ? NULL : &s->views.items[*link - 1];
}

static void forget_targets(view *v)
{
    while (v->targets.count)
        trk_map_remove(&v->target_of, v->targets.items[--v->targets.count].process);
}

static void finish_transfer(trk_replay *r, const trk_call *call, trk_duty duty)
{
    view *v = view_for(r, duty.scope, call);
    uint64_t *link = v ? trk_map_slot_for(&v->target_of, duty.what) : NULL;

    if (link && !*link && trk_vec_push(&v->targets, (target){ .process = duty.what }))
        *link = v->targets.count;
    if (!link || !*link) {
        r->w->failed = true;
        return;
    }

    target *t = &v->targets.items[*link - 1];
    t->last_end = duty.second ? duty.second : call->leave;
    if (call->leave - call->enter >= t->longest.leave - t->longest.enter) {
        t->longest = *call;
        t->longest_start = duty.first;
    }
}

uint64_t trk_replay_fence(trk_replay *r, uint32_t window, const trk_call *call,
                          trk_u32_vec *targets)
{
    view *v = view_for(r, window, call);
    uint64_t last = 0;

    targets->count = 0;
    if (!v)
        return 0;
    for (size_t i = 0; i < v->targets.count; i++) {
        last = TRK_MAX(last, v->targets.items[i].last_end);
        r->w->failed |= !trk_vec_push(targets, v->targets.items[i].process);
    }
    forget_targets(v);
    return last;
}

static void release_epoch(trk_replay *r, uint32_t number)
{
    epoch *e = epoch_at(r, number);

    if (--e->missing)
        return;
    r->w->doubts[TRK_LONE_EPOCHS] += e->lone;
    if (!e->lone) {
        trk_instance closing = { &e->calls[1], 1, .amount = e->partners, .marks = &e->with_data };
        trk_replay_offer(r, TRK_AT_PAIRS, closing);
        if (e->partners && e->side == TRK_SEND)
            trk_replay_offer(r, TRK_AT_ACCESS,
                             (trk_instance){ e->calls, 3, .from = e->from, .to = e->to });
        else if (e->partners)
            trk_replay_offer(r, TRK_AT_EXPOSURE,
                             (trk_instance){ &e->calls[1], 2, .marks = &e->last_end,
                                             .from = e->from, .to = e->to });
    }
    trk_pool_give(&r->windows->epochs, number);
}

static void release_end(trk_replay *r, const trk_operation *end, bool lone)
{
    epoch_at(r, end->user[EPOCH])->lone |= lone;
    release_epoch(r, (uint32_t)end->user[EPOCH]);
    if (end->user[TARGET])
        trk_pool_give(&r->windows->targets, (uint32_t)end->user[TARGET]);
}

static void pair(trk_replay *r, const trk_operation *origin, const trk_operation *exposer)
{
    state *s = r->windows;
    epoch *access = epoch_at(r, origin->user[EPOCH]);
    epoch *exposure = epoch_at(r, exposer->user[EPOCH]);

    access->from = exposure->from = TRK_MIN(access->from, exposure->from);
    access->to = exposure->to = TRK_MAX(access->to, exposure->to);
    if (exposure->calls[0].enter >= access->calls[2].enter)
        access->calls[2] = exposure->calls[0];
    if (access->calls[1].enter >= exposure->calls[2].enter)
        exposure->calls[2] = access->calls[1];
    exposure->last_end = TRK_MAX(exposure->last_end, access->calls[0].leave);
    if (origin->user[TARGET]) {
        const target *t = trk_pool_at(&s->targets, (uint32_t)origin->user[TARGET]);
        const trk_call calls[] = { t->longest, exposure->calls[0] };
        access->with_data++;
        exposure->with_data++;
        exposure->last_end = TRK_MAX(exposure->last_end, t->last_end);
        trk_replay_offer(r, TRK_AT_TARGET,
                         (trk_instance){ calls, 2, .marks = &t->longest_start, .from = access->from,
                                         .to = access->to });
    }
    release_end(r, origin, false);
    release_end(r, exposer, false);
}

static void close_epoch(trk_replay *r, view *v, const trk_call *call, trk_duty duty, uint8_t side)
{
    state *s = r->windows;
    const trk_ranks *ranks = r->defs->ranks;
    const trk_def *group = trk_defs_get(r->defs, TRK_GROUPS, duty.what);
    uint32_t self = ranks->process_of[call->location], size = group ? trk_group_size(group) : 0;
    uint32_t number = trk_pool_take(&s->epochs);

    if (!number)
        return;
    *epoch_at(r, number) =
        (epoch){ .calls = { v->opening[side], *call },
                 .partners = size,
                 .missing = 1,
                 .from = v->opening[side].leave ? v->opening[side].enter : call->enter,
                 .to = call->leave,
                 .side = side };
    v->opening[side] = (trk_call){ 0 };
    for (uint32_t i = 0; i < size && !r->w->failed; i++) {
        uint32_t location = trk_group_location(ranks, group, i);
        uint32_t other = location == TRK_NONE ? TRK_NONE : ranks->process_of[location];
        trk_operation end = { .user[EPOCH] = number,
                              .state = TRK_OPERATION_DONE,
                              .side = side,
                              .key = { .comm = duty.scope,
                                       .sender = side == TRK_SEND ? self : other,
                                       .receiver = side == TRK_SEND ? other : self } };
        uint64_t link = side == TRK_SEND ? trk_map_get(&v->target_of, other, 0) : 0;
        if (link && (end.user[TARGET] = trk_pool_take(&s->targets)))
            *(target *)trk_pool_at(&s->targets, (uint32_t)end.user[TARGET]) =
                v->targets.items[link - 1];
        epoch_at(r, number)->missing++;
        const trk_match *match = trk_matcher_add(&s->matcher, &end);
        if (match)
            pair(r, &match->parts[TRK_SEND], &match->parts[TRK_RECEIVE]);
    }
    if (side == TRK_SEND)
        forget_targets(v);
    release_epoch(r, number);
}

static void finish_epoch_call(trk_replay *r, const trk_call *call, trk_duty duty)
{
    bool origin = call->kind == TRK_REGION_IS_START || call->kind == TRK_REGION_IS_COMPLETE;
    uint8_t side = origin ? TRK_SEND : TRK_RECEIVE;
    view *v = view_for(r, duty.scope, call);

    if (v && (call->kind == TRK_REGION_IS_START || call->kind == TRK_REGION_IS_POST))
        v->opening[side] = *call;
    else if (v)
        close_epoch(r, v, call, duty, side);
}

static void note_transfer(trk_replay *r, trk_call call, const uint64_t *fields, uint64_t sent,
                          uint64_t received)
{
    const trk_ranks *ranks = r->defs->ranks;
    uint32_t window = (uint32_t)fields[TRK_RMA_WIN], comm = trk_window_comm(r->defs, window);
    uint32_t remote = trk_rank_location(ranks, comm, call.location, fields[TRK_RMA_REMOTE]);

    call.sent = trk_known_bytes(sent);
    call.received = trk_known_bytes(received);
    trk_replay_offer(r, TRK_AT_TRANSFER, (trk_instance){ .calls = &call, .count = 1 });
    if (remote != TRK_NONE)
        trk_replay_defer(
            r, (trk_duty){ finish_transfer, window, ranks->process_of[remote], call.leave, 0 },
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
    trk_duty *duty = trk_held_by(top) ? &trk_held(r, trk_held_by(top))->duty : NULL;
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
        /* One in a later call tells when the epoch ended, and not when the transfer did. */
        if (duty && duty->perform == finish_transfer)
            duty->second = call.leave;
        break;
    case TRK_EV_RMA_GROUP_SYNC:
        if (call.kind >= TRK_REGION_IS_POST && call.kind <= TRK_REGION_IS_WINDOW_TEST &&
            (call.kind != TRK_REGION_IS_WINDOW_TEST ||
             fields[TRK_RMA_SYNC_LEVEL] & TRK_SYNC_LEVEL_MEMORY))
            trk_replay_defer(r,
                             (trk_duty){ finish_epoch_call, (uint32_t)fields[TRK_RMA_SYNC_WIN],
                                         (uint32_t)fields[TRK_RMA_SYNC_GROUP], 0, 0 },
                             &call);
        break;
    default:
        break;
    }
}

static void finish(trk_replay *r)
{
    trk_matcher_finish(&r->windows->matcher);
    for (const trk_match *match; (match = trk_matcher_next(&r->windows->matcher));)
        release_end(r, match->parts, true);
}

static void begin(trk_replay *r, void *zeroed)
{
    state *s = r->windows = zeroed;

    s->matcher = trk_matcher_new(r->defs, &r->spill);
    s->epochs = TRK_POOL(&r->spill, epoch);
    s->targets = TRK_POOL(&r->spill, target);
}

static void end(trk_replay *r)
{
    state *s = r->windows;

    for (size_t i = 0; i < s->views.count; i++) {
        trk_vec_free(&s->views.items[i].targets);
        trk_map_free(&s->views.items[i].target_of);
    }
    trk_vec_free(&s->views);
    trk_map_free(&s->view_of);
    trk_pool_free(&s->epochs);
    trk_pool_free(&s->targets);
    trk_matcher_free(&s->matcher);
}

const trk_replay_part trk_replay_windows = { TRK_CLASS_RMA, sizeof(state), 0,  begin,
                                             take,          finish,        end };
