/* The call stack of one location. Give it each of the location's events, and it says which frames
 * the event closed and opened. A zeroed stack is empty.
 *
 * Broken nesting has one rule. A leave closes the innermost open frame of its region, and with it
 * all frames inside that one. If there is none within TRK_STACK_REACH frames, it closes nothing.
 * A leave of the region TRK_NONE closes the innermost frame.
 *
 * Each task has frames of its own, and `task` is the one that runs. Generation 0, or an OpenMP task
 * id whose low 32 bits are 0, is the implicit task: the frames on which the thread team began. When
 * the running task completes, the one that it interrupted goes on, with or without a switch. A task
 * does not take its frames along to another location.
 *
 * A calling context is all of a location's stack, and follows on the one before whichever task
 * runs. So from its first calling context on, a location has no frames but its own. */
#ifndef TRK_CALLS_STACK_H
#define TRK_CALLS_STACK_H

#include "lib/model/batch.h"
#include "lib/model/defs.h"

enum { TRK_STACK_REACH = 1024 };

/* Past this many suspended tasks, one without frames is forgotten. Some never complete. */
enum { TRK_IDLE_TASKS = 256 };

typedef struct {
    uint64_t time;    /* of the event that opened it */
    uint32_t region;  /* as in an event, so perhaps TRK_NONE or a late placeholder */
    uint32_t context; /* TRK_NONE after a plain enter */
    bool implied;     /* only seen on the path of a calling context, so it needs no leave */
    uint64_t user[2]; /* the caller's; 0 at first */
} trk_frame;

typedef struct {
    TRK_VEC(trk_frame) frames; /* outermost first */
    /* creator << 32 | generation, or the id in an omp_task_switch. 0 for the location's own. */
    uint64_t id;
    uint32_t team;  /* TRK_NONE after an omp_task_switch; unset for the location's own */
    uint32_t teams; /* thread teams that began on these frames and have not ended */
} trk_task;

typedef struct {
    trk_task task;
    TRK_VEC(trk_task) suspended; /* the latest last */
    TRK_VEC(trk_frame) closed;
    trk_u32_vec path;
    bool has_contexts;
    bool failed; /* running out of memory sticks, so test this once for a batch */
} trk_stack;

typedef enum {
    TRK_NESTING_OK,
    TRK_NESTING_STRAY,    /* a leave without an open frame; it closed nothing */
    TRK_NESTING_UNCLOSED, /* it closed frames that still lacked their own leave */
    /* The unwind distance does not fit the stack before. The frames that the two stacks have in
     * common stayed open, as they do for an undefined distance. */
    TRK_NESTING_DISTANCE
} trk_nesting;

/* What an event did, in this order. The pointers hold until the stack next changes. */
typedef struct {
    trk_frame *closed; /* outermost first, so a leave's own frame is closed[0] */
    uint32_t closed_count;
    uint32_t opened_count; /* the last so many of stack->task.frames */
    trk_nesting fault;
    bool switched; /* another task runs now; `closed` are frames of the one that completed */
    const trk_task *suspended; /* the task that a switch interrupted, or NULL */
} trk_step;

static inline size_t trk_stack_depth(const trk_stack *stack)
{
    return stack->task.frames.count;
}

/* The suspended tasks of a location, and last the running one. */
static inline const trk_task *trk_task_at(const trk_stack *stack, size_t at)
{
    return at < stack->suspended.count ? &stack->suspended.items[at] : &stack->task;
}

/* The innermost frame, or NULL. */
static inline trk_frame *trk_stack_top(const trk_stack *stack)
{
    size_t depth = trk_stack_depth(stack);

    return depth ? &stack->task.frames.items[depth - 1] : NULL;
}

/* For a caller that has no event, such as a reader. */
static inline trk_step trk_stack_enter(trk_stack *stack, uint64_t time, uint32_t region)
{
    bool pushed = trk_vec_push(&stack->task.frames,
                               (trk_frame){ .time = time, .region = region, .context = TRK_NONE });

    if (TRK_UNLIKELY(!pushed))
        stack->failed = true;
    return (trk_step){ .opened_count = pushed };
}

trk_step trk_stack_unwind(trk_stack *stack, uint32_t region);

static inline trk_step trk_stack_leave(trk_stack *stack, uint32_t region)
{
    trk_frame *top = trk_stack_top(stack);

    if (TRK_UNLIKELY(!top || top->region != region || top->implied))
        return trk_stack_unwind(stack, region);
    stack->task.frames.count--;
    return (trk_step){ .closed = top, .closed_count = 1 };
}

/* Whether an event of this kind can change a stack. */
static inline bool trk_stack_heeds(trk_event_kind kind)
{
    return trk_event_schema[kind].classes & (TRK_CLASS_REGION | TRK_CLASS_THREAD);
}

/* Whether the stack ignores an event because a filter has cut it. Events of threads and tasks act
 * on the stack even then. */
static inline bool trk_is_void(const trk_event *ev)
{
    return TRK_UNLIKELY(trk_is_cut(ev)) &&
           !(trk_event_schema[trk_kind(ev)].classes & TRK_CLASS_THREAD);
}

trk_step trk_stack_other(trk_stack *stack, const trk_defs *defs, const trk_batch *batch,
                         const trk_event *ev);

/* Takes an event of any kind. */
static TRK_ALWAYS_INLINE trk_step trk_stack_step(trk_stack *stack, const trk_defs *defs,
                                                 const trk_batch *batch, const trk_event *ev)
{
    trk_event_kind kind = trk_kind(ev);

    if (kind == TRK_EV_ENTER)
        return trk_stack_enter(stack, ev->time, trk_region(batch, ev));
    if (kind == TRK_EV_LEAVE)
        return trk_stack_leave(stack, trk_region(batch, ev));
    return trk_stack_heeds(kind) ? trk_stack_other(stack, defs, batch, ev) : (trk_step){ 0 };
}

/* After the last event: ends the running task as if it completed, and resumes the
 * latest suspended one. Call it until the step has not `switched`, which leaves the stack empty. */
trk_step trk_stack_drain(trk_stack *stack);

/* Takes a trk_stack, or a struct that starts with one, so it can be a stage's `end_slot`. */
void trk_stack_free(void *self);

/* The region of a calling context, or TRK_NONE. */
uint32_t trk_context_region(const trk_defs *defs, uint64_t context);

/* The region that a leave of either form names. */
uint32_t trk_left_region(const trk_defs *defs, const trk_batch *batch, const trk_event *ev);

#endif
