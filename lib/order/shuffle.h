/* Brings together the records that have the same key, whichever lanes they come from. On one
 * machine that is the external sort. In a cluster, the records first travel to the rank that is in
 * charge of their key. */
#ifndef TRK_ORDER_SHUFFLE_H
#define TRK_ORDER_SHUFFLE_H

#include "lib/order/external_sort.h"
#include "lib/stream/context.h"

typedef struct {
    trk_context *ctx;
    size_t words, partition_words;
    pthread_mutex_t lock;
    trk_external_sort sort;
    bool only_for_root; /* the caller may set this: no other rank gets any record */
    bool addressed;     /* or this: the first word of a record is the rank that gets it */
    trk_sorted *sorted; /* after the exchange, for trk_sorted_next */
} trk_shuffle;

/* Records have `words` words, and come out sorted by the first `key_words`. Those that agree in the
 * first `partition_words` come out on the same rank. If that is 0, every rank gets all records. */
void trk_shuffle_init(trk_shuffle *shuffle, trk_context *ctx, size_t words, size_t key_words,
                      size_t partition_words);

/* It also takes a zeroed one, and one that is freed already. */
void trk_shuffle_free(trk_shuffle *shuffle);

/* Lanes may call this at the same time. */
trk_status trk_shuffle_add(trk_shuffle *shuffle, const uint64_t *records, size_t count,
                           trk_error *err);

/* Between passes, on all ranks together: ends the adding. */
trk_status trk_shuffle_exchange(trk_shuffle *shuffle, trk_error *err);

#endif
