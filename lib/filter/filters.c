#include "lib/filter/filter.h"

extern const trk_filter trk_filter_anonymize, trk_filter_during, trk_filter_kinds,
    trk_filter_locations, trk_filter_prune, trk_filter_regions, trk_filter_shift, trk_filter_size,
    trk_filter_time;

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

static const trk_option repair_options[] = {
    { "raw", NULL, "only cut: repair nothing and renumber nothing", 0 },
    { 0 },
};

const trk_filter trk_filter_repair = { "Repair", repair_options, add_repair };

/* clang-format off */
const trk_filter *const trk_filters[TRK_FILTER_COUNT] = {
    &trk_filter_during,    /* counts the calls of all locations */
    &trk_filter_locations, /* early, so that the files of the others stay closed */
    &trk_filter_time,
    &trk_filter_regions,   /* needs the calls, even if their kind goes */
    &trk_filter_kinds,
    [TRK_SIZE_FILTER] = &trk_filter_size,
    &trk_filter_repair,    /* after all that mark events */
    &trk_filter_shift, &trk_filter_prune, &trk_filter_anonymize,
};
/* clang-format on */

trk_status trk_add_filters(trk_filtering *filtering, unsigned first, unsigned end, trk_error *err)
{
    for (unsigned i = first; i < end; i++) {
        bool wanted = trk_filters[i] == &trk_filter_repair;
        for (const trk_option *option = trk_filters[i]->options; option->name; option++)
            wanted |= trk_settings_get(&filtering->pipeline->ctx->settings, option->name) != NULL;
        if (wanted)
            TRK_TRY(trk_filters[i]->add(filtering, err));
    }
    return TRK_OK;
}
