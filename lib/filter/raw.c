/* The place of the repair among the filters, and the option that turns it off. */
#include "lib/filter/filter.h"

static trk_status add_repair(trk_filtering *filtering, trk_error *err)
{
    trk_repair repair = { .pipeline = filtering->pipeline,
                          .summary = filtering->summary,
                          .cuts = filtering->cuts,
                          .selection = filtering->selection,
                          .windowed = filtering->windowed,
                          .raw = trk_settings_get(&filtering->pipeline->ctx->settings, "raw") };

    return trk_add_repair(&repair, err);
}

static const trk_option options[] = {
    { "raw", NULL, "only cut: repair nothing and renumber nothing", 0 },
    { 0 },
};

const trk_filter trk_filter_repair = { "Repair", options, add_repair };
