/* --fix-clocks as a filter. */
#include "lib/clocks/correction.h"
#include "lib/filter/filter.h"

static trk_status add_correction(trk_filtering *filtering, trk_error *err)
{
    return trk_add_clock_correction(filtering->pipeline, err);
}

static const trk_option options[] = { TRK_FIX_CLOCKS_OPTION, { 0 } };

const trk_filter trk_filter_fix_clocks = { "Clocks", options, add_correction };
