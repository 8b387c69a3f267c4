/* What the writer and the reader agree on. man/tracekit-chrome.5 describes it. */
#ifndef TRK_CHROME_CHROME_H
#define TRK_CHROME_CHROME_H

#include "lib/base/json_syntax.h"
#include "lib/open/format.h"

/* The reader needs our definitions before the events, and this key is sorted before theirs. */
#define CHROME_DEFINITIONS "_tracekit"
#define CHROME_EVENTS "traceEvents"
enum { CHROME_VERSION = 1 };

#define CHROME_SAMPLES "samples"
#define CHROME_FRAMES "stackFrames"
#define CHROME_BASE_TIME "baseTimeNanoseconds"

/* What has no other place in the model is an attribute or a property, whose name is its key after
 * a prefix: a member of an event, one of the event that ends an asynchronous slice, and one of the
 * file's object. */
#define CHROME_PREFIX "chrome::"
#define CHROME_END_PREFIX CHROME_PREFIX "end::"
#define CHROME_KEY_PREFIX CHROME_PREFIX "file::"
/* A location group's metadata events as an array, and what sort of extra track a location is. */
#define CHROME_METADATA CHROME_PREFIX "metadata"
#define CHROME_TRACK CHROME_PREFIX "track"
#define CHROME_OVERLAP_TRACK "overlap"
#define CHROME_SAMPLE_TRACK "samples"

/* The category of the events that are no calls, and of the arrows: DevTools binds an arrow only to
 * events of its own category. */
#define CHROME_EVENT_CATEGORY "tracekit"
#define CHROME_MARKER_CATEGORY "tracekit.marker"

/* Follows the name of a thread or a counter, before the id and a parenthesis. */
#define CHROME_LOCATION_SUFFIX " (location "

/* Whether an id or a time may stand without quotes. */
static inline bool trk_chrome_is_number(const char *text)
{
    return (*text == '-' || (*text >= '0' && *text <= '9')) && trk_is_compact_json(text);
}

trk_status trk_chrome_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                           trk_error *err);
trk_status trk_chrome_write(trk_pipeline *pipeline, trk_output *out, trk_error *err);

#endif
