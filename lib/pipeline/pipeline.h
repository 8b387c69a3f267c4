/* The planner. Each part says what it offers or needs, and this supplies the difference: threads,
 * the time merge, a second pass, the spool. No backend or stage does any of that by itself. */
#ifndef TRK_PIPELINE_PIPELINE_H
#define TRK_PIPELINE_PIPELINE_H

#include "lib/base/buf.h"
#include "lib/io/output.h"
#include "lib/pipeline/stage.h"

typedef struct trk_format trk_format;

struct trk_pipeline {
    trk_context *ctx;
    trk_input *input;         /* the end of the chain so far; input->defs are the definitions */
    const trk_format *format; /* of the trace that was opened */
    char *path;               /* of its main file or its bundle, or "-" */
    char *unpacked;           /* the path of a main file that came out of a bundle, or NULL */
    const char *name;         /* of the trace, for messages */
    /* The events that the final pass delivered. */
    _Atomic uint64_t events;
    /* The bytes that it and the spool took from the input. */
    uint64_t bytes;
    /* The size of the output, once that is in place. */
    uint64_t written;
};

/* Opens the trace at path: a file, a folder or bundle with one trace, or "-". format is a name, or
 * NULL to go by the content. Call trk_pipeline_close whatever the result. */
trk_status trk_pipeline_open(trk_pipeline *pipeline, trk_context *ctx, const char *path,
                             const char *format, trk_error *err);

/* Starts a pipeline at an input that the caller made, and takes that over. */
void trk_pipeline_start(trk_pipeline *pipeline, trk_input *input, const char *name);

void trk_pipeline_close(trk_pipeline *pipeline);

/* Appends a stage and prepares it. Takes over the stage, which is NULL if its allocation failed. */
trk_status trk_pipeline_add(trk_pipeline *pipeline, trk_stage *stage, trk_error *err);

/* Makes clock.start final, which may take a look at the first event of each stream. Adding a
 * stage, surveying and encoding all do this. */
trk_status trk_pipeline_settle_start(trk_pipeline *pipeline, trk_error *err);

/* Tells the reader that a window follows, and that no stage so far moves an event or depends on
 * events outside it. Stores the index that lets the reader skip the rest in *index, or NULL. Only
 * the first call has an effect. */
trk_status trk_pipeline_narrow(trk_pipeline *pipeline, uint64_t from, uint64_t to,
                               const trk_index **index, trk_error *err);

/* Appends what it takes for the streams to have this order. */
trk_status trk_pipeline_arrange(trk_pipeline *pipeline, trk_order order, trk_error *err);

/* Takes the events of a pass, in lanes that the pool's threads run. Every function is optional. */
typedef struct {
    trk_order order;
    size_t lane_size; /* of lane->state */
    size_t slot_size; /* of an entry of lane->slots */
    trk_status (*begin)(void *self, trk_lane *lane, trk_error *err);
    /* It may change the batch. TRK_END says that it needs no more of this lane. */
    trk_status (*batch)(void *self, trk_lane *lane, trk_batch *batch, trk_error *err);
    /* After a lane's last batch. */
    trk_status (*finish)(void *self, trk_lane *lane, trk_error *err);
    /* After that, for one lane at a time but in no fixed order: adds its results to the whole. */
    trk_status (*gather)(void *self, trk_lane *lane, trk_error *err);
    /* Frees what the state and the slots hold, whether or not all went well. */
    void (*end)(void *self, trk_lane *lane);
    /* For a cluster, after the pass: combines what the lanes have left in self. What only the same
     * location's lanes will need can stay with its rank. A cluster refuses `gather` without this.
     */
    trk_combiner *combine;
} trk_consumer;

/* A pass that leaves the events to be read again. A pipe goes to the spool first. */
trk_status trk_pipeline_survey(trk_pipeline *pipeline, const trk_consumer *consumer, void *self,
                               trk_error *err);

/* The final pass. */
trk_status trk_pipeline_run(trk_pipeline *pipeline, const trk_consumer *consumer, void *self,
                            trk_error *err);

/* Turns the trace, in order of time and then location, into one stream of bytes. A buffer that
 * runs out of memory is reported by the pipeline. Every function is optional. */
typedef struct {
    /* If not 0, batches break at places that depend on the events alone: each but the last is
     * full by this limit, without unused words in its arena. */
    size_t slab;
    /* Unless this is set, `batch` runs on many threads at once and must not change self. */
    bool serial;
    trk_status (*head)(void *self, trk_buf *out, trk_error *err);
    trk_status (*batch)(void *self, const trk_batch *batch, trk_buf *out, trk_error *err);
    /* After `batch`, for one batch at a time and in order. It may change what `out` holds. */
    trk_status (*in_turn)(void *self, const trk_batch *batch, trk_buf *out, trk_error *err);
    trk_status (*tail)(void *self, trk_buf *out, trk_error *err);
} trk_encoder;

/* The final pass, into the output's main file. Nothing is written before the first event. */
trk_status trk_pipeline_encode(trk_pipeline *pipeline, const trk_encoder *encoder, void *self,
                               trk_output *out, trk_error *err);

#endif
