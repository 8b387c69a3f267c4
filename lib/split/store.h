/* A trace in the block store, with a stream for each location. Unlike the spool it can seek, and it
 * keeps what the label of a piece has to say about the events. */
#ifndef TRK_SPLIT_STORE_H
#define TRK_SPLIT_STORE_H

#include "lib/filter/window.h"
#include "lib/io/block_store.h"

#define TRK_ALL_TIME ((trk_window){ 0, UINT64_MAX })

static inline bool trk_in_window(trk_window window, uint64_t time)
{
    return time >= window.from && (time < window.to || window.to == UINT64_MAX);
}

/* The number of some events, and a sum of hashes that tells them from others. */
typedef struct {
    uint64_t events, hash;
} trk_digest;

typedef struct {
    trk_digest digest;
    uint64_t last;    /* the latest time */
    uint64_t longest; /* the words of the longest event */
} trk_contents;

void trk_add_contents(trk_contents *sum, const trk_contents *part);

typedef struct {
    trk_block_place first;
    uint64_t last;         /* the offset of the last block */
    trk_contents contents; /* of its events in the store's window */
} trk_stored_location;

typedef struct {
    trk_input input;
    trk_block_store blocks;
    trk_window window;
    size_t block_limit; /* that of the batches for trk_store_put */
    uint32_t location_count;
    trk_stored_location locations[];
} trk_stored_trace;

/* An empty store, for trk_input_close, or NULL. The caller gives it definitions and streams. */
trk_stored_trace *trk_store_new(trk_context *ctx, uint32_t location_count, trk_window window);

/* Moves the events of a batch, which are of one location, to the store. Threads may do this at the
 * same time for different locations. `bytes` is room to work in. */
trk_status trk_store_put(trk_stored_trace *store, trk_batch *batch, trk_buf *bytes, trk_error *err);

trk_contents trk_store_contents(const trk_stored_trace *store);

/* A consumer that fills the store at the start of its `self`. Each slot is a batch, and the lane's
 * state is a trk_buf. Another consumer may use it with a `batch` of its own. */
trk_stage_ops trk_store_consumer(void);

/* Makes the final pass over a pipeline, and starts `stored` on its events. The pipeline has to
 * outlive that one, which the caller closes whatever the result. */
trk_status trk_store_trace(trk_pipeline *pipeline, trk_pipeline *stored, trk_error *err);

/* Appends a store with all events of the pipeline. */
trk_status trk_add_store(trk_pipeline *pipeline, trk_window window, trk_error *err);

#endif
