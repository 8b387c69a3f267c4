#include "lib/filter/filter.h"

extern const trk_filter trk_filter_anonymize;
extern const trk_filter trk_filter_during;
extern const trk_filter trk_filter_kinds;
extern const trk_filter trk_filter_locations;
extern const trk_filter trk_filter_prune;
extern const trk_filter trk_filter_regions;
extern const trk_filter trk_filter_repair;
extern const trk_filter trk_filter_shift;
extern const trk_filter trk_filter_size;
extern const trk_filter trk_filter_time;

/* clang-format off */
const trk_filter *const trk_filters[] = {
    &trk_filter_during,    /* counts the calls of all locations */
    &trk_filter_locations, /* early, so that the files of the others stay closed */
    &trk_filter_time,
    &trk_filter_regions,   /* needs the calls, even if their kind goes */
    &trk_filter_kinds,
    &trk_filter_size,      /* tries out all that follow */
    &trk_filter_repair,    /* after all that mark events */
    &trk_filter_shift, &trk_filter_prune, &trk_filter_anonymize,
    NULL,
};
/* clang-format on */
