#include "lib/order/shuffle.h"

#include "lib/cluster/exchange.h"
#include "lib/order/external_sort.h"

struct trk_shuffle {
    trk_context *ctx;
    size_t words, key_words, meeting_words;
    pthread_mutex_t lock;
    trk_external_sort *sort;
    trk_sorted *sorted;
};

static trk_status start_sort(trk_shuffle *s, trk_error *err)
{
    s->sort = trk_external_sort_new(s->key_words, s->ctx->memory / 8);
    return s->sort ? TRK_OK : trk_fail_memory(err);
}

trk_status trk_shuffle_new(trk_context *ctx, size_t words, size_t key_words, size_t meeting_words,
                           trk_shuffle **out, trk_error *err)
{
    trk_shuffle *s = *out = malloc(sizeof *s);

    if (!s)
        return trk_fail_memory(err);
    *s = (trk_shuffle){ ctx, words, key_words, meeting_words, .sort = NULL };
    pthread_mutex_init(&s->lock, NULL);
    return start_sort(s, err);
}

void trk_shuffle_free(trk_shuffle *s)
{
    if (!s)
        return;
    trk_sorted_close(s->sorted);
    trk_external_sort_free(s->sort);
    pthread_mutex_destroy(&s->lock);
    free(s);
}

trk_status trk_shuffle_add(trk_shuffle *s, const uint64_t *records, size_t count, trk_error *err)
{
    trk_status st = TRK_OK;
    uint64_t *record;

    pthread_mutex_lock(&s->lock);
    for (size_t i = 0; i < count && st == TRK_OK; i++)
        if ((st = trk_external_sort_add(s->sort, s->words, &record, err)) == TRK_OK)
            memcpy(record, records + i * s->words, s->words * sizeof *record);
    pthread_mutex_unlock(&s->lock);
    return st;
}

trk_status trk_shuffle_next(trk_shuffle *s, const uint64_t **record, trk_error *err)
{
    return trk_sorted_next(s->sorted, record, err);
}

static trk_status give_record(void *self, const uint64_t **record, trk_error *err)
{
    return trk_shuffle_next(self, record, err);
}

static trk_status take_records(void *self, const uint64_t *records, size_t count, trk_error *err)
{
    return trk_shuffle_add(self, records, count, err);
}

trk_status trk_shuffle_exchange(trk_shuffle *s, trk_error *err)
{
    TRK_TRY(trk_sorted_open(s->sort, &s->sorted, err));
    if (!s->ctx->cluster)
        return TRK_OK;

    /* This rank's records are read from one sort while those that arrive go into another. */
    trk_external_sort *own = s->sort;
    trk_exchange exchange = { s->words, s->meeting_words, give_record, take_records, s };
    trk_status st = start_sort(s, err);
    if (st == TRK_OK)
        st = trk_all_to_all(s->ctx, &exchange, err);
    trk_sorted_close(s->sorted);
    s->sorted = NULL;
    trk_external_sort_free(own);
    return st == TRK_OK ? trk_sorted_open(s->sort, &s->sorted, err) : st;
}
