/* What is open at a location, and the events that open or close it all at a window's edge. */
#ifndef TRK_FILTER_EDGE_H
#define TRK_FILTER_EDGE_H

#include "lib/calls/synthetic.h"

/* A zeroed one has nothing open. */
typedef struct {
    trk_activity activity;
    TRK_VEC(struct trk_scope) scopes; /* forks and thread teams, outermost first */
    /* After trk_edge_open: the frames of the running task, down to the last that it entered. */
    size_t shown_frames;
} trk_edge;

/* Takes an event of any kind, and returns whether it opens or closes a scope. If `before` is set,
 * one that it closes is appended to the batch as a marked pair. */
bool trk_edge_follow_scopes(trk_edge *edge, trk_batch *batch, const trk_event *ev, bool before);

void trk_edge_open(trk_site site, const trk_defs *defs, trk_edge *edge);
void trk_edge_close(trk_site site, const trk_defs *defs, const trk_edge *edge);

void trk_edge_free(trk_edge *edge);

#endif
