/* Each location has a sequence of packets, with its own clock, interned names and default track. */
#ifndef TRK_PERFETTO_WRITER_H
#define TRK_PERFETTO_WRITER_H

#include "formats/perfetto/proto.h"
#include "lib/base/map.h"
#include "lib/base/utf8.h"
#include "lib/export/viewers.h"
#include "lib/open/format.h"

/* Descriptors and markers have the first sequence. The uuids of tracks start with the locations. */
enum { PB_SHARED_SEQUENCE = 1, PB_FIRST_SEQUENCE = 2, PB_FIRST_UUID = 1 };

/* The fields with the category and the name of a region, as a begin has them. */
typedef struct {
    char bytes[15];
    uint8_t len;
} pb_label;

/* A bit for each of the regions from 32 * number on. */
typedef struct {
    uint32_t number, bits;
} pb_region_run;

typedef struct {
    uint64_t now;    /* of its clock */
    uint64_t parent; /* of its track */
    size_t depth;
    bool started, is_stream;
    /* What spares most events a search in `known`: the bits of the first even ids in each table,
     * and those of some runs of regions whose name and category the sequence has. */
    uint64_t first_known[PB_ANNOTATION_NAMES];
    pb_region_run recent[16];
} pb_location;

typedef struct {
    trk_context *ctx;
    const trk_defs *defs;
    bool described; /* see trk_region_category */
    pb_location *locations;
    uint64_t next_uuid;
    trk_intern track_keys; /* of counters and overlaps, which have the uuids from next_uuid on */

    trk_intern names; /* all that are interned, but for those of regions */
    trk_map known;    /* a bit for each that a sequence has defined */
    /* Ids of names, or 0 until they are known. */
    uint32_t *categories; /* by region: that on a thread, and that on a stream */
    pb_label *labels;     /* likewise, after an empty one */
    uint32_t *attribute_names;
    uint32_t kind_names[TRK_EV_COUNT], field_names[TRK_EV_COUNT][TRK_MAX_FIELDS];
    uint32_t own_category, arrow_names[3];

    trk_buf interned, text; /* what the packet that is being written defines, and scratch */
    bool failed;
    trk_viewer_losses lost;
    uint64_t too_deep;
} pb_writer;

static inline void trk_pb_text(trk_buf *out, unsigned field, const char *text)
{
    size_t start = trk_pb_open(out, field), ascii = 0;

    while ((unsigned char)text[ascii] - 1U < 0x7f)
        ascii++;
    trk_buf_add(out, text, ascii);
    if (text[ascii])
        trk_buf_valid(out, text + ascii);
    trk_pb_close(out, start);
}

/* write_tracks.c */
trk_status trk_pb_write_head(void *self, trk_buf *out, trk_error *err);
void trk_pb_start_sequence(pb_writer *w, trk_buf *out, uint32_t location);
/* The uuid of the track for a value of a metric event. It describes a new one. */
uint64_t trk_pb_counter_track(pb_writer *w, trk_buf *out, uint32_t location, trk_payload metric,
                              size_t position);
/* The same for an extra track of a stream. */
uint64_t trk_pb_extra_track(pb_writer *w, trk_buf *out, uint32_t location, uint64_t number);

/* write_events.c */
trk_status trk_perfetto_write(trk_pipeline *pipeline, trk_output *out, trk_error *err);

#endif
