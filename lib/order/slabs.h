/* The merge of a whole trace in slabs: stretches of time that threads sort side by side. */
#ifndef TRK_ORDER_SLABS_H
#define TRK_ORDER_SLABS_H

#include "lib/order/merge.h"

/* Opens the same merge as trk_tournament_open, whose events take about `memory` bytes. `files` is
 * how many files all contestants read together. The merge ignores the limits that `open` stores. */
trk_status trk_slabs_open(uint32_t count, trk_contestant_opener *open, const void *self,
                          size_t size, size_t files, size_t memory, trk_stream **out,
                          trk_error *err);

/* How many contestants that memory is enough for. */
uint32_t trk_slabs_most_streams(size_t memory);

/* Threads that take turns at reading a stream each have one of these. They free both batches. */
typedef struct {
    trk_batch batch, scratch;
    trk_stream *merge;
    uint32_t index;
} trk_slab;

/* trk_stream_next for any stream, in two steps. The first is for one thread at a time. If it
 * returns TRK_OK the second has to follow, beside other threads. The batch may then be empty. */
trk_status trk_slab_claim(trk_stream *stream, trk_slab *slab, trk_error *err);
trk_status trk_slab_complete(trk_slab *slab, trk_error *err);

/* The words of a slab's events are not in time order, so the processor cannot fetch them ahead from
 * the core that made it. This brings them over in one go. */
static inline void trk_fetch_words(const trk_batch *batch)
{
    for (size_t at = 0; at < batch->arena.count; at += 8)
        (void)((const volatile uint64_t *)batch->arena.items)[at];
}

#endif
