/* What the links of different locations have in common: the n-th message on a channel, the n-th
 * collective on a communicator, the n-th run of a team, or a thread or a definition's life by its
 * number. This gives each link its shares before it is settled. */
#ifndef TRK_TRACK_SHARES_H
#define TRK_TRACK_SHARES_H

#include "lib/track/collectives.h"
#include "lib/track/links.h"

/* The words are a channel; a trk_series; or a process and its team or contingent. */
typedef struct {
    uint32_t family, words[4];
} trk_series_key;

/* The caller sets up `links` and `number_series`, and zeroes the rest. */
typedef struct trk_sharing trk_sharing;
struct trk_sharing {
    trk_links links;
    /* The caller's number for a series. TRK_NONE if memory runs out. */
    uint32_t (*number_series)(trk_sharing *sharing, const trk_series_key *key);

    trk_messages messages;
    trk_collectives collectives;
    trk_map teams; /* by team and location: how often it began */
};

/* Like trk_links_step, whose result it returns. */
trk_link *trk_sharing_step(trk_sharing *sharing, const trk_batch *batch, const trk_event *ev);

/* After the last event: settles all links. */
void trk_sharing_finish(trk_sharing *sharing);

static inline bool trk_sharing_failed(const trk_sharing *sharing)
{
    return sharing->links.failed || sharing->messages.failed || sharing->collectives.failed;
}

void trk_sharing_free(trk_sharing *sharing);

#endif
