/* For the stages that make up events: enters, leaves, and the metrics that have to precede them. */
#ifndef TRK_CALLS_SYNTHETIC_H
#define TRK_CALLS_SYNTHETIC_H

#include "lib/calls/metrics.h"
#include "lib/calls/stack.h"

/* What is going on at a location. A zeroed one is empty. */
typedef struct {
    trk_stack stack;
    trk_batch metrics; /* the last samples */
    /* Set if a stage of lib/repair/counters.h follows. Then `metrics` has all that span time, and
     * the synthetic samples are blank. Otherwise it has the strictly synchronous ones, and their
     * last values are repeated, with no amounts. */
    bool leaves_blanks;
    const trk_defs *defs; /* of `metrics`, once it has any */
} trk_activity;

void trk_activity_sample(trk_activity *activity, const trk_defs *defs, const trk_batch *batch,
                         const trk_event *ev);

/* Takes an event of any kind. */
static TRK_ALWAYS_INLINE trk_step trk_activity_step(trk_activity *activity, const trk_defs *defs,
                                                    const trk_batch *batch, const trk_event *ev)
{
    if (trk_kind(ev) == TRK_EV_METRIC)
        trk_activity_sample(activity, defs, batch, ev);
    return trk_stack_step(&activity->stack, defs, batch, ev);
}

/* False if memory ran out at any time. */
static inline bool trk_activity_ok(const trk_activity *activity)
{
    return !activity->stack.failed && !activity->metrics.failed;
}

void trk_activity_free(trk_activity *activity);

/* Moves the entries of a batch to `old`, and leaves its arena. The stage then puts back those that
 * stay, with new events between them. Fields are still read through the batch. */
void trk_take_entries(trk_batch *batch, trk_batch *old);

static inline void trk_put_entry(trk_batch *batch, trk_event ev)
{
    if (trk_batch_reserve(batch, 1, 0))
        batch->events[batch->count++] = ev;
}

/* Moves the events from `first` on to the end of `held`. The second function puts them in
 * front of those of the next batch. */
void trk_hold_back(trk_batch *batch, size_t first, trk_batch *held);
void trk_resume_held(trk_batch *batch, trk_batch *held);

/* Where synthetic events go. */
typedef struct {
    trk_batch *batch;
    uint64_t time;
    uint32_t location;
    const trk_activity *activity;
} trk_site;

/* For the edge of a window: adds blank samples of the asynchronous metrics. The synchronous ones
 * come with the enters or leaves that are made there. If there are none, it adds those too, except
 * for strictly synchronous ones without amounts, which need no correction. */
void trk_make_edge_samples(trk_site site, bool has_calls);

/* Neither adds anything for an implied frame. The distance is for a calling context. */
void trk_make_enter(trk_site site, const trk_frame *frame, uint64_t unwind_distance);
void trk_make_leave(trk_site site, const trk_frame *frame);

/* After the step for a calling context's enter or sample: raises its unwind distance, so that it
 * continues at most that many frames of the stack before. */
void trk_limit_unwinding(const trk_stack *stack, trk_step step, uint64_t *fields, size_t frames);

#endif
