#include "lib/calls/metrics.h"

bool trk_declares_totals_as_amounts(const trk_defs *defs)
{
    const trk_def *trace = trk_find_detail(defs, TRK_DEF_TRACE);
    const char *creator = trace ? trk_defs_text(defs, trace->words[TRK_TRACE_CREATOR]) : NULL;

    return creator && strncmp(creator, "lo2s", 4) == 0;
}

uint64_t trk_member_mode(const trk_defs *defs, uint64_t member)
{
    uint64_t mode = trk_defs_word(defs, TRK_METRIC_MEMBERS, member, TRK_MEMBER_MODE);

    return mode == TRK_MODE_ACCUMULATED_LAST && trk_declares_totals_as_amounts(defs)
               ? TRK_MODE_ACCUMULATED_START
               : mode;
}

trk_meaning trk_member_meaning(const trk_defs *defs, uint64_t member)
{
    switch (trk_member_mode(defs, member)) {
    case TRK_MODE_ACCUMULATED_START:
    case TRK_MODE_ACCUMULATED_POINT:
        return TRK_RUNNING_TOTAL;
    case TRK_MODE_ACCUMULATED_LAST:
        return TRK_AMOUNT_SINCE;
    case TRK_MODE_ACCUMULATED_NEXT:
        return TRK_AMOUNT_UNTIL;
    case TRK_MODE_ABSOLUTE_LAST:
    case TRK_MODE_RELATIVE_LAST:
        return TRK_GAUGE_SINCE;
    case TRK_MODE_ABSOLUTE_NEXT:
    case TRK_MODE_RELATIVE_NEXT:
        return TRK_GAUGE_UNTIL;
    default:
        return TRK_POINT_VALUE;
    }
}

unsigned trk_class_meanings(const trk_defs *defs, const trk_def *class)
{
    unsigned meanings = 0;

    for (size_t i = TRK_METRIC_CLASS_MEMBERS; i < class->count; i++)
        meanings |= trk_member_meaning(defs, class->words[i]);
    return meanings;
}

bool trk_spans_time(const trk_defs *defs, const trk_def *class)
{
    return class->words[TRK_METRIC_CLASS_OCCURRENCE] == TRK_OCCURRENCE_SYNCHRONOUS_STRICT ||
           trk_class_meanings(defs, class) & ~(unsigned)TRK_POINT_VALUE;
}

bool trk_any_spans_time(const trk_defs *defs)
{
    const trk_def_vec *metrics = &defs->tables[TRK_METRICS];

    for (size_t i = 0; i < metrics->count; i++)
        if (metrics->items[i].kind == TRK_DEF_METRIC_CLASS &&
            trk_spans_time(defs, &metrics->items[i]))
            return true;
    return false;
}

const uint8_t *trk_spanning_meanings(const trk_defs *defs, trk_arena *arena)
{
    uint32_t metrics = trk_defs_count(defs, TRK_METRICS);
    uint8_t *meanings = trk_arena_alloc(arena, (size_t)metrics + 1);

    for (uint32_t metric = 0; meanings && metric < metrics; metric++) {
        const trk_def *class = trk_metric_class(defs, metric);
        if (class && trk_spans_time(defs, class))
            meanings[metric] = (uint8_t)trk_class_meanings(defs, class);
    }
    return meanings;
}

const trk_def *trk_sample_class(const trk_defs *defs, const trk_batch *batch, const trk_event *ev)
{
    uint64_t unused;
    trk_payload sample = trk_event_payload(batch, ev, &unused);
    const trk_def *class = trk_metric_class(defs, sample.fields[TRK_METRIC_REF]);

    return class && class->count - TRK_METRIC_CLASS_MEMBERS == trk_plain_samples(sample) ? class
                                                                                         : NULL;
}

size_t trk_find_last_sample(const trk_batch *last, uint64_t metric, bool *found)
{
    size_t low = 0;

    TRK_BISECT(low, last->count, i, trk_fields(last, &last->events[i])[TRK_METRIC_REF] < metric);
    *found = low < last->count && trk_fields(last, &last->events[low])[TRK_METRIC_REF] == metric;
    return low;
}

size_t trk_keep_last_sample(trk_batch *last, const trk_defs *defs, const trk_batch *batch,
                            const trk_event *ev)
{
    uint64_t unused;
    trk_payload sample = trk_event_payload(batch, ev, &unused);
    bool found;
    size_t at = trk_find_last_sample(last, sample.fields[TRK_METRIC_REF], &found);

    if (found) {
        if (trk_event_payload(last, &last->events[at], &unused).field_words != sample.field_words)
            return SIZE_MAX;
        memcpy(trk_fields(last, &last->events[at]), sample.fields,
               sample.field_words * sizeof *sample.fields);
    } else {
        const trk_def *class = trk_sample_class(defs, batch, ev);
        if (!class || !trk_spans_time(defs, class))
            return SIZE_MAX;
        sample.attribute_count = 0;
        trk_batch_add(last, ev->time, trk_location(ev), TRK_EV_METRIC, sample);
        if (last->failed)
            return SIZE_MAX;

        trk_event added = last->events[last->count - 1];
        memmove(&last->events[at + 1], &last->events[at], (last->count - 1 - at) * sizeof added);
        last->events[at] = added;
    }
    last->events[at].time = ev->time;
    last->events[at].head = ev->head;
    return at;
}

void trk_clear_amounts(const trk_defs *defs, trk_batch *batch, const trk_event *ev)
{
    uint64_t unused;
    trk_payload sample = trk_event_payload(batch, ev, &unused);

    for (size_t i = 0; i < trk_plain_samples(sample); i++)
        if (trk_member_meaning(defs, trk_plain_member(defs, sample, i)) & TRK_AMOUNTS)
            trk_fields(batch, ev)[TRK_METRIC_VALUES + 2 * i + 1] = 0;
}

void trk_mark_values(trk_batch *batch, const trk_event *ev, uint64_t mark)
{
    uint64_t unused, *values = trk_fields(batch, ev) + TRK_METRIC_VALUES;

    for (size_t i = trk_plain_samples(trk_event_payload(batch, ev, &unused)); i-- > 0;)
        values[2 * i] |= mark;
}
