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
    bool dry_run;             /* every pass counts as a survey; see lib/open/dry_run.h */
    bool narrowed; /* a window has said what it needs of the reader, or it is too late for that */
    /* The events that the final pass delivered. */
    uint64_t events;
    /* The bytes that it and the spool took from the input. */
    uint64_t bytes;
    /* The size of the output, once that is in place. */
    uint64_t written;
};

/* Opens the trace at path: a file, a folder or bundle with one trace, or "-". format is a name, or
 * NULL to go by the content. Call trk_pipeline_close whatever the result. */
trk_status trk_pipeline_open(trk_pipeline *pipeline, trk_context *ctx, const char *path,
                             const char *format, trk_error *err);

/* The same in two steps. Until the second, which does nothing if it is repeated, events may lack
 * values such as the length of a receive; see trk_input. */
trk_status trk_pipeline_open_reader(trk_pipeline *pipeline, trk_context *ctx, const char *path,
                                    const char *format, trk_error *err);
trk_status trk_pipeline_complete(trk_pipeline *pipeline, trk_error *err);

/* Starts a pipeline at an input that the caller made, and takes that over. */
void trk_pipeline_start(trk_pipeline *pipeline, trk_input *input, const char *name);

void trk_pipeline_close(trk_pipeline *pipeline);

/* Appends a stage and prepares it. The stage starts as a copy of *initial, which must not own
 * anything yet, or zeroed if that is NULL. trk_input_stage(pipeline->input) then finds it. */
trk_status trk_pipeline_add(trk_pipeline *pipeline, const trk_stage_ops *ops, const void *initial,
                            trk_error *err);

/* Makes clock.start final, which may take a look at the first event of each stream. Adding a
 * stage, surveying and encoding all do this. */
trk_status trk_pipeline_settle_start(trk_pipeline *pipeline, trk_error *err);

/* Makes that part of pipeline->input->extent known, by a survey unless it is known already. */
trk_status trk_pipeline_measure(trk_pipeline *pipeline, trk_extent_part part, trk_error *err);

/* For a reader that looks into each of its files before any pass. `look` lowers *least by what it
 * finds for one stream. Afterwards *least is the minimum over all, whoever has looked at them. */
typedef trk_status trk_stream_look(void *self, uint32_t index, uint64_t *least, trk_error *err);
trk_status trk_least_of_streams(const trk_input *input, trk_stream_look *look, void *self,
                                uint64_t *least, trk_error *err);

/* Tells the reader that a window follows, and that no stage so far moves an event or depends on
 * events outside it. Stores the index that lets the reader skip the rest in *index, or NULL. Only
 * the first call has an effect. */
trk_status trk_pipeline_narrow(trk_pipeline *pipeline, uint64_t from, uint64_t to,
                               const trk_index **index, trk_error *err);

/* Appends what it takes for the streams to have this order. */
trk_status trk_pipeline_arrange(trk_pipeline *pipeline, trk_order order, trk_error *err);

/* Stores an array for free() with the rank that each location belongs to, or NULL without a
 * cluster. All ranks call this together. */
trk_status trk_pipeline_owners(const trk_pipeline *pipeline, uint32_t **owners, trk_error *err);

/* Hands the events to a consumer, in lanes that the pool's threads run. A survey leaves the events
 * to be read again, so a pipe goes to the spool first. The final pass concludes the stages. */
trk_status trk_pipeline_pass(trk_pipeline *pipeline, trk_pass pass, const trk_stage_ops *ops,
                             void *self, trk_error *err);

/* The two usual passes, which need all events. */
#define trk_pipeline_survey(pipeline, ...) trk_pipeline_pass(pipeline, TRK_SURVEY, __VA_ARGS__)
#define trk_pipeline_run(pipeline, ...) trk_pipeline_pass(pipeline, TRK_FINAL_PASS, __VA_ARGS__)

/* Turns the trace, in order of time and then location, into one stream of bytes. A buffer that
 * runs out of memory is reported by the pipeline. Every function is optional. */
typedef struct {
    /* If not 0, batches break at places that depend on the events alone: each but the last is
     * full by this limit, without unused words in its arena. */
    size_t slab;
    /* Unless this is set, `batch` runs on many threads at once and must not change self. */
    bool serial;
    /* Gets the output's sink, into which a serial `batch` and the tail may drain `out` early. */
    trk_sink **sink;
    trk_status (*head)(void *self, trk_buf *out, trk_error *err);
    trk_status (*batch)(void *self, const trk_batch *batch, trk_buf *out, trk_error *err);
    /* After `batch`, for one batch at a time and in order. It may change what `out` holds. */
    trk_status (*in_turn)(void *self, const trk_batch *batch, trk_buf *out, trk_error *err);
    /* Before the tail, for more than fits into memory. Called until it returns TRK_END. */
    trk_status (*appendix)(void *self, trk_buf *out, trk_error *err);
    trk_status (*tail)(void *self, trk_buf *out, trk_error *err);
} trk_encoder;

/* The final pass, into the output's main file. Nothing is written before the first event. */
trk_status trk_pipeline_encode(trk_pipeline *pipeline, const trk_encoder *encoder, void *self,
                               trk_output *out, trk_error *err);

#endif
