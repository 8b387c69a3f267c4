/* What is open at a location, and the events that open or close it all at an end of a window. */
#ifndef TRK_FILTER_OPEN_CALLS_H
#define TRK_FILTER_OPEN_CALLS_H

#include "lib/calls/synthetic.h"

/* A fork or a thread team that is open. It nests with the calls. */
typedef struct {
    trk_event_kind kind;
    uint64_t fields[2];
    uint64_t task_id; /* with task_team, the task whose frames it is among */
    uint32_t task_team;
    size_t depth; /* the frames around it */
} trk_scope;

/* A zeroed one has nothing open. */
typedef struct {
    trk_activity activity;
    TRK_VEC(trk_scope) scopes; /* outermost first */
    /* After trk_enter_open_calls: the frames of the running task, down to the last that it entered.
     */
    size_t shown_frames;
    trk_batch enters; /* see lib/calls/arguments.h */
    enum { TRK_ARGUMENTS_UNKNOWN, TRK_ARGUMENTS_KEPT, TRK_ARGUMENTS_DROPPED } arguments;
} trk_open_calls;

/* Takes an event of any kind, and returns whether it opens or closes a scope. If `before` is set,
 * one that it closes is appended to the batch as a marked pair. */
bool trk_follow_scopes(trk_open_calls *calls, trk_batch *batch, const trk_event *ev, bool before);

/* Takes a wide enter before a window, once the stack has. */
void trk_follow_arguments(trk_open_calls *calls, const trk_defs *defs, const trk_batch *batch,
                          const trk_event *ev);

/* The task with the location's own frames. */
const trk_task *trk_own_task(const trk_stack *stack);

/* Whether the next two make any enter or leave. */
bool trk_has_open_calls(const trk_stack *stack);

void trk_enter_open_calls(trk_site site, const trk_defs *defs, trk_open_calls *calls);
void trk_leave_open_calls(trk_site site, const trk_defs *defs, const trk_open_calls *calls);

/* Takes a trk_open_calls. */
void trk_open_calls_free(void *calls);

#endif
