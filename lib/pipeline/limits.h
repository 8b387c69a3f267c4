/* The options that limit a run, for the commands and the public interface alike. */
#ifndef TRK_PIPELINE_LIMITS_H
#define TRK_PIPELINE_LIMITS_H

#include "lib/pipeline/context.h"

/* Applies the settings "jobs", "memory", "strict" and "salvage". */
trk_status trk_set_limits(trk_context *ctx, trk_error *err);

#endif
