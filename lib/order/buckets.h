/* A shuffle for records whose sender knows where they belong, such as with a certain location.
 *
 * Threads put records of any length into numbered buckets, each through a writer of its own. Once
 * the writers are flushed, any thread sorts any bucket. So both sides run on all threads, and a
 * sort is only as large as its bucket. */
#ifndef TRK_ORDER_BUCKETS_H
#define TRK_ORDER_BUCKETS_H

#include <pthread.h>

#include "lib/base/buf.h"
#include "lib/io/block_store.h"
#include "lib/io/spill.h"
#include "lib/order/external_sort.h"
#include "lib/stream/context.h"

/* The caller sets all members, with `newest` zeroed, and frees that. */
typedef struct {
    trk_block_store *store;
    size_t count;
    trk_block_place *newest; /* by bucket: the block that leads to all others */
    pthread_mutex_t lock;
} trk_buckets;

/* The caller sets the first three members, and zeroes the rest. */
typedef struct {
    trk_buckets *buckets;
    trk_spill *spill;   /* has the failures */
    size_t chunk_words; /* that it collects before it writes */
    trk_u64_vec chunk;
    uint32_t *last; /* by bucket: where its last record is in the chunk, or 0 */
    TRK_VEC(struct trk_bucket_block) blocks;
    trk_buf packed;
} trk_bucket_writer;

/* Adds a record of that many words, for the caller to fill at once. NULL after a failure. */
uint64_t *trk_bucket_add(trk_bucket_writer *writer, size_t bucket, size_t words);

void trk_bucket_writer_flush(trk_bucket_writer *writer);
void trk_bucket_writer_free(trk_bucket_writer *writer);

static inline bool trk_bucket_is_empty(const trk_buckets *buckets, size_t bucket)
{
    return !buckets->newest[bucket].size;
}

/* Adds the records of a bucket to a sort. Their order depends on the threads, so records with equal
 * keys must be interchangeable. `bytes` is room to work in. */
trk_status trk_bucket_read(trk_buckets *buckets, size_t bucket, trk_external_sort *sort,
                           trk_buf *bytes, trk_error *err);

typedef struct {
    unsigned (*rank_of)(void *self, size_t bucket);
    /* Optional: changes a record that leaves this rank, or that arrives. */
    void (*translate)(void *self, size_t bucket, uint64_t *record, size_t words, bool leaves);
    void *self;
} trk_bucket_routes;

/* For all ranks of a cluster together, with flushed writers: moves each bucket to its rank. */
trk_status trk_buckets_exchange(trk_buckets *buckets, trk_context *ctx, trk_bucket_routes routes,
                                trk_error *err);

#endif
