/* For an index: which events belong together across the slabs that a trace is divided into.
 *
 * A set is an event group with those that share its message, its collective or its thread team.
 * Taking whole sets out of a trace leaves every other event its partners. So the repair of a window
 * needs, from outside the window's slabs, only the sets that reach into them. */
#ifndef TRK_MATCH_CROSSING_H
#define TRK_MATCH_CROSSING_H

#include "lib/match/parallel.h"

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

/* Moves all events of one excerpt to the end of another. */
void trk_excerpt_drain(trk_excerpt *to, trk_excerpt *from);

static inline void trk_excerpt_free(trk_excerpt *excerpt)
{
    trk_batch_free(&excerpt->events);
    trk_vec_free(&excerpt->spans);
}

typedef struct trk_crossing trk_crossing;

/* The caller divides the processes into parts, TRK_MOST_MATCH_PARTS at most, which threads take
 * side by side. The events of each set that spans slabs go to `found`, once the set is complete.
 * Open sets that exceed `memory` wait in the scratch store. NULL if memory runs out. */
trk_crossing *trk_crossing_new(const trk_defs *defs, unsigned parts, size_t memory,
                               trk_excerpt *found);

/* Reports a failure so far. */
trk_status trk_crossing_check(const trk_crossing *crossing, trk_error *err);

/* A batch has the next events of the whole trace, in time order. It has to last from the first of
 * these calls to the second. */
void trk_crossing_begin_batch(trk_crossing *crossing, const trk_batch *batch);
void trk_crossing_end_batch(trk_crossing *crossing);

/* Ends a slab, which consists of one or more batches. */
void trk_crossing_end_slab(trk_crossing *crossing);

/* Takes the events of part `index` for which trk_is_grouped holds, in their order. */
void trk_crossing_take(trk_crossing *crossing, unsigned index, const trk_event *ev);

/* Matches what the parts have taken, which stays in memory until then. */
void trk_crossing_settle(trk_crossing *crossing);

/* After the last event: takes the open sets as complete in one more slab. Returns whether the
 * excerpt has had all that it should. If not, a window has to read the whole trace. That happens if
 * too many sets were open at once, if events of an RMA transfer followed its completion, or if a
 * request was completed as one of another sort. */
bool trk_crossing_finish(trk_crossing *crossing);

/* crossing may be NULL. */
void trk_crossing_free(trk_crossing *crossing);

#endif
