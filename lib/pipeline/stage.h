/* A stage changes a trace on its way: a batch at a time, in any lanes that the plan gives it.
 *
 * A lane may hold one location or all of them, and batches may break anywhere, so a stage keeps
 * its state by location or by process, and gives the same events whatever the lanes are. It leaves
 * each lane in time order; the planner sorts out equal times. A later survey reads through the
 * stage again, so what it reports is counted only while ctx->surveying is false. */
#ifndef TRK_PIPELINE_STAGE_H
#define TRK_PIPELINE_STAGE_H

#include "lib/stream/input.h"

typedef struct trk_stage trk_stage;
typedef struct trk_pipeline trk_pipeline;

/* Every function is optional. Those with a lane run on many threads at once. */
typedef struct {
    size_t lane_size; /* of lane->state */
    size_t slot_size; /* of an entry of lane->slots */
    /* Called once, before any event. It may survey the pipeline, which ends just before the stage,
     * and set the stage's `order`, `defs` and `location_map`. */
    trk_status (*prepare)(trk_stage *stage, trk_pipeline *pipeline, trk_error *err);
    trk_status (*begin)(trk_stage *stage, trk_lane *lane, trk_error *err);
    /* Changes a batch in place, or swaps it for another. TRK_END says that the stage needs no
     * events after these. */
    trk_status (*apply)(trk_stage *stage, trk_lane *lane, trk_batch *batch, trk_error *err);
    /* Adds a lane's remaining events to an empty batch. Called until it returns TRK_END. */
    trk_status (*flush)(trk_stage *stage, trk_lane *lane, trk_batch *batch, trk_error *err);
    /* Frees what the state and the slots hold, whether or not all went well. */
    void (*end)(trk_stage *stage, trk_lane *lane);
    /* For a cluster: combines what the lanes have left in the stage for `conclude`. */
    void (*combine)(trk_stage *stage, trk_reduce_buffer *buffer);
    /* Called after the last event of the final pass, before the output is complete. */
    trk_status (*conclude)(trk_stage *stage, trk_error *err);
    /* Frees what the implementation holds. */
    void (*release)(trk_stage *stage);
} trk_stage_ops;

/* The first member of whatever implements it. */
struct trk_stage {
    const trk_stage_ops *ops;
    trk_order order;

    /* Set before prepare. Lanes and batches are in terms of these definitions. */
    trk_context *ctx;
    const trk_defs *input_defs;

    /* Optional, and freed with the stage. The sealed definitions of what comes out. */
    trk_defs *defs;
    /* Optional, and freed with the stage. By location, its index in what comes out, or TRK_NONE to
     * drop its events; it keeps the order. It is applied after `apply` and `flush`, and a stream
     * with nothing but dropped locations is never opened. */
    uint32_t *location_map;

    _Atomic uint64_t events_in, events_out; /* outside surveys */
};

/* A zeroed implementation of that size, for trk_pipeline_add. NULL if memory runs out. */
void *trk_stage_new(size_t size, const trk_stage_ops *ops, trk_order order);

/* For the planner. */
void trk_stage_free(trk_stage *stage);

/* Makes an input of what a prepared stage makes of upstream. Takes over the stage. */
trk_status trk_stage_input(trk_stage *stage, trk_input *upstream, trk_input **out, trk_error *err);

/* The stage behind an input, or NULL. */
trk_stage *trk_input_stage(const trk_input *input);

#endif
