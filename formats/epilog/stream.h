/* A file of events that is being read: stream.c decodes its records, and read_events.c makes the
 * model's events of them. */
#ifndef TRK_EPILOG_STREAM_H
#define TRK_EPILOG_STREAM_H

#include "formats/epilog/reader.h"
#include "lib/calls/stack.h"

/* Why a record is not in the model. */
typedef enum {
    ELG_NO_COUNTERPART,
    ELG_NO_LOCATION,
    ELG_NO_ENTER,
    ELG_TOO_EARLY
} trk_elg_drop_reason;

typedef struct {
    trk_stream stream;
    trk_elg_reader *r;
    trk_elg_part *part;
    trk_elg_file file;
    trk_lane lane;
    trk_stack *stacks; /* by slot */
    trk_batch *batch;

    uint64_t events;
    uint64_t latest;      /* of all times so far */
    uint32_t latest_on;   /* the location that has it */
    uint64_t request;     /* from an attribute, for the record at */
    uint64_t request_at;  /* this offset */
    uint64_t attributes;  /* ATTR_UI4 records that no event has used */
    uint64_t issued_gets; /* MPI_GET_1TO records that no MPI_GET_1TS has followed */
    trk_map acquisitions; /* by process << 32 | lock */
    trk_map lock_orders;  /* by location << 32 | lock: that of the acquisition it holds, or 0 */
    trk_map losses;       /* by reason << 8 | type */
} trk_elg_stream;

/* An event record whose ids have become indices. */
typedef struct {
    unsigned type;
    uint32_t location;
    uint64_t time;
    uint64_t fields[ELG_MAX_FIELDS];
    const uint8_t *metrics;
} trk_elg_record;

static inline trk_stack *trk_elg_stack_of(const trk_elg_stream *s, uint32_t location)
{
    return &s->stacks[s->lane.slot_of[location]];
}

void trk_elg_drop(trk_elg_stream *s, trk_elg_drop_reason why, unsigned type);

/* Adds a record's events to the batch. The source still stands at the record. */
trk_status trk_elg_translate(trk_elg_stream *s, trk_elg_record *rec, trk_error *err);

#endif
