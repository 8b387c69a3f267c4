/* The stage that follows the merge of the slices, and adds the messages and the launches. */
#ifndef TRK_EXPORT_ARROWS_H
#define TRK_EXPORT_ARROWS_H

#include "lib/export/slices.h"
#include "lib/match/gpu_tables.h"

/* The stage takes two sorts of events that it does not pass on. One is copies of the events that
 * concern a GPU, marked with TRK_CUT. The other is this kind, whose field is the true time of the
 * events that follow it on its location. They all have the time UINT64_MAX for the merge. */
#define TRK_EV_CLOSING ((trk_event_kind)(TRK_EV_OVERLAP + 1))

/* `gpus` is NULL for no launches, and has to outlast the stage. */
trk_status trk_pipeline_add_arrows(trk_pipeline *pipeline, const trk_gpu_tables *gpus,
                                   bool draws_flows, trk_error *err);

#endif
