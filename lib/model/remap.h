/* Removing definitions, and renumbering the references to those that stay. */
#ifndef TRK_MODEL_REMAP_H
#define TRK_MODEL_REMAP_H

#include "lib/model/batch.h"
#include "lib/model/placeholder.h"

/* By table, the new index of each old one, or TRK_NONE. A zeroed one changes nothing. */
typedef struct {
    uint32_t *index_of[TRK_TABLE_COUNT]; /* NULL for a table that stays as it is */
    uint32_t counts[TRK_TABLE_COUNT];    /* of the old indices */
    uint32_t lates[TRK_TABLE_COUNT];     /* how many late placeholders follow those in index_of */
} trk_remap;

/* Other late placeholders and TRK_NONE stay as they are. */
static inline uint64_t trk_remap_ref(const trk_remap *remap, trk_table table, uint64_t ref)
{
    if (!remap->index_of[table])
        return ref;
    if (ref < remap->counts[table])
        return remap->index_of[table][ref];
    if (ref - TRK_LATE_FIRST < remap->lates[table])
        return remap->index_of[table][ref - TRK_LATE_FIRST + remap->counts[table]];
    return ref;
}

/* Removes from unsealed definitions each entry for which keep[table] is not NULL and false, and
 * fills in a zeroed remap for the events. A detail that refers to a removed definition goes too,
 * and so does such a member of a group; any other reference to one becomes TRK_NONE. The caller has
 * to correct the positions in a communicator. Call trk_remap_free whatever the result. */
trk_status trk_defs_select(trk_defs *defs, bool *const keep[TRK_TABLE_COUNT], trk_remap *remap,
                           trk_error *err);

/* Renumbers the references in a record. */
void trk_remap_record(const trk_remap *remap, const trk_schema *schema, uint64_t *words,
                      size_t count);

/* Renumbers the references in the fields and attributes of events, but not their own locations. */
void trk_remap_batch(const trk_remap *remap, trk_batch *batch);

void trk_remap_free(trk_remap *remap);

#endif
