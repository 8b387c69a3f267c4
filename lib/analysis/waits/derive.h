/* The properties that follow from the own times and visits of all locations. Each of these is like
 * trk_waits_add_row for one property. */
#ifndef TRK_ANALYSIS_WAITS_DERIVE_H
#define TRK_ANALYSIS_WAITS_DERIVE_H

#include "lib/analysis/waits/waits.h"

typedef bool trk_derivation(const trk_waits *w, uint32_t path, double *values);

trk_derivation trk_derive_time, trk_derive_visits;
trk_derivation trk_derive_idle_threads, trk_derive_limited_parallelism;
trk_derivation trk_derive_overload, trk_derive_single_participant;
trk_derivation trk_derive_underload, trk_derive_bypass, trk_derive_singularity;

#endif
