/* Batches parked in the scratch store, as they are in memory, in runs that are read back apart. */
#ifndef TRK_ORDER_SPOOL_H
#define TRK_ORDER_SPOOL_H

#include "lib/io/scratch.h"
#include "lib/stream/input.h"

/* One thread appends at a time. */
trk_status trk_spool_append(trk_scratch *scratch, trk_chain *run, const trk_batch *batch,
                            trk_error *err);

/* Gives a run's batches back in the sizes that they had, whatever the reader's limit. */
trk_status trk_spool_open(trk_scratch *scratch, trk_chain run, trk_stream **out, trk_error *err);

/* Reads all of upstream now, and makes an input of it that has a stream for each location and can
 * be read any number of times. It leaves out the streams for which `takes` is false. */
trk_status trk_spool_input(trk_input *upstream, bool (*takes)(const trk_input *, uint32_t index),
                           trk_input **out, trk_error *err);

#endif
