/* The repair follows the filters. It removes the events that they have marked with TRK_CUT, and
 * whatever belongs to those, so that no filter has to know about messages. */
#ifndef TRK_REPAIR_REPAIR_H
#define TRK_REPAIR_REPAIR_H

#include "lib/pipeline/pipeline.h"

/* How many events of a kind the filters mark. */
typedef enum { TRK_CUTS_NONE, TRK_CUTS_SOME, TRK_CUTS_ALL } trk_cuts;

/* Says that events of any kind that is part of an event group may be marked. */
static inline void trk_may_cut_groups(trk_cuts *cuts)
{
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        if (trk_is_grouped(kind) && cuts[kind] == TRK_CUTS_NONE)
            cuts[kind] = TRK_CUTS_SOME;
}

typedef struct {
    trk_pipeline *pipeline;
    /* The closing line, to which the repair adds, starting with "; ". If NULL, it makes a note. */
    trk_buf *summary;
    trk_cuts *cuts;                  /* by kind */
    struct trk_selection *selection; /* the locations that stay, or NULL for all */
    bool windowed;                   /* a window may leave out a part of the trace */
    bool lacks_groups;               /* the trace is known to have no grouped event */
    bool raw;                        /* only the marked events go */
    bool interim;                    /* another repair follows, and reports for both */

    const struct trk_repair_stage *last; /* starts as that of an interim repair, or NULL */
    bool estimates;                      /* set if it may have marked values as estimates */
} trk_repair;

/* Adds the stages that it takes, if any. */
trk_status trk_add_repair(trk_repair *repair, trk_error *err);

/* For the `prepare` of a stage that parts metrics from their calls: makes them asynchronous. */
trk_status trk_make_metrics_asynchronous(trk_stage *stage, trk_error *err);

#endif
