/* An all-to-all of records between the ranks of a cluster, in rounds of bounded size. */
#ifndef TRK_CLUSTER_EXCHANGE_H
#define TRK_CLUSTER_EXCHANGE_H

#include "lib/cluster/cluster.h"

typedef struct {
    size_t words;
    /* A hash of a record's first words picks its rank. If there are none, it goes to all ranks. */
    size_t meeting_words;
    /* Stores this rank's next record, or returns TRK_END. */
    trk_status (*give)(void *self, const uint64_t **record, trk_error *err);
    trk_status (*take)(void *self, const uint64_t *records, size_t count, trk_error *err);
    void *self;
} trk_exchange;

/* All ranks call this together. It starts and ends with an allreduce. */
trk_status trk_all_to_all(trk_context *ctx, const trk_exchange *exchange, trk_error *err);

#endif
