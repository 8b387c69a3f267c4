/* Lets a thread that has nothing else to do read a stream's next batch, while its consumer works on
 * the one before. */
#ifndef TRK_ORDER_READ_AHEAD_H
#define TRK_ORDER_READ_AHEAD_H

#include "lib/stream/input.h"

/* Replaces *stream, which comes of input, by one that takes about `memory` bytes more. It stays as
 * it is without a pool, and for a pipe, where a read may never return. Closes it after an error. */
trk_status trk_read_ahead(const trk_input *input, trk_stream **stream, size_t memory,
                          trk_error *err);

#endif
