/* --min-duration, --max-depth and --max-size. */
#include "lib/filter/fit.h"

static trk_status add_size(trk_filtering *filtering, trk_error *err)
{
    trk_pipeline *pipeline = filtering->pipeline;
    const trk_settings *settings = &pipeline->ctx->settings;
    trk_duration_bins bins = { .max_depth = trk_settings_number(settings, "max-depth", UINT64_MAX),
                               .uses_bounds = trk_settings_get(settings, "max-size") };
    const trk_duration_bins *filled;
    unsigned *least_bin;

    if (!trk_decimal_scale(trk_settings_last(settings, "min-duration").time.amount,
                           pipeline->input->defs->clock.resolution, &bins.min_ticks))
        bins.min_ticks = UINT64_MAX;
    if (!bins.uses_bounds && bins.min_ticks == 0 && bins.max_depth == UINT64_MAX)
        return TRK_OK;
    TRK_TRY(trk_repair_so_far(filtering, err));
    TRK_TRY(trk_add_bin_cut(filtering, bins, &filled, &least_bin, err));
    return bins.uses_bounds ? trk_fit_size(filtering, filled, least_bin, err) : TRK_OK;
}

static const trk_option_type size = { trk_size_setting, "a size such as 200M", 0, 0 };

static const trk_option options[] = {
    { "min-duration", "TIME", "remove shorter calls, unless they hold communication",
      &trk_any_duration },
    { "max-depth", "N", "remove calls deeper than N, unless they hold communication",
      &trk_any_number },
    { "max-size", "SIZE", "remove short calls, then samples and messages, until it fits", &size },
    { 0 },
};

const trk_filter trk_filter_size = { "By size", options, add_size };
