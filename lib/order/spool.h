/* Batches parked in the scratch store, as they are in memory, in runs that are read back apart. */
#ifndef TRK_ORDER_SPOOL_H
#define TRK_ORDER_SPOOL_H

#include "lib/stream/input.h"

typedef struct trk_spool trk_spool;

trk_status trk_spool_new(uint32_t runs, trk_spool **out, trk_error *err);

/* spool may be NULL. */
void trk_spool_free(trk_spool *spool);

/* One thread appends at a time. */
trk_status trk_spool_append(trk_spool *spool, uint32_t run, const trk_batch *batch, trk_error *err);

/* Gives a run's batches back in the sizes that they had, whatever the reader's limit. */
trk_status trk_spool_open(trk_spool *spool, uint32_t run, trk_stream **out, trk_error *err);

/* Reads all of upstream now, and makes an input of it that has a stream for each location and can
 * be read any number of times. */
trk_status trk_spool_input(trk_input *upstream, trk_input **out, trk_error *err);

#endif
