/* What the writer and the reader agree on. man/tracekit-chrome.5 describes it. */
#ifndef TRK_CHROME_CHROME_H
#define TRK_CHROME_CHROME_H

#include "lib/open/format.h"

/* The reader needs these before the events. The name keeps them there in a file with sorted keys.
 */
#define CHROME_DEFINITIONS "_tracekit"
#define CHROME_EVENTS "traceEvents"
enum { CHROME_VERSION = 1 };

/* The category of the events that are no calls, and of the arrows: DevTools binds an arrow only to
 * events of its own category. */
#define CHROME_EVENT_CATEGORY "tracekit"
#define CHROME_MARKER_CATEGORY "tracekit.marker"

/* Follows the name of a thread or a counter, before the id and a parenthesis. */
#define CHROME_LOCATION_SUFFIX " (location "

trk_status trk_chrome_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                           trk_error *err);
trk_status trk_chrome_write(trk_pipeline *pipeline, trk_output *out, trk_error *err);

#endif
