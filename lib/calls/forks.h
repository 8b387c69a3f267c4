/* Where the call paths of a worker thread begin: at the path on which its master forked the team.
 *
 * A thread is in a team from its thread_team_begin to its thread_team_end or, in a trace without
 * those, while it is in the parallel region. In a trace without forks, the first thread to enter
 * that region implies the fork, and the first to leave it the join.
 *
 * It has to hear of all threads of a process in time order, if trk_has_workers says so. */
#ifndef TRK_CALLS_FORKS_H
#define TRK_CALLS_FORKS_H

#include "lib/model/batch.h"
#include "lib/model/defs.h"

typedef struct {
    uint64_t number;       /* from 1 */
    uint32_t master, path; /* the first is a slot */
    uint32_t comm;         /* TRK_NONE until the master begins the team */
    uint32_t user;         /* 0, or what the caller has set at the fork */
    bool entered, implied; /* by the master; by a parallel region, for lack of a fork */
} trk_team;

typedef struct {
    trk_team team; /* as it was when the thread began it; without a number if its fork is unknown */
    size_t depth;  /* of the stack in its parallel region; 0 before that, SIZE_MAX after it */
    bool by_event;
    uint64_t user; /* starts as 0 */
} trk_membership;

typedef enum {
    TRK_TEAM_FORKED,
    TRK_TEAM_JOINED,
    TRK_TEAM_DISSOLVED, /* it is over, but no event is its join */
    TRK_MEMBER_BEGAN,
    TRK_MEMBER_ENDED
} trk_team_change;

/* The caller sets the first members and zeroes the rest. Paths are any numbers of the caller's. */
typedef struct {
    const trk_defs *defs;
    uint32_t count;
    const uint32_t *locations, *slot_of; /* as in a lane */
    /* The path that a new frame on a location would continue. */
    uint32_t (*path_of)(void *self, uint32_t slot);
    void *self;
    /* May be NULL. Hears of each change once it is made, with the slot of the master or member. */
    void (*changed)(void *self, trk_team_change change, uint32_t slot, trk_team *team);

    struct trk_forking_thread *threads; /* by slot, once there is a team */
    uint64_t teams;
    bool failed; /* running out of memory sticks */
} trk_forks;

/* Whether a process has several CPU threads. */
bool trk_has_workers(const trk_defs *defs);

bool trk_is_parallel_region(const trk_defs *defs, uint32_t region);

/* Takes an event of any kind. */
void trk_forks_take(trk_forks *forks, const trk_batch *batch, const trk_event *ev);

/* Call these before a parallel region's frame is opened and after it is closed. `depth` counts the
 * frames outside it. */
void trk_forks_enter(trk_forks *forks, uint32_t slot, size_t depth);
void trk_forks_leave(trk_forks *forks, uint32_t slot, size_t depth);

/* Ends what a location still has open. */
void trk_forks_finish(trk_forks *forks, uint32_t slot);

/* The innermost team that a location is in, or NULL. */
trk_membership *trk_forks_membership(const trk_forks *forks, uint32_t slot);

/* Whether a location leaves that team's parallel region when it comes back to this depth. */
static inline bool trk_leaves_team_region(const trk_membership *in, size_t depth)
{
    return in->depth != SIZE_MAX && depth < in->depth;
}

/* The path that the outermost frame of a location continues, or TRK_NONE. */
uint32_t trk_forks_base(const trk_forks *forks, uint32_t slot);

void trk_forks_free(trk_forks *forks);

#endif
