/* The filters of tfilter. Each declares its options, and adds its stages.
 *
 * A filter that rejects single events does not remove them: it marks them with TRK_CUT, and passes
 * over those that are marked already. The repair stage follows all such filters. It sees what was
 * cut and what belongs to it, and removes both, so that no filter has to know about messages.
 *
 * An enter and its leave are marked together. A marked task switch still takes effect, so a filter
 * that tracks stacks gives them all events of threads and tasks, marked or not. */
#ifndef TRK_FILTER_FILTER_H
#define TRK_FILTER_FILTER_H

#include "lib/calls/walker.h"
#include "lib/open/target.h"
#include "lib/repair/repair.h"

typedef struct {
    trk_pipeline *pipeline;   /* its context has the settings */
    const trk_format *format; /* of the output */
    const trk_target *target;
    trk_buf *summary; /* a filter may add to the closing line, starting with "; " */

    trk_cuts cuts[TRK_EV_COUNT];     /* by kind; see trk_may_cut */
    struct trk_selection *selection; /* the locations that stay, or NULL for all */
    const trk_extent *extent; /* of the whole trace, once --time has needed it; see window.h */
    bool windowed;            /* a window may leave out a part of the trace */
    bool lacks_groups;        /* an index says that the trace has no grouped event */
    bool has_estimates;       /* values may be marked as such; see lib/repair/counters.h */
    const struct trk_repair_stage *repaired; /* the last stage of the repair so far */
} trk_filtering;

typedef struct {
    const char *title; /* in the help; "" continues the filter before */
    const trk_option *options;
    trk_status (*add)(trk_filtering *filtering, trk_error *err);
} trk_filter;

/* In the order that they act in. That of --max-size tries out all that follow it. */
enum { TRK_SIZE_FILTER = 7, TRK_FILTER_COUNT = 14 };
extern const trk_filter *const trk_filters[TRK_FILTER_COUNT];

/* Adds those from `first` to before `end` that have an option set, and in any case the repair and
 * the ids that the output needs. */
trk_status trk_add_filters(trk_filtering *filtering, unsigned first, unsigned end, trk_error *err);

/* For --anonymize: adds a stage that makes the trace's start tick 0. */
trk_status trk_add_clock_reset(trk_filtering *filtering, trk_error *err);

/* For a filter that has to see what a run with only the filters before it would write. */
trk_status trk_repair_so_far(trk_filtering *filtering, trk_error *err);

/* For a stage that must not meet the marks on estimates: adds the stage that counts and clears
 * them, if there can be any. */
trk_status trk_count_estimates(trk_filtering *filtering, trk_error *err);

/* Sets the kinds that a list such as "region,mpi_send" names. `source` starts an error. */
trk_status trk_parse_kinds(const char *source, const char *list, bool *set, trk_error *err);

/* Sets the entries of the regions that Score-P would not have recorded with this filter file. The
 * array has an entry for each region of the definitions. */
trk_status trk_match_filter_file(trk_context *ctx, const trk_defs *defs, const char *path,
                                 bool *excluded, trk_error *err);

enum { TRK_ALL_CLASSES = (1 << TRK_CLASS_COUNT) - 1 };

/* A filter whose stage marks events says of which classes they may be. If they can belong to other
 * events, as a send does, the repair surveys the trace first. */
static inline void trk_may_cut(trk_filtering *filtering, unsigned classes)
{
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        if (trk_event_schema[kind].classes & classes && filtering->cuts[kind] == TRK_CUTS_NONE)
            filtering->cuts[kind] = TRK_CUTS_SOME;
}

static inline void trk_cut_if(trk_event *ev, bool condition)
{
    ev->head |= condition ? TRK_CUT : 0;
}

/* What the callbacks of a filter's walker get as `self`. */
typedef struct {
    const trk_lane *lane;
    void *filter; /* the lane's `self` */
    void *slot;   /* of the event's location */
    trk_batch *batch;
    trk_event *ev;
    trk_status status; /* a callback that fails sets this, with the lane's `err` */
} trk_visit;

/* Gives a batch to a walker. Each slot of the lane starts with a trk_stack. */
static TRK_ALWAYS_INLINE trk_status trk_walk_batch(const trk_walker *walker, const trk_lane *lane,
                                                   size_t slot_size, trk_batch *batch)
{
    trk_visit v = { lane, lane->self, .batch = batch, .ev = batch->events };
    char *slots = lane->slots;

    for (const trk_event *end = v.ev + batch->count; v.ev < end; v.ev++) {
        v.slot = slots + trk_slot(lane, v.ev) * slot_size;
        if (!trk_walk_event(walker, &v, v.slot, lane->defs, batch, v.ev))
            return trk_fail_memory(lane->err);
        TRK_TRY(v.status);
    }
    return TRK_OK;
}

/* A `close` for a filter that sets this bit in user[0] of the frames whose enters it marks. */
enum { TRK_CALL_GONE = 1 };

static inline void trk_leave_with_enter(void *self, const trk_frame *frame, bool left)
{
    trk_cut_if(((trk_visit *)self)->ev, left && frame->user[0] & TRK_CALL_GONE);
}

#endif
