/* --max-size: the search for the least that has to go. */
#ifndef TRK_FILTER_FIT_H
#define TRK_FILTER_FIT_H

#include "lib/filter/duration_bins.h"

/* The last stage of the pipeline keeps the calls from *least_bin on. This sets that so that the
 * output fits the setting "max-size", and adds further stages if no bin is enough. */
trk_status trk_fit_size(trk_filtering *filtering, const trk_duration_bins *bins,
                        unsigned *least_bin, trk_error *err);

#endif
