/* For an index: which events belong together across the slabs that a trace is divided into.
 *
 * A set is an event group with those that share its message, its collective or its thread team.
 * Taking whole sets out of a trace leaves every other event its partners. So the repair of a window
 * needs, from outside the window's slabs, only the sets that reach into them. */
#ifndef TRK_MATCH_CROSSING_H
#define TRK_MATCH_CROSSING_H

#include "lib/model/batch.h"
#include "lib/model/defs.h"

typedef struct {
    uint64_t number;                /* of the event in the trace, from 0 */
    uint64_t first_slab, last_slab; /* of its set */
} trk_slab_span;

/* Some events of a trace, without attributes and in no order. A zeroed one is empty. */
typedef struct {
    trk_batch events;
    TRK_VEC(trk_slab_span) spans; /* one for each event */
} trk_excerpt;

/* Gives the event that was added last its span. Running out of memory shows in events.failed. */
static inline void trk_excerpt_span(trk_excerpt *excerpt, trk_slab_span span)
{
    excerpt->events.failed |= !trk_vec_push(&excerpt->spans, span);
}

static inline void trk_excerpt_clear(trk_excerpt *excerpt)
{
    trk_batch_clear(&excerpt->events);
    excerpt->spans.count = 0;
}

static inline void trk_excerpt_free(trk_excerpt *excerpt)
{
    trk_batch_free(&excerpt->events);
    trk_vec_free(&excerpt->spans);
}

typedef struct trk_crossing trk_crossing;

/* The events of each set that spans slabs go to `found`, once the set is complete. NULL if memory
 * runs out. */
trk_crossing *trk_crossing_new(const trk_defs *defs, trk_excerpt *found);

/* Takes the events of the whole trace for which trk_is_grouped holds, in time order. Running out of
 * memory shows in the excerpt. */
void trk_crossing_take(trk_crossing *crossing, const trk_batch *batch, const trk_event *ev,
                       uint64_t number, uint64_t slab);

/* After the last event: takes the open sets as complete in this slab. Returns whether the excerpt
 * has had all that it should. If not, a window has to read the whole trace. That happens if too
 * many sets were open at once, if events of an RMA transfer followed its completion, or if a
 * request was completed as one of another sort. */
bool trk_crossing_finish(trk_crossing *crossing, uint64_t slab);

/* crossing may be NULL. */
void trk_crossing_free(trk_crossing *crossing);

#endif
