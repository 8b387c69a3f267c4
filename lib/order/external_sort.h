/* A stable merge sort of any number of records, within a budget of memory. A record is an array of
 * words, of which the first few are its key. */
#ifndef TRK_ORDER_EXTERNAL_SORT_H
#define TRK_ORDER_EXTERNAL_SORT_H

#include "lib/base/vec.h"
#include "lib/io/scratch.h"

typedef struct {
    size_t key_words, chunk_size;
    trk_u64_vec chunk;
    TRK_VEC(trk_sort_key) starts; /* of the chunk's records, each with its first word */
    bool sorted;
    trk_scratch scratch;
    TRK_VEC(struct trk_sorted_run) runs; /* the oldest first */
} trk_external_sort;

trk_external_sort trk_external_sort_new(size_t key_words, size_t memory);

/* It also takes a zeroed one. */
void trk_external_sort_free(trk_external_sort *sort);

/* Empties a sort for another use, and keeps its memory. No reading may be open. */
void trk_external_sort_reset(trk_external_sort *sort, size_t key_words);

/* Adds a record of that many words, for the caller to fill before the next call. */
trk_status trk_external_sort_add(trk_external_sort *sort, size_t words, uint64_t **record,
                                 trk_error *err);

/* One reading of the records in order. There may be any number, but no adding after the first. */
typedef struct trk_sorted trk_sorted;

/* Call trk_sorted_close whatever the result. */
trk_status trk_sorted_open(trk_external_sort *sort, trk_sorted **out, trk_error *err);

/* Stores the next record, which holds until the next call, or stores NULL and returns TRK_END. The
 * word before a record is its length. */
trk_status trk_sorted_next(trk_sorted *sorted, const uint64_t **record, trk_error *err);

/* sorted may be NULL. */
void trk_sorted_close(trk_sorted *sorted);

#endif
