/* The last stage of a piece that can be joined. It compares what the filters have left with the
 * events as they were, marks those that were made up, and adds carriers for those that are gone. An
 * event that was changed counts as both. So it need not know what the repair does. */
#ifndef TRK_SPLIT_CARRY_H
#define TRK_SPLIT_CARRY_H

#include "lib/split/label.h"

/* A piece's share of the events of the whole trace. */
typedef struct {
    trk_pipeline source; /* has a stream for each location, and perhaps events of other times */
    trk_window window;
    trk_contents contents;
} trk_piece_share;

/* The pipeline continues that of the share. The label has its run, its numbers and its digest. */
trk_status trk_add_carrying(trk_pipeline *pipeline, const trk_piece_share *share,
                            trk_piece_label label, trk_error *err);

#endif
