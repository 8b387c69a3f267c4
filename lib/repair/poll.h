/* Where the links of different locations meet. Each votes on the ordinal that it has in a series,
 * such as the n-th message on a channel: cut, or kept. The polls of lanes add up. A zeroed one is
 * empty. */
#ifndef TRK_REPAIR_POLL_H
#define TRK_REPAIR_POLL_H

#include "lib/base/intern.h"
#include "lib/cluster/cluster.h"
#include "lib/track/shares.h"

typedef struct {
    trk_ordinals cut;
    trk_ordinals kept;           /* by links that are on no trail */
    const trk_ordinals *decided; /* the caller's */
    size_t last_trail;           /* position + 1 */
} trk_ballot;

typedef struct {
    trk_intern series;
    TRK_VEC(trk_ballot) ballots; /* by the number of the series */
    /* Which links keep which ordinals, so that they can be condemned without another pass. A loop
     * in the program makes one trail, however long it runs. */
    TRK_VEC(struct trk_trail) trails;
    bool failed; /* running out of memory sticks */
} trk_poll;

/* The number of a series, which is added if it is new. TRK_NONE if memory runs out. */
uint32_t trk_poll_series(trk_poll *poll, const trk_series_key *key);

/* What is cut of a series; NULL for one that the poll lacks. */
const trk_ordinals *trk_poll_cuts(const trk_poll *poll, const trk_series_key *key);

void trk_poll_vote(trk_poll *poll, trk_share share, bool cut);

/* Votes to keep the only share of a link, on a trail for as long as *room, in bytes, lasts. */
void trk_poll_trace(trk_poll *poll, const trk_link *link, _Atomic int64_t *room);

void trk_poll_add(trk_poll *to, const trk_poll *from, bool cuts_only);

/* Adds up the votes of a team's ranks. The trails stay with their locations. */
void trk_poll_combine(trk_poll *poll, trk_reduce_buffer *parcel);

/* Adds to `condemned`, by location, the links on trails whose ordinal another link cuts. Returns
 * whether that settles it: no other link keeps such an ordinal. */
bool trk_poll_settle(trk_poll *poll, trk_ordinals *condemned);

void trk_poll_free(trk_poll *poll);

#endif
