#include "lib/calls/stack.h"

static bool any_entered(const trk_frame *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!frames[i].implied)
            return true;
    return false;
}

trk_step trk_stack_unwind(trk_stack *stack, uint32_t region)
{
    trk_frame *frames = stack->task.frames.items;
    size_t depth = trk_stack_depth(stack), entered = 0;

    for (size_t at = depth; at-- > 0 && entered < TRK_STACK_REACH;) {
        if (frames[at].implied)
            continue;
        if (frames[at].region == region || region == TRK_NONE) {
            stack->task.frames.count = at;
            return (trk_step){ .closed = frames + at,
                               .closed_count = (uint32_t)(depth - at),
                               .fault = entered ? TRK_NESTING_UNCLOSED : TRK_NESTING_OK };
        }
        entered++;
    }
    return (trk_step){ .fault = TRK_NESTING_STRAY };
}

/* Moves all but the first `kept` frames of a task aside, where new ones do not overwrite them. */
static trk_step close_frames(trk_stack *stack, trk_task *task, size_t kept)
{
    size_t count = task->frames.count - kept;

    task->frames.count = kept;
    if (count == 0)
        return (trk_step){ 0 };
    if (!trk_vec_reserve(&stack->closed, count)) {
        stack->failed = true;
        return (trk_step){ 0 };
    }

    trk_frame *closed = stack->closed.items;
    memcpy(closed, task->frames.items + kept, count * sizeof *closed);
    return (trk_step){ .closed = closed,
                       .closed_count = (uint32_t)count,
                       .fault =
                           any_entered(closed, count) ? TRK_NESTING_UNCLOSED : TRK_NESTING_OK };
}

uint32_t trk_context_region(const trk_defs *defs, uint64_t context)
{
    return (uint32_t)trk_defs_word(defs, TRK_CALLING_CONTEXTS, context, TRK_CONTEXT_REGION);
}

uint32_t trk_left_region(const trk_defs *defs, const trk_batch *batch, const trk_event *ev)
{
    return trk_kind(ev) == TRK_EV_CALLING_CONTEXT_LEAVE
               ? trk_context_region(defs, trk_fields(batch, ev)[TRK_UNWIND_CONTEXT])
               : trk_region(batch, ev);
}

/* Lists a context and its ancestors, innermost first. The bound ends a cycle of parents. */
static void trace_path(trk_stack *stack, const trk_defs *defs, uint32_t context)
{
    uint32_t count = trk_defs_count(defs, TRK_CALLING_CONTEXTS);

    stack->path.count = 0;
    do {
        if (!trk_vec_push(&stack->path, context))
            stack->failed = true;
        if (context >= count)
            break;
        context =
            (uint32_t)defs->tables[TRK_CALLING_CONTEXTS].items[context].words[TRK_CONTEXT_PARENT];
    } while (context != TRK_NONE && stack->path.count < count && !stack->failed);
}

static uint32_t path_at(const trk_stack *stack, size_t depth)
{
    return stack->path.items[stack->path.count - 1 - depth];
}

/* How many frames the path can continue. The last of them may have made progress, which gives it
 * another context in the same region. */
static size_t common_frames(const trk_stack *stack, const trk_defs *defs)
{
    const trk_frame *frames = stack->task.frames.items;
    size_t most = TRK_MIN(trk_stack_depth(stack), stack->path.count), same = 0;

    while (same < most && frames[same].context == path_at(stack, same))
        same++;
    return same +
           (same < most && frames[same].region == trk_context_region(defs, path_at(stack, same)));
}

/* How many frames an unwind distance keeps, or SIZE_MAX if that is impossible: more than are in
 * common, or so few that a frame which is still on the path would lose its leave. */
static size_t kept_by_distance(const trk_stack *stack, size_t common, uint32_t distance)
{
    size_t fresh = distance ? distance - 1 : 0, kept = stack->path.count - fresh;

    if (fresh > stack->path.count || kept > common)
        return SIZE_MAX;
    for (size_t i = kept; i < common; i++)
        if (!stack->task.frames.items[i].implied)
            return SIZE_MAX;
    return kept;
}

static void disregard_tasks(trk_stack *stack)
{
    trk_task *suspended = stack->suspended.items;

    stack->has_contexts = true;
    stack->task.id = 0;
    while (stack->suspended.count && !suspended[stack->suspended.count - 1].frames.count)
        free(suspended[--stack->suspended.count].frames.items);
}

static trk_step follow_context(trk_stack *stack, const trk_defs *defs, uint64_t time,
                               const uint64_t *fields, bool enters)
{
    uint32_t distance = (uint32_t)fields[TRK_UNWIND_DISTANCE];

    if (!stack->has_contexts)
        disregard_tasks(stack);
    trace_path(stack, defs, (uint32_t)fields[TRK_UNWIND_CONTEXT]);
    if (stack->failed || !trk_vec_reserve(&stack->task.frames, stack->path.count)) {
        stack->failed = true;
        return (trk_step){ 0 };
    }

    /* An enter opens its own frame whatever the distance says. */
    size_t depth = stack->path.count, most = depth - enters, common = common_frames(stack, defs);
    size_t claimed = distance == UINT32_MAX ? common : kept_by_distance(stack, common, distance);
    size_t kept = TRK_MIN(TRK_MIN(claimed, common), most);
    trk_step step = close_frames(stack, &stack->task, kept);
    trk_frame *frames = stack->task.frames.items;

    if (claimed == SIZE_MAX && !step.fault)
        step.fault = TRK_NESTING_DISTANCE;
    if (kept)
        frames[kept - 1].context = path_at(stack, kept - 1);
    for (size_t i = kept; i < depth; i++)
        frames[i] = (trk_frame){ .time = time,
                                 .region = trk_context_region(defs, path_at(stack, i)),
                                 .context = path_at(stack, i),
                                 .implied = i < most };
    stack->task.frames.count = depth;
    step.opened_count = (uint32_t)(depth - kept);
    return step;
}

static bool is_task(const trk_task *task, uint32_t team, uint64_t id)
{
    /* Whichever is found first, from the running task backwards, is the innermost team's. */
    if ((uint32_t)id == 0)
        return task->id == 0 || task->teams > 0;
    return task->id == id && task->team == team;
}

/* The position among the suspended tasks, or SIZE_MAX. */
static size_t find_suspended(const trk_stack *stack, uint32_t team, uint64_t id)
{
    size_t at = stack->suspended.count;

    while (at-- > 0 && !is_task(&stack->suspended.items[at], team, id))
        continue;
    return at;
}

static trk_task take_suspended(trk_stack *stack, size_t at)
{
    trk_task *items = stack->suspended.items, task = items[at];

    memmove(items + at, items + at + 1, (--stack->suspended.count - at) * sizeof *items);
    return task;
}

static trk_step switch_task(trk_stack *stack, uint32_t team, uint64_t id)
{
    trk_step step = { 0 };

    if (stack->has_contexts || is_task(&stack->task, team, id))
        return step;
    if (!trk_vec_reserve(&stack->suspended, 1)) {
        stack->failed = true;
        return step;
    }

    size_t at = find_suspended(stack, team, id);
    trk_task old = stack->task;
    stack->task = at == SIZE_MAX ? (trk_task){ .id = id, .team = team } : take_suspended(stack, at);
    step.switched = true;
    if (old.id && !old.frames.count && !old.teams && stack->suspended.count >= TRK_IDLE_TASKS) {
        trk_vec_free(&old.frames);
        return step;
    }
    stack->suspended.items[stack->suspended.count] = old;
    step.suspended = &stack->suspended.items[stack->suspended.count++];
    return step;
}

trk_step trk_stack_drain(trk_stack *stack)
{
    trk_step step = close_frames(stack, &stack->task, 0);

    if (stack->suspended.count) {
        trk_vec_free(&stack->task.frames);
        stack->task = take_suspended(stack, stack->suspended.count - 1);
        step.switched = true;
    }
    return step;
}

static trk_step complete_task(trk_stack *stack, uint32_t team, uint64_t id)
{
    if ((uint32_t)id == 0)
        return (trk_step){ 0 };
    if (is_task(&stack->task, team, id))
        return trk_stack_drain(stack);

    /* Some producers switch away first. If frames remain, they show when the stack is drained. */
    size_t at = find_suspended(stack, team, id);
    if (at != SIZE_MAX && stack->suspended.items[at].frames.count == 0)
        free(take_suspended(stack, at).frames.items);
    return (trk_step){ 0 };
}

static uint64_t task_id(const uint64_t *fields)
{
    return fields[TRK_TASK_CREATOR] << 32 | (uint32_t)fields[TRK_TASK_GENERATION];
}

trk_step trk_stack_other(trk_stack *stack, const trk_defs *defs, const trk_batch *batch,
                         const trk_event *ev)
{
    const uint64_t *fields = trk_fields(batch, ev);

    switch (trk_kind(ev)) {
    case TRK_EV_CALLING_CONTEXT_ENTER:
        return follow_context(stack, defs, ev->time, fields, true);
    case TRK_EV_CALLING_CONTEXT_SAMPLE:
        return follow_context(stack, defs, ev->time, fields, false);
    case TRK_EV_CALLING_CONTEXT_LEAVE:
        return trk_stack_unwind(stack, trk_context_region(defs, fields[TRK_UNWIND_CONTEXT]));
    case TRK_EV_THREAD_TASK_SWITCH:
        return switch_task(stack, (uint32_t)fields[TRK_TASK_TEAM], task_id(fields));
    case TRK_EV_THREAD_TASK_COMPLETE:
        return complete_task(stack, (uint32_t)fields[TRK_TASK_TEAM], task_id(fields));
    case TRK_EV_OMP_TASK_SWITCH:
        return switch_task(stack, TRK_NONE, fields[0]);
    case TRK_EV_OMP_TASK_COMPLETE:
        return complete_task(stack, TRK_NONE, fields[0]);
    case TRK_EV_THREAD_TEAM_BEGIN:
        stack->task.teams++;
        break;
    case TRK_EV_THREAD_TEAM_END:
        stack->task.teams -= stack->task.teams > 0;
        break;
    default:
        break;
    }
    return (trk_step){ 0 };
}

void trk_stack_free(void *self)
{
    trk_stack *stack = self;

    for (size_t i = 0; i < stack->suspended.count; i++)
        trk_vec_free(&stack->suspended.items[i].frames);
    trk_vec_free(&stack->suspended);
    trk_vec_free(&stack->task.frames);
    trk_vec_free(&stack->closed);
    trk_vec_free(&stack->path);
    *stack = (trk_stack){ 0 };
}
