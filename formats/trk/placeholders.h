/* The late placeholders in a file. */
#ifndef TRK_TRK_PLACEHOLDERS_H
#define TRK_TRK_PLACEHOLDERS_H

#include "formats/trk/coding.h"
#include "lib/model/packing.h"

/* Appends the placeholders that a batch refers to and that are not announced yet. */
void trk_trk_add_placeholders(trk_buf *out, const trk_defs *defs, const trk_batch *batch,
                              trk_map *announced);

#endif
