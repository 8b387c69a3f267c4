#include "lib/filter/filter.h"

const trk_filter *const trk_filters[] = {
    NULL,
};
