/* The events of one lane, in time order, on their way into their files. */
#ifndef TRK_EPILOG_ENCODER_H
#define TRK_EPILOG_ENCODER_H

#include "formats/epilog/writer.h"

/* What an event lost, or why it is left out. Each is counted by the kind of event. */
enum {
    ELG_LOST_WHOLE,
    ELG_LOST_UNBALANCED,
    ELG_LOST_NO_SEND,
    ELG_LOST_NO_RECEIVE,
    ELG_LOST_CANCELLED,
    ELG_LOST_ATTRIBUTES,
    ELG_LOST_REQUEST,
    ELG_LOST_SIZE,
    ELG_LOST_TIME,
    ELG_LOST_TEAM,
    ELG_LOST_OPERATION,
    ELG_LOSSES
};

/* The types of record that are written among events. */
enum { ELG_FIRST_COUNTED = ELG_ATTR_UI4, ELG_COUNTED = ELG_MPI_CANCELLED - ELG_FIRST_COUNTED + 1 };

/* A file of events. While its sink is closed, the records are only counted. */
typedef struct {
    trk_sink sink;
    trk_buf buf;
    uint64_t written;         /* the bytes before those in buf */
    uint64_t time, time_bits; /* of the latest event */
    uint64_t instant_at;      /* the offset of the first record with that time */
    uint32_t counts[ELG_COUNTED];
} trk_elg_event_file;

typedef struct {
    trk_elg_event_file *file; /* set by the owner of the encoder, unless lid is TRK_NONE */
    trk_stack stack; /* a frame's user[0] is the type of its exit, or 0 if it is left out */
    uint32_t lid, pid;
    uint64_t enters, leaves;
    trk_u64_vec unclosed;    /* borrowed */
    size_t dropped;          /* how many of those have come */
    uint32_t forks, teams;   /* the open ones, and the open parallel regions */
    uint32_t window_calls;   /* so far */
    uint64_t exit_fields[4]; /* of the one frame whose exit has some */
    bool has_exit_fields;
    uint8_t end_type; /* of the record that has to come next, or 0 */
    uint64_t end_fields[3];

    /* A sample may stand just before or just after its call. The sets have a bit for each column.
     */
    uint64_t *metrics;
    uint64_t sample_time, call_time;
    uint32_t fresh;     /* sampled at sample_time, and not written yet */
    uint32_t stale;     /* what the last call record repeats from before */
    uint64_t values_at; /* the offset of its values in the file */
} trk_elg_thread_state;

/* The end of a transfer, which will be a record when its epoch closes. */
typedef struct {
    uint32_t origin, id, wid;
    uint32_t window_calls; /* of the origin before the transfer */
} trk_elg_pending_end;

typedef TRK_VEC(trk_elg_pending_end) trk_elg_pending_ends;

typedef struct {
    const trk_elg_writer *w;
    const trk_lane *lane;
    size_t buffer_size;       /* for each file */
    trk_elg_event_file *file; /* of the latest event */
    bool failed;              /* memory ran out */
    trk_status status;        /* of writing; its error is in the lane */

    trk_elg_thread_state *threads; /* by slot */
    uint64_t *metrics;
    uint64_t records;
    uint8_t sizes[ELG_TYPES];
    uint64_t unwritten_values;
    bool has_loose_messages;
    uint64_t lost[ELG_LOSSES][TRK_EV_COUNT];

    trk_map transfers;                  /* that have not ended, by location << 32 | id */
    trk_elg_pending_ends (*pending)[2]; /* for a merged file, by pid: of puts, and of gets */
} trk_elg_encoder;

/* The lane has to outlive the encoder. Free it whatever the result. */
trk_status trk_elg_encoder_init(trk_elg_encoder *e, const trk_elg_writer *w, const trk_lane *lane,
                                size_t files);
void trk_elg_encoder_free(trk_elg_encoder *e);

/* Takes events of a batch. Messages get the peers that a directory has. Failure sticks. */
void trk_elg_encode(trk_elg_encoder *e, const trk_batch *batch, const trk_event *first,
                    const trk_event *end);

/* Takes a send or a receive of a merged file, whose peer is a thread. */
void trk_elg_encode_message(trk_elg_encoder *e, const trk_batch *batch, const trk_event *ev,
                            uint32_t peer_location);

/* Reports a failure so far. */
static inline trk_status trk_elg_encoder_check(const trk_elg_encoder *e)
{
    return e->status == TRK_OK ? trk_lane_status(e->lane, e->failed) : TRK_ERROR;
}

/* Writes what a file's buffer holds. */
void trk_elg_drain(trk_elg_encoder *e, trk_elg_event_file *file);

/* Counts the losses, and reports a failure. */
trk_status trk_elg_encoder_finish(trk_elg_encoder *e);

/* Writes a record's framing, location and time. Returns where its fields go, or NULL. */
static inline char *trk_elg_begin_record(trk_elg_encoder *e, unsigned type, uint32_t lid)
{
    trk_elg_event_file *file = e->file;
    char *at = trk_buf_room(&file->buf, ELG_EVENT_ROOM);

    if (!at)
        return NULL;
    e->records++;
    file->counts[type - ELG_FIRST_COUNTED]++;
    file->buf.len += 2u + e->sizes[type];
    at = trk_store(at, e->sizes[type] | type << 8 | (uint64_t)lid << 16, 6);
    return trk_store(at, file->time_bits, 8);
}

/* Writes a record without metrics at the time of the latest event. */
void trk_elg_put(trk_elg_encoder *e, unsigned type, uint32_t lid, const uint64_t *fields);

#define trk_elg_emit(e, type, lid, ...) trk_elg_put(e, type, lid, (const uint64_t[]){ __VA_ARGS__ })

/* A size as far as it fits into its field. */
uint32_t trk_elg_size(trk_elg_encoder *e, trk_event_kind kind, uint64_t bytes);

/* The peer field for a process: its master's id, or its rank in a group. TRK_NONE if it has none.
 */
uint32_t trk_elg_peer_field(const trk_elg_writer *w, uint32_t group, uint32_t pid);

/* Makes the exit of the innermost call a record of this type. False if it cannot be. */
bool trk_elg_set_exit(trk_elg_thread_state *t, unsigned type, const uint64_t *fields, size_t count);

/* Takes an event of the class RMA. False if it has no record. */
bool trk_elg_encode_rma(trk_elg_encoder *e, trk_elg_thread_state *t, const trk_batch *batch,
                        const trk_event *ev);

/* Writes the record of t->end_type. True if it stands for the next event. */
bool trk_elg_end_in_directory(trk_elg_encoder *e, trk_elg_thread_state *t, const trk_batch *batch,
                              const trk_event *next);

/* Called before a thread's exit that ends an epoch of the window. */
void trk_elg_end_epoch(trk_elg_encoder *e, const trk_elg_thread_state *t, uint64_t wid,
                       bool exposure);

/* Counts the ends of transfers that no epoch has closed. */
void trk_elg_finish_transfers(trk_elg_encoder *e);

#endif
