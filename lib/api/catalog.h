/* What the records of one handle share: the definitions as users name them, and the first mistake.
 */
#ifndef TRK_API_CATALOG_H
#define TRK_API_CATALOG_H

#include "lib/model/link.h"

/* A zeroed one needs only `defs`. */
typedef struct {
    const trk_defs *defs;
    /* In a writer: the same definitions, and where its ids stand in them. Until they are `linked`,
     * a reference is an id. Elsewhere the id of anything but a location is its index. */
    trk_defs *draft;
    trk_ids ids;
    bool linked;

    trk_map names;                   /* table << 32 | string: the position in that table */
    uint32_t named[TRK_TABLE_COUNT]; /* how many entries of each table that holds */
    trk_intern numbered;             /* each "#ID" that has stood for a name */

    trk_error mistake; /* see trk_error_keep */
} trk_catalog;

extern const trk_error trk_no_memory;

void trk_catalog_free(trk_catalog *c);

/* Links a writer's definitions. One that is referred to and missing is an error. */
trk_status trk_catalog_link(trk_catalog *c, trk_error *err);

/* Each stores a reference: to the definition with an id, or to what a name or "#ID" means. In
 * TRK_STRINGS that is the string, which is added if it is new. */
trk_status trk_catalog_by_id(const trk_catalog *c, trk_table table, uint64_t id, uint64_t *ref,
                             trk_error *err);
trk_status trk_catalog_by_name(trk_catalog *c, trk_table table, const char *name, uint64_t *ref,
                               trk_error *err);

#endif
