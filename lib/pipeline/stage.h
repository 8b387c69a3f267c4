/* Stages and consumers: the parts that take a trace's events, a batch at a time, in any lanes that
 * the plan gives them. A stage changes the events on their way. A consumer is the last stage of
 * one pass, and nothing reads what comes out of it.
 *
 * A lane may hold one location or all of them, and batches may break anywhere, so a stage keeps
 * its state by location or by process, and gives the same events whatever the lanes are. It leaves
 * each lane in time order; the planner sorts out equal times. A later survey reads through the
 * stage again, and the planner drops the results and the losses of those lanes. */
#ifndef TRK_PIPELINE_STAGE_H
#define TRK_PIPELINE_STAGE_H

#include "lib/cluster/cluster.h"
#include "lib/model/remap.h"
#include "lib/stream/input.h"

typedef struct trk_stage trk_stage;
typedef struct trk_pipeline trk_pipeline;

/* Every member is optional, except for the `size` of a stage. */
typedef struct trk_stage_ops {
    trk_order order;
    size_t lane_size; /* of lane->state */
    size_t slot_size; /* of an entry of lane->slots */
    /* Where in lane->self the planner combines the lanes' results. They are complete when a
     * consumer's pass returns, or when a stage concludes. The part frees their arrays. */
    trk_results results;

    /* The life of a lane, in this order. Many lanes run at once. */

    trk_status (*begin)(trk_lane *lane);
    /* May change the batch in place, or swap it for another. TRK_END says that the lane needs no
     * events after these. */
    trk_status (*batch)(trk_lane *lane, trk_batch *batch);
    /* For a stage that makes more of one batch than fits into it. After each `batch`, this adds
     * further events to an empty batch. Called until it returns TRK_END. */
    trk_status (*more)(trk_lane *lane, trk_batch *batch);
    /* Adds the lane's remaining events to an empty batch. Called until it returns TRK_END. */
    trk_status (*flush)(trk_lane *lane, trk_batch *batch);
    /* After the last event. A later stage that has had enough ends the lane without this. */
    trk_status (*finish)(trk_lane *lane);
    /* For one lane at a time, in no fixed order: adds to lane->self what no reduction can describe,
     * such as a tree. Without `combine`, this confines the job to one machine. */
    trk_status (*gather)(trk_lane *lane);
    /* These two free what the state and each slot hold, whether or not all went well. */
    void (*end)(trk_lane *lane);
    void (*end_slot)(void *slot);

    /* For a stage only. */

    size_t size;       /* of the struct that implements it */
    const char *loss;  /* the text for trk_lose that goes with lane->lost */
    bool removes_cuts; /* see trk_input */
    /* It changes times by amounts that differ between processes, and keeps each process in order.
     * The planner restores the order of a lane with several, and narrows no reader before it. */
    bool moves_processes;
    /* Called once, before any event. It may survey the pipeline, which ends just before the stage,
     * or add stages to it. It may set the first members of trk_stage. TRK_END says that the
     * stage has nothing to do, and leaves it out. */
    trk_status (*prepare)(trk_stage *stage, trk_error *err);
    /* Called after the last event of the final pass, before the output is complete. */
    trk_status (*conclude)(trk_stage *stage, trk_error *err);
    /* Frees what the implementation holds. */
    void (*release)(trk_stage *stage);

    /* For a consumer only. */

    /* Lanes with the same `self` that take each stream before the merge for `order`. They do what
     * needs no merge, and remove the events that the consumer need not see. In a cluster, a
     * consumer with a sifter and `combine` may have TRK_BY_TIME, and then gets the streams of
     * its own rank in time order. */
    const struct trk_stage_ops *sifter;
    trk_combiner *combine; /* takes what `gather` has left in self to the other machines */
    bool only_for_root;    /* those results make a report, so only the root rank gets them all */
    /* After the pass: writes what no lane does, such as definitions. It is called once, however
     * many machines share the run. */
    trk_status (*write_once)(void *self, trk_error *err);
} trk_stage_ops;

/* The first member of whatever implements a stage. */
struct trk_stage {
    trk_order order; /* if it needs more than its ops say */
    /* Optional. By location, its index in what comes out, or TRK_NONE to drop its events.
     * It is applied after `batch` and `flush`, and a stream with nothing but dropped
     * locations is never opened. */
    uint32_t *location_map;

    /* These are optional too, and are freed with the stage. */
    trk_defs *defs;                 /* of what comes out; the planner seals them after `prepare` */
    trk_remap remap;                /* from input_defs to those */
    struct trk_group_table *groups; /* what its survey has found out about the event groups */
    trk_arena arena;

    /* The planner sets the rest. */
    const trk_stage_ops *ops;
    void *self;
    trk_context *ctx;
    trk_pipeline *pipeline;     /* only while it is prepared */
    const trk_defs *input_defs; /* lanes and batches are in terms of these */
    uint64_t events_in, events_out;
    pthread_mutex_t lock;
    bool failed; /* its results ran out of memory */
};

static inline void *trk_stage_results(const trk_stage *stage)
{
    return stage->ops->results.reductions ? (char *)stage->self + stage->ops->results.offset : NULL;
}

/* The stage behind an input, or NULL. */
trk_stage *trk_input_stage(const trk_input *input);

/* For `prepare`: starts the stage's `defs` as a copy of input_defs. */
trk_status trk_stage_copy_defs(trk_stage *stage, trk_error *err);

/* The same, for a stage whose output has none of the input's late placeholders at first. */
trk_status trk_stage_detach_defs(trk_stage *stage, trk_error *err);

#endif
