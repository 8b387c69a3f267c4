/* The external sort for events, for a reader whose input has no order. It goes by location,
 * then by time, and keeps the order of arrival otherwise. It does not interpret locations, kinds
 * and fields, so they may be the reader's own until the definitions are known.
 *
 * What comes out suits an input with one stream that is `unordered`. */
#ifndef TRK_ORDER_SORT_H
#define TRK_ORDER_SORT_H

#include "lib/order/external_sort.h"
#include "lib/stream/input.h"

/* Orders the events of one location and time, the least first. */
typedef trk_u128 trk_sort_tie(const trk_batch *batch, const trk_event *ev);

typedef struct {
    trk_external_sort records;
    trk_sort_tie *tie;
    trk_batch one; /* the event that is being added */
} trk_sorter;

/* It keeps within a part of the context's memory. tie may be NULL. */
trk_sorter trk_sorter_new(const trk_context *ctx, trk_sort_tie *tie);

/* The same for a sort by location alone, within that much memory. */
trk_sorter trk_sorter_by_location(size_t memory);

/* It also takes a zeroed one, and one that is freed already. */
void trk_sorter_free(trk_sorter *sorter);

/* Takes what trk_batch_add takes. */
trk_status trk_sorter_add(trk_sorter *sorter, uint64_t time, uint32_t location, trk_event_kind kind,
                          trk_payload payload, trk_error *err);

/* Adds an event of a batch. */
trk_status trk_sorter_copy(trk_sorter *sorter, const trk_batch *batch, const trk_event *ev,
                           trk_error *err);

/* Opens all events as a stream, any number of times. Nothing may be added after the first. */
trk_status trk_sorter_open(trk_sorter *sorter, trk_stream **out, trk_error *err);

#endif
