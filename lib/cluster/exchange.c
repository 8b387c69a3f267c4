/* In each round, a rank sorts some of its records into a bucket for each rank, and then swaps
 * buckets with one rank after the other. A rank that has failed goes on with empty buckets. */
#include "lib/cluster/exchange.h"

#include "lib/base/vec.h"

enum { ROUND_WORDS = 1 << 17, PIECE_WORDS = 1 << 13 };

typedef struct {
    trk_cluster *cluster;
    const trk_exchange *exchange;
    trk_buf *buckets; /* by rank, or only one for all */
    bool has_more, any_has_more;
    trk_status st;
    trk_error *err;
} round_state;

typedef struct {
    uint64_t records, has_more;
} announcement;

static trk_buf *bucket_of(const round_state *r, uint64_t rank)
{
    return &r->buckets[r->exchange->meeting_words ? rank : 0];
}

static trk_status fill_buckets(round_state *r)
{
    const trk_exchange *x = r->exchange;

    for (unsigned rank = 0; rank < r->cluster->size; rank++)
        trk_buf_free(&r->buckets[rank]);
    for (size_t words = 0; r->has_more && words < ROUND_WORDS; words += x->words) {
        const uint64_t *record;
        trk_status st = x->give(x->self, &record, r->err);
        r->has_more = st == TRK_OK;
        if (!r->has_more)
            return st == TRK_END ? TRK_OK : st;

        uint64_t hash = 0;
        for (size_t i = 0; i < x->meeting_words; i++)
            hash = trk_hash_u64(hash ^ record[i]);
        trk_buf *bucket = bucket_of(r, hash % r->cluster->size);
        trk_buf_add(bucket, record, x->words * sizeof *record);
        if (bucket->failed)
            return trk_fail_memory(r->err);
    }
    return TRK_OK;
}

static void send_bucket(round_state *r, unsigned rank)
{
    size_t size = r->exchange->words * sizeof(uint64_t), most = PIECE_WORDS / r->exchange->words;
    const trk_buf *bucket = r->st == TRK_OK ? bucket_of(r, rank) : &(const trk_buf){ 0 };
    announcement news = { bucket->len / size, r->has_more };

    r->cluster->send(r->cluster, rank, &news, sizeof news);
    for (size_t at = 0; at < news.records; at += most)
        r->cluster->send(r->cluster, rank, bucket->data + at * size,
                         TRK_MIN(news.records - at, most) * size);
}

static void receive_bucket(round_state *r, unsigned rank)
{
    const trk_exchange *x = r->exchange;
    uint64_t piece[PIECE_WORDS];
    announcement news;

    r->cluster->receive(r->cluster, rank, &news, sizeof news);
    r->any_has_more |= news.has_more != 0;
    for (size_t count; news.records; news.records -= count) {
        count = TRK_MIN(news.records, PIECE_WORDS / x->words);
        r->cluster->receive(r->cluster, rank, piece, count * x->words * sizeof *piece);
        if (r->st == TRK_OK)
            r->st = x->take(x->self, piece, count, r->err);
    }
}

static void run_round(round_state *r)
{
    const trk_exchange *x = r->exchange;
    unsigned self = r->cluster->rank, size = r->cluster->size;

    if (r->st == TRK_OK)
        r->st = fill_buckets(r);
    if (r->st == TRK_OK)
        r->st = x->take(x->self, (const uint64_t *)(void *)bucket_of(r, self)->data,
                        bucket_of(r, self)->len / sizeof(uint64_t) / x->words, r->err);
    r->any_has_more = r->has_more &= r->st == TRK_OK;

    /* In each step the ranks form pairs, and the lower of a pair sends first. */
    for (unsigned step = 1; step < 2 * size; step++) {
        unsigned other = self ^ step;
        if (other < self)
            receive_bucket(r, other);
        if (other < size)
            send_bucket(r, other);
        if (other < size && other > self)
            receive_bucket(r, other);
    }
}

trk_status trk_all_to_all(trk_context *ctx, const trk_exchange *exchange, trk_error *err)
{
    round_state r = { ctx->cluster, exchange, .has_more = true, .any_has_more = true, .err = err };

    if (!(r.buckets = trk_zeroed(r.cluster->size, sizeof *r.buckets)))
        return trk_fail_memory(err);
    r.st = trk_allreduce(ctx, NULL, NULL, err);
    for (bool agreed = r.st == TRK_OK; agreed && r.any_has_more;)
        run_round(&r);
    for (unsigned rank = 0; rank < r.cluster->size; rank++)
        trk_buf_free(&r.buckets[rank]);
    free(r.buckets);
    return trk_allreduce_status(ctx, r.st, TRK_NONE, NULL, NULL, err);
}
