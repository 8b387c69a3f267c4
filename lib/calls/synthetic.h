/* For the stages that make up events: enters, leaves, and the metrics that have to precede them. */
#ifndef TRK_CALLS_SYNTHETIC_H
#define TRK_CALLS_SYNTHETIC_H

#include "lib/calls/activity.h"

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

/* Neither adds anything for an implied frame. The distance is for a calling context. */
void trk_make_enter(trk_site site, const trk_frame *frame, uint64_t unwind_distance);
void trk_make_leave(trk_site site, const trk_frame *frame);

/* After the step for a calling context's enter or sample: raises its unwind distance, so that it
 * continues at most that many frames of the stack before. */
void trk_limit_unwinding(const trk_stack *stack, trk_step step, uint64_t *fields, size_t frames);

#endif
