#include "lib/stream/checkpoints.h"

#include "lib/base/thread_pool.h"
#include "lib/calls/metrics.h"
#include "lib/model/ranks.h"
#include "lib/model/timeline.h"

/* In time order, with more locations than this, nearly every event finds its stack out of the
 * cache. */
enum { CACHED_LOCATIONS = 1024, MESSAGE_WORDS = 5 };
#define LOOKAHEAD ((size_t)8)

enum { EVENTS_PER_THREAD = 2048 };

/* The parts do not depend on the threads, because they decide the order of the crossing events. */
static void divide_processes(trk_checkpoints *c)
{
    const trk_ranks *ranks = c->defs->ranks;
    uint32_t locations = trk_defs_count(c->defs, TRK_LOCATIONS), done = 0;
    uint32_t slots[TRK_MOST_MATCH_PARTS] = { 0 };

    for (uint32_t i = 0; locations && i < ranks->process_count; i++) {
        const trk_process *p = &ranks->processes[i];
        uint32_t part = (uint32_t)((uint64_t)done * c->part_count / locations);
        for (uint32_t k = 0; k < p->count; k++) {
            c->part_of[p->locations[k]] = part;
            c->slot_of[p->locations[k]] = slots[part]++;
        }
        done += p->count;
    }
    for (unsigned part = 0; part < c->part_count; part++)
        trk_profiler_init(&c->parts[part].profiler, c->defs, slots[part]);
}

static trk_status check_failure(const trk_checkpoints *c, trk_error *err)
{
    bool failed = c->state.events.failed || c->enters.events.failed;

    for (unsigned part = 0; part < c->part_count; part++)
        failed |= c->parts[part].profiler.failed;
    return failed ? trk_fail_memory(err) : trk_crossing_check(c->finder, err);
}

trk_status trk_checkpoints_init(trk_checkpoints *c, const trk_defs *defs, size_t memory,
                                trk_error *err)
{
    uint32_t locations = trk_defs_count(defs, TRK_LOCATIONS);

    *c = (trk_checkpoints){ .defs = defs,
                            .profile.first = UINT64_MAX,
                            .complete = true,
                            .keeps_arguments = trk_is_from_timeline(defs) };
    c->samples = trk_zeroed(locations, sizeof *c->samples);
    c->part_of = trk_zeroed(locations, sizeof *c->part_of);
    c->slot_of = trk_zeroed(locations, sizeof *c->slot_of);
    c->part_count = TRK_CLAMP(defs->ranks->process_count, 1, TRK_MOST_MATCH_PARTS);
    c->finder = trk_crossing_new(defs, c->part_count, memory, &c->crossing);
    if (!c->samples || !c->part_of || !c->slot_of || !c->finder)
        return trk_fail_memory(err);
    divide_processes(c);
    return check_failure(c, err);
}

/* Adds an enter to c->enters if it has arguments. It is in the last round, or else
 * among the earlier enters, from *next on. */
static void keep_enter(trk_checkpoints *c, uint32_t location, uint64_t number, size_t *next)
{
    const trk_excerpt *earlier = &c->earlier_enters;
    const uint64_t first = c->events - c->round.count;
    const trk_batch *from = number >= first ? &c->round : &earlier->events;
    const trk_event *enter = number >= first ? &c->round.events[number - first] : NULL;

    for (; !enter && *next < earlier->spans.count; ++*next) {
        uint32_t other = trk_location(&earlier->events.events[*next]);
        if (other > location || (other == location && earlier->spans.items[*next].number > number))
            break;
        if (earlier->spans.items[*next].number == number)
            enter = &earlier->events.events[*next];
    }
    if (enter && trk_is_wide(enter)) {
        trk_batch_copy(&c->enters.events, from, enter);
        trk_excerpt_span(&c->enters, (trk_slab_span){ .number = number });
    }
}

/* After each round, while its events are at hand: finds the enters of the open calls. */
static void keep_enters(trk_checkpoints *c)
{
    trk_excerpt spare = c->earlier_enters;
    size_t next = 0;

    c->earlier_enters = c->enters;
    c->enters = spare;
    trk_excerpt_clear(&c->enters);
    for (uint32_t location = 0; location < trk_defs_count(c->defs, TRK_LOCATIONS); location++) {
        const trk_stack *stack = &trk_checkpoint_location(c, location)->stack;
        for (size_t depth = 0; depth < trk_stack_depth(stack); depth++) {
            const trk_frame *frame = &stack->task.frames.items[depth];
            if (!frame->implied && frame->context == TRK_NONE)
                keep_enter(c, location, frame->user[TRK_FRAME_NUMBER], &next);
        }
    }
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

static void take_sample(const trk_checkpoints *c, trk_excerpt *crossing, const trk_event *ev,
                        uint64_t number)
{
    const trk_batch *round = &c->round;
    trk_excerpt *last = &c->samples[trk_location(ev)];
    bool known;
    size_t at = trk_find_last_sample(&last->events, trk_fields(round, ev)[TRK_METRIC_REF], &known);
    uint64_t since = known ? last->spans.items[at].first_slab : c->slabs;

    if (since != c->slabs)
        add_sample(crossing, last, at, since, c->slabs);

    bool kept = trk_keep_last_sample(&last->events, c->defs, round, ev) != SIZE_MAX;
    if (kept && !known)
        trk_excerpt_span(last, (trk_slab_span){ 0 });
    if (last->events.failed) {
        trk_excerpt_clear(last);
        crossing->events.failed = true;
    } else if (kept) {
        trk_slab_span *span = &last->spans.items[at];
        if (!known)
            memmove(span + 1, span, (last->spans.count - 1 - at) * sizeof *span);
        *span = (trk_slab_span){ number, c->slabs, c->slabs };
        if (since != c->slabs)
            add_sample(crossing, last, at, since, c->slabs);
    }
}

static void take_state(trk_checkpoints *c)
{
    c->has_state = true;
    for (uint32_t location = 0; location < trk_defs_count(c->defs, TRK_LOCATIONS); location++) {
        const trk_stack *stack = &trk_checkpoint_location(c, location)->stack;
        c->has_state &= stack->task.id == 0 && stack->suspended.count == 0;
        trk_excerpt_add_frames(&c->state, location, stack);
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

static TRK_ALWAYS_INLINE void prefetch(const trk_checkpoints *c, const trk_profiler *p,
                                       const trk_event *soon, const trk_event *later)
{
    const trk_u64_vec *arena = &c->round.arena;
    size_t words = later->data & -(uint32_t)trk_is_wide(later);

    if (arena->count) {
        __builtin_prefetch(arena->items + words);
        __builtin_prefetch(arena->items + TRK_MIN(words + MESSAGE_WORDS, arena->count));
    }
    if (p->slots <= CACHED_LOCATIONS)
        return;

    const trk_frame *top = trk_stack_top(&p->locations[c->slot_of[trk_location(soon)]].stack);
    const trk_profiled_location *at = &p->locations[c->slot_of[trk_location(later)]];
    __builtin_prefetch(&at->stack);
    __builtin_prefetch(&at->now);
    if (top) {
        __builtin_prefetch(top);
        __builtin_prefetch(top + 1);
    }
}

static void follow_part(void *shared, unsigned index)
{
    trk_checkpoints *c = shared;
    trk_checkpoint_part *part = &c->parts[index];
    const trk_batch *round = &c->round;
    const uint32_t *positions = part->positions.items;

    for (size_t i = 0, count = part->positions.count; i < count; i++) {
        const trk_event *ev = &round->events[positions[i]];
        uint64_t number = c->events + positions[i];
        if (i + 4 * LOOKAHEAD < count) {
            __builtin_prefetch(&round->events[positions[i + 4 * LOOKAHEAD]]);
            prefetch(c, &part->profiler, &round->events[positions[i + LOOKAHEAD]],
                     &round->events[positions[i + 2 * LOOKAHEAD]]);
        }
        trk_profiler_take(&part->profiler, c->slot_of[trk_location(ev)], round, ev, number);
        if (trk_kind(ev) == TRK_EV_METRIC)
            take_sample(c, &part->crossing, ev, number);
        else if (trk_is_wide(ev) && trk_is_grouped(trk_kind(ev)))
            trk_crossing_take(c->finder, index, ev);
    }
    part->positions.count = 0;
}

/* Gives each part the positions of its events. False if memory runs out. */
static bool divide_round(trk_checkpoints *c)
{
    const trk_event *events = c->round.events;
    uint32_t *next[TRK_MOST_MATCH_PARTS];
    uint64_t now = c->now;
    bool falls = false;

    for (unsigned part = 0; part < c->part_count; part++) {
        if (!trk_vec_reserve(&c->parts[part].positions, c->round.count))
            return false;
        next[part] = c->parts[part].positions.items;
    }
    for (uint32_t i = 0; i < c->round.count; i++) {
        *next[c->part_of[trk_location(&events[i])]]++ = i;
        falls |= events[i].time < now;
        now = events[i].time;
    }
    for (unsigned part = 0; part < c->part_count; part++)
        c->parts[part].positions.count = (size_t)(next[part] - c->parts[part].positions.items);
    c->now = now;
    c->complete &= !falls;
    return true;
}

trk_status trk_checkpoints_add(trk_checkpoints *c, const trk_batch *batch, trk_error *err)
{
    if (!c->within_slab)
        begin_slab(c);
    c->within_slab = true;
    trk_crossing_begin_batch(c->finder, batch);
    for (size_t first = 0; first < batch->count; first += TRK_CHECKPOINT_ROUND) {
        c->round = *batch;
        c->round.events += first;
        c->round.count = TRK_MIN(batch->count - first, TRK_CHECKPOINT_ROUND);
        if (!divide_round(c))
            return trk_fail_memory(err);
        trk_run_tasks(c->part_count, c->round.count / EVENTS_PER_THREAD, follow_part, c);
        trk_crossing_settle(c->finder);
        c->events += c->round.count;
        if (c->keeps_arguments)
            keep_enters(c);
        TRK_TRY(check_failure(c, err));
    }
    trk_crossing_end_batch(c->finder);
    return check_failure(c, err);
}

trk_status trk_checkpoints_end_slab(trk_checkpoints *c, trk_error *err)
{
    trk_crossing_end_slab(c->finder);
    for (unsigned part = 0; part < c->part_count; part++)
        trk_excerpt_drain(&c->crossing, &c->parts[part].crossing);
    c->slabs++;
    c->within_slab = false;
    take_state(c);
    return check_failure(c, err);
}

trk_status trk_checkpoints_finish(trk_checkpoints *c, trk_error *err)
{
    begin_slab(c);
    for (uint32_t location = 0; location < trk_defs_count(c->defs, TRK_LOCATIONS); location++) {
        const trk_excerpt *last = &c->samples[location];
        for (size_t i = 0; i < last->events.count; i++)
            add_sample(&c->crossing, last, i, last->spans.items[i].first_slab, UINT64_MAX);
    }
    c->complete &= trk_crossing_finish(c->finder);
    for (unsigned part = 0; part < c->part_count; part++) {
        trk_profiler *p = &c->parts[part].profiler;
        trk_profiler_finish(p);
        p->failed = p->failed || !trk_profile_add(&c->profile, c->defs, &p->profile);
    }
    return check_failure(c, err);
}

void trk_checkpoints_free(trk_checkpoints *c)
{
    for (trk_checkpoint_part *part = c->parts; part < c->parts + c->part_count; part++) {
        trk_profiler_free(&part->profiler);
        trk_vec_free(&part->positions);
        trk_excerpt_free(&part->crossing);
    }
    trk_profile_free(&c->profile);
    for (uint32_t i = 0; c->samples && i < trk_defs_count(c->defs, TRK_LOCATIONS); i++)
        trk_excerpt_free(&c->samples[i]);
    trk_crossing_free(c->finder);
    trk_excerpt_free(&c->crossing);
    trk_excerpt_free(&c->state);
    trk_excerpt_free(&c->enters);
    trk_excerpt_free(&c->earlier_enters);
    free(c->samples);
    free(c->part_of);
    free(c->slot_of);
}
