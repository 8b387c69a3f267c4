/* The frames that hold what lib/stream/checkpoints.h finds: the end of each slab, and the totals.
 */
#ifndef TRK_TRK_CHECKPOINT_H
#define TRK_TRK_CHECKPOINT_H

#include "formats/trk/frames.h"
#include "formats/trk/placeholders.h"
#include "lib/stream/checkpoints.h"
#include "lib/stream/input.h"

/* The start of a slab's end, which the index repeats. */
typedef struct {
    bool has_state;
    uint64_t first_slab,
        last_slab; /* that its crossing events reach; none if first is above last */
} trkf_reach;

trkf_reach trk_trk_get_reach(trk_cursor *c);
void trk_trk_add_reach(trk_buf *out, trkf_reach reach);

/* Appends the frame that ends the last slab. */
void trk_trk_add_checkpoint(trk_buf *out, const trk_checkpoints *c);

/* Appends a list of events of such a frame. Only the third list has attributes. The cursor or the
 * excerpt's events may fail. */
void trk_trk_get_excerpt(trk_cursor *c, bool with_attributes, const trk_defs *defs,
                         const trk_map *late, trk_excerpt *excerpt);

void trk_trk_add_totals(trk_buf *out, const trk_checkpoints *c);

/* False if memory runs out. The cursor may fail. */
bool trk_trk_get_totals(trk_cursor *c, const trk_defs *defs, const trk_map *late, trk_index *index,
                        bool *complete);

#endif
