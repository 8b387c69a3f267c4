/* Several processes, the ranks, that carry out one run together.
 *
 * Every rank builds the same plan from the same definitions, but takes only the streams of its own
 * share of the trace's processes. After each pass an allreduce combines what the lanes of all ranks
 * have found, so that all go on alike. Rank 0, the root, writes what exists only once.
 *
 * A rank that fails just returns. Its next allreduce, at the latest the one that ends the run, is
 * the one that the others are waiting in, and it fails for all of them with the same error.
 *
 * Without a cluster, the one process is the root and takes every stream, and an allreduce does
 * nothing. */
#ifndef TRK_CLUSTER_CLUSTER_H
#define TRK_CLUSTER_CLUSTER_H

#include "lib/base/buf.h"
#include "lib/base/map.h"
#include "lib/stream/context.h"
#include "lib/stream/reduction.h"

/* The caller fills in the first four members and zeroes the rest. It frees `own` in the end. */
struct trk_cluster {
    unsigned rank, size;
    /* These wait if they have to, and cannot fail. Messages between two ranks keep their order,
     * and have at most 64 KiB, as many as the receiver expects. */
    void (*send)(trk_cluster *cluster, unsigned to, const void *bytes, size_t size);
    void (*receive)(trk_cluster *cluster, unsigned from, void *bytes, size_t size);

    trk_error failure; /* of an allreduce; there are no more after that */
    bool started_over; /* see lib/pipeline/placeholder_scan.h */
    bool partitioned;
    trk_map own; /* the ids of this rank's locations, once they are partitioned */
};

static inline bool trk_is_root_rank(const trk_context *ctx)
{
    return !ctx->cluster || ctx->cluster->rank == 0;
}

/* Send and receive bytes of any length. The second replaces the buffer's content, and takes all of
 * the bytes even if memory runs out. */
void trk_cluster_send(trk_cluster *cluster, unsigned to, const trk_buf *bytes);
void trk_cluster_receive(trk_cluster *cluster, unsigned from, trk_buf *bytes);

/* Results on their way to another rank, as they are in memory. */
typedef struct {
    enum {
        TRK_PACKING,
        TRK_ADDING,  /* those of other ranks */
        TRK_ADOPTING /* those of all ranks, this one included */
    } use;
    trk_buf bytes;
    size_t taken;
    bool failed;    /* memory ran out */
    bool exhausted; /* it holds less than was asked of it */
} trk_reduce_buffer;

/* Passes each result through one of the functions below, always in the same order. So one function
 * both packs and unpacks. What it adds always comes from the ranks that follow those it has. */
typedef void trk_combiner(void *self, trk_reduce_buffer *buffer);

/* All ranks call this together. Afterwards self holds the results of all ranks. combine may be
 * NULL. */
trk_status trk_allreduce(trk_context *ctx, trk_combiner *combine, void *self, trk_error *err);

/* The same after work with the status st, which failed in this lane, or TRK_NONE. Of several
 * errors that of the lowest lane counts, as in a single process. */
trk_status trk_allreduce_status(trk_context *ctx, trk_status st, uint32_t lane,
                                trk_combiner *combine, void *self, trk_error *err);

/* The same for one number. */
trk_status trk_allreduce_number(trk_context *ctx, trk_reducer how, uint64_t *value, trk_error *err);

/* These pack `own` and return it, or else return what the buffer has in its place. After a failure
 * that is 0 or NULL. */
uint64_t trk_transfer_word(trk_reduce_buffer *buffer, uint64_t own);
const char *trk_transfer_text(trk_reduce_buffer *buffer, const char *own);

/* Combines the results that a list declares. The list may be NULL. */
void trk_combine_results(trk_reduce_buffer *buffer, const trk_reduction *list, void *results,
                         const trk_defs *defs);

/* The same for a single number. */
void trk_combine_number(trk_reduce_buffer *buffer, trk_reducer how, uint64_t *value);

/* Adds up the losses and notes. */
void trk_combine_remarks(trk_reduce_buffer *buffer, trk_context *ctx);

#endif
