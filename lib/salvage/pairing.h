/* Which ends of messages and which collective calls can still be paired after gaps.
 *
 * Nothing but counting pairs them, and nobody knows how many a gap has swallowed. So those before
 * the first gap of any partner are counted from the start, and those after the last gap of any
 * partner from the end, if all partners reach their end. The ones between are in doubt, unless all
 * partners have as many as one that has no gap. */
#ifndef TRK_SALVAGE_PAIRING_H
#define TRK_SALVAGE_PAIRING_H

#include "lib/order/partners.h"

/* What becomes of a group, as the bits of its value. */
enum {
    TRK_UNPAIRED = 1,   /* it is removed, which brings the counts of all partners back into step */
    TRK_INCOMPLETE = 2, /* it is marked, and the repair removes it with its partners */
    TRK_UNEXPLAINED = 4 /* a partner without a gap has fewer in the series than another */
};

/* An epoch is the number of times that a gap has begun or ended in a process. The value of a run is
 * its epoch, and what becomes of its groups if they cannot be paired. */
static inline uint64_t trk_pairing_value(uint64_t epoch, uint64_t fate)
{
    return epoch << 2 | fate;
}

/* The last epoch of a process that ends in a gap. */
#define TRK_NO_LAST_EPOCH UINT64_MAX

typedef struct {
    const trk_defs *defs;
    uint64_t *last_epochs; /* by location: that of its process */
    trk_u64_vec members;
} trk_pairing;

/* For trk_partners_resolve, with a trk_pairing. */
void trk_pair_series(void *self, trk_partners *series);

#endif
