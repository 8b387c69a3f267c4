/* A window of time. Calls, forks and thread teams that are open at its start are opened again
 * there, and those that are open at its end are closed there. */
#ifndef TRK_FILTER_WINDOW_H
#define TRK_FILTER_WINDOW_H

#include "lib/filter/filter.h"
#include "lib/filter/open_calls.h"
#include "lib/repair/counters.h"

/* Timestamps in ticks. It holds `from` but not `to`; 0 and UINT64_MAX leave an end open. */
typedef struct {
    uint64_t from, to;
} trk_window;

/* The type of --time, FROM:TO. A negative time counts from the trace's end. */
extern const trk_option_type trk_time_range;

/* Surveys the trace for filtering->extent, if --time needs that and it is not known yet. A
 * filter that drops locations calls this first, so that the window does not depend on them. */
trk_status trk_measure_for_time(trk_filtering *filtering, trk_error *err);

/* The window that the values of --time have in common, which is open at both ends without any. */
trk_status trk_read_time(trk_filtering *filtering, trk_window *window, trk_error *err);

/* Surveys the trace for the window that a value of --during names. */
trk_status trk_read_during(trk_pipeline *pipeline, const char *text, trk_window *window,
                           trk_error *err);

/* Adds the stage for a window that is not empty, anywhere before the repair. `option` names the
 * cause in messages, as in "--time", and has to outlive the pipeline. */
trk_status trk_window_add(trk_filtering *filtering, trk_window window, const char *option,
                          trk_error *err);

/* The same for a window on each location. It copies the array. */
trk_status trk_own_windows_add(trk_filtering *filtering, const trk_own_window *windows,
                               trk_error *err);

/* For both stages. The first follows a wide event before the window's end. Both put an event from
 * outside the window into the batch if the repair needs it. */
void trk_follow_wide(const trk_defs *defs, trk_open_calls *calls, trk_batch *batch,
                     const trk_event *ev, bool before);
void trk_pass_outside(const trk_open_calls *calls, trk_batch *batch, trk_event ev);

#endif
