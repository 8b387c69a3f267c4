/* One piece of a trace. It is what tfilter leaves of a window or of some ranks. */
#ifndef TRK_SPLIT_PIECE_H
#define TRK_SPLIT_PIECE_H

#include "lib/split/excerpts.h"
#include "lib/split/label.h"

typedef struct {
    trk_window window;
    trk_excerpts *excerpts; /* NULL for a piece that has some of the processes */
    uint32_t first, end;    /* those, as positions in the order of ranks */
    trk_piece_label label;  /* the caller sets the run and the numbers */
} trk_piece;

/* Appends to a stored trace all that it takes to make the piece, and sets its digest. Only a
 * lossless format gets a label and carriers. The piece and the summary have to outlast the stages.
 * The trace must have no late placeholders. */
trk_status trk_add_piece(trk_filtering *filtering, trk_piece *piece, trk_error *err);

#endif
