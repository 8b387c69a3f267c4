/* One lane of a stage or a consumer, from its beginning to its end. */
#ifndef TRK_PIPELINE_LANE_H
#define TRK_PIPELINE_LANE_H

#include "lib/pipeline/stage.h"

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

#endif
