/* A set of numbers that come in long runs or in short regular patterns, such as the messages of a
 * channel that a filter cuts. It is a bitmap whose equal words are run-length coded, so the worst
 * case is three bits a number. A zeroed one is empty. */
#ifndef TRK_TRACK_ORDINALS_H
#define TRK_TRACK_ORDINALS_H

#include "lib/base/vec.h"

typedef struct {
    uint64_t first, end; /* words of the bitmap, without `end` */
    uint64_t bits;       /* of each; never 0 */
} trk_ordinal_run;

typedef TRK_VEC(trk_ordinal_run) trk_ordinals; /* ascending; free it with trk_vec_free */

bool trk_ordinals_has(const trk_ordinals *set, uint64_t ordinal);
bool trk_ordinals_overlap(const trk_ordinals *a, const trk_ordinals *b);

/* False if memory runs out. Adding is quick near the highest number so far. */
bool trk_ordinals_add(trk_ordinals *set, uint64_t ordinal);
bool trk_ordinals_unite(trk_ordinals *set, const trk_ordinals *other);

#endif
