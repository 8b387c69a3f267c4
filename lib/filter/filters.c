#include "lib/filter/filter.h"

extern const trk_filter trk_filter_locations, trk_filter_time, trk_filter_kinds, trk_filter_repair;

const trk_filter *const trk_filters[] = {
    &trk_filter_locations, &trk_filter_time, &trk_filter_kinds, &trk_filter_repair, NULL,
};
