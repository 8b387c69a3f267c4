/* The loop of the filters that follow calls. Each slot of their lanes starts with a trk_stack. */
#ifndef TRK_FILTER_CALL_WALKER_H
#define TRK_FILTER_CALL_WALKER_H

#include "lib/calls/walker.h"
#include "lib/filter/filter.h"

static inline void trk_cut_if(trk_event *ev, bool condition)
{
    ev->head |= condition ? TRK_CUT : 0;
}

/* What the callbacks of a filter's walker get as `self`. */
typedef struct {
    const trk_lane *lane;
    void *filter; /* the lane's `self` */
    void *slot;   /* of the event's location */
    trk_batch *batch;
    trk_event *ev;
    trk_status status; /* a callback that fails sets this, with the lane's `err` */
} trk_visit;

static TRK_ALWAYS_INLINE trk_status trk_walk_batch(const trk_walker *walker, const trk_lane *lane,
                                                   size_t slot_size, trk_batch *batch)
{
    trk_visit v = { lane, lane->self, .batch = batch, .ev = batch->events };
    char *slots = lane->slots;

    for (const trk_event *end = v.ev + batch->count; v.ev < end; v.ev++) {
        v.slot = slots + trk_slot(lane, v.ev) * slot_size;
        if (!trk_walk_event(walker, &v, v.slot, lane->defs, batch, v.ev))
            return trk_fail_memory(lane->err);
        TRK_TRY(v.status);
    }
    return TRK_OK;
}

/* A `close` for a filter that sets this bit in user[0] of the frames whose enters it marks. */
enum { TRK_CALL_GONE = 1 };

static inline void trk_leave_with_enter(void *self, const trk_frame *frame, bool left)
{
    trk_cut_if(((trk_visit *)self)->ev, left && frame->user[0] & TRK_CALL_GONE);
}

/* The `end_slot` for a slot that holds nothing else to free. */
static inline void trk_end_stack(void *slot)
{
    trk_stack_free(slot);
}

#endif
