/* Takes records of any length to the ranks that they are for, in rounds. In one round a rank sends
 * and receives about a megabyte, however many ranks have something for it. */
#ifndef TRK_CLUSTER_ALL_TO_ALL_H
#define TRK_CLUSTER_ALL_TO_ALL_H

#include "lib/cluster/cluster.h"

typedef struct {
    trk_buf *to; /* by rank */
    size_t bytes;
    bool failed;
} trk_outbox;

/* Adds bytes for a rank, which may be this one. What one call of `give` adds arrives together. */
static inline void trk_outbox_add(trk_outbox *outbox, unsigned rank, const void *bytes, size_t size)
{
    trk_buf_add(&outbox->to[rank], bytes, size);
    outbox->bytes += size;
    outbox->failed |= outbox->to[rank].failed;
}

typedef struct {
    /* Adds a few records, of whole words. Returns TRK_END once there are no more. */
    trk_status (*give)(void *self, trk_outbox *outbox, trk_error *err);
    /* Takes records that have arrived, and may change them. */
    trk_status (*take)(void *self, uint64_t *words, size_t count, trk_error *err);
} trk_all_to_all_ops;

/* All ranks of a cluster call this together. */
trk_status trk_all_to_all(trk_context *ctx, const trk_all_to_all_ops *ops, void *self,
                          trk_error *err);

#endif
