/* From sorted records to events, each on the level of its track where it belongs. */
#include "formats/chrome/reader.h"
#include "lib/base/number.h"
#include "lib/calls/levels.h"
#include "lib/model/plain.h"
#include "lib/model/references.h"

typedef struct {
    trk_stream stream;
    chrome_reader *reader;
    trk_batch records;
    trk_batch *out; /* NULL while the levels are counted */
    uint32_t track; /* TRK_NONE before the first record */
    trk_levels levels;
    trk_joined_metric metric;
    /* The synchronous metrics of the last instant. The first `released` have gone out. */
    trk_batch waiting;
    size_t released;
    uint64_t context; /* of the last sample */
    bool failed;
} layout;

enum { MOST_WAITING = 4096 };

/* The file does not say on which side of an enter or a leave an event with the same time stood.
 * This is the order that Score-P has: at one time, metrics come before the leaves, and the events
 * of threads and programs between leaves and enters. All others are inside a call. */
enum { BEFORE_LEAVES, BETWEEN_CALLS, ENTERING, INSIDE };

static unsigned side_of(trk_event_kind kind)
{
    if (kind >= TRK_EV_COUNT)
        return kind == CHROME_SLICE ? ENTERING : BEFORE_LEAVES;

    unsigned classes = trk_event_schema[kind].classes;
    return classes == TRK_CLASS_THREAD || classes == TRK_CLASS_PROGRAM ? BETWEEN_CALLS : INSIDE;
}

/* Of slices that start together, the longest is the outermost. */
trk_u128 trk_chrome_record_tie(const trk_batch *batch, const trk_event *ev)
{
    const uint64_t *fields = trk_fields(batch, ev);
    chrome_head head = { .word = fields[CHROME_HEAD] };
    trk_u128 tie = (trk_u128)(head.start_rest * 4U + side_of(trk_kind(ev))) << 96;

    if (trk_kind(ev) != CHROME_SLICE)
        return tie;
    return tie | (trk_u128)~fields[CHROME_SLICE_END] << 32 | (999U - head.end_rest) << 16 |
           head.depth;
}

static uint64_t ticks(const chrome_reader *r, uint64_t nanoseconds, unsigned rest)
{
    nanoseconds -= r->base;
    return r->input.defs->clock.resolution == TRK_NANOSECONDS ? nanoseconds
                                                              : nanoseconds * 1000 + rest;
}

static uint32_t location_of(const layout *l, uint32_t index)
{
    return (uint32_t)l->reader->levels.items[l->reader->tracks.items[l->track].first_level + index];
}

static void release_all(layout *l)
{
    for (; l->released < l->waiting.count; l->released++)
        trk_batch_copy(l->out, &l->waiting, &l->waiting.events[l->released]);
    l->failed |= l->waiting.failed;
    l->released = 0;
    trk_batch_clear(&l->waiting);
}

static uint64_t waiting_class(const layout *l, size_t index)
{
    return trk_fields(&l->waiting, &l->waiting.events[index])[TRK_METRIC_REF];
}

/* Precedes each event of the first level. Of the calls that begin or end at one time, each gets one
 * metric of each class. */
static inline void release_metrics(layout *l, uint64_t time, bool is_call)
{
    size_t first = l->released;

    if (l->waiting.count && l->waiting.events[0].time < time)
        release_all(l);
    while (is_call && l->released < l->waiting.count &&
           (l->released == first || waiting_class(l, l->released) != waiting_class(l, first)))
        trk_batch_copy(l->out, &l->waiting, &l->waiting.events[l->released++]);
}

static void leave_slice(void *self, uint32_t level, const trk_open_slice *slice)
{
    layout *l = self;

    if (!l->out)
        return;
    if (level == 0)
        release_metrics(l, slice->end, true);
    trk_batch_add_call(l->out, slice->end, location_of(l, level), TRK_EV_LEAVE,
                       trk_ids_find(&l->reader->ids, TRK_REGIONS, slice->region));
}

/* While the levels are counted: the counters of such a class become metrics of their own. */
static void note_incomplete(layout *l, uint64_t metric)
{
    l->failed |= !trk_map_put(&l->reader->incomplete, metric, 0);
}

static void finish_track(layout *l)
{
    if (!l->out && l->metric.fields.count)
        note_incomplete(l, l->metric.fields.items[TRK_METRIC_REF]);
    trk_abandon_metric(&l->metric);

    uint32_t used = trk_levels_finish(&l->levels);
    if (l->out)
        release_all(l);
    else if (l->track != TRK_NONE)
        l->reader->tracks.items[l->track].levels = TRK_MAX(used, 1);
    l->context = TRK_NONE;
}

static inline void resolve(void *ids, trk_table table, uint64_t *ref)
{
    *ref = table == TRK_STRINGS ? (uint32_t)*ref : trk_ids_find(ids, table, *ref);
}

/* Adds an event whose references are ids. */
static void emit(const layout *l, trk_batch *to, uint64_t time, uint32_t index, trk_event_kind kind,
                 trk_payload payload)
{
    trk_batch_add(to, time, location_of(l, index), kind, payload);
    if (!to->failed)
        trk_visit_event(to, &to->events[to->count - 1], resolve, &l->reader->ids);
}

static void take_slice(layout *l, uint64_t time, chrome_head head, trk_payload payload)
{
    trk_open_slice slice = {
        time, ticks(l->reader, payload.fields[CHROME_SLICE_END], head.end_rest),
        payload.field_words > CHROME_FAMILY ? payload.fields[CHROME_FAMILY] : 0, head.id
    };
    uint32_t index = trk_levels_enter(&l->levels, slice);
    uint64_t region = head.id;

    if (!l->out)
        return;
    if (index == 0)
        release_metrics(l, time, true);
    emit(l, l->out, time, index, TRK_EV_ENTER,
         (trk_payload){ &region, 1, payload.attributes, payload.attribute_count });
}

static void check_counter(layout *l, uint64_t time, trk_counter_place place)
{
    uint64_t strays = l->metric.strays;
    uint64_t before =
        l->metric.fields.count ? l->metric.fields.items[TRK_METRIC_REF] : place.metric;

    if (place.size <= 1)
        return;
    trk_join_counter(&l->metric, place, time, 0, 0);
    if (l->metric.strays > strays) {
        note_incomplete(l, before);
        note_incomplete(l, place.metric);
    }
}

static void take_counter(layout *l, uint64_t time, uint32_t member, const uint64_t *fields)
{
    const chrome_counter *counter = &l->reader->counters.items[member];
    uint64_t type = fields[CHROME_COUNTER_TYPE], bits = fields[CHROME_COUNTER_BITS];

    if (counter->type == TRK_TYPE_DOUBLE && type != TRK_TYPE_DOUBLE)
        bits = trk_double_to_bits(trk_plain_double(fields + CHROME_COUNTER_TYPE));

    trk_payload metric = { (uint64_t[]){ counter->place.metric, counter->type, bits }, 3, NULL, 0 };
    if (counter->place.size > 1) {
        metric.field_words =
            trk_join_counter(&l->metric, counter->place, time, counter->type, bits);
        metric.fields = l->metric.fields.items;
    }
    if (l->waiting.count == MOST_WAITING)
        release_all(l);
    if (metric.field_words)
        emit(l, counter->synchronous ? &l->waiting : l->out, time, 0, TRK_EV_METRIC, metric);
}

/* The values of another producer's counter get the types of their members. */
static void convert_values(const trk_defs *defs, uint64_t *fields)
{
    const trk_def *class = trk_metric_class(defs, fields[TRK_METRIC_REF]);
    uint64_t *typed = fields + TRK_METRIC_VALUES;

    for (size_t at = TRK_METRIC_CLASS_MEMBERS; at < class->count; at++, typed += 2) {
        uint64_t type =
            trk_defs_word(defs, TRK_METRIC_MEMBERS, class->words[at], TRK_MEMBER_VALUE_TYPE);
        if (type == TRK_TYPE_DOUBLE)
            typed[1] = trk_double_to_bits(trk_plain_double(typed));
        typed[0] = type;
    }
}

static void take_point(layout *l, uint64_t time, trk_event_kind kind, trk_payload payload)
{
    const trk_defs *defs = l->reader->input.defs;
    /* A point of a flow belongs to the innermost slice, and all else to the first level. */
    uint32_t level =
        kind == TRK_EV_PARAMETER_UNSIGNED_INT ? trk_levels_innermost(&l->levels, time) : 0;

    emit(l, l->out, time, level, kind,
         (trk_payload){ payload.fields + 1, payload.field_words - 1, payload.attributes,
                        payload.attribute_count });
    if (l->out->failed)
        return;

    uint64_t *fields = trk_fields(l->out, &l->out->events[l->out->count - 1]);
    if (kind == TRK_EV_METRIC) {
        convert_values(defs, fields);
    } else if (kind == TRK_EV_CALLING_CONTEXT_SAMPLE) {
        fields[TRK_UNWIND_DISTANCE] =
            trk_chrome_unwind_distance(defs, l->context, fields[TRK_UNWIND_CONTEXT]);
        l->context = fields[TRK_UNWIND_CONTEXT];
    }
}

static void take_record(layout *l, const trk_event *ev)
{
    uint64_t scratch;
    trk_payload payload = trk_event_payload(&l->records, ev, &scratch);
    chrome_head head = { .word = payload.fields[CHROME_HEAD] };
    uint64_t time = ticks(l->reader, ev->time, head.start_rest);
    trk_event_kind kind = trk_kind(ev);

    if (trk_location(ev) != l->track)
        finish_track(l);
    l->track = trk_location(ev);
    if (kind == CHROME_SLICE) {
        take_slice(l, time, head, payload);
    } else if (l->out) {
        trk_levels_leave_before(&l->levels, 0, time + (side_of(kind) == BETWEEN_CALLS));
        release_metrics(l, time, false);
        if (kind == CHROME_COUNTER)
            take_counter(l, time, head.id, payload.fields);
        else
            take_point(l, time, kind, payload);
    } else if (kind == CHROME_COUNTER) {
        check_counter(l, time, l->reader->counters.items[head.id].place);
    }
}

/* batch is NULL to count. */
static trk_status layout_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    layout *l = (layout *)stream;

    l->out = batch;
    l->records.limit = batch ? batch->limit / 2 + 1 : 1024;

    trk_status st = trk_stream_next(l->stream.source, &l->records, err);
    for (size_t i = 0; st == TRK_OK && i < l->records.count; i++)
        take_record(l, &l->records.events[i]);
    if (st == TRK_END)
        finish_track(l);
    return l->failed || l->levels.failed || l->metric.failed ? trk_fail_memory(err) : st;
}

static void release_stream(trk_stream *stream)
{
    layout *l = (layout *)stream;

    trk_levels_free(&l->levels);
    trk_batch_free(&l->records);
    trk_batch_free(&l->waiting);
    trk_vec_free(&l->metric.fields);
}

trk_status trk_chrome_open_events(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                                  trk_error *err)
{
    layout *l = trk_stream_new(sizeof *l, layout_fill, release_stream);

    (void)index, (void)memory;
    if (!l)
        return trk_fail_memory(err);
    l->reader = (chrome_reader *)input;
    l->track = TRK_NONE;
    /* A start and a duration are each rounded, so a call may seem to outlast its caller by a
     * nanosecond. */
    l->levels = (trk_levels){ leave_slice, l,
                              .tolerance = input->defs->clock.resolution / TRK_NANOSECONDS };
    return trk_stream_opened(&l->stream,
                             trk_sorter_open(&l->reader->records, &l->stream.source, err), out);
}

trk_status trk_chrome_count_levels(chrome_reader *r, trk_error *err)
{
    trk_stream *stream = NULL;
    trk_status st = trk_chrome_open_events(&r->input, 0, 0, &stream, err);

    while (st == TRK_OK)
        st = layout_fill(stream, NULL, err);
    if (st == TRK_END)
        r->lost.overhangs = ((layout *)stream)->levels.shortened;
    trk_stream_close(stream);
    return st == TRK_ERROR ? TRK_ERROR : TRK_OK;
}
