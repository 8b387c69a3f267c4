/* The anchor file, NAME.otf2, which names an archive. */
#ifndef TRK_OTF2_ANCHOR_H
#define TRK_OTF2_ANCHOR_H

#include "lib/open/format.h"

#define OTF2_SUFFIX ".otf2"

static inline size_t otf2_stem_length(const char *name)
{
    return strlen(name) - (trk_has_suffix(name, OTF2_SUFFIX) ? strlen(OTF2_SUFFIX) : 0);
}

/* What the anchor holds beside the trace's description and properties, which are definitions. */
typedef struct {
    unsigned major, minor; /* of the library that wrote it */
    uint64_t event_chunk, definition_chunk;
    uint64_t locations, definitions;
    uint64_t snapshots, thumbnails;
} otf2_anchor;

int trk_otf2_probe(const char *path, const uint8_t *head, size_t len);

trk_status trk_otf2_read_anchor(trk_source *source, otf2_anchor *anchor, trk_defs *defs,
                                trk_error *err);

trk_status trk_otf2_write_anchor(const otf2_anchor *anchor, const trk_input *input, trk_output *out,
                                 trk_error *err);

#endif
