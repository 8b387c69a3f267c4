#include "lib/order/shuffle.h"

#include "lib/cluster/all_to_all.h"

void trk_shuffle_init(trk_shuffle *s, trk_context *ctx, size_t words, size_t key_words,
                      size_t partition_words)
{
    *s = (trk_shuffle){ ctx, words, partition_words, PTHREAD_MUTEX_INITIALIZER,
                        .sort = trk_external_sort_new(key_words, ctx->memory / 8) };
}

void trk_shuffle_free(trk_shuffle *s)
{
    trk_sorted_close(s->sorted);
    s->sorted = NULL;
    trk_external_sort_free(&s->sort);
}

trk_status trk_shuffle_add(trk_shuffle *s, const uint64_t *records, size_t count, trk_error *err)
{
    trk_status st = TRK_OK;
    uint64_t *record;

    pthread_mutex_lock(&s->lock);
    for (size_t i = 0; i < count && st == TRK_OK; i++)
        if ((st = trk_external_sort_add(&s->sort, s->words, &record, err)) == TRK_OK)
            memcpy(record, records + i * s->words, s->words * sizeof *record);
    pthread_mutex_unlock(&s->lock);
    return st;
}

static trk_status give_record(void *self, trk_outbox *outbox, trk_error *err)
{
    trk_shuffle *s = self;
    unsigned ranks = s->only_for_root ? 1 : s->ctx->cluster->size;
    const uint64_t *record;
    uint64_t hash = 0;

    TRK_TRY(trk_sorted_next(s->sorted, &record, err));
    if (!record)
        return TRK_END;
    for (size_t i = 0; i < s->partition_words; i++)
        hash = s->addressed ? *record : trk_hash_u64(hash ^ record[i]);
    for (unsigned i = 0; i < (s->partition_words ? 1 : ranks); i++)
        trk_outbox_add(outbox, (unsigned)(hash % ranks) + i, record, s->words * sizeof *record);
    return TRK_OK;
}

static trk_status take_records(void *self, uint64_t *words, size_t count, trk_error *err)
{
    return trk_shuffle_add(self, words, count / ((trk_shuffle *)self)->words, err);
}

trk_status trk_shuffle_exchange(trk_shuffle *s, trk_error *err)
{
    if (s->ctx->cluster) {
        /* This rank's records are read from one sort while those that arrive go into another. */
        trk_external_sort own = s->sort;
        s->sort = trk_external_sort_new(own.key_words, s->ctx->memory / 8);

        trk_status st = trk_sorted_open(&own, &s->sorted, err);
        if (st == TRK_OK)
            st = trk_all_to_all(s->ctx, &(trk_all_to_all_ops){ give_record, take_records }, s, err);
        trk_sorted_close(s->sorted);
        s->sorted = NULL;
        trk_external_sort_free(&own);
        TRK_TRY(st);
    }
    return trk_sorted_open(&s->sort, &s->sorted, err);
}
