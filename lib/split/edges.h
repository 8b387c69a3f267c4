/* Where a trace is split. */
#ifndef TRK_SPLIT_EDGES_H
#define TRK_SPLIT_EDGES_H

#include "lib/split/store.h"

enum { TRK_MOST_PIECES = 100000 };

typedef struct {
    const char *text; /* as the user typed it */
    enum { TRK_SPLIT_BY_RANK, TRK_SPLIT_BY_TIME, TRK_SPLIT_BY_REGION, TRK_SPLIT_BY_SIZE } by;
    uint64_t number; /* of ranks or of bytes */
    trk_decimal seconds;
    const char *region;
} trk_split_rule;

/* Reads rank[:N], time:DURATION, region:NAME or size:SIZE. The rule borrows the text. */
bool trk_parse_split_rule(const char *text, trk_split_rule *rule);

/* Surveys a stored trace for the times at which a piece may start, in ascending order. No event
 * precedes the first, and each piece has one. By size these are the times of evenly spaced events,
 * and may repeat. The caller frees the times, also after an error. */
trk_status trk_find_edges(trk_pipeline *pipeline, const trk_split_rule *rule, trk_u64_vec *times,
                          trk_error *err);

/* Sorts the times, and keeps one of each. */
void trk_keep_distinct(trk_u64_vec *times);

#endif
