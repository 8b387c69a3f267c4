/* The arguments of open calls, which a window shows again at its start; see lib/model/timeline.h.
 *
 * A batch holds the wide enters among a location's own frames. Such a frame has the position behind
 * its enter in the upper bits of user[1]. The lower bits stay the caller's. */
#ifndef TRK_CALLS_ARGUMENTS_H
#define TRK_CALLS_ARGUMENTS_H

#include "lib/calls/stack.h"

enum { TRK_ARGUMENTS_SHIFT = 40 };

/* Takes a wide enter after the stack has taken it. Running out of memory shows in the stack. */
void trk_keep_arguments(trk_batch *enters, trk_stack *stack, const trk_batch *batch,
                        const trk_event *ev);

/* The enter of a frame with this user[1], or NULL. */
static inline const trk_event *trk_kept_enter(const trk_batch *enters, uint64_t user)
{
    return user >> TRK_ARGUMENTS_SHIFT ? &enters->events[(user >> TRK_ARGUMENTS_SHIFT) - 1] : NULL;
}

#endif
