/* Which ends of messages and which collective calls can still be paired after gaps.
 *
 * Nothing but counting pairs them, and nobody knows how many a gap has swallowed. So those before
 * the first gap of any partner are counted from the start, and those after the last gap of any
 * partner from the end, if all partners reach their end. The ones between are in doubt, unless all
 * partners have as many as one that has no gap. */
#ifndef TRK_SALVAGE_PAIRING_H
#define TRK_SALVAGE_PAIRING_H

#include "lib/track/collectives.h"

/* One partner's share of a channel or of a series of collectives. */
typedef struct {
    uint64_t name;     /* a hash, the same for all partners */
    uint64_t partner;  /* the side of a channel, or a process */
    trk_series series; /* its family is TRK_NONE if there are just two partners */
} trk_party;

/* The counts of one process. A zeroed one is empty. */
typedef struct {
    TRK_VEC(struct trk_party_count) counts;
    trk_map position_of;
    uint64_t epoch; /* how often a gap has begun or ended */
    bool failed;
} trk_roll;

/* Counts an end or a call, and returns its ordinal. */
uint64_t trk_roll_count(trk_roll *roll, const trk_party *party);

void trk_roll_free(trk_roll *roll);

/* The counts of all processes. A zeroed one is empty. */
typedef struct {
    TRK_VEC(struct trk_agreement) agreements;
    trk_map position_of, totals;
    trk_u64_vec members;       /* scratch */
    bool has_unexplained_loss; /* a partner without a gap has fewer than another */
} trk_pairing;

/* `finished` says that the process does not end in a gap. False if memory runs out. */
bool trk_pairing_add(trk_pairing *pairing, const trk_defs *defs, const trk_roll *roll,
                     bool finished);

bool trk_pairing_keeps(const trk_pairing *pairing, const trk_party *party, uint64_t ordinal);

void trk_pairing_free(trk_pairing *pairing);

#endif
