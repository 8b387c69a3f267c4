#include "lib/calls/arguments.h"

void trk_keep_arguments(trk_batch *enters, trk_stack *stack, const trk_batch *batch,
                        const trk_event *ev)
{
    trk_frame *frames = stack->task.frames.items;
    size_t depth = trk_stack_depth(stack), kept = 0;

    if (stack->task.id || !depth || (uint64_t)depth >> (64 - TRK_ARGUMENTS_SHIFT))
        return;
    for (size_t outer = depth - 1; outer-- > 0 && !kept;)
        kept = (size_t)(frames[outer].user[1] >> TRK_ARGUMENTS_SHIFT);
    if (kept < enters->count)
        enters->arena.count = enters->events[kept].data;
    enters->count = kept;
    trk_batch_copy(enters, batch, ev);
    stack->failed |= enters->failed;
    if (!enters->failed)
        frames[depth - 1].user[1] |= (uint64_t)enters->count << TRK_ARGUMENTS_SHIFT;
}
