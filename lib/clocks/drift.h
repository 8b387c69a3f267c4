/* Estimates the offset and the drift of each process's clock.
 *
 * A message arrives after it is sent. So the messages between two processes bound the difference of
 * their clocks from above and from below, and the estimate is the line in the middle. The ends of a
 * barrier, which are nearly simultaneous, give such a line too. The most precise lines that connect
 * the processes decide. All times are ticks since the trace's first event. */
#ifndef TRK_CLOCKS_DRIFT_H
#define TRK_CLOCKS_DRIFT_H

#include <math.h>

#include "lib/base/map.h"
#include "lib/base/vec.h"

/* What has to be added to a clock. A zeroed one changes nothing. */
typedef struct {
    int64_t origin, offset; /* the offset holds at that time */
    double drift;
} trk_clock_line;

static inline int64_t trk_line_time(const trk_clock_line *line, int64_t time)
{
    return time + line->offset + llrint(line->drift * (double)(time - line->origin));
}

typedef struct {
    uint32_t process;
    int64_t time;
} trk_clock_reading;

/* The caller sets the first three members and zeroes the rest. */
typedef struct {
    uint32_t processes;
    uint64_t resolution;
    trk_clock_line *lines; /* by process; the origin of each is a time within its run */
    TRK_VEC(struct trk_clock_link) links;
    trk_map link_of;
    uint8_t *degrees;
    bool failed; /* running out of memory sticks */
} trk_drift;

void trk_drift_message(trk_drift *d, trk_clock_reading send, trk_clock_reading receive);

/* Takes two moments that are about `doubt` ticks apart at most. a has the lower process. */
void trk_drift_coincidence(trk_drift *d, trk_clock_reading a, trk_clock_reading b, int64_t doubt);

/* Fills in the lines. Of the processes that are connected, the first keeps its clock. */
void trk_drift_estimate(trk_drift *d);

/* Frees all but the lines. */
void trk_drift_free(trk_drift *d);

#endif
