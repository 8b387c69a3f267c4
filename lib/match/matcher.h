/* Hands out whole messages and whole collectives. It is exact on every input: an operation waits
 * for its partners until the events end, in the scratch store if it has to. It is used like this:
 *
 *     if (trk_is_operation(trk_kind(ev))) {
 *         trk_requests_take(&matcher.requests, batch, ev, user);
 *         for (const trk_match *match; (match = trk_matcher_next(&matcher));)
 *             ...;
 *     }
 *
 * After the last event, trk_matcher_finish makes the rest come out in the same way. Each process
 * has to be in time order, but the order between processes does not change what is matched. */
#ifndef TRK_MATCH_MATCHER_H
#define TRK_MATCH_MATCHER_H

#include "lib/match/requests.h"

/* The first so many channels are remembered, so that their messages can be numbered. A later one
 * is forgotten whenever nothing waits on it. */
enum { TRK_NUMBERED_CHANNELS = 4096 };

#define TRK_NO_ORDINAL UINT64_MAX

typedef enum {
    TRK_MATCH_MESSAGE,
    TRK_MATCH_COLLECTIVE, /* or a thread team */
    TRK_MATCH_VOID,       /* one operation that does not take place; see trk_takes_place */
    TRK_MATCH_OUTSIDER    /* one call of a collective, by a process that is no member */
} trk_match_kind;

/* Every operation comes out in exactly one of these. */
typedef struct {
    trk_match_kind kind;
    bool whole; /* no partner is missing; the others come out after trk_matcher_finish */
    /* A whole message has TRK_SEND and TRK_RECEIVE. The calls of a collective are in the order in
     * which they were settled. */
    const trk_operation *parts;
    size_t count;
    uint64_t ordinal; /* in its series, from 0, or TRK_NO_ORDINAL */
    uint32_t members; /* that a collective should have; 0 if the definitions do not say */
    const trk_operation *ends[2]; /* of a message or a request, by side; NULL if missing */
} trk_match;

typedef struct {
    trk_requests requests;
    trk_pool parts; /* that wait for their partners */
    trk_pool backlogs;
    trk_spill_map channels, collectives; /* the backlog of each */
    trk_map member_counts;               /* by series */
    trk_u64_vec members;
    size_t numbered_channels; /* TRK_NUMBERED_CHANNELS, unless the caller changes it */
    bool finished;
    uint32_t drained; /* backlogs */
    trk_match match;
    trk_operation pair[2];
    TRK_VEC(trk_operation) calls;
} trk_matcher;

/* Failures show in `spill`. */
trk_matcher trk_matcher_new(const trk_defs *defs, trk_spill *spill);

/* It also takes a zeroed one. */
void trk_matcher_free(trk_matcher *matcher);

/* The next match, until the next call; or NULL. Take them all before the next event. */
const trk_match *trk_matcher_next(trk_matcher *matcher);

void trk_matcher_finish(trk_matcher *matcher);

/* For a caller that has operations of its own, or has taken one from trk_requests_next. Returns the
 * match that it completes, until the next call, or NULL. */
const trk_match *trk_matcher_add(trk_matcher *matcher, const trk_operation *operation);

/* The collective of a call as the key of a map. */
trk_spill_key trk_collective_name(const trk_operation *call);

/* A channel as the key of a map. */
static inline trk_spill_key trk_channel_name(trk_match_key key)
{
    return (trk_spill_key){ (uint64_t)key.sender << 32 | key.receiver,
                            (uint64_t)key.comm << 32 | key.tag };
}

#endif
