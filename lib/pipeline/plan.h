/* The planner's own helpers. */
#ifndef TRK_PIPELINE_PLAN_H
#define TRK_PIPELINE_PLAN_H

#include "lib/pipeline/pipeline.h"

/* Spools the trace if it comes from a pipe. */
trk_status trk_plan_rereading(trk_pipeline *pipeline, trk_error *err);

/* Takes back the merge that trk_pipeline_arrange appended for this order, if any. */
void trk_plan_undo_order(trk_pipeline *pipeline, trk_order order);

/* Tells the progress display that a pass begins. */
void trk_plan_begin_pass(const trk_pipeline *pipeline);

/* Ends the final pass: asks each stage for its verdict, and checks the loss. */
trk_status trk_plan_conclude(trk_pipeline *pipeline, trk_error *err);

/* Runs work on the calling thread and on up to threads - 1 others, and waits for all. */
void trk_run_threads(unsigned threads, void *(*work)(void *), void *shared);

#endif
