/* Puts the events of one instant in order of location, so that a file, a pipe and a stage that
 * adds events all give the sequence that a merge of separate locations would. */
#include "lib/order/merge.h"

typedef struct {
    trk_stream stream;
    trk_stream *source;
    trk_batch held; /* the last instant so far, which the next batch may continue */
    size_t most_held;
    TRK_VEC(trk_event) scratch;
} tie_sorter;

/* A stable merge sort by location. */
static void sort_instant(trk_event *events, size_t count, trk_event *scratch)
{
    size_t half = count / 2;

    if (count < 2)
        return;
    sort_instant(events, half, scratch);
    sort_instant(events + half, count - half, scratch);
    memcpy(scratch, events, half * sizeof *events);
    for (size_t left = 0, right = half, to = 0; left < half; to++) {
        bool take_right =
            right < count && trk_location(&events[right]) < trk_location(&scratch[left]);
        events[to] = take_right ? events[right++] : scratch[left++];
    }
}

/* Sorts every instant of a batch, and returns where the last one starts. An event whose time has
 * fallen counts as part of the instant before it. */
static size_t sort_instants(tie_sorter *s, trk_batch *batch)
{
    trk_event *events = batch->events;
    size_t start = 0;
    bool sorted = true;

    for (size_t i = 1; i <= batch->count; i++) {
        if (i < batch->count && events[i].time <= events[start].time) {
            sorted &= trk_location(&events[i - 1]) <= trk_location(&events[i]);
            continue;
        }
        if (!sorted && trk_vec_reserve(&s->scratch, i - start))
            sort_instant(events + start, i - start, s->scratch.items);
        else if (!sorted)
            batch->failed = true;
        sorted = true;
        if (i < batch->count)
            start = i;
    }
    return start;
}

static void append(trk_batch *to, const trk_batch *from, size_t first)
{
    for (size_t i = first; i < from->count; i++)
        trk_batch_copy(to, from, &from->events[i]);
}

/* Puts the held events before those of a batch, whose arena stays where it is. */
static void prepend_held(tie_sorter *s, trk_batch *batch)
{
    size_t own = batch->count, held = s->held.count;

    append(batch, &s->held, 0);
    trk_batch_clear(&s->held);
    if (held == 0 || batch->failed || !trk_vec_reserve(&s->scratch, held)) {
        batch->failed |= held > 0;
        return;
    }
    memcpy(s->scratch.items, batch->events + own, held * sizeof(trk_event));
    memmove(batch->events + held, batch->events, own * sizeof(trk_event));
    memcpy(batch->events, s->scratch.items, held * sizeof(trk_event));
}

static bool continues_instant(const tie_sorter *s, const trk_batch *batch)
{
    for (size_t i = 0; s->held.count && i < batch->count; i++)
        if (batch->events[i].time > s->held.events[0].time)
            return false;
    return s->held.count > 0;
}

static trk_status ties_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    tie_sorter *s = (tie_sorter *)stream;
    trk_status st = trk_stream_next(s->source, batch, err);

    if (st == TRK_ERROR)
        return st;
    /* An instant that outgrows the memory goes out in sorted parts. */
    bool room = s->held.count + batch->count <= s->most_held;
    if (st == TRK_OK && room && continues_instant(s, batch)) {
        append(&s->held, batch, 0);
        batch->count = 0;
    } else {
        prepend_held(s, batch);
        size_t last = sort_instants(s, batch);
        if (st == TRK_OK && (last > 0 || room)) {
            append(&s->held, batch, last);
            batch->count = last;
        }
    }
    batch->failed |= s->held.failed;
    return st;
}

static void ties_close(trk_stream *stream)
{
    tie_sorter *s = (tie_sorter *)stream;

    trk_stream_close(s->source);
    trk_batch_free(&s->held);
    free(s->scratch.items);
    free(s);
}

trk_status trk_order_equal_times(trk_stream **stream, size_t memory, trk_error *err)
{
    tie_sorter *s = calloc(1, sizeof *s);

    if (!s)
        return trk_fail_memory(err);
    s->stream = (trk_stream){ ties_fill, ties_close, false };
    s->source = *stream;
    s->most_held = TRK_MAX(memory, 4 * TRK_MIB) / TRK_BATCH_BYTES_PER_EVENT;
    *stream = &s->stream;
    return TRK_OK;
}
