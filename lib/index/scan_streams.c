/* The part of the scan that sees each stream by itself: positions, call stacks and samples. */
#include "lib/calls/arguments.h"
#include "lib/calls/metrics.h"
#include "lib/calls/pending_calls.h"
#include "lib/calls/profile_run.h"
#include "lib/index/scan.h"
#include "lib/model/timeline.h"
#include "lib/pipeline/placeholder_scan.h"
#include "lib/stream/checkpoints.h"

typedef struct {
    trk_stage stage;
    trk_scan *scan;
    const uint8_t *meanings;   /* from trk_spanning_meanings */
    bool passes[TRK_EV_COUNT]; /* by kind: the scan of groups needs such events */
    bool keeps_arguments;
} stream_scan;

typedef struct {
    trk_stack stack; /* unless the profiler has it */
    trk_batch samples, enters;
    uint64_t grouped; /* the events that it has passed on */
    uint64_t nested;  /* the open forks and thread teams of its explicit tasks */
} scanned_location;

/* Of the samples that a metric has in one run, only the first and the last matter. */
typedef struct {
    const uint64_t *first; /* its fields, or NULL */
    trk_event last;
} deferred_sample;

enum { DEFERRED_SAMPLES = 16 };

typedef struct {
    trk_scan *scan;
    trk_spill spill;
    trk_entry_writer out;
    trk_profiler profiler;
    trk_excerpt frames;
    uint32_t stream, slab;
    uint64_t events, first, latest;
    size_t kept;                                /* of the batch at hand */
    deferred_sample deferred[DEFERRED_SAMPLES]; /* by a hash of the metric and the location */
    bool defers, past_horizon, uses_placeholder;
} scanned_stream;

static trk_stack *stack_of(const trk_lane *lane, uint32_t slot)
{
    scanned_stream *s = lane->state;

    return s->scan->profile ? &s->profiler.locations[slot].stack
                            : &((scanned_location *)lane->slots)[slot].stack;
}

static trk_entry entry_in(const scanned_stream *s, trk_entry_type type, uint32_t slab)
{
    return (trk_entry){
        .type = (uint8_t)type, .stream = s->stream, .slab = slab, .first = slab, .last = slab
    };
}

static void write_event(scanned_stream *s, trk_entry e, const trk_batch *batch, const trk_event *ev)
{
    uint64_t region;
    trk_payload payload = trk_event_payload(batch, ev, &region);
    size_t attributes = trk_kind(ev) == TRK_EV_ENTER ? payload.attribute_count : 0;

    e.kind = (uint8_t)trk_kind(ev);
    e.location = trk_location(ev);
    trk_write_event_entry(&s->out, e, payload.fields,
                          payload.field_words + attributes * TRK_ATTR_WORDS);
}

/* The task with the location's own frames. NULL if the events of a checkpoint could not restore the
 * location's tasks. */
static const trk_task *plain_own_task(const trk_stack *stack, const scanned_location *at)
{
    const trk_task *own = NULL;

    if (at->nested || stack->suspended.count >= (stack->has_contexts ? 1 : TRK_IDLE_TASKS))
        return NULL;
    for (size_t i = 0; i <= stack->suspended.count; i++) {
        const trk_task *task = trk_task_at(stack, i);
        if (task->id ? task->teams || !(uint32_t)task->id : own != NULL)
            return NULL;
        own = task->id ? own : task;
    }
    return own;
}

/* Switches to each task in turn, since their order says which goes on when one completes. */
static void add_tasks(trk_excerpt *to, uint32_t location, const trk_stack *stack, uint64_t number)
{
    size_t first = to->spans.count;

    for (size_t i = 0; stack->suspended.count && i <= stack->suspended.count; i++) {
        const trk_task *task = trk_task_at(stack, i);
        if (task->id && task->team != TRK_NONE)
            trk_batch_emit(&to->events, 0, location, TRK_EV_THREAD_TASK_SWITCH, task->team,
                           task->id >> 32, (uint32_t)task->id);
        else
            trk_batch_emit(&to->events, 0, location, TRK_EV_OMP_TASK_SWITCH, task->id);
        trk_excerpt_span(to, (trk_slab_span){ 0 });
        if (task->id)
            trk_excerpt_add_frames(to, location, &(trk_stack){ .task = *task });
    }
    while (first < to->spans.count)
        to->spans.items[first++].number = number;
}

static void write_frames(const trk_lane *lane, uint32_t slot)
{
    scanned_stream *s = lane->state;
    const trk_stack *stack = stack_of(lane, slot);
    trk_batch *events = &s->frames.events;
    uint32_t location = lane->locations[slot];
    const scanned_location *at = (scanned_location *)lane->slots + slot;
    const trk_task *own = plain_own_task(stack, at);

    if (!own) {
        trk_write_entry(&s->out, entry_in(s, TRK_ENTRY_NO_STATE, s->slab));
        return;
    }
    trk_excerpt_clear(&s->frames);
    /* A stack that has had a calling context heeds no tasks from then on. */
    if (stack->has_contexts) {
        trk_batch_emit(events, 0, location, TRK_EV_CALLING_CONTEXT_ENTER, TRK_NONE, UINT32_MAX);
        trk_batch_emit(events, 0, location, TRK_EV_CALLING_CONTEXT_LEAVE, TRK_NONE);
        while (s->frames.spans.count < events->count && !events->failed)
            trk_excerpt_span(&s->frames, (trk_slab_span){ 0 });
    }
    trk_excerpt_add_frames(&s->frames, location, &(trk_stack){ .task = *own });
    add_tasks(&s->frames, location, stack, at->grouped);
    for (size_t i = 0; trk_spill_expect(&s->spill, !events->failed) && i < events->count; i++) {
        trk_entry e = entry_in(s, TRK_ENTRY_FRAME, s->slab);
        uint64_t user = s->frames.spans.items[i].number;
        const trk_event *enter = trk_kept_enter(&at->enters, user);
        e.number = trk_entry_number(user, i);
        write_event(s, e, enter ? &at->enters : events, enter ? enter : &events->events[i]);
    }
}

/* Writes the checkpoints up to that of a slab. A window needs only the one at its start. */
static void go_to_slab(const trk_lane *lane, uint32_t slab)
{
    scanned_stream *s = lane->state;
    const trk_buf *position = &s->scan->input->positions[s->stream];

    while (s->slab < slab) {
        trk_entry e = entry_in(s, TRK_ENTRY_POSITION, ++s->slab);
        if (!s->scan->all_checkpoints && s->slab != TRK_WINDOW_SLAB)
            continue;
        e.count = s->events;
        e.time = s->latest;
        e.content = (const uint8_t *)position->data;
        e.size = position->len;
        trk_write_entry(&s->out, e);
        for (uint32_t slot = 0; slot < lane->count && s->slab < s->scan->slabs.count; slot++)
            write_frames(lane, slot);
    }
}

static void write_sample(scanned_stream *s, const trk_batch *batch, const trk_event *ev,
                         uint32_t first, uint32_t last)
{
    trk_entry e = entry_in(s, TRK_ENTRY_EVENT, trk_slab_at(s->scan->slabs, ev->time));

    e.first = first;
    e.last = last;
    e.time = ev->time;
    e.number = trk_fields(batch, ev)[TRK_METRIC_REF];
    write_event(s, e, batch, ev);
}

/* The values at an edge between two samples depend on both. */
static void take_sample(const trk_lane *lane, const trk_batch *batch, const trk_event *ev)
{
    scanned_stream *s = lane->state;
    trk_batch *last = &((scanned_location *)lane->slots)[trk_slot(lane, ev)].samples;
    uint64_t start = trk_slab_start(s->scan->slabs, s->slab);
    bool known;
    size_t at = trk_find_last_sample(last, trk_fields(batch, ev)[TRK_METRIC_REF], &known);

    if (ev->time < start)
        trk_write_entry(&s->out, entry_in(s, TRK_ENTRY_INCOMPLETE, 0));
    if (known && last->events[at].time < start && trk_sample_class(lane->defs, batch, ev)) {
        uint32_t since = trk_slab_at(s->scan->slabs, last->events[at].time);
        write_sample(s, last, &last->events[at], since, s->slab);
        write_sample(s, batch, ev, since, s->slab);
    }
    trk_keep_last_sample(last, lane->defs, batch, ev);
}

static void take_deferred(const trk_lane *lane, const trk_batch *batch, deferred_sample *d)
{
    if (d->first && d->first != trk_fields(batch, &d->last))
        take_sample(lane, batch, &d->last);
    d->first = NULL;
}

static inline void defer_sample(const trk_lane *lane, const trk_batch *batch, const trk_event *ev,
                                uint64_t slab_start)
{
    scanned_stream *s = lane->state;
    const uint64_t *fields = trk_fields(batch, ev);
    deferred_sample *d =
        &s->deferred[(fields[TRK_METRIC_REF] + trk_location(ev)) % DEFERRED_SAMPLES];

    if (!d->first || d->last.head != ev->head || d->first[-1] != fields[-1] ||
        d->first[TRK_METRIC_REF] != fields[TRK_METRIC_REF] || ev->time < slab_start) {
        take_deferred(lane, batch, d);
        take_sample(lane, batch, ev);
        d->first = fields;
        s->defers = true;
    }
    d->last = *ev;
}

static inline void step(const trk_lane *lane, const trk_batch *batch, const trk_event *ev)
{
    scanned_location *at = (scanned_location *)lane->slots + trk_slot(lane, ev);
    trk_frame *frames;

    for (size_t n = trk_stack_step(&at->stack, lane->defs, batch, ev).opened_count; n; n--) {
        frames = at->stack.task.frames.items;
        frames[trk_stack_depth(&at->stack) - n].user[TRK_FRAME_NUMBER] = at->grouped;
    }
}

static void take_pending(const trk_lane *lane, const trk_batch *batch,
                         const trk_pending_calls pending, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        trk_event ev = trk_pending_call(pending, i);
        step(lane, batch, &ev);
    }
}

static void take_arguments(const trk_lane *lane, const trk_batch *batch, const trk_event *ev)
{
    scanned_stream *s = lane->state;
    uint32_t slot = trk_slot(lane, ev);
    scanned_location *at = (scanned_location *)lane->slots + slot;

    if (s->scan->profile)
        trk_profiler_take(&s->profiler, slot, batch, ev, at->grouped);
    else
        step(lane, batch, ev);
    trk_keep_arguments(&at->enters, stack_of(lane, slot), batch, ev);
}

static TRK_ALWAYS_INLINE bool is_spanning_sample(const trk_lane *lane, const trk_batch *batch,
                                                 const trk_event *ev)
{
    const stream_scan *stage = lane->self;

    return trk_spanning_meanings_of(stage->meanings, lane->defs, batch, ev);
}

static void count_nested(const trk_lane *lane, const trk_event *ev)
{
    uint64_t *nested = &((scanned_location *)lane->slots)[trk_slot(lane, ev)].nested;

    if (!stack_of(lane, trk_slot(lane, ev))->task.id)
        return;
    if (trk_event_schema[trk_kind(ev)].group.effect == TRK_OPENS)
        ++*nested;
    else if (*nested)
        --*nested;
}

/* Takes the events that the profiler can in one go, and returns the next. */
static inline trk_event *profile_run(const trk_lane *lane, const trk_batch *batch, trk_event *ev,
                                     uint64_t last, trk_event **out, uint64_t *latest)
{
    scanned_stream *s = lane->state;
    uint32_t slot = trk_slot(lane, ev);
    uint64_t *grouped = &((scanned_location *)lane->slots)[slot].grouped, time = *latest;
    trk_profiled_run run = { batch, last, *grouped, ((const stream_scan *)lane->self)->passes };
    trk_event *end = ev + trk_profiler_take_run(&s->profiler, slot, &run, ev), *to = *out;

    if (ev == end)
        return ev;
    *latest = TRK_MAX(time, end[-1].time);
    for (; ev < end; ev++) {
        *to = (trk_event){ TRK_MAX(time, ev->time), ev->head, ev->data };
        to += run.counts[trk_kind(to)];
    }
    *grouped += (size_t)(to - *out);
    *out = to;
    return end;
}

/* Takes the events from `ev` on up to the first after `last`, and returns that one. */
static TRK_ALWAYS_INLINE trk_event *take_run(const trk_lane *lane, trk_batch *batch, trk_event *ev,
                                             uint64_t last, bool profiles)
{
    scanned_stream *s = lane->state;
    scanned_location *slots = lane->slots;
    const trk_event *start = ev, *end = batch->events + batch->count;
    trk_event *out = batch->events + s->kept;
    uint64_t latest = s->latest, slab_start = trk_slab_start(s->scan->slabs, s->slab);
    const bool *passes = ((const stream_scan *)lane->self)->passes;
    bool keeps_arguments = ((const stream_scan *)lane->self)->keeps_arguments;
    trk_pending_calls pending;
    size_t count = 0;

    for (pending[0] = 0; ev < end; ev++) {
        if (!profiles) {
            ev += trk_add_pending_run(pending, &count, ev, end, last, &latest);
        } else if (!keeps_arguments && trk_kind(ev) != TRK_EV_METRIC) {
            ev = profile_run(lane, batch, ev, last, &out, &latest);
        }
        if (ev == end || ev->time > last)
            break;

        trk_event_kind kind = trk_kind(ev);
        latest = TRK_MAX(latest, ev->time);
        if (TRK_UNLIKELY(keeps_arguments) && kind == TRK_EV_ENTER && trk_is_wide(ev)) {
            take_pending(lane, batch, pending, count);
            count = 0;
            take_arguments(lane, batch, ev);
        } else if (profiles) {
            uint32_t slot = trk_slot(lane, ev);
            trk_profiler_take(&s->profiler, slot, batch, ev, slots[slot].grouped);
            if (trk_is_call(kind))
                continue;
        } else if (trk_is_call(kind)) {
            trk_event plain = { 0, ev->head & ~(uint32_t)TRK_WIDE, trk_region(batch, ev) };
            if ((count = trk_add_pending(pending, count, plain)) == TRK_MOST_PENDING_CALLS) {
                take_pending(lane, batch, pending, count);
                count = 0;
            }
            continue;
        } else if (trk_stack_heeds(kind)) {
            take_pending(lane, batch, pending, count);
            count = 0;
            step(lane, batch, ev);
        }
        if (is_spanning_sample(lane, batch, ev)) {
            defer_sample(lane, batch, ev, slab_start);
        } else if (passes[kind]) {
            slots[trk_slot(lane, ev)].grouped++;
            if (trk_event_schema[kind].group.family == TRK_FAMILY_TEAM)
                count_nested(lane, ev);
            *out++ = (trk_event){ latest, ev->head, ev->data };
        }
    }
    take_pending(lane, batch, pending, count);
    for (size_t i = 0; s->defers && i < DEFERRED_SAMPLES; i++)
        take_deferred(lane, batch, &s->deferred[i]);
    s->defers = false;
    s->kept = (size_t)(out - batch->events);
    s->events += (size_t)(ev - start);
    s->latest = latest;
    return ev;
}

static void look_for_placeholders(scanned_stream *s, trk_batch *batch, trk_event *ev, uint64_t last)
{
    const trk_placeholder_scan *made = s->scan->input->input.upstream->placeholder_scan;

    for (; made && made->done && ev < batch->events + batch->count && ev->time <= last; ev++)
        s->uses_placeholder |= trk_uses_placeholder(batch, ev);
}

/* Whether each metric has had a sample in the last slab. */
static bool has_all_samples(const trk_lane *lane)
{
    const scanned_stream *s = lane->state;
    const scanned_location *slots = lane->slots;
    uint64_t start = trk_slab_start(s->scan->slabs, s->slab);

    for (uint32_t slot = 0; s->slab > TRK_WINDOW_SLAB && slot < lane->count; slot++)
        for (size_t i = 0; i < slots[slot].samples.count; i++)
            if (slots[slot].samples.events[i].time < start)
                return false;
    return true;
}

static trk_status scan_batch(trk_lane *lane, trk_batch *batch)
{
    scanned_stream *s = lane->state;
    const trk_scan *scan = s->scan;
    trk_event *ev = batch->events, *end = ev + batch->count;

    s->first = TRK_MIN(s->first, ev->time);
    for (s->kept = 0; ev < end && !s->past_horizon;) {
        go_to_slab(lane, trk_slab_at(scan->slabs, ev->time));

        uint64_t stop = TRK_MIN(trk_slab_start(scan->slabs, s->slab + 1), scan->horizon);
        uint64_t last = stop - (stop != UINT64_MAX);
        if ((s->past_horizon = ev->time > last))
            s->latest = ev->time;
        else if (scan->profile)
            ev = take_run(lane, batch, ev, last, true);
        else {
            if (s->slab == TRK_WINDOW_SLAB)
                look_for_placeholders(s, batch, ev, last);
            ev = take_run(lane, batch, ev, last, false);
        }
    }
    for (; ev < end && s->slab > TRK_WINDOW_SLAB; ev++)
        if (is_spanning_sample(lane, batch, ev))
            take_sample(lane, batch, ev);
    batch->count = s->kept;
    trk_spill_expect(&s->spill, !s->profiler.failed);
    TRK_TRY(trk_spill_check(&s->spill, lane->err));
    return s->past_horizon && has_all_samples(lane) ? TRK_END : TRK_OK;
}

static trk_status begin_stream(trk_lane *lane)
{
    scanned_stream *s = lane->state;

    s->scan = ((stream_scan *)lane->self)->scan;
    s->out = (trk_entry_writer){ .to = &s->scan->entries, .spill = &s->spill };
    s->stream = lane->index;
    s->first = UINT64_MAX;
    if (s->scan->profile)
        trk_profiler_init(&s->profiler, lane->defs, lane->count);
    return trk_lane_status(lane, s->profiler.failed);
}

static trk_status finish_stream(trk_lane *lane)
{
    scanned_stream *s = lane->state;
    trk_entry extent = entry_in(s, TRK_ENTRY_EXTENT, 0);

    go_to_slab(lane, s->scan->slabs.count);
    for (uint32_t slot = 0; slot < lane->count; slot++) {
        const trk_batch *last = &((scanned_location *)lane->slots)[slot].samples;
        for (size_t i = 0; i < last->count; i++)
            write_sample(s, last, &last->events[i],
                         trk_slab_at(s->scan->slabs, last->events[i].time), TRK_ENDLESS);
        trk_spill_expect(&s->spill, !last->failed && !stack_of(lane, slot)->failed);
        extent.location = lane->locations[slot];
        extent.count = s->first;
        extent.time = s->scan->profile ? s->profiler.locations[slot].now : s->latest;
        if (s->scan->profile || slot == 0)
            trk_write_entry(&s->out, extent);
    }
    if (s->uses_placeholder)
        trk_write_entry(&s->out, entry_in(s, TRK_ENTRY_LATE, 0));
    if (s->scan->profile)
        trk_profiler_finish(&s->profiler);
    trk_spill_expect(&s->spill, !s->profiler.failed);
    return trk_entry_writer_flush(&s->out, lane->err);
}

static trk_status gather_profile(trk_lane *lane)
{
    const scanned_stream *s = lane->state;

    return trk_lane_status(lane,
                           !trk_profile_add(s->scan->profile, lane->defs, &s->profiler.profile));
}

static void combine_profile(void *self, trk_reduce_buffer *buffer)
{
    const stream_scan *stage = self;

    if (stage->scan->profile)
        trk_combine_profile(buffer, stage->scan->profile, stage->stage.input_defs);
}

static void end_stream(trk_lane *lane)
{
    scanned_stream *s = lane->state;

    trk_entry_writer_free(&s->out);
    trk_profiler_free(&s->profiler);
    trk_excerpt_free(&s->frames);
}

static void end_location(void *slot)
{
    trk_stack_free(slot);
    trk_batch_free(&((scanned_location *)slot)->samples);
    trk_batch_free(&((scanned_location *)slot)->enters);
}

static trk_status prepare_scan(trk_stage *stage, trk_error *err)
{
    stream_scan *s = (stream_scan *)stage;
    const trk_defs *defs = stage->input_defs;
    uint32_t locations = trk_defs_count(defs, TRK_LOCATIONS);

    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        s->passes[kind] = trk_is_grouped(kind) && kind != TRK_EV_MPI_REQUEST_TEST;
    s->keeps_arguments = trk_is_from_timeline(defs);
    if (!(s->meanings = trk_spanning_meanings(defs, &stage->arena)))
        return trk_fail_memory(err);
    if (!s->scan->reads)
        return TRK_OK;
    stage->location_map = trk_arena_alloc(&stage->arena, (locations + 1) * sizeof(uint32_t));
    if (!stage->location_map)
        return trk_fail_memory(err);
    for (uint32_t location = 0; location < locations; location++) {
        uint32_t stream = s->scan->input->input.stream_of[location];
        stage->location_map[location] =
            stream != TRK_NONE && s->scan->reads[stream] ? location : TRK_NONE;
    }
    return TRK_OK;
}

/* The order is that of a window's lanes, so that both agree on when a stream passes a time. */
trk_status trk_add_stream_scan(trk_pipeline *pipeline, trk_scan *scan, trk_error *err)
{
    static const trk_stage_ops ops = { .order = TRK_BY_LANE,
                                       .size = sizeof(stream_scan),
                                       .lane_size = sizeof(scanned_stream),
                                       .slot_size = sizeof(scanned_location),
                                       .prepare = prepare_scan,
                                       .begin = begin_stream,
                                       .batch = scan_batch,
                                       .finish = finish_stream,
                                       .gather = gather_profile,
                                       .combine = combine_profile,
                                       .end = end_stream,
                                       .end_slot = end_location };

    return trk_pipeline_add(pipeline, &ops, &(stream_scan){ .scan = scan }, err);
}
