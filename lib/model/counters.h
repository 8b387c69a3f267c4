/* For a format that stores each value of a metric event by itself, as a counter. Its writer notes
 * the classes somewhere, and its reader joins the values again. */
#ifndef TRK_MODEL_COUNTERS_H
#define TRK_MODEL_COUNTERS_H

#include "lib/model/defs.h"

/* By metric: the occurrence that the writer notes for it, or TRK_NONE if its values cannot be
 * joined again. They can if it is a class whose members belong to no other metric. For free(); NULL
 * if memory runs out. */
uint32_t *trk_joinable_classes(const trk_defs *defs);

/* Where a counter's values belong. */
typedef struct {
    uint32_t metric, position, size; /* of the class */
} trk_counter_place;

/* The event that a location is putting together. A zeroed one is empty. */
typedef struct {
    trk_u64_vec fields;
    uint64_t time;
    uint64_t strays; /* values that came without the rest of their class, and are dropped */
    bool failed;
} trk_joined_metric;

/* Takes a value. If it completes `fields`, returns their number, and otherwise 0. */
size_t trk_join_counter(trk_joined_metric *joined, trk_counter_place place, uint64_t time,
                        uint64_t type, uint64_t bits);

/* Counts the values of an incomplete event as strays, and empties it. */
void trk_abandon_metric(trk_joined_metric *joined);

#endif
