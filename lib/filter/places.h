/* For the filters that follow calls: a lane's state for each of its locations. */
#ifndef TRK_FILTER_PLACES_H
#define TRK_FILTER_PLACES_H

#include "lib/calls/stack.h"
#include "lib/filter/filter.h"

/* A `finish` for a lane whose slots each start with a trk_stack. Fails if one ran out of memory. */
static inline trk_status trk_check_stacks(trk_lane *lane)
{
    for (uint32_t slot = 0; slot < lane->count; slot++)
        if (((trk_stack *)((char *)lane->slots + slot * lane->slot_size))->failed)
            return trk_fail_memory(lane->err);
    return TRK_OK;
}

/* The `end_slot` for such a slot, if it holds nothing else. */
static inline void trk_end_stack(void *slot)
{
    trk_stack_free(slot);
}

/* Whether an event is as good as gone. One of threads and tasks still acts on the stack. */
static inline bool trk_is_void(const trk_event *ev)
{
    return TRK_UNLIKELY(trk_is_cut(ev)) &&
           !(trk_event_schema[trk_kind(ev)].classes & TRK_CLASS_THREAD);
}

/* The kind of an event, which is not a valid one if the event is wide or marked. A loop that tests
 * this for an enter and a leave, the bulk of a trace, gets short code for each of the two. */
static inline unsigned trk_plain_kind(const trk_event *ev)
{
    return ev->head & (TRK_CUT | TRK_WIDE | (TRK_WIDE - 1));
}

/* Takes the event if it is a plain leave of the innermost frame, and returns that frame. */
static inline const trk_frame *trk_take_plain_leave(trk_stack *stack, const trk_event *ev)
{
    const trk_frame *top = trk_stack_top(stack);

    if (trk_plain_kind(ev) != TRK_EV_LEAVE || !top || top->region != ev->data || top->implied)
        return NULL;
    return trk_stack_leave(stack, ev->data).closed;
}

static inline void trk_cut_if(trk_event *ev, bool condition)
{
    ev->head |= condition ? TRK_CUT : 0;
}

#endif
