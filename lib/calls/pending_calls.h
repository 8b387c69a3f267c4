/* For a part that needs the call stacks only now and then. Most leaves close the enter before them.
 * Such pairs cancel here, with no branch to mispredict, and never reach the stacks. */
#ifndef TRK_CALLS_PENDING_CALLS_H
#define TRK_CALLS_PENDING_CALLS_H

#include "lib/model/batch.h"

enum { TRK_MOST_PENDING_CALLS = 128 };

/* Enters and leaves without their times, from position 1. The caller keeps their count. */
typedef uint64_t trk_pending_calls[1 + TRK_MOST_PENDING_CALLS];

_Static_assert(TRK_EV_LEAVE == (TRK_EV_ENTER | 1), "a leave's code is odd, and its enter's plus 1");

/* Adds a plain enter or leave, and returns the new count. Position 0 has to be 0. */
static inline size_t trk_add_pending(trk_pending_calls pending, size_t count, trk_event ev)
{
    uint64_t code = pending[count + 1] = (uint64_t)ev.data << 32 | ev.head;

    return count + 1 - 2 * (size_t)(pending[count] + 1 == code);
}

/* The same for the plain calls from `ev` on, until one is after `last`, or is a leave that cancels
 * nothing, or one place is left. So no event has to wait for the comparison of the one before.
 * Returns how many it took, and raises *latest to their times. */
static inline size_t trk_add_pending_run(trk_pending_calls pending, size_t *count,
                                         const trk_event *ev, const trk_event *end, uint64_t last,
                                         uint64_t *latest)
{
    const trk_event *start = ev;
    uint64_t time = *latest;
    size_t n = *count;

    for (; ev < end && !trk_is_wide(ev) && ev->time <= last && n < TRK_MOST_PENDING_CALLS - 1;
         ev++) {
        uint64_t code = (uint64_t)ev->data << 32 | ev->head, leaves = code & 1;
        if (((pending[n] + 1) ^ code) & (0 - leaves))
            break;
        pending[n + 1] = code;
        n += 1 - 2 * (size_t)leaves;
        time = TRK_MAX(time, ev->time);
    }
    *count = n;
    *latest = time;
    return (size_t)(ev - start);
}

/* The one at a position from 0, with the time 0. */
static inline trk_event trk_pending_call(const trk_pending_calls pending, size_t at)
{
    return (trk_event){ 0, (uint32_t)pending[at + 1], (uint32_t)(pending[at + 1] >> 32) };
}

#endif
