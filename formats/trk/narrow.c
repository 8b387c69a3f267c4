/* Reading for a window: its slabs, and of the others only the checkpoints' events that it needs. */
#include "formats/trk/reader.h"

typedef struct {
    uint64_t slab;
    size_t entry;   /* the first of that slab in the index */
    uint64_t event; /* the number of its first event */
} slab_start;

/* The window lies in the slabs from `first` up to `end`. The one before `first` ends in a state. */
static void find_slabs(const trkf_index *index, uint64_t from, uint64_t to, slab_start *first,
                       slab_start *end)
{
    slab_start next = { 0 };
    uint64_t earliest = UINT64_MAX, latest = 0;

    *first = *end = next;
    for (size_t i = 0; i < index->count; i++) {
        const trkf_entry *entry = &index->items[i];
        if (entry->type == TRKF_EVENTS) {
            earliest = TRK_MIN(earliest, entry->extent.earliest);
            latest = TRK_MAX(latest, entry->extent.latest);
            next.event += entry->extent.events;
        }
        if (entry->type != TRKF_SLAB_END)
            continue;
        next.slab++;
        next.entry = i + 1;
        if (latest < from && entry->reach.has_state)
            *first = next;
        if (earliest < to || to == UINT64_MAX || latest < from)
            *end = next;
        earliest = UINT64_MAX;
    }
}

/* Appends a slab's crossing events, and after them its state if that is wanted. A state reaches all
 * later slabs. */
static trk_status load(trkf_reader *reader, const trkf_entry *entry, trk_excerpt *all,
                       bool with_state, trk_error *err)
{
    trkf_frame frame;

    TRK_TRY(trk_trk_read_entry(&reader->source, entry, &frame, err));
    trk_trk_get_reach(&frame.payload);

    trk_cursor c = trk_trk_get_section(&frame.payload, &reader->room);
    trk_trk_get_excerpt(&c, false, reader->input.defs, &reader->late, all);
    if (with_state) {
        size_t state = all->spans.count;
        trk_trk_get_excerpt(&c, false, reader->input.defs, &reader->late, all);
        if (trk_cursor_left(&c))
            trk_trk_get_excerpt(&c, true, reader->input.defs, &reader->late, all);
        for (; state < all->spans.count; state++)
            all->spans.items[state].last_slab = UINT64_MAX;
    }
    if (reader->room.failed || all->events.failed)
        return trk_fail_memory(err);
    return c.failed ? trk_trk_bad_frame(&reader->source, &frame, "a valid checkpoint", err)
                    : TRK_OK;
}

static bool reaches(uint64_t first_slab, uint64_t last_slab, slab_start first, slab_start end)
{
    return first_slab <= last_slab && first_slab < end.slab && last_slab >= first.slab;
}

/* Puts what the window needs of them before and after its slabs. */
static trk_status distribute(trkf_reader *reader, const trk_excerpt *all, slab_start first,
                             slab_start end, trk_error *err)
{
    trk_sort_key *keys = trk_zeroed(all->spans.count, sizeof *keys);
    size_t count = 0;

    if (!keys)
        return trk_fail_memory(err);
    for (size_t i = 0; i < all->spans.count; i++) {
        const trk_slab_span *span = &all->spans.items[i];
        if (reaches(span->first_slab, span->last_slab, first, end) &&
            (span->number < first.event || span->number >= end.event))
            keys[count++] = (trk_sort_key){ span->number, i };
    }
    qsort(keys, count, sizeof *keys, trk_compare_keys);
    /* A sample may be there for the intervals on both sides of it, and in the state. An enter may
     * be there twice, and then has its attributes the second time. */
    for (size_t i = 0; i < count; i++) {
        const trk_event *ev = &all->events.events[keys[i].index];
        if ((trk_kind(ev) == TRK_EV_METRIC && i > 0 && keys[i - 1].key == keys[i].key) ||
            (trk_kind(ev) == TRK_EV_ENTER && i + 1 < count && keys[i + 1].key == keys[i].key))
            continue;
        trk_batch_copy(keys[i].key < first.event ? &reader->before : &reader->after, &all->events,
                       ev);
    }
    free(keys);
    return reader->before.failed || reader->after.failed ? trk_fail_memory(err) : TRK_OK;
}

trk_status trk_trk_narrow(trk_input *input, uint64_t from, uint64_t to, trk_error *err)
{
    trkf_reader *reader = (trkf_reader *)input;
    trk_excerpt all = { 0 };
    slab_start first, end;

    find_slabs(&reader->index, from, to, &first, &end);
    reader->first_entry = first.entry;
    reader->end_entry = end.entry;

    trk_status st = TRK_OK;
    for (size_t i = 0; i < reader->index.count && st == TRK_OK; i++) {
        const trkf_entry *entry = &reader->index.items[i];
        bool precedes = i + 1 == first.entry;
        if (precedes || (entry->type == TRKF_SLAB_END &&
                         reaches(entry->reach.first_slab, entry->reach.last_slab, first, end)))
            st = load(reader, entry, &all, precedes, err);
    }
    if (st == TRK_OK)
        st = distribute(reader, &all, first, end, err);
    trk_excerpt_free(&all);
    return st;
}
