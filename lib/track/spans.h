/* For an index: which events belong together across the slabs that a trace is divided into.
 *
 * A group is a link (links.h) with those that share its message, its collective or its thread
 * team. Taking whole groups out of a trace leaves every other event its partners. So the repair of
 * a window needs, from outside the window's slabs, only the groups that reach into them. */
#ifndef TRK_TRACK_SPANS_H
#define TRK_TRACK_SPANS_H

#include "lib/model/batch.h"
#include "lib/model/defs.h"

typedef struct {
    uint64_t number;                /* of the event in the trace, from 0 */
    uint64_t first_slab, last_slab; /* of its group */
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

typedef struct trk_spans trk_spans;

/* The events of each group that spans slabs go to `crossing`, once the group is complete. Running
 * out of memory shows there too. NULL if it does so now. */
trk_spans *trk_spans_new(const trk_defs *defs, trk_excerpt *crossing);

/* Takes the events of linked kinds of the whole trace, in time order. */
void trk_spans_take(trk_spans *spans, const trk_batch *batch, const trk_event *ev, uint64_t number,
                    uint64_t slab);

/* After the last event: takes the open groups as complete in this slab. Returns whether `crossing`
 * has had all that it should. It has not if too many groups were open at once, or if events of an
 * RMA transfer followed its completion. */
bool trk_spans_finish(trk_spans *spans, uint64_t slab);

/* spans may be NULL. */
void trk_spans_free(trk_spans *spans);

#endif
