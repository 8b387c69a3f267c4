/* The controlled logical clock, after Rabenseifner, and Becker and others (2009).
 *
 * A replay moves each effect forward to its latest cause. The points after it follow, by a shift
 * that fades slowly. Then the points before it rise to meet it, as far as their own effects allow.
 * So a correction spreads over a long time, and the intervals of a process change little. */
#ifndef TRK_CLOCKS_LOGICAL_CLOCK_H
#define TRK_CLOCKS_LOGICAL_CLOCK_H

#include "lib/clocks/causality.h"

/* Moves the time of each point by the line of its process, and then gives it a shift. Points of a
 * process that have the same time get the same shift. Updates c->violations. */
trk_status trk_run_logical_clock(trk_causality *c, trk_error *err);

#endif
