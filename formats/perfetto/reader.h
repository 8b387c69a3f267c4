/* The reader decodes all packets into records, since a track's events need not be in order and its
 * descriptor may follow them. It sorts the records by track and time, and then pairs them. */
#ifndef TRK_PERFETTO_READER_H
#define TRK_PERFETTO_READER_H

#include "formats/perfetto/proto.h"
#include "lib/io/source.h"
#include "lib/io/spill.h"
#include "lib/model/timeline.h"
#include "lib/order/sort.h"

enum {
    PB_LONGEST_PACKET = 1 << 26, /* also of what compressed packets expand to */
    PB_MOST_TRACKS = TRK_MAX_LOCATIONS / 2,
    PB_MOST_ANNOTATIONS = 1024,
    PB_LONGEST_CATEGORIES = 1024,
    PB_DEEPEST_ANNOTATION = 64
};

/* A record has the kind and the fields of its event; a begin and an end have these two kinds. An
 * end has TRK_NONE for its region, and a point of a flow has its number for its parameter. One more
 * word follows: the row, or TRK_NONE for that of the open slice. Its location is twice its track,
 * or twice a counter's parent plus 1. */
#define PB_BEGIN_RECORD TRK_EV_COUNT
#define PB_END_RECORD ((trk_event_kind)(TRK_EV_COUNT + 1))

/* A text of the file is a number in `texts`, and 0 is "". Track 0 has the uuid 0, and is the parent
 * of those that name none. */
typedef struct {
    uint64_t uuid, pid, tid;
    uint32_t parent, name; /* a track, and a text */
    bool is_process, is_thread;

    uint32_t unit, metric; /* the metric is TRK_NONE until the first value */
    int64_t multiplier;    /* or 0 */
    bool incremental;
} pb_track;

/* What becomes a location. AMD's profilers put the copies from all GPUs to the host on one track,
 * so a track has a row for each agent, and one for the counters that are its children. */
#define PB_NO_AGENT (UINT32_MAX - 1)
#define PB_COUNTERS UINT32_MAX

typedef struct {
    uint32_t track, agent, location;
    bool is_stream;
} pb_row;

typedef struct {
    uint64_t id, unit, last; /* `last` is in nanoseconds, on an incremental clock */
    uint64_t offset;         /* from its nanoseconds to the trace's */
    bool incremental;
} pb_clock;

typedef TRK_VEC(pb_clock) pb_clocks;

typedef struct {
    bool valid;       /* what its packets rely on has not been lost */
    trk_map interned; /* texts, by id and table */
    trk_map totals;   /* of incremental counters, by track */
    uint64_t clock, track;
    trk_u64_vec extra_tracks[2]; /* of integers and doubles */
    pb_clocks clocks;
} pb_sequence;

typedef struct {
    trk_input input;
    const char *file;
    uint64_t offset;         /* of the packet that is being read */
    uint64_t expanded_bytes; /* from all compressed packets so far */
    bool malformed;          /* a message in that packet is not valid protobuf */
    trk_builder build;
    trk_sorter records;
    uint64_t first, last;

    trk_intern texts;
    trk_map sequence_of, track_of, row_of;
    TRK_VEC(pb_sequence) sequences;
    TRK_VEC(pb_track) tracks;
    TRK_VEC(pb_row) rows;
    pb_clocks clocks;
    uint64_t primary; /* the id of the clock of the trace */

    trk_intern region_keys; /* the number of each is that of its region */
    trk_map attributes, metrics, metrics_of_parents;

    trk_sorter points; /* of flows */
    uint64_t point_count;
    trk_spill spill;
    trk_spill_array parameters; /* a byte for each point, by its number */

    /* Of the event that is being read. */
    trk_u64_vec arguments, category_ids, flows[2], extra_values[2], extra_tracks[2];
    trk_buf text, expanded;
    struct {
        uint64_t packets, stateless, timeless, events, fields, annotations, names, instants;
    } lost;
} pb_reader;

/* Walks the fields of a message, and notes if it is malformed. */
#define PB_EACH_FIELD(r, field, cursor) \
    for (pb_field field;                \
         trk_pb_next(cursor, &(field)) || ((r)->malformed |= (cursor)->failed, false);)

static inline const char *trk_pb_text_of(const pb_reader *r, uint32_t text)
{
    return r->texts.keys.items[text].bytes;
}

/* read_values.c. Running out of memory sticks in the definitions. */
uint32_t trk_pb_keep_text(pb_reader *r, const void *bytes, size_t len);
/* The same for what r->text holds, which is empty again afterwards. */
uint32_t trk_pb_take_text(pb_reader *r);
uint32_t trk_pb_source_text(pb_reader *r, trk_cursor source);
void trk_pb_read_interned(pb_reader *r, pb_sequence *sequence, trk_cursor data);
uint32_t trk_pb_interned(pb_reader *r, const pb_sequence *sequence, unsigned table, uint64_t id);
/* Appends the numbers of a repeated field, which may be packed. */
void trk_pb_read_numbers(pb_reader *r, const pb_field *field, bool fixed, trk_u64_vec *numbers);
/* These two append to r->arguments. The name and a string are texts. */
void trk_pb_add_argument(pb_reader *r, uint32_t name, uint64_t type, uint64_t bits);
void trk_pb_read_annotation(pb_reader *r, const pb_sequence *sequence, trk_cursor annotation);

/* read_tracks.c. Running out of memory sticks, and these two then give 0. */
uint32_t trk_pb_find_track(pb_reader *r, uint64_t uuid);
uint32_t trk_pb_find_row(pb_reader *r, uint32_t track, uint32_t agent);
void trk_pb_read_descriptor(pb_reader *r, trk_cursor descriptor);
trk_status trk_pb_define_locations(pb_reader *r, trk_error *err);

/* read_flows.c */
trk_status trk_pb_add_flow_point(pb_reader *r, uint64_t time, uint64_t id, bool ends,
                                 uint64_t *number, trk_error *err);
/* Fills r->parameters. */
trk_status trk_pb_define_flows(pb_reader *r, trk_error *err);

/* read_events.c */
trk_status trk_pb_read_event(pb_reader *r, pb_sequence *sequence, uint64_t time, trk_cursor event,
                             trk_error *err);

/* read_packets.c */
trk_status trk_pb_read_packets(pb_reader *r, trk_source *source, trk_error *err);
/* The date at a time of the trace, or UINT64_MAX. */
uint64_t trk_pb_date(const pb_reader *r, uint64_t time);

/* reader.c */
trk_status trk_perfetto_read(trk_context *ctx, const char *path, trk_source *source,
                             trk_input **out, trk_error *err);

#endif
