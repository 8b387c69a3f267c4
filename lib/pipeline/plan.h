/* The planner's own helpers, from the bottom up. */
#ifndef TRK_PIPELINE_PLAN_H
#define TRK_PIPELINE_PLAN_H

#include "lib/pipeline/pipeline.h"

/* lane.c */

typedef struct {
    trk_stage *stage;
    trk_input *input;
    uint32_t index; /* of the input's stream */
    bool counts;    /* its results and its numbers of events are added to the stage's */
    /* Bytes for the lane's state, for the stream, and for reading ahead, or 0 not to do that. */
    size_t lane_memory, stream_memory, ahead_memory;
} trk_lane_request;

/* Begins the lane, as a stream of the events that come out of it. Closing the stream ends it. */
trk_status trk_lane_open(trk_lane_request request, trk_stream **out, trk_error *err);

/* stage.c */

void trk_stage_free(trk_stage *stage);

/* Makes an input of what a prepared stage makes of upstream. Takes over the stage. The caller
 * closes what this stores in *out, whatever the result. */
trk_status trk_stage_input(trk_stage *stage, trk_input *upstream, trk_input **out, trk_error *err);

/* chain.c */

/* The start of the chain. */
trk_input *trk_plan_reader(const trk_pipeline *pipeline);

/* Whether a pass would open this stream of the reader. */
bool trk_plan_reads(const trk_pipeline *pipeline, const trk_input *reader, uint32_t index);

/* The stream of input->upstream that a location of a stream comes from, or TRK_NONE. */
uint32_t trk_upstream_index(const trk_input *input, uint32_t location);

/* Closes the inputs that follow `end`, or all if that is NULL. */
void trk_plan_cut_back(trk_pipeline *pipeline, const trk_input *end);

/* Sets the chain up for the final pass, as it is whenever no survey is under way. */
void trk_plan_expect_final_pass(const trk_pipeline *pipeline);

/* What is lost between these two calls is dropped, and what is noted stays. The second takes the
 * result of the first. */
trk_remarks trk_plan_begin_survey(const trk_pipeline *pipeline, trk_pass pass);
void trk_plan_end_survey(const trk_pipeline *pipeline, trk_remarks earlier);

/* partition.c */

/* Whether a stream is for this rank of a cluster to read. Each is for one. */
bool trk_takes_stream(const trk_input *input, uint32_t index);

typedef struct {
    trk_pipeline *pipeline;
    trk_stage *consumer;
    bool final;
    uint32_t failed_lane; /* or TRK_NONE */
    uint64_t bytes;       /* that were read; trk_plan_rejoin counts them */
} trk_pass_outcome;

/* Between these two, each rank of a cluster works on its own streams. The second takes this rank's
 * status of the pass, combines the results, and returns the status on all ranks. */
trk_status trk_plan_split(const trk_pipeline *pipeline, trk_error *err);
trk_status trk_plan_rejoin(trk_pass_outcome outcome, trk_status st, trk_error *err);

/* plan.c */

/* Reads the trace into the spool, each rank its own streams. */
trk_status trk_plan_spool(trk_pipeline *pipeline, trk_error *err);

/* Spools the trace if it comes from a pipe, and settles its start. */
trk_status trk_plan_rereading(trk_pipeline *pipeline, trk_error *err);

/* Tells the progress display that a pass begins. */
void trk_plan_begin_pass(const trk_pipeline *pipeline);

/* Ends the final pass: concludes each stage, and checks the loss. */
trk_status trk_plan_conclude(trk_pipeline *pipeline, trk_error *err);

#endif
