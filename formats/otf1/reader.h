/* The reader as a whole. The definitions are made without a look at the events, so every process
 * group that may be a communicator is one and has a window, and every file has one I/O handle. */
#ifndef TRK_OTF1_READER_H
#define TRK_OTF1_READER_H

#include "formats/otf1/catalog.h"
#include "formats/otf1/mapping.h"
#include "lib/model/counters.h"
#include "lib/pipeline/placeholder_scan.h"

/* A process, function, source location, file, key or marker class has the same index in the model
 * as in the catalog, and so has a counter as a metric member. A communicator's window has the index
 * of the communicator. */
typedef struct {
    trk_input input;
    otf1_catalog catalog;
    uint32_t *comm_of; /* by process group; TRK_NONE for one that is none */
    uint32_t all_comm; /* for group 0 */
    trk_counter_place *counters;
    uint32_t op_ids[OTF1_OP_COUNT];
    uint32_t first_carrier;              /* the attribute for slot 0 */
    uint32_t keywords[OTF1_EVENT_KINDS]; /* strings, for generic events */
    uint32_t empty_string;
    uint32_t offset_key, whence_key; /* VampirTrace's attributes of a seek, or TRK_NONE */
    bool closed_files; /* its version ends each events file with the last time and process */

    trk_placeholder_scan scan;
} otf1_reader;

enum { OTF1_RECORD_REF, OTF1_COMMENT_REF }; /* the two parameters */

trk_status trk_otf1_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                         trk_error *err);

/* These fill input.defs from the catalog. Running out of memory sets its `failed`. */
void trk_otf1_add_processes(otf1_reader *r);
void trk_otf1_add_definitions(otf1_reader *r);

trk_status trk_otf1_open_stream(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                                trk_error *err);
void trk_otf1_enlist(trk_stream *stream);
extern const trk_seeking trk_otf1_seeking;

/* The last record of a kind that a trace has once, or NULL. */
static inline const otf1_entry *otf1_last(const otf1_catalog *catalog, otf1_kind kind)
{
    return otf1_at(catalog, kind, otf1_count(catalog, kind) - 1);
}

#endif
