/* The options that limit a run, for the commands and the public interface alike. */
#ifndef TRK_STREAM_LIMITS_H
#define TRK_STREAM_LIMITS_H

#include "lib/stream/context.h"

/* Applies the settings "jobs", "memory", "strict" and "salvage". */
trk_status trk_set_limits(trk_context *ctx, trk_error *err);

#endif
