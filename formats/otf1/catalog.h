/* What the master file and the files of definitions and markers say, still in OTF1's terms. */
#ifndef TRK_OTF1_CATALOG_H
#define TRK_OTF1_CATALOG_H

#include "formats/otf1/files.h"
#include "formats/otf1/records.h"
#include "lib/base/intern.h"
#include "lib/base/map.h"
#include "lib/stream/context.h"

/* A record, with the slots that definitions use. */
typedef struct {
    uint64_t id, ref, value; /* the value of a collective operation is its TRK_OP */
    uint32_t type;
    uint32_t stream;         /* that defines it */
    const char *name, *text; /* interned, and never NULL */
    const uint32_t *list;
    size_t list_count;
} otf1_entry;

/* Kinds with ids are in ascending order of those, and the others in the order of the files. */
typedef struct {
    TRK_VEC(otf1_entry) entries;
    trk_map position_of;
} otf1_entries;

/* A zeroed catalog is empty. */
typedef struct {
    char *master;                        /* its path */
    TRK_VEC(otf1_file) streams;          /* their events files, in the order of the master file */
    trk_map stream_of;                   /* by process id, a position in `streams` */
    otf1_entries kinds[OTF1_KIND_COUNT]; /* with an entry for each process of the master file */
    trk_intern blobs;
} otf1_catalog;

trk_status trk_otf1_catalog_load(otf1_catalog *catalog, trk_context *ctx, const char *path,
                                 trk_source *master, trk_error *err);
void trk_otf1_catalog_free(otf1_catalog *catalog);

/* Opens a file of the trace. Call trk_otf1_lines_close whatever the result. */
trk_status trk_otf1_open_lines(const otf1_catalog *catalog, otf1_file file, size_t piece,
                               otf1_lines *lines, trk_error *err);

/* Whether a line of a master file is "STREAM:PROCESS,...". It needs a trk_source's padding. */
bool trk_otf1_is_stream_line(const char *text);

static inline uint32_t otf1_count(const otf1_catalog *catalog, otf1_kind kind)
{
    return (uint32_t)catalog->kinds[kind].entries.count;
}

/* NULL for a position past the end, such as TRK_NONE. */
static inline const otf1_entry *otf1_at(const otf1_catalog *catalog, otf1_kind kind,
                                        uint32_t position)
{
    return position < otf1_count(catalog, kind) ? &catalog->kinds[kind].entries.items[position]
                                                : NULL;
}

/* The position of a definition among those of its kind, or TRK_NONE. Most ids count from 1. */
static inline uint32_t otf1_position(const otf1_catalog *catalog, otf1_kind kind, uint64_t id)
{
    const otf1_entry *guess = otf1_at(catalog, kind, (uint32_t)id - 1);

    if (TRK_LIKELY(guess && guess->id == id))
        return (uint32_t)id - 1;
    return (uint32_t)trk_map_get(&catalog->kinds[kind].position_of, id, TRK_NONE);
}

static inline const otf1_entry *otf1_find(const otf1_catalog *catalog, otf1_kind kind, uint64_t id)
{
    return otf1_at(catalog, kind, otf1_position(catalog, kind, id));
}

#endif
