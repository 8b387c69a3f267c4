/* From the ids of a file, which may be sparse, unordered, repeated or dangling, to indices.
 *
 * A reader adds its definitions with the file's ids in `id` and in every reference, and
 * TRK_NO_ID for an undefined one. Then it links them, and keeps the ids to look up its events'. */
#ifndef TRK_MODEL_LINK_H
#define TRK_MODEL_LINK_H

#include "lib/base/map.h"
#include "lib/model/defs.h"

#define TRK_NO_ID UINT64_MAX

typedef struct {
    trk_map index_of[TRK_TABLE_COUNT];
    /* Set by a reader whose strings have ids; it fills index_of[TRK_STRINGS] itself. Otherwise a
     * reference to a string is its index already. */
    bool numbered_strings;
} trk_ids;

/* Adds a placeholder for each missing definition, orders each table by id, with parents before
 * their children, and turns all references into indices. Of two definitions with one id both stay
 * and the later one is meant; of two such locations only the later one stays. Does not seal. */
trk_status trk_defs_link(trk_defs *defs, trk_ids *ids, trk_error *err);

/* Lets trk_ids_find know the definitions so far, before they are linked. */
void trk_ids_enter(trk_ids *ids, trk_defs *defs);

/* The index for an id of the file, or TRK_NONE. */
static inline uint32_t trk_ids_find(const trk_ids *ids, trk_table table, uint64_t id)
{
    return (uint32_t)trk_map_get(&ids->index_of[table], id, TRK_NONE);
}

void trk_ids_free(trk_ids *ids);

#endif
