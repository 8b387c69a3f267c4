/* Following calls: an event moves a location's stack, and a walker's callbacks hear what it did.
 *
 * All of this is inlined. Give it a walker that is static and constant, so that the callbacks are
 * inlined too. A plain enter or leave, the bulk of a trace, then takes a short path of its own. */
#ifndef TRK_CALLS_WALKER_H
#define TRK_CALLS_WALKER_H

#include "lib/calls/stack.h"

/* They run in this order, and each may be NULL. */
typedef struct {
    /* The innermost first. The frame is off the stack. `left` says that the event is its leave. */
    void (*close)(void *self, const trk_frame *frame, bool left);
    /* Another task runs now. `suspended` is the one before, or NULL if that has completed. */
    void (*switch_task)(void *self, const trk_task *suspended);
    /* The outermost first. The frame is not on the stack yet, so the top is its caller. */
    void (*open)(void *self, trk_frame *frame);
    /* For each event that is not plain: one of another kind, one with attributes or a mark, and a
     * leave that does not belong to the innermost frame. */
    void (*other)(void *self, trk_step step);
} trk_walker;

/* Takes an event if it is plain, and returns the frame that it opened or closed. Otherwise NULL. */
static TRK_ALWAYS_INLINE trk_frame *trk_walk_plain(const trk_walker *walker, void *self,
                                                   trk_stack *stack, const trk_event *ev)
{
    unsigned kind = ev->head & (TRK_CUT | TRK_WIDE | (TRK_WIDE - 1));
    size_t depth = trk_stack_depth(stack);

    if (kind == TRK_EV_ENTER && trk_vec_reserve(&stack->task.frames, 1)) {
        trk_frame *frame = &stack->task.frames.items[depth];
        *frame = (trk_frame){ .time = ev->time, .region = ev->data, .context = TRK_NONE };
        if (walker->open)
            walker->open(self, frame);
        stack->task.frames.count = depth + 1;
        return frame;
    }

    trk_frame *top = kind == TRK_EV_LEAVE ? trk_stack_top(stack) : NULL;
    if (!top || top->region != ev->data || top->implied)
        return NULL;
    stack->task.frames.count = depth - 1;
    if (walker->close)
        walker->close(self, top, true);
    return top;
}

/* Tells a walker of a step that a stack has taken, for a leave or for anything else. */
static TRK_ALWAYS_INLINE void trk_walk_step(const trk_walker *walker, void *self, trk_stack *stack,
                                            trk_step step, bool leaves)
{
    for (uint32_t i = step.closed_count; walker->close && i-- > 0;)
        walker->close(self, &step.closed[i], leaves && i == 0);
    if (walker->switch_task && step.switched)
        walker->switch_task(self, step.suspended);
    if (walker->open && step.opened_count) {
        size_t *count = &stack->task.frames.count, end = *count;
        for (*count -= step.opened_count; *count < end; ++*count)
            walker->open(self, &stack->task.frames.items[*count]);
    }
}

/* Takes an event of any kind. False if the stack has run out of memory. */
static TRK_ALWAYS_INLINE bool trk_walk_event(const trk_walker *walker, void *self, trk_stack *stack,
                                             const trk_defs *defs, const trk_batch *batch,
                                             const trk_event *ev)
{
    trk_step step = { 0 };

    if (TRK_LIKELY(trk_walk_plain(walker, self, stack, ev)))
        return true;
    if (trk_stack_heeds(trk_kind(ev)) && !trk_is_void(ev)) {
        step = trk_stack_step(stack, defs, batch, ev);
        trk_walk_step(walker, self, stack, step, trk_is_leave(trk_kind(ev)));
    }
    if (walker->other)
        walker->other(self, step);
    return !stack->failed;
}

/* After the last event: closes the frames of all tasks, which leaves the stack empty. */
static TRK_ALWAYS_INLINE void trk_walk_end(const trk_walker *walker, void *self, trk_stack *stack)
{
    trk_step step;

    do {
        step = trk_stack_drain(stack);
        trk_walk_step(walker, self, stack, step, false);
    } while (step.switched);
}

#endif
