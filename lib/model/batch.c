#include "lib/model/batch.h"

bool trk_batch_grow(trk_batch *batch, size_t events, size_t words)
{
    bool has_events =
        events <= batch->capacity - batch->count ||
        trk_vec_grow(&batch->events, &batch->capacity, batch->count, events, sizeof(trk_event));
    /* An event names its place in the arena in 32 bits, and the capacity may double. */
    bool addressable = words < INT32_MAX - batch->arena.count;

    if (has_events && addressable && trk_vec_reserve(&batch->arena, words))
        return true;
    batch->failed = true;
    return false;
}

void trk_batch_add(trk_batch *batch, uint64_t time, uint32_t location, trk_event_kind kind,
                   trk_payload payload)
{
    if (trk_is_call(kind) && payload.attribute_count == 0) {
        trk_batch_add_call(batch, time, location, kind, (uint32_t)payload.fields[0]);
        return;
    }

    uint64_t sizes = trk_wide_sizes(payload.field_words, payload.attribute_count);
    if (!trk_batch_reserve(batch, 1, trk_wide_words(sizes)))
        return;
    (void)TRK_ASSUME(batch->arena.items);

    uint64_t *word = batch->arena.items + batch->arena.count;
    batch->events[batch->count++] = (trk_event){ time, trk_event_head(location, kind) | TRK_WIDE,
                                                 (uint32_t)batch->arena.count };
    batch->arena.count += trk_wide_words(sizes);
    *word++ = sizes;
    for (size_t i = 0; i < payload.field_words; i++)
        *word++ = payload.fields[i];
    for (size_t i = 0; i < payload.attribute_count * TRK_ATTR_WORDS; i++)
        *word++ = payload.attributes[i];
}

void trk_batch_swap(trk_batch *a, trk_batch *b)
{
    trk_batch old_a = *a, old_b = *b;

    *a = old_b;
    *b = old_a;
    a->limit = old_a.limit;
    b->limit = old_b.limit;
    a->failed = b->failed = old_a.failed || old_b.failed;
}

void trk_batch_free(trk_batch *batch)
{
    free(batch->events);
    free(batch->arena.items);
    *batch = (trk_batch){ .limit = batch->limit };
}
