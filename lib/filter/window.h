/* A window of time. Calls, forks and thread teams that are open at its start are opened again
 * there, and those that are open at its end are closed there. */
#ifndef TRK_FILTER_WINDOW_H
#define TRK_FILTER_WINDOW_H

#include "lib/filter/filter.h"

/* Timestamps in ticks. It holds `from` but not `to`; 0 and UINT64_MAX leave an end open. */
typedef struct {
    uint64_t from, to;
} trk_window;

/* A point in time as a user types it: 1.5s, 10%, -2s, -10% or @TICKS. */
typedef struct {
    enum { TRK_IN_SECONDS, TRK_IN_PERCENT, TRK_IN_TICKS } unit;
    bool from_end;
    trk_decimal amount;
} trk_moment;

/* Reads one at *text and moves past it. */
bool trk_parse_moment(const char **text, trk_moment *moment);

/* Its timestamp, at most UINT64_MAX. last_event matters for percent and from the end only. */
uint64_t trk_moment_ticks(trk_moment moment, const trk_clock *clock, uint64_t last_event);

/* Surveys the trace for filtering->last_event, if --time needs that and it is not known yet. A
 * filter that drops locations calls this first, so that the window does not depend on them. */
trk_status trk_measure_for_time(trk_filtering *filtering, trk_error *err);

/* The window that the values of --time have in common, which is open at both ends without any. */
trk_status trk_read_time(trk_filtering *filtering, trk_window *window, trk_error *err);

/* Adds the stage for a window that is not empty, anywhere before the repair. `option` names the
 * cause in messages, as in "--time", and has to outlive the pipeline. */
trk_status trk_window_add(trk_filtering *filtering, trk_window window, const char *option,
                          trk_error *err);

#endif
