/* The planner's own helpers. */
#ifndef TRK_PIPELINE_PLAN_H
#define TRK_PIPELINE_PLAN_H

#include "lib/pipeline/pipeline.h"

/* The start of the chain. */
trk_input *trk_plan_reader(const trk_pipeline *pipeline);

/* Whether a pass would open this stream of the reader. */
bool trk_plan_reads(const trk_pipeline *pipeline, const trk_input *reader, uint32_t index);

/* Spools the trace if it comes from a pipe. */
trk_status trk_plan_rereading(trk_pipeline *pipeline, trk_error *err);

/* Takes back the merge that trk_pipeline_arrange appended for this order, if any. */
void trk_plan_undo_order(trk_pipeline *pipeline, trk_order order);

/* Tells the progress display that a pass begins. */
void trk_plan_begin_pass(const trk_pipeline *pipeline);

typedef struct {
    trk_status status;
    uint32_t failed_lane;
    bool final;
    trk_combiner *combine; /* of the consumer, or NULL */
    void *self;
} trk_pass_result;

/* Between these two, each rank of a cluster works on its own streams. The second returns the status
 * of the pass on all ranks. */
trk_status trk_plan_split(const trk_pipeline *pipeline, trk_error *err);
trk_status trk_plan_rejoin(trk_pipeline *pipeline, trk_pass_result result, trk_error *err);

/* Ends the final pass: asks each stage for its verdict, and checks the loss. */
trk_status trk_plan_conclude(trk_pipeline *pipeline, trk_error *err);

#endif
