/* The merge of a few streams by time and location: a tournament tree over their batches. */
#ifndef TRK_ORDER_TOURNAMENT_H
#define TRK_ORDER_TOURNAMENT_H

#include "lib/stream/input.h"

/* Opens contestant `index`, and stores the limit for its batches. */
typedef trk_status trk_contestant_opener(void *self, uint32_t index, trk_stream **out,
                                         size_t *limit, trk_error *err);

/* The stream opens its contestants when it is first read, so on the thread that reads it. It keeps
 * a copy of self, which has that size. `release` may be NULL. */
trk_status trk_tournament_open(uint32_t count, trk_contestant_opener *open, const void *self,
                               size_t size, void (*release)(void *self), trk_stream **out,
                               trk_error *err);

#endif
