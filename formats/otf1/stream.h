/* The reading of one events file. read_lines.c follows its lines, and read_records.c and
 * read_io.c turn the records into events. */
#ifndef TRK_OTF1_STREAM_H
#define TRK_OTF1_STREAM_H

#include "formats/otf1/reader.h"
#include "lib/calls/stack.h"

/* The end of an operation that has begun. It is open while it has a kind other than 0. */
typedef struct {
    trk_event_kind kind;
    uint64_t fields[TRK_COLL_RECEIVED + 1];
    size_t field_words;
    /* From a record with a duration. Otherwise a second record with this id ends it. */
    bool timed;
    uint64_t due, match;
    size_t depth; /* of the call that it is in */
} otf1_ending;

enum { OTF1_COLLECTIVE_ENDING, OTF1_FILE_ENDING, OTF1_ENDINGS };

typedef struct {
    uint32_t location;
    trk_stack stack;
    bool running; /* between the records of a process's begin and end */
    uint64_t collectives;
    trk_map transfers; /* by otf1_transfer_key: how many have begun << 32 | how many have ended */
    trk_map file_ops;  /* by id, those that have their io_operation_begin */
    trk_joined_metric metric;
} otf1_process;

typedef enum {
    OTF1_LOST_SNAPSHOT,
    OTF1_LOST_UNKNOWN,
    OTF1_LOST_UNPLACED,
    OTF1_LOST_PAIR,
    OTF1_LOST_PEER,
    OTF1_LOST_UNENDED,
    OTF1_LOST_COUNTER,
    OTF1_READ_LOSSES
} otf1_read_loss;

/* A second reader of the file, which runs ahead to the ends of file operations that lie far from
 * their begins. It passes each line once. An operation is known by the offset after its begin. */
typedef struct {
    otf1_lines lines;
    uint64_t process_id;
    trk_map open;              /* by process and id: the offset */
    trk_map operations, bytes; /* by offset: what its end says; the first has the file above it */
} otf1_far_ends;

typedef struct {
    trk_stream stream;
    otf1_reader *reader;
    trk_lane lane;
    otf1_lines lines;
    bool scanning; /* it only makes the late placeholders */
    trk_batch *batch;
    trk_error *err;
    bool failed; /* sticks, with *err set */

    bool timed; /* a time line has been seen */
    uint64_t time;
    uint64_t process_id;
    uint64_t process_line; /* its bytes, as libotf would write them */
    unsigned process_line_len;
    otf1_process *process; /* NULL if the records belong to none of this stream */
    otf1_process *processes;
    uint8_t tail; /* what the last lines were */

    otf1_ending *endings; /* OTF1_ENDINGS for each process */
    /* A tournament: node i holds the earlier ending of nodes 2i and 2i + 1. */
    uint32_t *earliest;
    uint64_t next_due;
    otf1_far_ends far;

    trk_u64_vec attributes; /* for the next event */
    trk_buf bytes;          /* of a byte array that goes on in the next line */
    uint64_t lost[OTF1_READ_LOSSES];
} otf1_stream;

/* Makes the process of `process_id` the current one. */
void trk_otf1_enter_process(otf1_stream *s);

/* The late placeholder for a missing definition, or with a name, for that string. */
uint32_t trk_otf1_late(otf1_stream *s, trk_table table, uint64_t id, const char *name);

/* Handles an event record or a pair. True if it has more events to give, and wants to come again.
 */
bool trk_otf1_take_record(otf1_stream *s, const otf1_record *record);
void trk_otf1_take_pair(otf1_stream *s, const otf1_record *record);
void trk_otf1_take_file_record(otf1_stream *s, const otf1_record *record);
void trk_otf1_free_far_ends(otf1_far_ends *far);

/* Adds the fields in these slots, as bits, to the next event's attributes. */
void trk_otf1_carry(otf1_stream *s, const otf1_record *record, unsigned slots);
/* The same for those of them that are not 0. */
void trk_otf1_carry_set(otf1_stream *s, const otf1_record *record, unsigned slots);

/* The value that the next event has for an attribute so far, or NULL. */
const uint64_t *trk_otf1_pending(const otf1_stream *s, uint32_t attribute);

/* The communicator for a process group, or TRK_NONE. */
uint32_t trk_otf1_comm(const otf1_reader *r, uint64_t group);

/* Adds an event of the current process, with the attributes so far and the record's source. */
void trk_otf1_add_event(otf1_stream *s, const otf1_record *record, trk_event_kind kind,
                        const uint64_t *fields, size_t field_words);

#define otf1_emit(s, record, kind, ...)                                    \
    trk_otf1_add_event(s, record, kind, (const uint64_t[]){ __VA_ARGS__ }, \
                       TRK_COUNT(((const uint64_t[]){ __VA_ARGS__ })))

/* Adds the generic event for a record; see mapping.h. */
void trk_otf1_add_generic(otf1_stream *s, const otf1_record *record);

/* One of the endings of the current process. */
static inline otf1_ending *otf1_ending_of(const otf1_stream *s, unsigned which)
{
    return &s->endings[(size_t)(s->process - s->processes) * OTF1_ENDINGS + which];
}

/* Makes an ending due after the record's duration. */
void trk_otf1_schedule(otf1_stream *s, otf1_ending *ending, const otf1_record *record);

/* After a change of whether an ending is timed, or of when it is due. */
void trk_otf1_reschedule(otf1_stream *s, const otf1_ending *changed);

/* Adds the event of a scheduled ending at that time. Does nothing to any other. */
void trk_otf1_end_at(otf1_stream *s, otf1_ending *ending, uint64_t time);

/* Adds those that are due by that time, in order. */
void trk_otf1_end_due(otf1_stream *s, uint64_t time);

#endif
