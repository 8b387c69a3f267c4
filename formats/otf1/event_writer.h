/* The writing of one events file. event_writer.c keeps its time lines and its open collective,
 * write_records.c turns events into records, and write_lines.c takes the text to the disk. */
#ifndef TRK_OTF1_EVENT_WRITER_H
#define TRK_OTF1_EVENT_WRITER_H

#include "formats/otf1/hex.h"
#include "formats/otf1/writer.h"
#include "lib/io/scratch.h"

typedef enum {
    OTF1_LOST_TIME,
    OTF1_LOST_LEAVE,
    OTF1_LOST_UNKNOWN_PEER,
    OTF1_LOST_LENGTH,
    OTF1_LOST_CHARACTERS,
    OTF1_LOST_ATTRIBUTE,
    OTF1_LOST_BEGIN,
    OTF1_LOST_COMPLETION,
    OTF1_WRITE_LOSSES
} otf1_write_loss;

/* What a lane has counted. */
typedef struct {
    uint64_t written[TRK_EV_COUNT], dropped[TRK_EV_COUNT];
    uint64_t lost[OTF1_WRITE_LOSSES];
} otf1_counts;

/* A collective that has begun. Its record needs the arguments of its end, and is then inserted into
 * the text at the place of its begin. */
typedef struct {
    bool open, has_pairs;
    size_t offset;    /* in the text */
    unsigned carried; /* the slots of `at` that hold something, as bits */
    uint64_t at[OTF1_CARRIED_COUNT];
} otf1_open_collective;

typedef struct {
    otf1_writer *writer;
    otf1_counts *counts;
    otf1_usage *usage;
    uint32_t location;
    trk_sink sink;
    trk_buf text;
    char process_line[32]; /* with the line feed of the time before it */
    unsigned process_line_len;
    bool timed; /* a time line has been written */
    uint64_t time;

    uint64_t depth; /* as OTF1's tools see it, for which any leave closes the innermost call */
    otf1_open_collective collective;
    /* The text behind a collective that stayed open for long. It belongs after the first `after`
     * bytes of `text`, which are that collective's record. */
    struct {
        trk_scratch store;
        uint64_t size;
        size_t after;
        bool waits; /* that collective is still open */
    } spilled;
    uint64_t collectives, file_op_count;
    trk_map file_ops;  /* by handle and id in the model: the id here << 16 | the operation */
    trk_map transfers; /* by otf1_transfer_key, for those that are open */
    uint64_t transfers_ended_at;
} otf1_event_writer;

/* The room for a time line, a process line and an enter. */
enum { OTF1_CALL_ROOM = 64 };

/* A time line and a process line. */
static TRK_ALWAYS_INLINE char *otf1_put_state(char *at, const otf1_event_writer *o, uint64_t time)
{
    at = otf1_put_hex(at, time);
    memcpy(at, o->process_line, 16);
    return at + o->process_line_len;
}

/* Writes them for the current time. */
void trk_otf1_repeat_state(otf1_event_writer *o);

/* Makes a time the current one, or keeps the current one if that is later. */
void trk_otf1_stamp(otf1_event_writer *o, uint64_t time);

/* Writes the record or records for any event. */
void trk_otf1_put_event(otf1_event_writer *o, const trk_batch *batch, const trk_event *ev);

/* Writes an event's attributes as pairs. */
void trk_otf1_put_pairs(otf1_event_writer *o, trk_payload payload);

/* Lays an event's carried fields over at, and returns their slots as bits. */
unsigned trk_otf1_overlay(otf1_event_writer *o, trk_payload payload, uint64_t *at);

/* The ids for a location, which is 0 for none, and for a communicator. */
uint32_t trk_otf1_process_id(const otf1_event_writer *o, uint64_t location);
uint32_t trk_otf1_group_id(const otf1_event_writer *o, uint64_t comm);

/* Ends the open collective, and inserts a record at its begin. */
void trk_otf1_insert_collective(otf1_event_writer *o, const otf1_record *record);

/* Ends it without its record, if one is open. */
void trk_otf1_abandon_collective(otf1_event_writer *o);

void trk_otf1_report_events(const otf1_writer *w, const otf1_counts *counts);

#endif
