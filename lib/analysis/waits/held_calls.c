/* Held calls. An event inside an MPI call comes before the end of that call is known, so the pass
 * keeps the call, and with it the operations and the deferred work that wait for its end. */
#include "lib/analysis/waits/replay.h"

/* An operation that waits for the end of one of its calls. */
typedef struct {
    uint32_t next;
    trk_send_order order;
    trk_operation_sender *sender;
    trk_operation operation;
} unsent;

void trk_replay_begin_holding(trk_replay *r)
{
    r->calls = TRK_POOL(&r->ws->spill, trk_held_call);
    r->unsent = TRK_POOL(&r->ws->spill, unsent);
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
        new->deferred.perform = NULL;
        new->number = ++r->threads[location].held_calls;
        new->holders = frame != NULL;
        new->first_unsent = new->traits = 0;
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
static trk_held_call *try_to_send(trk_replay *r, const trk_operation *o, trk_send_order order,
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
    sender(r, o, order, calls);
    release_calls(r, o);
    return NULL;
}

static void queue_unsent(trk_replay *r, trk_held_call *held, uint32_t number)
{
    ((unsent *)trk_pool_at(&r->unsent, number))->next = 0;
    *(held->first_unsent ? &((unsent *)trk_pool_at(&r->unsent, held->last_unsent))->next
                         : &held->first_unsent) = number;
    held->last_unsent = number;
}

void trk_replay_send(trk_replay *r, const trk_operation *o, trk_operation_sender *sender)
{
    if (!sender) {
        release_calls(r, o);
        return;
    }

    trk_send_order order = trk_next_send_order(r, o->location);
    trk_held_call *open = try_to_send(r, o, order, sender);
    uint32_t number = open ? trk_pool_take(&r->unsent) : 0;
    if (number) {
        *(unsent *)trk_pool_at(&r->unsent, number) = (unsent){ 0, order, sender, *o };
        queue_unsent(r, open, number);
    }
}

static void send_unsent(trk_replay *r, uint32_t number)
{
    for (uint32_t next; number && !trk_replay_failed(r); number = next) {
        const unsent *p = trk_pool_at(&r->unsent, number);
        trk_held_call *open =
            trk_replay_failed(r) ? NULL : try_to_send(r, &p->operation, p->order, p->sender);
        next = p->next;
        if (open)
            queue_unsent(r, open, number);
        else
            trk_pool_give(&r->unsent, number);
    }
}

/* The deferred work may use other calls and so push this one out of memory. It gets a copy. */
static void run_deferred(trk_replay *r, uint32_t number)
{
    trk_held_call *held = trk_held(r, number);

    if (!held->deferred.perform || trk_replay_failed(r))
        return;

    trk_call call = held->call;
    trk_deferred deferred = held->deferred;
    held->deferred.perform = NULL;
    deferred.perform(r, &call, deferred);
}

/* A call has room for one piece of deferred work. A second one divides the call in two, so that no
 * time is charged twice. */
void trk_replay_defer(trk_replay *r, trk_deferred deferred, const trk_call *call)
{
    uint32_t number = trk_replay_hold(r, call->location, 0);

    if (!number)
        return;

    trk_held_call *held = trk_held(r, number);
    uint64_t enter = held->deferred.perform ? held->call.leave : call->enter;
    run_deferred(r, number);
    held = trk_held(r, number);
    held->call = *call;
    held->call.enter = enter;
    held->call.begin = call->end ? TRK_MAX(call->begin, enter) : 0;
    held->deferred = deferred;
    if (held->ended)
        run_deferred(r, number);
    trk_replay_release(r, number);
}

void trk_replay_end_held(trk_replay *r, uint32_t number, const trk_call *call)
{
    trk_held_call *held = trk_held(r, number);

    held->call.leave = call->leave;
    held->call.own = call->own;
    held->ended = true;

    uint32_t first = held->first_unsent;
    run_deferred(r, number);
    send_unsent(r, first);
    trk_replay_release(r, number);
}
