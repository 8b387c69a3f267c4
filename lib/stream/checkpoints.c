#include "lib/stream/checkpoints.h"

#include "lib/calls/metrics.h"
#include "lib/model/timeline.h"

/* In time order, with more locations than this, nearly every event finds its stack out of the
 * cache. */
enum { CACHED_LOCATIONS = 1024 };
#define LOOKAHEAD ((size_t)8)

trk_status trk_checkpoints_init(trk_checkpoints *c, const trk_defs *defs, trk_error *err)
{
    uint32_t locations = trk_defs_count(defs, TRK_LOCATIONS);

    *c = (trk_checkpoints){ .defs = defs,
                            .complete = true,
                            .keeps_arguments = trk_is_from_timeline(defs) };
    c->samples = trk_zeroed(locations, sizeof *c->samples);
    c->finder = trk_crossing_new(defs, &c->crossing);
    trk_profiler_init(&c->profiler, defs, locations);
    return c->samples && c->finder && !c->profiler.failed ? TRK_OK : trk_fail_memory(err);
}

/* Adds the enter of a frame to the state if it has arguments. It is in the last slab, or else among
 * the earlier enters, from *next on. */
static bool add_arguments(trk_checkpoints *c, const trk_batch *slab, uint32_t location,
                          uint64_t number, size_t *next)
{
    const trk_excerpt *earlier = &c->earlier_enters;
    const trk_batch *from = number >= c->events - slab->count ? slab : &earlier->events;
    const trk_event *enter =
        from == slab ? &slab->events[number - (c->events - slab->count)] : NULL;

    for (; !enter && *next < earlier->spans.count; ++*next) {
        uint32_t other = trk_location(&earlier->events.events[*next]);
        if (other > location || (other == location && earlier->spans.items[*next].number > number))
            break;
        if (earlier->spans.items[*next].number == number)
            enter = &earlier->events.events[*next];
    }
    if (!enter || !trk_is_wide(enter))
        return false;
    trk_batch_copy(&c->enters.events, from, enter);
    trk_excerpt_span(&c->enters, (trk_slab_span){ .number = number });
    trk_batch_copy(&c->state.events, from, enter);
    c->state.events.failed |= c->enters.events.failed;
    return true;
}

/* A frame that only a calling context implies comes back with the context of one inside it. */
static void add_frame(trk_excerpt *state, uint32_t location, const trk_stack *stack, size_t depth)
{
    const trk_frame *frame = &stack->task.frames.items[depth];
    const trk_frame *inner = depth + 1 < trk_stack_depth(stack) ? frame + 1 : NULL;

    if (frame->implied && inner && inner->context != TRK_NONE)
        return;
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

void trk_excerpt_add_frames(trk_excerpt *state, uint32_t location, const trk_stack *stack)
{
    for (size_t depth = 0; depth < trk_stack_depth(stack); depth++)
        add_frame(state, location, stack, depth);
}

static void add_frames(trk_checkpoints *c, const trk_batch *slab, uint32_t location, size_t *next)
{
    const trk_stack *stack = &c->profiler.locations[location].stack;

    for (size_t depth = 0; depth < trk_stack_depth(stack); depth++) {
        const trk_frame *frame = &stack->task.frames.items[depth];
        uint64_t number = frame->user[TRK_FRAME_NUMBER];
        if (c->keeps_arguments && !frame->implied && frame->context == TRK_NONE &&
            add_arguments(c, slab, location, number, next))
            trk_excerpt_span(&c->state, (trk_slab_span){ .number = number });
        else
            add_frame(&c->state, location, stack, depth);
    }
}

/* Adds one of the last samples of a location, as spanning these slabs. */
static void add_sample(trk_excerpt *to, const trk_excerpt *last, size_t at, uint64_t first_slab,
                       uint64_t last_slab)
{
    trk_batch_copy(&to->events, &last->events, &last->events.events[at]);
    trk_excerpt_span(to, (trk_slab_span){ last->spans.items[at].number, first_slab, last_slab });
}

static void add_metrics(trk_checkpoints *c, const trk_excerpt *last)
{
    for (size_t i = 0; i < last->events.count; i++)
        if (trk_occurrence(c->defs, &last->events, &last->events.events[i]) ==
            TRK_OCCURRENCE_SYNCHRONOUS_STRICT)
            add_sample(&c->state, last, i, 0, 0);
}

static void take_sample(trk_checkpoints *c, const trk_batch *slab, const trk_event *ev,
                        uint64_t number)
{
    trk_excerpt *last = &c->samples[trk_location(ev)];
    bool known;
    size_t at = trk_find_last_sample(&last->events, trk_fields(slab, ev)[TRK_METRIC_REF], &known);
    uint64_t since = known ? last->spans.items[at].first_slab : c->slabs;

    if (since != c->slabs)
        add_sample(&c->crossing, last, at, since, c->slabs);

    bool kept = trk_keep_last_sample(&last->events, c->defs, slab, ev) != SIZE_MAX;
    if (kept && !known)
        trk_excerpt_span(last, (trk_slab_span){ 0 });
    if (last->events.failed) {
        trk_excerpt_clear(last);
        c->crossing.events.failed = true;
    } else if (kept) {
        trk_slab_span *span = &last->spans.items[at];
        if (!known)
            memmove(span + 1, span, (last->spans.count - 1 - at) * sizeof *span);
        *span = (trk_slab_span){ number, c->slabs, c->slabs };
        if (since != c->slabs)
            add_sample(&c->crossing, last, at, since, c->slabs);
    }
}

static void take_state(trk_checkpoints *c, const trk_batch *slab)
{
    trk_excerpt spare = c->earlier_enters;
    size_t next = 0;

    c->earlier_enters = c->enters;
    c->enters = spare;
    trk_excerpt_clear(&c->enters);
    c->has_state = true;
    for (uint32_t location = 0; location < trk_defs_count(c->defs, TRK_LOCATIONS); location++) {
        const trk_stack *stack = &c->profiler.locations[location].stack;
        c->has_state &= stack->task.id == 0 && stack->suspended.count == 0;
        add_frames(c, slab, location, &next);
        add_metrics(c, &c->samples[location]);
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
            take_sample(c, slab, ev, c->events + i);
        else if (trk_is_wide(ev) && trk_is_grouped(trk_kind(ev)))
            trk_crossing_take(c->finder, slab, ev, c->events + i, c->slabs);
    }
    TRK_TRY(check_memory(c, err));
    c->now = slab->events[slab->count - 1].time;
    c->events += slab->count;
    c->slabs++;
    take_state(c, slab);
    return check_memory(c, err);
}

trk_status trk_checkpoints_finish(trk_checkpoints *c, trk_error *err)
{
    begin_slab(c);
    for (uint32_t location = 0; location < trk_defs_count(c->defs, TRK_LOCATIONS); location++) {
        const trk_excerpt *last = &c->samples[location];
        for (size_t i = 0; i < last->events.count; i++)
            add_sample(&c->crossing, last, i, last->spans.items[i].first_slab, UINT64_MAX);
    }
    c->complete &= trk_crossing_finish(c->finder, c->slabs);
    trk_profiler_finish(&c->profiler);
    return check_memory(c, err);
}

void trk_checkpoints_free(trk_checkpoints *c)
{
    trk_profiler_free(&c->profiler);
    for (uint32_t i = 0; c->samples && i < trk_defs_count(c->defs, TRK_LOCATIONS); i++)
        trk_excerpt_free(&c->samples[i]);
    trk_crossing_free(c->finder);
    trk_excerpt_free(&c->crossing);
    trk_excerpt_free(&c->state);
    trk_excerpt_free(&c->enters);
    trk_excerpt_free(&c->earlier_enters);
    free(c->samples);
}
