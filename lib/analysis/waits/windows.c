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
    uint32_t window;
    trk_call opening[2]; /* by side: its start and its post */
    TRK_VEC(target) targets;
} view;

typedef struct {
    trk_call calls[3]; /* opening, closing, and the latest post or complete of its partners */
    uint64_t partners, missing, with_data, last_end;
    uint8_t side;
    bool lone;
} epoch;

/* The user words of an operation: the epoch, and an origin's record of the target or 0. */
enum { EPOCH, TARGET };

typedef struct trk_replay_windows {
    TRK_VEC(view) views;
    trk_map view_of;   /* by window << 32 | process: the position + 1 */
    trk_map target_of; /* by view << 32 | process: the position + 1 */
    trk_pool epochs, targets;
    trk_matcher matcher;
} state;

static epoch *epoch_at(trk_replay *r, uint64_t number)
{
    return trk_pool_at(&r->windows->epochs, (uint32_t)number);
}

static uint32_t view_for(trk_replay *r, uint32_t window, uint32_t process)
{
    state *s = r->windows;
    uint64_t *link = trk_map_slot_for(&s->view_of, (uint64_t)window << 32 | process);

    if (link && !*link && trk_vec_push(&s->views, (view){ .window = window }))
        *link = s->views.count;
    r->w->failed |= !link || !*link;
    return link ? (uint32_t)*link - 1 : TRK_NONE;
}

static void forget_targets(state *s, uint32_t number)
{
    view *v = &s->views.items[number];

    while (v->targets.count)
        trk_map_remove(&s->target_of,
                       (uint64_t)number << 32 | v->targets.items[--v->targets.count].process);
}

static void finish_transfer(trk_replay *r, const trk_call *call, trk_duty duty)
{
    state *s = r->windows;
    view *v = &s->views.items[duty.scope];
    uint64_t *link = trk_map_slot_for(&s->target_of, (uint64_t)duty.scope << 32 | duty.what);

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

uint64_t trk_replay_fence(trk_replay *r, uint32_t window, uint32_t process, trk_u32_vec *targets)
{
    uint32_t number = view_for(r, window, process);
    uint64_t last = 0;

    targets->count = 0;
    if (number == TRK_NONE)
        return 0;

    const view *v = &r->windows->views.items[number];
    for (size_t i = 0; i < v->targets.count; i++) {
        last = TRK_MAX(last, v->targets.items[i].last_end);
        r->w->failed |= !trk_vec_push(targets, v->targets.items[i].process);
    }
    forget_targets(r->windows, number);
    return last;
}

static void offer_epoch(trk_replay *r, const epoch *e)
{
    r->w->doubts[TRK_LONE_EPOCHS] += e->lone;
    if (e->lone)
        return;
    trk_replay_offer(
        r, TRK_AT_PAIRS,
        (trk_instance){ &e->calls[1], 1, .amount = e->partners, .marks = &e->with_data });
    if (e->partners && e->side == TRK_SEND)
        trk_replay_offer(r, TRK_AT_ACCESS, (trk_instance){ .calls = e->calls, .count = 3 });
    else if (e->partners)
        trk_replay_offer(r, TRK_AT_EXPOSURE,
                         (trk_instance){ &e->calls[1], 2, .marks = &e->last_end });
}

static void release_epoch(trk_replay *r, uint32_t number)
{
    epoch *e = epoch_at(r, number);

    if (--e->missing == 0) {
        offer_epoch(r, e);
        trk_pool_give(&r->windows->epochs, number);
    }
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
        trk_replay_offer(r, TRK_AT_TARGET, (trk_instance){ calls, 2, .marks = &t->longest_start });
    }
    release_end(r, origin, false);
    release_end(r, exposer, false);
}

static void add_end(trk_replay *r, const trk_operation *end)
{
    epoch_at(r, end->user[EPOCH])->missing++;

    const trk_match *match = trk_matcher_add(&r->windows->matcher, end);
    if (match)
        pair(r, &match->parts[TRK_SEND], &match->parts[TRK_RECEIVE]);
}

static uint32_t copy_target(trk_replay *r, uint32_t view_number, uint32_t process)
{
    state *s = r->windows;
    const uint64_t *link = trk_map_find(&s->target_of, (uint64_t)view_number << 32 | process);
    uint32_t number = link ? trk_pool_take(&s->targets) : 0;

    if (number)
        *(target *)trk_pool_at(&s->targets, number) =
            s->views.items[view_number].targets.items[*link - 1];
    return number;
}

static void close_epoch(trk_replay *r, const trk_call *call, trk_duty duty, uint8_t side)
{
    state *s = r->windows;
    const trk_ranks *ranks = r->defs->ranks;
    const trk_def *group = trk_defs_get(r->defs, TRK_GROUPS, duty.what);
    view *v = &s->views.items[duty.scope];
    uint32_t self = ranks->process_of[call->location], size = group ? trk_group_size(group) : 0;
    uint32_t number = trk_pool_take(&s->epochs);

    if (!number)
        return;
    *epoch_at(r, number) = (epoch){
        .calls = { v->opening[side], *call }, .partners = size, .missing = 1, .side = side
    };
    v->opening[side] = (trk_call){ 0 };
    for (uint32_t i = 0; i < size && !r->w->failed; i++) {
        uint32_t location = trk_group_location(ranks, group, i);
        uint32_t other = location == TRK_NONE ? TRK_NONE : ranks->process_of[location];
        trk_operation end = { .user[EPOCH] = number,
                              .state = TRK_OPERATION_DONE,
                              .side = side,
                              .key = { .comm = v->window,
                                       .sender = side == TRK_SEND ? self : other,
                                       .receiver = side == TRK_SEND ? other : self } };
        if (side == TRK_SEND)
            end.user[TARGET] = copy_target(r, duty.scope, other);
        add_end(r, &end);
    }
    if (side == TRK_SEND)
        forget_targets(s, duty.scope);
    release_epoch(r, number);
}

static void finish_epoch_call(trk_replay *r, const trk_call *call, trk_duty duty)
{
    bool origin = call->kind == TRK_REGION_IS_START || call->kind == TRK_REGION_IS_COMPLETE;
    uint8_t side = origin ? TRK_SEND : TRK_RECEIVE;

    if (call->kind == TRK_REGION_IS_START || call->kind == TRK_REGION_IS_POST)
        r->windows->views.items[duty.scope].opening[side] = *call;
    else
        close_epoch(r, call, duty, side);
}

static void note_transfer(trk_replay *r, trk_call call, const uint64_t *fields, uint64_t sent,
                          uint64_t received)
{
    const trk_ranks *ranks = r->defs->ranks;
    uint32_t remote = trk_rank_location(ranks, trk_window_comm(r->defs, fields[TRK_RMA_WIN]),
                                        call.location, fields[TRK_RMA_REMOTE]);
    uint32_t number = view_for(r, (uint32_t)fields[TRK_RMA_WIN], ranks->process_of[call.location]);

    call.sent = trk_known_bytes(sent);
    call.received = trk_known_bytes(received);
    trk_replay_offer(r, TRK_AT_TRANSFER, (trk_instance){ .calls = &call, .count = 1 });
    if (number != TRK_NONE && remote != TRK_NONE)
        trk_replay_defer(
            r, (trk_duty){ finish_transfer, number, ranks->process_of[remote], call.leave, 0 },
            &call);
}

static void note_group_sync(trk_replay *r, trk_call call, const uint64_t *fields)
{
    if (call.kind < TRK_REGION_IS_POST || call.kind > TRK_REGION_IS_WINDOW_TEST ||
        (call.kind == TRK_REGION_IS_WINDOW_TEST &&
         !(fields[TRK_RMA_SYNC_LEVEL] & TRK_SYNC_LEVEL_MEMORY)))
        return;

    uint32_t number =
        view_for(r, (uint32_t)fields[TRK_RMA_SYNC_WIN], r->defs->ranks->process_of[call.location]);
    if (number != TRK_NONE)
        trk_replay_defer(
            r, (trk_duty){ finish_epoch_call, number, (uint32_t)fields[TRK_RMA_SYNC_GROUP], 0, 0 },
            &call);
}

/* Accelerators and other libraries have such events too, but not inside calls of MPI. */
static void take(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    const trk_frame *top = trk_stack_top(&r->threads[trk_location(ev)].stack);

    if (!top || !trk_path_region(r->w, (uint32_t)top->user[TRK_FRAME_PATH])->mpi)
        return;

    const uint64_t *fields = trk_fields(batch, ev);
    trk_call call = trk_replay_call(r, trk_location(ev), false);
    trk_duty *duty = trk_replay_duty(r, call.location);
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
        note_group_sync(r, call, fields);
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

static bool begin(trk_replay *r)
{
    if ((r->windows = malloc(sizeof(state))))
        *r->windows = (state){ .epochs = TRK_POOL(&r->spill, epoch),
                               .targets = TRK_POOL(&r->spill, target),
                               .matcher = trk_matcher_new(r->defs, &r->spill) };
    return r->windows;
}

static void end(trk_replay *r)
{
    state *s = r->windows;

    if (!s)
        return;
    for (size_t i = 0; i < s->views.count; i++)
        trk_vec_free(&s->views.items[i].targets);
    trk_vec_free(&s->views);
    trk_map_free(&s->view_of);
    trk_map_free(&s->target_of);
    trk_pool_free(&s->epochs);
    trk_pool_free(&s->targets);

    trk_matcher_free(&s->matcher);
    free(s);
}

const trk_replay_part trk_replay_windows = { TRK_CLASS_RMA, begin, take, finish, end };
