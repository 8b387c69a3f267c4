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

void trk_replay_release(trk_replay *r, uint32_t call)
{
    if (call && --trk_held(r, call)->holders == 0)
        trk_pool_give(&r->calls, call);
}

/* A duty uses other calls, which may push this one out of memory. */
static void do_duty(trk_replay *r, uint32_t number)
{
    trk_held_call held = *trk_held(r, number);

    trk_held(r, number)->duty.perform = NULL;
    if (held.duty.perform && !trk_replay_failed(r))
        held.duty.perform(r, &held.call, held.duty);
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
