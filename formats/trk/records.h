/* Definitions in a file, and the check that a record from one is safe to index with. */
#ifndef TRK_TRK_RECORDS_H
#define TRK_TRK_RECORDS_H

#include "formats/trk/coding.h"
#include "lib/base/map.h"
#include "lib/model/batch.h"
#include "lib/model/defs.h"

void trk_trk_add_definitions(trk_buf *out, const trk_defs *defs);

/* Fills empty definitions, and leaves them unsealed. Either the cursor or they may fail. */
void trk_trk_get_definitions(trk_cursor *c, trk_defs *defs);

/* Late placeholders have the references of their writer. A reader keeps a map from the table and
 * that reference to its own, and a writer one of those that it has announced. */
static inline uint64_t trkf_late_key(trk_table table, uint64_t ref)
{
    return (uint64_t)table << 32 | ref;
}

/* Appends the placeholders that a batch refers to and that are not announced yet. */
void trk_trk_add_placeholders(trk_buf *out, const trk_defs *defs, const trk_batch *batch,
                              trk_map *announced);

/* Whether the words of an event, from its sizes on, have the schema's form and refer only to what
 * exists. Late references become the reader's own. */
bool trk_trk_accept_event(const trk_defs *defs, const trk_map *late, trk_event_kind kind,
                          uint64_t *words);

#endif
