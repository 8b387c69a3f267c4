#include "lib/export/slices.h"

#include "lib/calls/walker.h"
#include "lib/export/arrows.h"
#include "lib/match/launches.h"
#include "lib/model/timeline.h"

/* The bound does not follow the memory budget, because the output must not. */
enum { MOST_WAITING_SLICES = 4096 };

/* An open slice. The two user words of its frame are its position in `open` and its serial. */
typedef struct {
    uint64_t start, in_children, serial;
    uint32_t region;
    bool waits; /* it starts with its parent, and so has to come out after that */
    /* The lengths of its location's lists when it began. */
    size_t attributes, by_start, waiting_events, waiting_words;
} slice;

/* An extra track of a stream. */
typedef struct {
    uint64_t start, end; /* of its latest overlap; the end is UINT64_MAX while that is open */
    uint32_t region;
    bool used;
    trk_u64_vec attributes;
} extra_track;

enum { MOST_EXTRA_TRACKS = 128 };

typedef struct {
    trk_stack stack;
    TRK_VEC(extra_track) extra;
    TRK_VEC(slice) open;
    trk_u64_vec attributes; /* of the open slices' enters */
    trk_batch waiting;      /* in order of their ends */
    trk_u32_vec by_start;   /* positions in `waiting`, in order of their starts */
    uint64_t now, serials;
    uint32_t location;
    bool may_overlap;
} timeline;

typedef struct {
    uint64_t unclosed, raised;
} corrections;

typedef struct {
    unsigned wants;
    const trk_defs *defs;
    timeline *timelines;        /* by slot */
    const trk_gpu_tables *gpus; /* NULL if there are no launches to find */
    trk_batch out;
    uint64_t strays;
    corrections *corrections;
    uint32_t flushed;
} slicer;

typedef struct {
    trk_stage stage;
    unsigned wants;
    trk_gpu_tables gpus;
    corrections corrections;
} slice_stage;

static const trk_payload no_payload;

static void keep_attributes(slicer *s, timeline *t, const trk_payload *from)
{
    for (size_t i = 0; i < from->attribute_count * TRK_ATTR_WORDS; i++)
        if (!trk_vec_push(&t->attributes, from->attributes[i]))
            s->out.failed = true;
}

static inline bool has_enter(const slicer *s, const timeline *t, size_t depth)
{
    return s->wants & TRK_WANT_ENTERS && !(t->may_overlap && depth);
}

static void open_slice(slicer *s, timeline *t, trk_frame *frame, const trk_payload *enter)
{
    size_t depth = t->open.count;
    bool waits = depth && t->open.items[depth - 1].start == t->now && !has_enter(s, t, depth - 1) &&
                 t->by_start.count < MOST_WAITING_SLICES;
    slice fresh = { .start = t->now,
                    .serial = ++t->serials,
                    .region = frame->region,
                    .waits = waits,
                    .attributes = t->attributes.count,
                    .by_start = t->by_start.count,
                    .waiting_events = t->waiting.count,
                    .waiting_words = t->waiting.arena.count };

    if ((waits && !trk_vec_push(&t->by_start, TRK_NONE)) || !trk_vec_push(&t->open, fresh))
        s->out.failed = true;
    frame->user[0] = depth;
    frame->user[1] = fresh.serial;
    if (s->wants & TRK_WANT_LEAVES && enter->attribute_count && has_enter(s, t, depth)) {
        trk_batch_add(&s->out, t->now, t->location, TRK_EV_ENTER,
                      (trk_payload){ &(uint64_t){ frame->region }, 1, enter->attributes,
                                     enter->attribute_count });
        return;
    }
    keep_attributes(s, t, enter);
    if (has_enter(s, t, depth))
        trk_batch_add_call(&s->out, t->now, t->location, TRK_EV_ENTER, frame->region);
}

static void release_waiting(slicer *s, timeline *t, const slice *parent)
{
    s->out.failed |= t->waiting.failed;
    for (size_t i = parent->by_start; i < t->by_start.count && !s->out.failed; i++) {
        trk_event ev = t->waiting.events[t->by_start.items[i]];
        ev.time = t->now;
        trk_batch_copy(&s->out, &t->waiting, &ev);
    }
    t->by_start.count = parent->by_start;
    t->waiting.count = parent->waiting_events;
    t->waiting.arena.count = parent->waiting_words;
}

/* For the slice that has just been taken off the open ones. Returns the number of all fields. */
static size_t add_path(const timeline *t, uint64_t *fields)
{
    const slice *top = t->open.items + t->open.count;
    size_t steps = TRK_MIN(t->open.count + 1, TRK_LONGEST_PATH);
    const slice *first = top + 1 - steps;
    uint64_t *word = fields + TRK_SLICE_PATH;

    fields[TRK_SLICE_NUMBER] = top->serial - 1;
    fields[TRK_SLICE_PARENT] = t->open.count ? top[-1].serial - 1 : 0;
    for (size_t i = 0; i < steps; i += 2) {
        uint64_t low = i == 0 && first > t->open.items ? TRK_SKIPPED_STEPS : first[i].region;
        *word++ = low | (uint64_t)(i + 1 < steps ? first[i + 1].region : TRK_SKIPPED_STEPS) << 32;
    }
    return (size_t)(word - fields);
}

static void close_slice(slicer *s, timeline *t, const trk_payload *leave)
{
    const slice *top = &t->open.items[--t->open.count];
    uint64_t length = t->now - top->start;
    uint64_t fields[TRK_SLICE_PATH + TRK_LONGEST_PATH / 2];
    trk_payload payload = { fields, TRK_SLICE_NUMBER, NULL, 0 };

    fields[TRK_SLICE_REGION] = top->region;
    fields[TRK_SLICE_START] = top->start;
    fields[TRK_SLICE_END] = t->now;
    fields[TRK_SLICE_EXCLUSIVE] = length - top->in_children;
    fields[TRK_SLICE_DEPTH] = t->open.count;
    if (s->wants & TRK_WANT_PATHS)
        payload.field_words = add_path(t, fields);
    keep_attributes(s, t, leave);
    payload.attribute_count = (t->attributes.count - top->attributes) / TRK_ATTR_WORDS;
    if (payload.attribute_count)
        payload.attributes = t->attributes.items + top->attributes;
    if (top->waits)
        t->by_start.items[top->by_start] = (uint32_t)t->waiting.count;
    trk_batch_add(top->waits ? &t->waiting : &s->out, t->now, t->location, TRK_EV_SLICE, payload);
    if (!top->waits && t->by_start.count > top->by_start)
        release_waiting(s, t, top);
    t->attributes.count = top->attributes;
    if (t->open.count)
        t->open.items[t->open.count - 1].in_children += length;
}

static inline void add_leave(slicer *s, timeline *t, const trk_payload *leave)
{
    uint64_t region = t->open.items[--t->open.count].region;

    if (leave->attribute_count)
        trk_batch_add(&s->out, t->now, t->location, TRK_EV_LEAVE,
                      (trk_payload){ &region, 1, leave->attributes, leave->attribute_count });
    else
        trk_batch_add_call(&s->out, t->now, t->location, TRK_EV_LEAVE, (uint32_t)region);
}

/* The outermost of the slices that close gets the leave's attributes. */
static void close_down_to(slicer *s, timeline *t, size_t depth, const trk_payload *leave)
{
    while (t->open.count > depth) {
        const trk_payload *own = t->open.count == depth + 1 ? leave : &no_payload;
        if (s->wants & TRK_WANT_LEAVES && has_enter(s, t, t->open.count - 1))
            add_leave(s, t, own);
        else
            close_slice(s, t, own);
    }
}

/* Moves the innermost slice to an extra track, if one is free and no slice waits for it. */
static bool open_overlap(slicer *s, timeline *t)
{
    const slice *top = &t->open.items[t->open.count - 1];
    size_t at = 0;

    if (!t->may_overlap || has_enter(s, t, t->open.count - 1) ||
        t->by_start.count > top->by_start + top->waits)
        return false;
    while (at < t->extra.count && t->extra.items[at].end > top->start)
        at++;
    if (at == t->extra.count &&
        (at == MOST_EXTRA_TRACKS || !trk_vec_push(&t->extra, (extra_track){ 0 })))
        return false;

    extra_track *track = &t->extra.items[at];
    track->start = top->start;
    track->end = UINT64_MAX;
    track->region = top->region;
    track->attributes.count = 0;
    for (size_t i = top->attributes; i < t->attributes.count; i++)
        s->out.failed |= !trk_vec_push(&track->attributes, t->attributes.items[i]);
    t->attributes.count = top->attributes;
    t->by_start.count = top->by_start;
    t->open.count--;
    return true;
}

/* Ends the oldest open overlap of a region, or of any for TRK_NONE. False if there is none. */
static bool close_overlap(slicer *s, timeline *t, uint32_t region, const trk_payload *leave)
{
    extra_track *track = NULL;

    for (size_t i = 0; i < t->extra.count; i++) {
        extra_track *other = &t->extra.items[i];
        if (other->end == UINT64_MAX && (region == TRK_NONE || other->region == region) &&
            (!track || other->start < track->start))
            track = other;
    }
    if (!track)
        return false;
    for (size_t i = 0; i < leave->attribute_count * TRK_ATTR_WORDS; i++)
        s->out.failed |= !trk_vec_push(&track->attributes, leave->attributes[i]);

    uint64_t fields[] = { track->region, track->start, t->now,
                          (uint64_t)(track - t->extra.items) + 1, !track->used };
    trk_batch_add(&s->out, t->now, t->location, TRK_EV_OVERLAP,
                  (trk_payload){ fields, TRK_COUNT(fields), track->attributes.items,
                                 track->attributes.count / TRK_ATTR_WORDS });
    track->end = TRK_MIN(t->now, UINT64_MAX - 1);
    track->used = true;
    return true;
}

typedef struct {
    slicer *s;
    timeline *t;
    trk_payload event;
} visit;

/* Makes the frames of the task that runs now the innermost slices. */
static void resume_task(void *self, const trk_task *suspended)
{
    slicer *s = ((visit *)self)->s;
    timeline *t = ((visit *)self)->t;
    const trk_frame *top = trk_stack_top(&t->stack);

    (void)suspended;
    if (top && top->user[0] < t->open.count && t->open.items[top->user[0]].serial == top->user[1])
        close_down_to(s, t, top->user[0] + 1, &no_payload);
    else if (!top && t->stack.task.id == 0)
        close_down_to(s, t, 0, &no_payload);
    else if (top)
        for (size_t i = 0; i < trk_stack_depth(&t->stack); i++)
            open_slice(s, t, &t->stack.task.frames.items[i], &no_payload);
}

static inline void open_frame(void *self, trk_frame *frame)
{
    const visit *v = self;

    open_slice(v->s, v->t, frame, frame->implied ? &no_payload : &v->event);
}

static inline void close_frame(void *self, const trk_frame *frame, bool left)
{
    const visit *v = self;

    if (TRK_UNLIKELY(!left) && !frame->implied && frame->user[0] + 1 == v->t->open.count &&
        open_overlap(v->s, v->t))
        return;
    v->s->corrections->unclosed += !left && !frame->implied;
    close_down_to(v->s, v->t, frame->user[0], left ? &v->event : &no_payload);
}

static inline void note_fault(void *self, trk_step step)
{
    const visit *v = self;

    v->s->strays += step.fault == TRK_NESTING_STRAY &&
                    !close_overlap(v->s, v->t, (uint32_t)v->event.fields[0], &v->event);
}

/* Returns whether the event is an enter or a leave, which the slices replace. */
static bool follow_calls(slicer *s, timeline *t, const trk_batch *batch, const trk_event *ev)
{
    static const trk_walker walker = { close_frame, resume_task, open_frame, note_fault };
    visit v = { s, t, trk_event_payload(batch, ev, &(uint64_t){ 0 }) };

    s->out.failed |= !trk_walk_event(&walker, &v, &t->stack, s->defs, batch, ev);
    return trk_is_enter(trk_kind(ev)) || trk_is_leave(trk_kind(ev));
}

/* Whether an event helps to pair launches with their work. The end of the work does not. */
static inline bool may_pair(const trk_gpu_tables *gpus, const trk_batch *batch, const trk_event *ev)
{
    trk_event_kind kind = trk_kind(ev);

    return trk_is_stream(gpus, trk_location(ev))
               ? kind == TRK_EV_ENTER || kind == TRK_EV_RMA_PUT || kind == TRK_EV_RMA_GET
               : trk_concerns_gpu(gpus, batch, ev);
}

static trk_status slices_batch(trk_lane *lane, trk_batch *batch)
{
    slicer *s = lane->state;

    if (s->out.capacity > 4 * TRK_MAX(batch->count, batch->limit))
        trk_batch_free(&s->out);
    trk_batch_clear(&s->out);
    for (size_t i = 0; i < batch->count && !s->out.failed; i++) {
        trk_event *ev = &batch->events[i];
        timeline *t = &s->timelines[trk_slot(lane, ev)];

        if (TRK_UNLIKELY(ev->time < t->now)) {
            s->corrections->raised++;
            ev->time = t->now;
        }
        t->now = ev->time;
        if (!(s->wants & TRK_WANT_SLICES && trk_stack_heeds(trk_kind(ev)) &&
              follow_calls(s, t, batch, ev)))
            trk_batch_copy(&s->out, batch, ev);
        if (s->gpus && may_pair(s->gpus, batch, ev)) {
            trk_batch_copy(&s->out, batch, ev);
            if (!s->out.failed)
                trk_cut(&s->out.events[s->out.count - 1]);
        }
    }
    trk_batch_swap(batch, &s->out);
    return TRK_OK;
}

static void close_timeline(slicer *s, timeline *t)
{
    static const trk_walker walker = { .close = close_frame };

    if (s->wants & TRK_WANT_ENTERS && s->wants & TRK_WANT_MESSAGES)
        trk_batch_emit(&s->out, t->now, t->location, TRK_EV_CLOSING, t->now);
    close_down_to(s, t, 0, &no_payload);
    trk_walk_end(&walker, &(visit){ s, t, no_payload }, &t->stack);
    while (close_overlap(s, t, TRK_NONE, &no_payload))
        s->corrections->unclosed++;
}

static trk_status slices_flush(trk_lane *lane, trk_batch *batch)
{
    slicer *s = lane->state;

    trk_batch_clear(&s->out);
    s->out.limit = batch->limit;
    while (s->flushed < lane->count && !trk_batch_full(&s->out))
        close_timeline(s, &s->timelines[s->flushed++]);

    /* After all else, so that a merge gives the same order whatever the lanes are. */
    if (!(s->wants & TRK_WANT_ENTERS) || s->wants & TRK_WANT_MESSAGES)
        for (size_t i = 0; i < s->out.count; i++)
            s->out.events[i].time = UINT64_MAX;
    trk_batch_swap(batch, &s->out);
    return s->flushed < lane->count ? TRK_OK : TRK_END;
}

static trk_status slices_begin(trk_lane *lane)
{
    const slice_stage *stage = lane->self;
    slicer *s = lane->state;

    s->wants = stage->wants;
    s->defs = lane->defs;
    s->corrections = lane->results;
    s->gpus = stage->gpus.has_streams ? &stage->gpus : NULL;
    s->timelines = trk_zeroed(lane->count, sizeof *s->timelines);
    if (!s->timelines)
        return trk_fail_memory(lane->err);
    for (uint32_t slot = 0; slot < lane->count; slot++) {
        timeline *t = &s->timelines[slot];
        t->location = lane->locations[slot];
        t->may_overlap = s->wants & TRK_WANT_OVERLAPS &&
                         trk_defs_word(s->defs, TRK_LOCATIONS, t->location, TRK_LOCATION_TYPE) ==
                             TRK_LOCATION_IS_ACCELERATOR_STREAM;
    }
    return TRK_OK;
}

static void slices_end(trk_lane *lane)
{
    slicer *s = lane->state;

    for (timeline *t = s->timelines; t && t < s->timelines + lane->count; t++) {
        trk_stack_free(&t->stack);
        for (size_t i = 0; i < t->extra.count; i++)
            trk_vec_free(&t->extra.items[i].attributes);
        trk_vec_free(&t->extra);
        trk_vec_free(&t->open);
        trk_vec_free(&t->attributes);
        trk_vec_free(&t->by_start);
        trk_batch_free(&t->waiting);
    }
    free(s->timelines);
    trk_lose(lane->ctx, s->strays, "leave events without an enter");
    trk_batch_free(&s->out);
}

static trk_status slices_prepare(trk_stage *base, trk_error *err)
{
    slice_stage *stage = (slice_stage *)base;
    bool wanted = stage->wants & TRK_WANT_LAUNCHES ||
                  (stage->wants & TRK_WANT_LAUNCHES_OR_FLOWS &&
                   !(trk_has_flows(base->input_defs) &&
                     trk_trace_property(base->input_defs, TRK_FILE_IDS_PROPERTY)));

    if (wanted && !trk_gpu_tables_init(&stage->gpus, base->input_defs, &base->arena))
        return trk_fail_memory(err);
    return TRK_OK;
}

static trk_status slices_conclude(trk_stage *base, trk_error *err)
{
    slice_stage *stage = (slice_stage *)base;

    (void)err;
    if (stage->corrections.unclosed)
        trk_note(base->ctx, "closed %llu calls that have no leave; tcheck shows them",
                 (unsigned long long)stage->corrections.unclosed);
    if (stage->corrections.raised)
        trk_note(base->ctx, "raised %llu times that go backwards; tcheck shows them",
                 (unsigned long long)stage->corrections.raised);
    return TRK_OK;
}

trk_status trk_pipeline_slice(trk_pipeline *pipeline, unsigned wants, trk_error *err)
{
    static const trk_reduction sums[] = { TRK_REDUCE(TRK_SUM, corrections, unclosed),
                                          TRK_REDUCE(TRK_SUM, corrections, raised),
                                          { 0 } };
    static const trk_stage_ops ops = { .size = sizeof(slice_stage),
                                       .results = TRK_RESULTS(slice_stage, corrections, sums),
                                       .lane_size = sizeof(slicer),
                                       .prepare = slices_prepare,
                                       .begin = slices_begin,
                                       .batch = slices_batch,
                                       .flush = slices_flush,
                                       .end = slices_end,
                                       .conclude = slices_conclude };
    slice_stage stage = { .stage.order = wants & TRK_WANT_MESSAGES ? TRK_BY_LANE : TRK_BY_LOCATION,
                          .wants = wants };

    TRK_TRY(trk_pipeline_add(pipeline, &ops, &stage, err));
    if (!(wants & TRK_WANT_MESSAGES))
        return TRK_OK;

    const trk_gpu_tables *gpus = &((slice_stage *)trk_input_stage(pipeline->input))->gpus;
    return trk_pipeline_add_arrows(pipeline, gpus->has_streams ? gpus : NULL,
                                   wants & TRK_WANT_LAUNCHES_OR_FLOWS, err);
}
