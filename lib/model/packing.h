/* Definitions as bytes, and the check that a record from a file is safe to index with. Files hold
 * these bytes, so their form must not change. */
#ifndef TRK_MODEL_PACKING_H
#define TRK_MODEL_PACKING_H

#include "lib/base/map.h"
#include "lib/base/varint.h"
#include "lib/model/batch.h"
#include "lib/model/defs.h"

void trk_pack_definitions(trk_buf *out, const trk_defs *defs);

/* Fills empty definitions, and leaves them unsealed. Either the cursor or they may fail. */
void trk_unpack_definitions(trk_cursor *c, trk_defs *defs);

/* A file names a late placeholder by the reference that it had in the run that wrote the file. This
 * is the key in a reader's map from those to its own, and in a writer's set of those written. */
static inline uint64_t trk_late_key(trk_table table, uint64_t ref)
{
    return (uint64_t)table << 32 | ref;
}

/* Whether the words of an event, from its sizes on, have the schema's form and refer only to what
 * exists. Late references become the reader's own. late may be NULL. */
bool trk_accept_event(const trk_defs *defs, const trk_map *late, trk_event_kind kind,
                      uint64_t *words);

#endif
