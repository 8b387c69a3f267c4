/* Keeps the values of metrics true where samples are made up or removed.
 *
 * A synthetic sample divides the interval between two measured ones. It gets the total at its
 * time, its share of an amount, and the gauge that is valid there. The amount of a sample that goes
 * joins the neighbour whose interval takes over its own. */
#ifndef TRK_REPAIR_COUNTERS_H
#define TRK_REPAIR_COUNTERS_H

#include "lib/calls/metrics.h"
#include "lib/pipeline/pipeline.h"

/* Follows a window with these edges. Works out the blank samples, and removes those outside. */
trk_status trk_add_edge_values(trk_pipeline *pipeline, uint64_t from, uint64_t to, trk_error *err);

/* An edge of one location's window. It comes before the events at its time, or with a depth, after
 * the one that closes the call at that level. */
typedef struct {
    uint64_t time, depth;
} trk_own_edge;

typedef struct {
    trk_own_edge edges[2];
} trk_own_window;

/* The same for a window on each location. The array has to outlive the stage. */
trk_status trk_add_own_edge_values(trk_pipeline *pipeline, const trk_own_window *windows,
                                   trk_error *err);

/* Precedes the removal of marked events. Works out the blank samples, and hands on the amounts of
 * the marked ones. */
trk_status trk_add_carried_amounts(trk_pipeline *pipeline, trk_error *err);

/* Either of those marks the values that are estimates. This stage clears the marks, and adds their
 * number to the closing line, or makes a note if `summary` is NULL. */
trk_status trk_add_estimate_count(trk_pipeline *pipeline, trk_buf *summary, trk_error *err);

#endif
