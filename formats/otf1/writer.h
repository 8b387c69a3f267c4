/* The writer as a whole. Each location is a process with a stream of its own. The definitions are
 * written last, when the events have shown which of the optional ones are needed. */
#ifndef TRK_OTF1_WRITER_H
#define TRK_OTF1_WRITER_H

#include "formats/otf1/files.h"
#include "formats/otf1/mapping.h"
#include "lib/model/placeholder.h"
#include "lib/pipeline/pipeline.h"

/* Processes and groups share their ids, and so do files and handles without a file. */
enum {
    OTF1_FIRST_COMM = 1000000000,
    OTF1_FIRST_NODE = 1500000000,
    OTF1_FIRST_GROUP = 1600000000,
    OTF1_FIRST_SELF = 1700000000,
    OTF1_FIRST_HANDLE = 1000000000
};

#define OTF1_CHANGED_STRINGS "exact strings, which had a quote, a line feed or over 256 KiB"

/* What the events show. */
typedef struct {
    bool *uses_self; /* by location */
    unsigned used_ops;
    bool uses_no_region;
    uint64_t last_time;
} otf1_usage;

typedef struct {
    trk_context *ctx;
    const trk_defs *defs;
    trk_output *out;
    bool compress;
    /* The trace came from OTF1, so its ids hold, and what is not carried was 0. */
    bool from_otf1;
    bool bare_leaves; /* VampirTrace's leaves name no function */

    uint32_t *process_ids; /* by location */
    uint32_t *slot_of;     /* by attribute: the slot that it carries, or TRK_NONE */
    uint32_t *occurrences; /* see trk_joinable_classes */
    uint32_t record_parameter, comment_parameter, no_group;
    trk_buf ops; /* the definitions of collective operations that the trace brings along */
    uint32_t op_ids[OTF1_OP_COUNT], first_new_op;
    const trk_input *input;
    otf1_usage usage;
} otf1_writer;

trk_status trk_otf1_write(trk_pipeline *pipeline, trk_output *out, trk_error *err);
/* The final pass. It writes all files. */
trk_status trk_otf1_write_events(otf1_writer *w, trk_pipeline *pipeline, trk_error *err);
trk_status trk_otf1_write_definitions(otf1_writer *w, trk_error *err);
void trk_otf1_report_definitions(const otf1_writer *w);

/* The id for any reference: a table's entries from 1, then TRK_NONE, then the late ones. The one
 * counter of a late metric has the id that the same reference has among the members. */
static inline uint32_t otf1_id(const trk_defs *defs, trk_table table, uint64_t ref)
{
    uint32_t count = trk_defs_count(defs, table);

    if (TRK_LIKELY(ref < count))
        return (uint32_t)ref + 1;
    return trk_is_late(ref) ? trk_dense_ref(defs, table, ref) + 2 : count + 1;
}

static inline const char *otf1_name(const trk_defs *defs, uint64_t string)
{
    return trk_name_or_empty(defs, TRK_STRINGS, string);
}

/* The region that the OTF2 writer gives the nameless program of an OTF1 process. */
static inline bool otf1_is_program(const otf1_writer *w, const uint64_t *region)
{
    return w->from_otf1 && region[TRK_REGION_ROLE] == TRK_ROLE_ARTIFICIAL &&
           region[TRK_REGION_PARADIGM] == TRK_PARADIGM_MEASUREMENT_SYSTEM &&
           !*otf1_name(w->defs, region[TRK_REGION_NAME]);
}

#endif
