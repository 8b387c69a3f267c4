/* What the writer and the reader agree on. man/tracekit-exports.5 describes it. */
#ifndef TRK_CSV_CSV_H
#define TRK_CSV_CSV_H

#include "lib/export/trace_table.h"
#include "lib/open/format.h"

/* Whether a spreadsheet would take this for a formula, but for any apostrophes in front. The writer
 * adds an apostrophe to such a text, and the reader takes one away. */
static inline bool trk_csv_is_formula(const char *text)
{
    text += strspn(text, "'");
    return *text && strchr("=+-@\t\r", *text);
}

trk_status trk_csv_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                        trk_error *err);
trk_status trk_csv_write(trk_pipeline *pipeline, trk_output *out, trk_error *err);

#endif
