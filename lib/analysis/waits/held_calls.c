/* The calls that the parts of the pass look at, hold on to, and leave duties with. */
#include "lib/analysis/waits/replay.h"

void trk_replay_offer(trk_replay *r, trk_occasion occasion, trk_instance in)
{
    const trk_u32_vec *patterns = &r->patterns[occasion];

    in.waits = r->w;
    in.variety = in.variety ? in.variety : in.calls->kind;
    for (size_t i = 0; i < patterns->count && !r->w->failed; i++) {
        const trk_property *property = &r->w->properties.items[in.property = patterns->items[i]];
        if (property->only != (in.bytes ? TRK_WITHOUT_DATA : TRK_WITH_DATA) &&
            (!property->variety || property->variety == in.variety))
            property->pattern(&in);
    }
}

trk_call trk_call_of(const trk_replay *r, uint32_t location, const trk_frame *frame)
{
    uint32_t path = (uint32_t)frame->user[TRK_FRAME_PATH];

    return (trk_call){ .enter = frame->time,
                       .leave = r->threads[location].now,
                       .own = frame->user[TRK_FRAME_OWN],
                       .location = location,
                       .path = path,
                       .kind = r->w->paths.items[path].kind };
}

trk_frame *trk_mpi_frame(const trk_replay *r, uint32_t location)
{
    trk_frame *top = trk_stack_top(&r->threads[location].stack);

    return top && trk_path_region(r->w, (uint32_t)top->user[TRK_FRAME_PATH])->mpi ? top : NULL;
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
                       .path = top ? path : trk_replay_path(r, path, TRK_NONE) };
}

uint32_t trk_replay_hold(trk_replay *r, uint32_t location)
{
    trk_frame *frame = trk_mpi_frame(r, location);
    uint32_t number = trk_held_by(frame);

    if (!number && (number = trk_pool_take(&r->calls))) {
        *trk_held(r, number) = (trk_held_call){ .call = trk_replay_call(r, location, false),
                                                .holders = frame != NULL,
                                                .ended = !frame };
        if (frame)
            frame->user[TRK_FRAME_PATH] |= (uint64_t)number << 32;
    }
    if (number)
        trk_held(r, number)->holders++;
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
    trk_call *probe = &r->threads[trk_held(r, number)->call.location].probe;
    uint32_t kept =
        number && probe->leave && !trk_held(r, number)->probe ? trk_pool_take(&r->calls) : 0;

    if (!kept)
        return;
    trk_held(r, kept)->call = *probe;
    trk_held(r, number)->probe = kept;
    probe->leave = 0;
}

trk_held_call *trk_replay_need(trk_replay *r, uint32_t number, unsigned sort,
                               const trk_call *partner, const trk_instance *in)
{
    trk_held_call *held = trk_held(r, number);

    if (held->needs >> sort & 1 && partner->enter <= held->needed[sort].enter)
        return NULL;
    held->needs |= (uint8_t)(1 << sort);
    held->needed[sort] =
        (trk_needed){ partner->enter, partner->leave, partner->location, partner->path };
    held->from = held->to ? TRK_MIN(held->from, in->from) : in->from;
    held->to = TRK_MAX(held->to, in->to);
    return held;
}

static trk_call needed_call(const trk_needed *n)
{
    return (
        trk_call){ .enter = n->enter, .leave = n->leave, .location = n->location, .path = n->path };
}

/* A test that completes something is the last of its series. */
static void judge_probe(trk_replay *r, const trk_held_call *held, const trk_needed *last)
{
    trk_call calls[] = { held->call, needed_call(last) };
    trk_instance in = { calls, 2, .from = held->from, .to = held->to };

    if (held->call.kind == TRK_REGION_IS_TEST)
        trk_replay_offer(r, TRK_AT_PROBE, in);
    if (held->probe) {
        calls[0] = trk_held(r, held->probe)->call;
        trk_replay_offer(r, TRK_AT_PROBE, in);
    }
}

/* The wait for a sender has been charged with its message. */
static void judge(trk_replay *r, trk_held_call held)
{
    const trk_needed *last = NULL;
    trk_call calls[] = { held.call,
                         { 0 },
                         { .enter = held.send_enter,
                           .leave = held.send_enter,
                           .location = held.call.location,
                           .path = held.send_path } };
    uint64_t waited = 0;

    for (unsigned sort = 0; sort < TRK_NEEDS; sort++) {
        const trk_needed *needed = &held.needed[sort];
        if (!(held.needs >> sort & 1) || (last && needed->enter <= last->enter))
            continue;
        last = needed;
        calls[1] = needed_call(needed);
        if (sort != TRK_NEEDS_SENDER && held.call.kind != TRK_REGION_IS_TEST)
            trk_replay_offer(
                r, sort == TRK_NEEDS_RECEIVER ? TRK_AT_RECEIVE_POST : TRK_AT_NONBLOCKING,
                (trk_instance){ calls, sort == TRK_NEEDS_RECEIVER ? 3 : 2, .bytes = held.has_data,
                                .amount = waited, .from = held.from, .to = held.to });
        waited = trk_until(&held.call, needed->enter);
    }
    if (last)
        judge_probe(r, &held, last);
}

void trk_replay_release(trk_replay *r, uint32_t call)
{
    trk_held_call *held = trk_held(r, call);

    if (!call || --held->holders)
        return;

    uint32_t probe = held->probe;
    if (held->needs && !trk_replay_failed(r))
        judge(r, *held);
    if (probe)
        trk_pool_give(&r->calls, probe);
    trk_pool_give(&r->calls, call);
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
    uint32_t number = trk_replay_hold(r, call->location);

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
    do_duty(r, number);
    trk_replay_release(r, number);
}
