/* Puts the events of one instant in order of location, so that a file, a pipe and a stage that
 * adds events all give the sequence that a merge of separate locations would. */
#include "lib/calls/synthetic.h"
#include "lib/order/merge.h"
#include "lib/order/sort.h"

typedef struct {
    trk_stream stream;
    trk_batch held; /* the last instant so far, which the next batch may continue */
    size_t most_held;
    TRK_VEC(trk_event) scratch;
    /* While an instant that did not fit into memory comes out. `held` has what follows it. */
    trk_sorter overflow;
    trk_stream *sorted;
} instant_sorter;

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
static size_t sort_instants(instant_sorter *s, trk_batch *batch)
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

/* Puts the held events before those of a batch, whose arena stays where it is. */
static void prepend_held(instant_sorter *s, trk_batch *batch)
{
    size_t own = batch->count, held = s->held.count;

    trk_hold_back(&s->held, 0, batch);
    trk_batch_clear(&s->held);
    if (held == 0 || batch->failed || !trk_vec_reserve(&s->scratch, held)) {
        batch->failed |= held > 0;
        return;
    }
    memcpy(s->scratch.items, batch->events + own, held * sizeof(trk_event));
    memmove(batch->events + held, batch->events, own * sizeof(trk_event));
    memcpy(batch->events, s->scratch.items, held * sizeof(trk_event));
}

/* How many events at the start of a batch belong to the instant. */
static size_t count_of_instant(const trk_batch *batch, uint64_t time)
{
    size_t count = 0;

    while (count < batch->count && batch->events[count].time <= time)
        count++;
    return count;
}

/* Moves the held instant to the external sort, with all of it that is yet to come. */
static trk_status overflow(instant_sorter *s, trk_batch *batch, trk_error *err)
{
    uint64_t time = s->held.events[0].time;
    size_t count = 0;

    s->overflow = trk_sorter_by_location(s->most_held * sizeof(trk_event));
    trk_batch_swap(batch, &s->held);
    trk_batch_clear(&s->held);
    while (batch->count) {
        count = count_of_instant(batch, time);
        for (size_t i = 0; i < count; i++)
            TRK_TRY(trk_sorter_copy(&s->overflow, batch, &batch->events[i], err));
        if (count < batch->count)
            break;
        TRK_TRY(trk_stream_next(s->stream.source, batch, err));
    }
    trk_hold_back(batch, count, &s->held);
    trk_batch_clear(batch);
    return trk_sorter_open(&s->overflow, &s->sorted, err);
}

static void end_overflow(instant_sorter *s)
{
    trk_stream_close(s->sorted);
    trk_sorter_free(&s->overflow);
    s->sorted = NULL;
}

static trk_status instants_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    instant_sorter *s = (instant_sorter *)stream;
    trk_status st = s->sorted ? trk_stream_next(s->sorted, batch, err) : TRK_END;

    if (st != TRK_END)
        return st;
    if (s->sorted)
        end_overflow(s);
    TRK_TRY(st = trk_stream_next(s->stream.source, batch, err));
    if (st == TRK_OK && s->held.count &&
        count_of_instant(batch, s->held.events[0].time) == batch->count) {
        trk_hold_back(batch, 0, &s->held);
        if (s->held.count > s->most_held && !s->held.failed)
            st = overflow(s, batch, err);
    } else {
        prepend_held(s, batch);
        size_t last = sort_instants(s, batch);
        if (st == TRK_OK)
            trk_hold_back(batch, last, &s->held);
    }
    batch->failed |= s->held.failed;
    return st;
}

static void instants_release(trk_stream *stream)
{
    instant_sorter *s = (instant_sorter *)stream;

    end_overflow(s);
    trk_batch_free(&s->held);
    free(s->scratch.items);
}

trk_status trk_order_equal_times(trk_stream **stream, size_t memory, trk_error *err)
{
    instant_sorter *s = trk_stream_over(stream, sizeof *s, instants_fill, instants_release);

    if (!s)
        return trk_fail_memory(err);
    s->most_held = TRK_MAX(memory, 256 * TRK_KIB) / TRK_BATCH_BYTES_PER_EVENT;
    return TRK_OK;
}
