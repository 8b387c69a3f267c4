#include "lib/stream/checkpoints.h"

#include "lib/calls/synthetic.h"

/* In time order, with more locations than this, nearly every event finds its stack out of the
 * cache. */
enum { CACHED_LOCATIONS = 1024 };
#define LOOKAHEAD ((size_t)8)

trk_status trk_checkpoints_init(trk_checkpoints *c, const trk_defs *defs, trk_error *err)
{
    uint32_t locations = trk_defs_count(defs, TRK_LOCATIONS);

    *c = (trk_checkpoints){ .defs = defs, .complete = true };
    c->metrics = trk_zeroed(locations, sizeof *c->metrics);
    c->finder = trk_crossing_new(defs, &c->crossing);
    trk_profiler_init(&c->profiler, defs, locations);
    return c->metrics && c->finder && !c->profiler.failed ? TRK_OK : trk_fail_memory(err);
}

/* A frame that only a calling context implies comes back with the context of one inside it. */
static void add_frames(trk_excerpt *state, uint32_t location, const trk_stack *stack)
{
    for (size_t depth = 0; depth < trk_stack_depth(stack); depth++) {
        const trk_frame *frame = &stack->task.frames.items[depth];
        const trk_frame *inner = depth + 1 < trk_stack_depth(stack) ? frame + 1 : NULL;
        if (frame->implied && inner && inner->context != TRK_NONE)
            continue;
        if (frame->implied)
            trk_batch_emit(&state->events, frame->time, location, TRK_EV_CALLING_CONTEXT_SAMPLE,
                           frame->context, UINT32_MAX, TRK_NONE);
        else if (frame->context != TRK_NONE)
            trk_batch_emit(&state->events, frame->time, location, TRK_EV_CALLING_CONTEXT_ENTER,
                           frame->context, UINT32_MAX);
        else
            trk_batch_add_call(&state->events, frame->time, location, TRK_EV_ENTER, frame->region);
        trk_excerpt_span(state, (trk_slab_span){ .number = frame->user[TRK_FRAME_NUMBER] });
    }
}

static void add_metrics(trk_checkpoints *c, const trk_batch *metrics)
{
    for (size_t i = 0; i < metrics->count; i++) {
        trk_event ev = metrics->events[i];
        ev.time = c->now;
        trk_batch_copy(&c->state.events, metrics, &ev);
        trk_excerpt_span(&c->state, (trk_slab_span){ .number = c->events - 1 });
    }
    c->state.events.failed |= metrics->failed;
}

static void take_state(trk_checkpoints *c)
{
    c->has_state = true;
    for (uint32_t location = 0; location < trk_defs_count(c->defs, TRK_LOCATIONS); location++) {
        const trk_stack *stack = &c->profiler.locations[location].stack;
        c->has_state &= stack->task.id == 0 && stack->suspended.count == 0;
        add_frames(&c->state, location, stack);
        add_metrics(c, &c->metrics[location]);
    }
    if (!c->has_state)
        trk_excerpt_clear(&c->state);
}

static void begin_slab(trk_checkpoints *c)
{
    trk_excerpt_clear(&c->crossing);
    trk_excerpt_clear(&c->state);
    c->has_state = false;
}

static trk_status check_memory(const trk_checkpoints *c, trk_error *err)
{
    bool failed = c->crossing.events.failed || c->state.events.failed || c->profiler.failed;

    return failed ? trk_fail_memory(err) : TRK_OK;
}

static TRK_ALWAYS_INLINE void prefetch(const trk_profiler *p, const trk_event *soon,
                                       const trk_event *later)
{
    const trk_frame *top = trk_stack_top(&p->locations[trk_location(soon)].stack);

    __builtin_prefetch(&p->locations[trk_location(later)].stack);
    __builtin_prefetch(&p->locations[trk_location(later)].now);
    if (top) {
        __builtin_prefetch(top);
        __builtin_prefetch(top + 1);
    }
}

trk_status trk_checkpoints_add(trk_checkpoints *c, const trk_batch *slab, trk_error *err)
{
    begin_slab(c);
    for (size_t i = 0; i < slab->count; i++) {
        const trk_event *ev = &slab->events[i];
        uint32_t location = trk_location(ev);
        if (c->profiler.slots > CACHED_LOCATIONS && i + 2 * LOOKAHEAD < slab->count)
            prefetch(&c->profiler, ev + LOOKAHEAD, ev + 2 * LOOKAHEAD);
        trk_profiler_take(&c->profiler, location, slab, ev, c->events + i);
        if (TRK_UNLIKELY(ev->time < (i ? ev[-1].time : c->now)))
            c->complete = false;
        if (trk_kind(ev) == TRK_EV_METRIC)
            trk_note_strict_metric(&c->metrics[location], c->defs, slab, ev);
        else if (trk_is_wide(ev) && trk_is_grouped(trk_kind(ev)))
            trk_crossing_take(c->finder, slab, ev, c->events + i, c->slabs);
    }
    TRK_TRY(check_memory(c, err));
    c->now = slab->events[slab->count - 1].time;
    c->events += slab->count;
    c->slabs++;
    take_state(c);
    return check_memory(c, err);
}

trk_status trk_checkpoints_finish(trk_checkpoints *c, trk_error *err)
{
    begin_slab(c);
    c->complete &= trk_crossing_finish(c->finder, c->slabs);
    trk_profiler_finish(&c->profiler);
    return check_memory(c, err);
}

void trk_checkpoints_free(trk_checkpoints *c)
{
    trk_profiler_free(&c->profiler);
    for (uint32_t i = 0; c->metrics && i < trk_defs_count(c->defs, TRK_LOCATIONS); i++)
        trk_batch_free(&c->metrics[i]);
    trk_crossing_free(c->finder);
    trk_excerpt_free(&c->crossing);
    trk_excerpt_free(&c->state);
    free(c->metrics);
}
