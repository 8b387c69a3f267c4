/* --salvage: makes a sound trace of whatever a reader can still give. */
#ifndef TRK_SALVAGE_SALVAGE_H
#define TRK_SALVAGE_SALVAGE_H

#include "lib/open/gaps.h"
#include "lib/repair/repair.h"

/* Appends the stages to a pipeline that was just opened with ctx->salvage set. It reads the trace
 * several times, through the spool unless each location has a file of its own. */
trk_status trk_pipeline_salvage(trk_pipeline *pipeline, trk_error *err);

/* The stages, in their order. Each stream is one location, and has the marks of its gaps until
 * trk_salvage_counterparts. */

/* Replaces wild timestamps, so that each location is in time order. */
trk_status trk_salvage_times(trk_pipeline *pipeline, trk_gaps *gaps, trk_error *err);

/* Removes the events that lie days from the rest. */
trk_status trk_salvage_far_times(trk_pipeline *pipeline, trk_error *err);

/* Defines what is missing, and removes the events that do not fit the definitions. */
trk_status trk_salvage_definitions(trk_pipeline *pipeline, trk_error *err);

/* Balances calls, forks and thread teams, with their synchronous metrics. */
trk_status trk_salvage_calls(trk_pipeline *pipeline, bool has_gaps, trk_error *err);

/* Removes the events whose counterparts are lost or in doubt. */
trk_status trk_salvage_counterparts(trk_pipeline *pipeline, trk_error *err);

/* Removes what the check still objects to. The stages before it have surveyed the pipeline. */
trk_status trk_salvage_leftovers(trk_pipeline *pipeline, trk_error *err);

/* For those two: removes the marked events, and all that belongs to them. */
static inline trk_status trk_salvage_repair(trk_pipeline *pipeline, trk_error *err)
{
    trk_cuts cuts[TRK_EV_COUNT] = { TRK_CUTS_NONE };

    trk_may_cut_groups(cuts);
    return trk_add_repair(&(trk_repair){ pipeline, .cuts = cuts }, err);
}

#endif
