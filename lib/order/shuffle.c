#include "lib/order/shuffle.h"

#include "lib/cluster/cluster.h"

enum { ROUND_WORDS = 1 << 17 };

void trk_shuffle_init(trk_shuffle *s, trk_context *ctx, size_t words, size_t key_words,
                      size_t meeting_words)
{
    *s = (trk_shuffle){ ctx, words, meeting_words, PTHREAD_MUTEX_INITIALIZER,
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

/* There is one for each rank, or only one for all. */
static trk_buf *bucket_of(const trk_shuffle *s, trk_buf *buckets, uint64_t rank)
{
    return &buckets[s->meeting_words ? rank : 0];
}

/* Deals out the records of one round, and counts their words. */
static trk_status fill_buckets(trk_shuffle *s, trk_buf *buckets, uint64_t *words, trk_error *err)
{
    for (*words = 0; *words < ROUND_WORDS; *words += s->words) {
        const uint64_t *record;
        TRK_TRY(trk_sorted_next(s->sorted, &record, err));
        if (!record)
            break;

        uint64_t hash = 0;
        for (size_t i = 0; i < s->meeting_words; i++)
            hash = trk_hash_u64(hash ^ record[i]);
        trk_buf *bucket = bucket_of(s, buckets, hash % s->ctx->cluster->size);
        trk_buf_add(bucket, record, s->words * sizeof *record);
        if (bucket->failed)
            return trk_fail_memory(err);
    }
    return TRK_OK;
}

static trk_status take_bucket(trk_shuffle *s, const trk_buf *bucket, trk_error *err)
{
    size_t count = bucket->len / sizeof(uint64_t) / s->words;

    return bucket->failed ? trk_fail_memory(err)
                          : trk_shuffle_add(s, (void *)bucket->data, count, err);
}

/* In each step the ranks form pairs, and the lower of a pair sends first. The others count on every
 * step, so this rank goes on after a failure. */
static trk_status swap_buckets(trk_shuffle *s, trk_buf *buckets, trk_error *err)
{
    trk_cluster *cluster = s->ctx->cluster;
    trk_status st = take_bucket(s, bucket_of(s, buckets, cluster->rank), err);
    trk_buf arrived = { 0 };

    for (unsigned step = 1; step < 2 * cluster->size; step++) {
        unsigned other = cluster->rank ^ step;
        if (other >= cluster->size)
            continue;
        if (other > cluster->rank)
            trk_cluster_send(cluster, other, bucket_of(s, buckets, other));
        trk_cluster_receive(cluster, other, &arrived);
        if (other < cluster->rank)
            trk_cluster_send(cluster, other, bucket_of(s, buckets, other));
        if (st == TRK_OK)
            st = take_bucket(s, &arrived, err);
    }
    trk_buf_free(&arrived);
    return st;
}

/* One round of the all-to-all. Returns TRK_END once no rank has records left. */
static trk_status run_round(trk_shuffle *s, trk_error *err)
{
    unsigned ranks = s->ctx->cluster->size;
    trk_buf *buckets = trk_zeroed(ranks, sizeof *buckets);
    uint64_t words = 0;
    trk_status st = buckets ? fill_buckets(s, buckets, &words, err) : trk_fail_memory(err);

    if (st == TRK_OK)
        st = trk_allreduce_number(s->ctx, TRK_MAXIMUM, &words, err);
    if (st == TRK_OK)
        st = words ? swap_buckets(s, buckets, err) : TRK_END;
    for (unsigned rank = 0; buckets && rank < ranks; rank++)
        trk_buf_free(&buckets[rank]);
    free(buckets);
    return st;
}

trk_status trk_shuffle_exchange(trk_shuffle *s, trk_error *err)
{
    if (s->ctx->cluster) {
        /* This rank's records are read from one sort while those that arrive go into another. */
        trk_external_sort own = s->sort;
        s->sort = trk_external_sort_new(own.key_words, s->ctx->memory / 8);

        trk_status st = trk_sorted_open(&own, &s->sorted, err);
        while (st == TRK_OK)
            st = run_round(s, err);
        trk_sorted_close(s->sorted);
        s->sorted = NULL;
        trk_external_sort_free(&own);
        TRK_TRY(st);
    }
    return trk_sorted_open(&s->sort, &s->sorted, err);
}
