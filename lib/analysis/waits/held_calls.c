/* The calls that the parts of the pass look at, hold on to, and leave duties with. */
#include "lib/analysis/waits/replay.h"

/* An operation that waits for the end of one of its calls. */
typedef struct {
    uint32_t next;
    trk_turn turn;
    trk_operation_sender *sender;
    trk_operation operation;
} parked;

void trk_replay_begin_holding(trk_replay *r)
{
    r->calls = TRK_POOL(&r->ws->spill, trk_held_call);
    r->parked = TRK_POOL(&r->ws->spill, parked);
}

static inline void describe_frame(const trk_replay *r, uint32_t location, const trk_frame *frame,
                                  trk_call *call)
{
    uint32_t path = (uint32_t)frame->user[TRK_FRAME_PATH];
    uint64_t ticks = r->threads[location].now - frame->time;

    trk_unpack_call_to(call,
                       &(trk_sent_call){ frame->time, ticks, ticks - frame->user[TRK_FRAME_OWN],
                                         location, path, .kind = r->ws->paths.items[path].kind });
}

trk_call trk_call_of(const trk_replay *r, uint32_t location, const trk_frame *frame)
{
    trk_call call;

    describe_frame(r, location, frame, &call);
    return call;
}

trk_frame *trk_mpi_frame(const trk_replay *r, uint32_t location)
{
    trk_frame *top = trk_stack_top(&r->threads[location].stack);

    return top && r->ws->paths.items[(uint32_t)top->user[TRK_FRAME_PATH]].mpi ? top : NULL;
}

trk_call trk_replay_call(trk_replay *r, uint32_t location, bool any_region)
{
    const trk_thread *t = &r->threads[location];
    const trk_frame *top = trk_stack_top(&t->stack);
    uint32_t path = trk_thread_path(t);

    if (any_region ? top : trk_mpi_frame(r, location))
        return trk_call_of(r, location, top);
    return (trk_call){ .enter = t->now,
                       .leave = t->now,
                       .location = location,
                       .path = top ? path : trk_replay_path(r, location, path, TRK_NONE) };
}

uint32_t trk_replay_hold(trk_replay *r, uint32_t location, unsigned traits)
{
    trk_frame *frame = trk_mpi_frame(r, location);
    uint32_t number = trk_held_by(frame);

    if (!number && (number = trk_pool_take(&r->calls))) {
        trk_held_call *new = trk_held(r, number);
        if (frame)
            describe_frame(r, location, frame, &new->call);
        else
            new->call = trk_replay_call(r, location, false);
        new->duty.perform = NULL;
        new->number = ++r->threads[location].held_calls;
        new->holders = frame != NULL;
        new->first_parked = new->traits = 0;
        new->ended = !frame;
        if (frame)
            frame->user[TRK_FRAME_PATH] |= (uint64_t)number << 32;
    }

    trk_held_call *held = trk_held(r, number);
    held->holders++;
    held->traits |= (uint8_t)traits;
    return number;
}

void trk_replay_note_probe(trk_replay *r, const trk_call *call)
{
    trk_call *probe = &r->threads[call->location].probe;

    if (call->kind == TRK_REGION_IS_TEST && probe->leave && probe->path == call->path) {
        probe->leave = call->leave;
        probe->own += call->own;
    } else {
        *probe = *call;
    }
}

void trk_replay_take_probe(trk_replay *r, uint32_t number)
{
    trk_held_call *held = trk_held(r, number);
    trk_call *probe = &r->threads[held->call.location].probe;

    if (!number || !probe->leave || held->traits & TRK_FOLLOWS_PROBE)
        return;
    held->traits |= TRK_FOLLOWS_PROBE;
    trk_send_probe(r->ws, held->number, probe);
    probe->leave = 0;
}

void trk_replay_release(trk_replay *r, uint32_t call)
{
    if (call && !--trk_held(r, call)->holders)
        trk_pool_give(&r->calls, call);
}

static void release_calls(trk_replay *r, const trk_operation *o)
{
    trk_replay_release(r, (uint32_t)o->user[TRK_POSTING]);
    trk_replay_release(r, (uint32_t)o->user[TRK_COMPLETION]);
}

/* Sends an operation, or else returns a call of it that has not ended. */
static trk_held_call *try_to_send(trk_replay *r, const trk_operation *o, trk_turn turn,
                                  trk_operation_sender *sender)
{
    trk_sent_call calls[2] = { { 0 } };

    for (size_t i = 0; i < TRK_COUNT(calls); i++) {
        trk_held_call *held = (uint32_t)o->user[i] ? trk_held(r, (uint32_t)o->user[i]) : NULL;
        if (held && !held->ended)
            return held;
        if (held)
            calls[i] = trk_pack_call(&held->call, held->number, held->traits);
    }
    sender(r, o, turn, calls);
    release_calls(r, o);
    return NULL;
}

static void park(trk_replay *r, trk_held_call *held, uint32_t number)
{
    ((parked *)trk_pool_at(&r->parked, number))->next = 0;
    *(held->first_parked ? &((parked *)trk_pool_at(&r->parked, held->last_parked))->next
                         : &held->first_parked) = number;
    held->last_parked = number;
}

void trk_replay_send(trk_replay *r, const trk_operation *o, trk_operation_sender *sender)
{
    if (!sender) {
        release_calls(r, o);
        return;
    }

    trk_turn turn = trk_next_turn(r, o->location);
    trk_held_call *open = try_to_send(r, o, turn, sender);
    uint32_t number = open ? trk_pool_take(&r->parked) : 0;
    if (number) {
        *(parked *)trk_pool_at(&r->parked, number) = (parked){ 0, turn, sender, *o };
        park(r, open, number);
    }
}

static void send_parked(trk_replay *r, uint32_t number)
{
    for (uint32_t next; number && !trk_replay_failed(r); number = next) {
        const parked *p = trk_pool_at(&r->parked, number);
        trk_held_call *open =
            trk_replay_failed(r) ? NULL : try_to_send(r, &p->operation, p->turn, p->sender);
        next = p->next;
        if (open)
            park(r, open, number);
        else
            trk_pool_give(&r->parked, number);
    }
}

/* A duty uses other calls, which may push this one out of memory. */
static void do_duty(trk_replay *r, uint32_t number)
{
    trk_held_call *held = trk_held(r, number);

    if (!held->duty.perform || trk_replay_failed(r))
        return;

    trk_call call = held->call;
    trk_duty duty = held->duty;
    held->duty.perform = NULL;
    duty.perform(r, &call, duty);
}

/* A call has room for one duty. A second one cuts it in two, so that no time is charged twice. */
void trk_replay_defer(trk_replay *r, trk_duty duty, const trk_call *call)
{
    uint32_t number = trk_replay_hold(r, call->location, 0);

    if (!number)
        return;

    trk_held_call *held = trk_held(r, number);
    uint64_t enter = held->duty.perform ? held->call.leave : call->enter;
    do_duty(r, number);
    held = trk_held(r, number);
    held->call = *call;
    held->call.enter = enter;
    held->call.begin = call->end ? TRK_MAX(call->begin, enter) : 0;
    held->duty = duty;
    if (held->ended)
        do_duty(r, number);
    trk_replay_release(r, number);
}

void trk_replay_end_held(trk_replay *r, uint32_t number, const trk_call *call)
{
    trk_held_call *held = trk_held(r, number);

    held->call.leave = call->leave;
    held->call.own = call->own;
    held->ended = true;

    uint32_t first = held->first_parked;
    do_duty(r, number);
    send_parked(r, first);
    trk_replay_release(r, number);
}
