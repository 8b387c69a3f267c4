/* A communicator, a window or an I/O handle whose creation or destruction is cut has to exist
 * throughout the trace. Its definition then says so. */
#ifndef TRK_REPAIR_LIFETIMES_H
#define TRK_REPAIR_LIFETIMES_H

#include "lib/match/key.h"
#include "lib/stream/reduction.h"

/* What a survey finds, in arrays by definition. */
typedef struct {
    bool *cut_comms, *cut_windows, *cut_handles;
    uint64_t *origins; /* how each handle was created */
} trk_lifetimes;

/* Takes an event that creates or destroys an I/O handle. */
void trk_lifetimes_take(trk_lifetimes *found, const trk_defs *defs, const trk_batch *batch,
                        const trk_event *ev);

void trk_lifetimes_cut(trk_lifetimes *found, const trk_defs *defs, trk_match_key key);

/* Changes an unsealed copy of the definitions. */
void trk_lifetimes_extend(const trk_lifetimes *found, trk_defs *defs);

void trk_lifetimes_free(trk_lifetimes *found);

/* The same for the communicators or the windows that are flagged, or for all if `cut` is NULL. */
void trk_extend_lifetimes(trk_defs *defs, trk_table table, const bool *cut);

/* The same for one handle, which is open from the start with this access mode and status. */
void trk_precreate_handle(trk_defs *defs, uint32_t handle, uint64_t mode, uint64_t status);

#endif
