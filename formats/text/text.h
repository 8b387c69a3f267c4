/* The text format: one record a line, lossless, and made for grep, awk and sed. */
#ifndef TRK_TEXT_TEXT_H
#define TRK_TEXT_TEXT_H

#include "lib/open/format.h"

trk_status trk_text_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                         trk_error *err);
trk_status trk_text_write(trk_pipeline *pipeline, trk_output *out, trk_error *err);

#endif
