/* Streams in order of time and then location.
 *
 * A merge takes the least of its streams' next events. It never reorders a location, so where a
 * location's time falls, the event follows the one before it at once. */
#ifndef TRK_ORDER_MERGE_H
#define TRK_ORDER_MERGE_H

#include "lib/stream/input.h"

/* Opens that many streams of an input as one. If memory is short for so many, it first merges
 * parts of them into the spool. The list has to outlast the result. */
trk_status trk_merge_open(trk_input *input, const uint32_t *streams, uint32_t count, size_t memory,
                          trk_stream **out, trk_error *err);

/* Opens contestant `index`, and stores the limit for its batches. */
typedef trk_status trk_contestant_opener(void *self, uint32_t index, trk_stream **out,
                                         size_t *limit, trk_error *err);

/* Merges a few streams, the contestants. It opens them when it is first read, so on the thread that
 * reads it. It keeps a copy of self, which has that size. `release` may be NULL. */
trk_status trk_tournament_open(uint32_t count, trk_contestant_opener *open, const void *self,
                               size_t size, void (*release)(void *self), trk_stream **out,
                               trk_error *err);

/* Opens a stream that merges the events of a batch, in which each location's are together. The
 * batch has to outlast it. */
trk_status trk_merge_batch(const trk_batch *batch, trk_stream **out, trk_error *err);

/* Replaces *stream, which is in time order, by one whose equal times are in order of location.
 * After an error *stream is closed. */
trk_status trk_order_equal_times(trk_stream **stream, size_t memory, trk_error *err);

/* An input whose streams are those of upstream, merged by process or into one. The caller
 * closes what this stores in *out, whatever the result. */
trk_status trk_regroup(trk_input *upstream, trk_order order, trk_input **out, trk_error *err);

#endif
