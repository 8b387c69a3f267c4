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
#include "lib/calls/profiler.h"
#include "lib/model/ranks.h"
#include "lib/stream/context.h"
#include "lib/stream/reduction.h"

/* Where the bytes for each rank, or from each, are in a buffer. */
typedef struct {
    int *sizes, *starts;
} trk_portions;

/* The caller fills in the first five members, zeroes the rest, and frees `rank_of` in the end. */
struct trk_cluster {
    unsigned rank, size;
    /* These wait if they have to, and cannot fail. Messages between two ranks keep their order.
     * Each has at most 64 KiB, and the receiver knows its size. */
    void (*send)(trk_cluster *cluster, unsigned to, const void *bytes, size_t size);
    void (*receive)(trk_cluster *cluster, unsigned from, void *bytes, size_t size);
    void (*all_to_all)(trk_cluster *cluster, const void *out, trk_portions sent, void *in,
                       trk_portions received);

    trk_error failure; /* of an allreduce; there are no more after that */
    bool started_over; /* see lib/pipeline/placeholder_scan.h */
    bool partitioned;
    trk_map rank_of; /* by the id of a location, once they are partitioned */
};

static inline bool trk_is_root_rank(const trk_context *ctx)
{
    return !ctx->cluster || ctx->cluster->rank == 0;
}

/* Whether a location is this rank's, by a result of trk_pipeline_owners. */
static inline bool trk_owns(const trk_context *ctx, const uint32_t *owners, uint32_t location)
{
    return !owners || owners[location] == ctx->cluster->rank;
}

/* The rank of a cluster that has a process, by such a result. TRK_NONE for no process, or one
 * without locations. */
static inline uint32_t trk_process_owner(const trk_defs *defs, const uint32_t *owners,
                                         uint32_t process)
{
    if (process == TRK_NONE || !defs->ranks->processes[process].count)
        return TRK_NONE;
    return owners[defs->ranks->processes[process].locations[0]];
}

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

/* The same, except that only the root rank gets the results. The others keep a part of them. */
trk_status trk_reduce(trk_context *ctx, trk_combiner *combine, void *self, trk_error *err);

/* The reverse: the others adopt what the root rank packs. They sleep until it does. */
trk_status trk_broadcast(trk_context *ctx, trk_combiner *transfer, void *self, trk_error *err);

/* The ranks do their work one after the other. Each takes over what the one before it packs. */
trk_status trk_relay(trk_context *ctx, trk_status (*work)(void *self, trk_error *err),
                     trk_combiner *transfer, void *self, trk_error *err);

/* An allreduce of one number. */
trk_status trk_allreduce_number(trk_context *ctx, trk_reducer how, uint64_t *value, trk_error *err);

/* The same for `size` bytes of values. With TRK_UNION, a value that one rank has set and the
 * others have left zero reaches all of them. */
trk_status trk_allreduce_values(trk_context *ctx, trk_reducer how, void *values, size_t size,
                                trk_error *err);

/* The members of a vector, whatever its type. */
typedef struct {
    void *items; /* the address of the array's pointer */
    size_t *count, *capacity;
    size_t item_size;
} trk_any_vec;

#define TRK_ANY_VEC(vec)                                             \
    (&(trk_any_vec){ &(vec)->items, &(vec)->count, &(vec)->capacity, \
                     sizeof(__typeof__(*(vec)->items)) })

/* Joins the items of a trk_any_vec, in the order of the ranks. */
trk_combiner trk_combine_items;

/* All ranks call this together. Afterwards the vector of each has the items of all. */
#define trk_allgather(ctx, vec, err) trk_allreduce(ctx, trk_combine_items, TRK_ANY_VEC(vec), err)

/* These pack `own` and return it, or else return what the buffer has in its place. After a failure
 * that is 0 or NULL. */
uint64_t trk_transfer_word(trk_reduce_buffer *buffer, uint64_t own);
const char *trk_transfer_text(trk_reduce_buffer *buffer, const char *own);

/* Packs an item, or replaces it by what the buffer has in its place. True if it was replaced. */
bool trk_transfer(trk_reduce_buffer *buffer, void *item, size_t size);

/* Combines the results that a list declares. The list may be NULL. */
void trk_combine_results(trk_reduce_buffer *buffer, const trk_reduction *list, void *results,
                         const trk_defs *defs);

/* The same for a single number. */
void trk_combine_number(trk_reduce_buffer *buffer, trk_reducer how, uint64_t *value);

/* Adds up a wide number. */
void trk_combine_wide(trk_reduce_buffer *buffer, trk_u128 *sum);

/* Unites a flag. */
void trk_combine_flag(trk_reduce_buffer *buffer, bool *flag);

/* Unites a map. The values of one key combine as TRK_SUM or TRK_MAXIMUM. */
void trk_combine_map(trk_reduce_buffer *buffer, trk_reducer how, trk_map *map);

/* Adds up a profile, whose rows are not sorted yet. */
void trk_combine_profile(trk_reduce_buffer *buffer, trk_profile *profile, const trk_defs *defs);

/* Adds up the losses and notes. */
void trk_combine_remarks(trk_reduce_buffer *buffer, trk_context *ctx);

#endif
