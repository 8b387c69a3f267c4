/* What it takes to make up a location's enters and leaves at any moment. */
#ifndef TRK_CALLS_ACTIVITY_H
#define TRK_CALLS_ACTIVITY_H

#include "lib/calls/stack.h"

/* What is going on at a location. A zeroed one is empty. */
typedef struct {
    trk_stack stack;
    trk_batch metrics; /* of each strictly synchronous class, with its last values */
} trk_activity;

/* When a metric event is recorded, as its class says, or TRK_NONE if it has no class. */
static inline uint64_t trk_occurrence(const trk_defs *defs, const trk_batch *batch,
                                      const trk_event *ev)
{
    const trk_def *class = trk_metric_class(defs, trk_fields(batch, ev)[TRK_METRIC_REF]);

    return class ? class->words[TRK_METRIC_CLASS_OCCURRENCE] : TRK_NONE;
}

/* Keeps the values of a metric event in such a batch, if its class is strictly synchronous. */
void trk_note_strict_metric(trk_batch *metrics, const trk_defs *defs, const trk_batch *batch,
                            const trk_event *ev);

/* Takes an event of any kind. */
static TRK_ALWAYS_INLINE trk_step trk_activity_step(trk_activity *activity, const trk_defs *defs,
                                                    const trk_batch *batch, const trk_event *ev)
{
    if (trk_kind(ev) == TRK_EV_METRIC)
        trk_note_strict_metric(&activity->metrics, defs, batch, ev);
    return trk_stack_step(&activity->stack, defs, batch, ev);
}

/* False if memory ran out at any time. */
static inline bool trk_activity_ok(const trk_activity *activity)
{
    return !activity->stack.failed && !activity->metrics.failed;
}

void trk_activity_free(trk_activity *activity);

#endif
