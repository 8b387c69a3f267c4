/* The repair's survey: which links have to go, because one of their events is marked, or because
 * they share a message, a collective or a team with such a link. */
#ifndef TRK_REPAIR_RULING_H
#define TRK_REPAIR_RULING_H

#include "lib/filter/filter.h"
#include "lib/repair/poll.h"

/* A zeroed one condemns nothing. */
typedef struct {
    const trk_defs *defs;
    trk_ordinals *condemned;       /* by location: the links that go and have unmarked events */
    bool loses[TRK_LINK_FAMILIES]; /* any event of the family goes */
    bool has_stragglers;           /* see trk_links */

    trk_poll decided;
    _Atomic uint64_t *origins; /* by I/O handle: how it was created */
} trk_ruling;

/* Reads the trace, as a rule once. It takes another round if the trails run out of room, or if
 * a condemned link takes others with it. Call
 * trk_ruling_free whatever the result. */
trk_status trk_ruling_find(trk_ruling *ruling, trk_pipeline *pipeline, trk_error *err);

/* Whether the events go that create and destroy a communicator, a window or an I/O handle. */
bool trk_ruling_cuts_life(const trk_ruling *ruling, trk_link_family family, uint32_t ref);

/* The access mode and the status flags that an I/O handle was created with. False if no event
 * creates it. */
bool trk_ruling_handle_state(const trk_ruling *ruling, uint32_t handle, uint64_t *mode,
                             uint64_t *status);

void trk_ruling_free(trk_ruling *ruling);

#endif
