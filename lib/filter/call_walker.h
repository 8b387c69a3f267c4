/* The loop of the filters that follow calls. Each slot of their lanes starts with a trk_stack. */
#ifndef TRK_FILTER_CALL_WALKER_H
#define TRK_FILTER_CALL_WALKER_H

#include "lib/calls/stack.h"
#include "lib/filter/filter.h"

/* Whether an event is as good as gone. One of threads and tasks still acts on the stack. */
static inline bool trk_is_void(const trk_event *ev)
{
    return TRK_UNLIKELY(trk_is_cut(ev)) &&
           !(trk_event_schema[trk_kind(ev)].classes & TRK_CLASS_THREAD);
}

static inline void trk_cut_if(trk_event *ev, bool condition)
{
    ev->head |= condition ? TRK_CUT : 0;
}

/* These get an event after it has acted on the stack. */
typedef trk_status trk_frame_fn(const trk_lane *lane, void *slot, trk_event *ev, trk_frame *frame);
typedef trk_status trk_step_fn(const trk_lane *lane, void *slot, trk_batch *batch, trk_event *ev,
                               trk_step step);

/* Plain enters, and plain leaves of the innermost frame, are the bulk of a trace. They go to
 * `enter` and `leave` with their frames. All else goes to `other`, a void event with an empty step.
 */
static TRK_ALWAYS_INLINE trk_status trk_walk_calls(const trk_lane *lane, trk_batch *batch,
                                                   size_t slot_size, trk_frame_fn *enter,
                                                   trk_frame_fn *leave, trk_step_fn *other)
{
    char *slots = lane->slots;

    for (trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        trk_stack *stack = (trk_stack *)(slots + trk_slot(lane, ev) * slot_size);
        unsigned plain_kind = ev->head & (TRK_CUT | TRK_WIDE | (TRK_WIDE - 1));
        trk_frame *top;
        if (plain_kind == TRK_EV_ENTER) {
            if (!trk_stack_enter(stack, ev->time, ev->data).opened_count)
                return trk_fail_memory(lane->err);
            TRK_TRY(enter(lane, stack, ev, &stack->task.frames.items[trk_stack_depth(stack) - 1]));
        } else if (plain_kind == TRK_EV_LEAVE && (top = trk_stack_top(stack)) &&
                   top->region == ev->data && !top->implied) {
            TRK_TRY(leave(lane, stack, ev, trk_stack_leave(stack, ev->data).closed));
        } else {
            trk_step step =
                trk_is_void(ev) ? (trk_step){ 0 } : trk_stack_step(stack, lane->defs, batch, ev);
            TRK_TRY(stack->failed ? trk_fail_memory(lane->err)
                                  : other(lane, stack, batch, ev, step));
        }
    }
    return TRK_OK;
}

/* A `leave` for a filter that sets this bit in user[0] of the frames whose enters it marks. */
enum { TRK_CALL_GONE = 1 };

static inline trk_status trk_leave_with_enter(const trk_lane *lane, void *slot, trk_event *ev,
                                              trk_frame *frame)
{
    (void)lane, (void)slot;
    trk_cut_if(ev, frame->user[0] & TRK_CALL_GONE);
    return TRK_OK;
}

/* The `end_slot` for a slot that holds nothing else to free. */
static inline void trk_end_stack(void *slot)
{
    trk_stack_free(slot);
}

#endif
