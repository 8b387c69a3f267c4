#include "lib/order/sort.h"

/* The words of a record. Those of a wide event's arena follow, from its sizes on. */
enum { LOCATION, TIME, TIE_HIGH, TIE_LOW, HEAD_AND_DATA, ARENA };

trk_sorter trk_sorter_new(const trk_context *ctx, trk_sort_tie *tie)
{
    size_t key_words = tie ? HEAD_AND_DATA : TIE_HIGH;

    return (trk_sorter){ trk_external_sort_new(key_words, ctx->memory / 4), .tie = tie };
}

trk_sorter trk_sorter_by_location(size_t memory)
{
    return (trk_sorter){ .records = trk_external_sort_new(TIME, memory) };
}

void trk_sorter_free(trk_sorter *sorter)
{
    trk_external_sort_free(&sorter->records);
    trk_batch_free(&sorter->one);
}

trk_status trk_sorter_copy(trk_sorter *sorter, const trk_batch *batch, const trk_event *ev,
                           trk_error *err)
{
    size_t words = trk_is_wide(ev) ? trk_wide_words(batch->arena.items[ev->data]) : 0;
    trk_u128 tie = sorter->tie ? sorter->tie(batch, ev) : 0;
    uint64_t *record;

    TRK_TRY(trk_external_sort_add(&sorter->records, ARENA + words, &record, err));
    record[LOCATION] = trk_location(ev);
    record[TIME] = ev->time;
    record[TIE_HIGH] = (uint64_t)(tie >> 64);
    record[TIE_LOW] = (uint64_t)tie;
    record[HEAD_AND_DATA] = (uint64_t)(words ? 0 : ev->data) << 32 | ev->head;
    if (words)
        memcpy(record + ARENA, batch->arena.items + ev->data, words * sizeof *record);
    return TRK_OK;
}

trk_status trk_sorter_add(trk_sorter *sorter, uint64_t time, uint32_t location, trk_event_kind kind,
                          trk_payload payload, trk_error *err)
{
    trk_batch_clear(&sorter->one);
    trk_batch_add(&sorter->one, time, location, kind, payload);
    return sorter->one.failed ? trk_fail_memory(err)
                              : trk_sorter_copy(sorter, &sorter->one, sorter->one.events, err);
}

typedef struct {
    trk_stream stream;
    trk_sorted *sorted;
} sorted_stream;

static trk_status sorted_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    while (!trk_batch_full(batch)) {
        const uint64_t *record;
        trk_status st = trk_sorted_next(((sorted_stream *)stream)->sorted, &record, err);
        if (st != TRK_OK)
            return st;

        const trk_batch from = { .arena.items = (uint64_t *)record + ARENA };
        uint64_t packed = record[HEAD_AND_DATA];
        trk_batch_copy(batch, &from,
                       &(trk_event){ record[TIME], (uint32_t)packed, (uint32_t)(packed >> 32) });
    }
    return TRK_OK;
}

static void sorted_release(trk_stream *stream)
{
    trk_sorted_close(((sorted_stream *)stream)->sorted);
}

trk_status trk_sorter_open(trk_sorter *sorter, trk_stream **out, trk_error *err)
{
    sorted_stream *s = trk_stream_new(sizeof *s, sorted_fill, sorted_release);

    if (!s)
        return trk_fail_memory(err);
    return trk_stream_opened(&s->stream, trk_sorted_open(&sorter->records, &s->sorted, err), out);
}
