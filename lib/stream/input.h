/* An input is a trace that can be read: definitions, and streams of events.
 *
 * Each location is in at most one stream, and a stream gives its events in time order. A reader
 * makes an input of a file. Stages, merges and the spool each make one of another input, so a plan
 * is a chain of inputs, and events are pulled through it. */
#ifndef TRK_STREAM_INPUT_H
#define TRK_STREAM_INPUT_H

#include "lib/base/buf.h"
#include "lib/base/cursor.h"
#include "lib/calls/profiler.h"
#include "lib/model/batch.h"
#include "lib/stream/context.h"
#include "lib/stream/reduction.h"

typedef struct trk_stream trk_stream;

/* Adds events to an empty batch until trk_batch_full, or until it would have to wait for a pipe.
 * Returns TRK_END if no event follows those; it is then not called again. */
typedef trk_status trk_fill_fn(trk_stream *stream, trk_batch *batch, trk_error *err);

/* The first member of whatever implements it. One thread uses it at a time. */
struct trk_stream {
    trk_fill_fn *fill;
    void (*release)(trk_stream *stream); /* optional: frees what the implementation holds */
    trk_stream *source;                  /* that it reads and that closes with it, or NULL */
    void *self;                          /* for a fill that needs no struct of its own */
    bool ended;
};

/* A zeroed implementation of that size, for trk_stream_close. NULL if memory runs out. */
void *trk_stream_new(size_t size, trk_fill_fn *fill, void (*release)(trk_stream *));

/* The same for one that reads *stream and takes its place. If it fails, *stream is closed. */
void *trk_stream_over(trk_stream **stream, size_t size, trk_fill_fn *fill,
                      void (*release)(trk_stream *));

/* The same for one whose only state is `self`. */
trk_status trk_stream_wrap(trk_stream **stream, trk_fill_fn *fill, void *self, trk_error *err);

/* Replaces the batch's content by the next events. Returns TRK_OK with at least one, or TRK_END. */
trk_status trk_stream_next(trk_stream *stream, trk_batch *batch, trk_error *err);

/* stream may be NULL. */
void trk_stream_close(trk_stream *stream);

/* Ends the opening of a stream with its result st: stores the stream in *out, or closes it. */
trk_status trk_stream_opened(trk_stream *stream, trk_status st, trk_stream **out);

/* The size for a stream's read buffer, out of the memory that it was given. */
static inline size_t trk_buffer_size(size_t memory)
{
    return TRK_CLAMP(memory / 2, 2 * TRK_KIB, 128 * TRK_KIB);
}

typedef struct trk_input trk_input;
struct trk_pipeline;

/* One reading of a trace, and what it needs. A stream may always give more than that. */
typedef struct {
    bool survey; /* the events will come again, so the planner drops losses and counts */
    /* Only the last event of each location is needed, so a stream may start anywhere before. */
    bool last_events_only;
    /* After this time, only the events that no filter cuts are needed. So a window stops reading
     * once it is past both its end and this. */
    uint64_t cuts_until;
} trk_pass;

#define TRK_FINAL_PASS ((trk_pass){ .cuts_until = UINT64_MAX })
#define TRK_SURVEY ((trk_pass){ .survey = true, .cuts_until = UINT64_MAX })

/* When the events of an input take place. trk_pipeline_measure finds the part that is asked for,
 * since each costs more than the one before. */
typedef enum { TRK_FIRST_EVENT, TRK_LAST_EVENT, TRK_ALL_EVENTS, TRK_EXTENT_PARTS } trk_extent_part;

typedef struct {
    bool known[TRK_EXTENT_PARTS];
    uint64_t first; /* the earliest of the streams' first events, or UINT64_MAX */
    uint64_t last;  /* the latest of the locations' last events, or 0 */
    /* Of all events. The latest is after `last` only where time falls. */
    uint64_t latest, events;
} trk_extent;

/* A run of a stream's events that can be read by itself. */
typedef struct {
    uint32_t stream;
    uint64_t events, latest;
    size_t key; /* the reader's own */
} trk_block;

/* What a reader knows from an index, without reading the events. */
typedef struct {
    trk_profile profile;
    /* These three are for a view. An index may lack them all. */
    uint64_t *ends;            /* by location: the latest time of its events */
    TRK_VEC(trk_block) blocks; /* all, in about the order of time, and each stream's exactly so */
    /* Replaces the batch's content by a block's events, location by location, ascending. It uses
     * the buffers of any open stream. */
    trk_status (*read_block)(trk_stream *stream, const trk_block *block, trk_batch *batch,
                             trk_error *err);
    /* Optional. From then on the streams may leave out events outside the ticks from `from` up to
     * `to`. They still give what a window needs of those: events that bring about its first call
     * stacks, and all that belongs together with an event inside it. */
    trk_status (*narrow)(trk_input *input, uint64_t from, uint64_t to, trk_error *err);
} trk_index;

/* For a reader whose streams can start elsewhere than at their start. */
typedef struct {
    /* Between two batches: appends what `seek` needs to go on from here. False if that cannot be
     * said here. The position holds in any run, as long as the files stay the same. */
    bool (*tell)(trk_stream *stream, trk_buf *position);
    /* These two take a stream that was just opened. The caller tests whether the cursor failed. */
    trk_status (*seek)(trk_stream *stream, trk_cursor *position, trk_error *err);
    /* Optional. Leaves out some of the events before a time, without reading them. If the stream's
     * time falls, it may leave out later ones too. */
    trk_status (*skip_to)(trk_stream *stream, uint64_t time, trk_error *err);
} trk_seeking;

typedef struct {
    /* Opens a stream from its start, within about `memory` bytes. Threads call this at the same
     * time for different streams. A stream may be opened again after it was closed. */
    trk_status (*open)(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                       trk_error *err);
    /* Optional: frees what the implementation holds. */
    void (*release)(trk_input *input);
    /* Optional: the bytes on disk behind a stream, for the progress display. */
    uint64_t (*size)(const trk_input *input, uint32_t index);
} trk_input_ops;

/* The first member of whatever implements it. */
struct trk_input {
    const trk_input_ops *ops;
    trk_context *ctx;
    trk_input *upstream;                           /* the input that this one reads, or NULL */
    trk_defs *defs;                                /* sealed; its own if it has no upstream */
    trk_index *index;                              /* of a reader, or NULL */
    const trk_seeking *seeking;                    /* of a reader, or NULL */
    const struct trk_parts *parts;                 /* of a reader, or NULL */
    struct trk_placeholder_scan *placeholder_scan; /* of a reader, or NULL */
    bool once;       /* a pipe: each stream can be opened one time only */
    bool unordered;  /* within a stream, only each location by itself is in time order */
    size_t overhead; /* bytes that an open stream takes, however little it is given */
    /* Set by the planner on a reader once the plan counts on the time order of its streams. Until
     * then a reader need not check that order, or bring it about. */
    bool order_matters;
    /* Of a reader, for salvage. When `fill` fails on damage, the batch holds the intact events
     * before it. If this is set, `fill` may be called again, and goes on behind the damage. */
    bool resumes;
    /* Optional, of a reader whose events lack values that only their partners have. It appends the
     * stages that find those. A window has this called late, so that they see only its part. */
    trk_status (*complete)(trk_input *reader, struct trk_pipeline *pipeline, trk_error *err);
    bool removes_cuts; /* it gives no event that a filter has cut, and needs none */
    trk_extent extent;

    trk_pass pass; /* that a stream serves if it is opened now */
    /* Optional, for an input that reads others beside `upstream`: tells them of a new pass. */
    void (*forward_pass)(trk_input *input);

    /* Optional: flags in the implementation that its streams set atomically. After each
     * pass the planner unites those of the whole run, and then calls `after_pass`. */
    const trk_reduction *flags;
    void (*after_pass)(trk_input *input);

    uint32_t stream_count;
    uint32_t *stream_of; /* by location; TRK_NONE for one without events */
    uint32_t *slot_of;   /* by location: its position among those of its stream */
    uint32_t *first;     /* by stream, and one more: where its locations start in `members` */
    uint32_t *members;
};

/* A zeroed implementation of that size, for trk_input_close. NULL if memory runs out. */
void *trk_input_new(size_t size, const trk_input_ops *ops, trk_context *ctx);

/* The same for a reader, with empty definitions. Stores it in *out, which the caller closes
 * even if this fails. */
void *trk_input_new_reader(size_t size, const trk_input_ops *ops, trk_context *ctx,
                           trk_input **out);

/* The same for one that reads upstream, with its definitions and traits. */
void *trk_input_over(size_t size, const trk_input_ops *ops, trk_input *upstream);

/* Says which stream each location is in, once `defs` is set. Takes over stream_of, which is NULL
 * if its allocation failed. */
trk_status trk_input_set_streams(trk_input *input, uint32_t count, uint32_t *stream_of,
                                 trk_error *err);

/* The two usual cases: one stream for all locations, and stream i for location i. */
trk_status trk_input_set_one_stream(trk_input *input, trk_error *err);
trk_status trk_input_set_own_streams(trk_input *input, trk_error *err);

/* For an input with the same streams as its upstream. */
trk_status trk_input_keep_streams(trk_input *input, trk_error *err);

/* Tells an input, and all that it reads, which pass their streams serve from now on. */
void trk_input_set_pass(trk_input *input, trk_pass pass);

/* Frees one input, not its upstream. input may be NULL. */
void trk_input_close(trk_input *input);

/* A stream as stages and consumers see it. Different lanes may run on different threads. */
typedef struct {
    uint32_t index;
    uint32_t count;
    const uint32_t *locations; /* ascending */
    const uint32_t *slot_of;   /* by location: its position in `locations` */
    size_t memory;             /* for buffers that this lane's state holds */

    /* The rest is set only for the functions of a stage or a consumer. */
    void *self; /* the stage, or what the consumer was given */
    trk_context *ctx;
    const trk_defs *defs; /* of the events that come in */
    const trk_pass *pass;
    struct trk_group_table *groups; /* the stage's */
    void *state;                    /* zeroed bytes, as many as it asked for */
    void *slots;                    /* the same for each location, as an array by slot */
    size_t slot_size;
    void *results;    /* this lane's share of those that it declared */
    trk_batch *spare; /* empty at first; the planner frees it, and reports its lack of memory */
    uint64_t lost;    /* how many it has lost of what the stage's `loss` names */
    trk_error *err;   /* for a function that fails */
} trk_lane;

trk_lane trk_input_lane(const trk_input *input, uint32_t index, size_t memory);

/* The result of a lane's function that can fail only for lack of memory. */
static inline trk_status trk_lane_status(const trk_lane *lane, bool out_of_memory)
{
    return out_of_memory ? trk_fail_memory(lane->err) : TRK_OK;
}

static inline uint32_t trk_slot(const trk_lane *lane, const trk_event *ev)
{
    return lane->slot_of[trk_location(ev)];
}

/* What a stage or a consumer needs of its lanes. Each includes the ones before it. */
typedef enum {
    TRK_BY_LOCATION, /* each location's events in order, all in one lane */
    TRK_BY_LANE,     /* each lane in time order */
    TRK_BY_PROCESS,  /* a process in one lane, in order of time and then location */
    TRK_BY_TIME      /* one lane */
} trk_order;

#endif
