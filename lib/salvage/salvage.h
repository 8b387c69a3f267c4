/* --salvage: makes a sound trace of whatever a reader can still give. */
#ifndef TRK_SALVAGE_SALVAGE_H
#define TRK_SALVAGE_SALVAGE_H

#include "lib/pipeline/pipeline.h"

/* Appends the stages to a pipeline that was just opened with ctx->salvage set. It reads the trace
 * several times, through the spool unless each location has a file of its own. */
trk_status trk_pipeline_salvage(trk_pipeline *pipeline, trk_error *err);

#endif
