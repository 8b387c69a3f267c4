/* Counts by key, such as the sends and receives of each channel. The tallies of several lanes add
 * up to that of the trace. A zeroed one is empty. */
#ifndef TRK_TRACK_TALLY_H
#define TRK_TRACK_TALLY_H

#include "lib/base/intern.h"

/* A key is a trk_channel, a trk_series, or any other four uint32_t. */
enum { TRK_TALLY_KEY_SIZE = 16 };

typedef struct {
    uint64_t of[2]; /* of a channel: its sends, and its receives */
} trk_counts;

/* Keys are numbered from 0 in order of arrival, so the numbers depend on the plan. */
typedef struct {
    trk_intern keys;
    TRK_VEC(trk_counts) counts; /* by number */
} trk_tally;

/* The number of a key, which is added with counts of 0 if it is new. TRK_NONE if memory runs out.
 */
uint32_t trk_tally_number(trk_tally *tally, const void *key);

/* Zeros for a key that the tally lacks. */
trk_counts trk_tally_get(const trk_tally *tally, const void *key);

static inline const void *trk_tally_key(const trk_tally *tally, size_t number)
{
    return tally->keys.keys.items[number].bytes;
}

/* Adds all counts of `from`. False if memory runs out. */
bool trk_tally_add(trk_tally *to, const trk_tally *from);

void trk_tally_free(trk_tally *tally);

#endif
