/* An open archive, which has a stream for each location. */
#ifndef TRK_OTF2_READER_H
#define TRK_OTF2_READER_H

#include "formats/otf2/anchor.h"
#include "formats/otf2/chunks.h"
#include "formats/otf2/plan.h"
#include "lib/order/parts.h"
#include "lib/pipeline/placeholder_scan.h"

/* From an id straight to its index, or TRK_NONE where that takes more. */
typedef struct {
    uint32_t *index_of;
    size_t count;
} otf2_id_table;

typedef struct {
    trk_input input;
    trk_path stem; /* the anchor's path without its suffix */
    otf2_anchor anchor;
    trk_ids ids;
    otf2_id_table direct[TRK_TABLE_COUNT]; /* for global ids */
    otf2_plans plans;

    trk_placeholder_scan scan;
    atomic_bool found_local_file, missed_local_file;
} otf2_reader;

trk_status trk_otf2_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                         trk_error *err);

/* Adds the global definitions and the markers, with the ids of their files. */
trk_status trk_otf2_read_definitions(otf2_reader *reader, trk_error *err);

/* For salvage, from the event files: the chunk sizes, and the locations that lack a definition. */
trk_status trk_otf2_guess_anchor(otf2_reader *reader, trk_error *err);
trk_status trk_otf2_guess_locations(otf2_reader *reader, trk_error *err);

trk_status trk_otf2_open_events(trk_input *input, uint32_t location, size_t memory,
                                trk_stream **out, trk_error *err);
void trk_otf2_enlist(trk_stream *stream);
extern const trk_parts trk_otf2_parts;

#endif
