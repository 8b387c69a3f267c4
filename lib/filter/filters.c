#include "lib/filter/filter.h"

#include "lib/repair/counters.h"

extern const trk_filter trk_filter_anonymize, trk_filter_during, trk_filter_fix_clocks,
    trk_filter_kinds, trk_filter_locations, trk_filter_prune, trk_filter_regions, trk_filter_rename,
    trk_filter_renumber, trk_filter_shift, trk_filter_size, trk_filter_time, trk_filter_where;

static trk_status repair_cuts(trk_filtering *filtering, bool interim, trk_error *err)
{
    trk_repair repair = { .pipeline = filtering->pipeline,
                          .summary = filtering->summary,
                          .cuts = filtering->cuts,
                          .selection = filtering->selection,
                          .windowed = filtering->windowed,
                          .lacks_groups = filtering->lacks_groups,
                          .raw = trk_settings_get(&filtering->pipeline->ctx->settings, "raw"),
                          .interim = interim,
                          .last = filtering->repaired };

    TRK_TRY(trk_add_repair(&repair, err));
    memset(filtering->cuts, 0, sizeof filtering->cuts);
    filtering->selection = NULL;
    filtering->windowed = false;
    filtering->has_estimates |= repair.estimates;
    filtering->repaired = repair.last;
    return TRK_OK;
}

trk_status trk_repair_so_far(trk_filtering *filtering, trk_error *err)
{
    return repair_cuts(filtering, true, err);
}

trk_status trk_count_estimates(trk_filtering *filtering, trk_error *err)
{
    bool wanted = filtering->has_estimates;

    filtering->has_estimates = false;
    return wanted ? trk_add_estimate_count(filtering->pipeline, filtering->summary, err) : TRK_OK;
}

static trk_status add_repair(trk_filtering *filtering, trk_error *err)
{
    TRK_TRY(repair_cuts(filtering, false, err));
    return trk_count_estimates(filtering, err);
}

static const trk_option repair_options[] = {
    { "raw", NULL, "only cut: repair nothing and renumber nothing", 0 },
    { 0 },
};

const trk_filter trk_filter_repair = { "Repair", repair_options, add_repair };

/* clang-format off */
const trk_filter *const trk_filters[TRK_FILTER_COUNT] = {
    &trk_filter_fix_clocks, /* needs all messages, and the others go by its times */
    &trk_filter_during,    /* counts the calls of all locations */
    &trk_filter_locations, /* early, so that the files of the others stay closed */
    &trk_filter_time,
    &trk_filter_regions,   /* needs the calls, even if their kind goes */
    &trk_filter_where,     /* likewise */
    &trk_filter_kinds,
    [TRK_SIZE_FILTER] = &trk_filter_size,
    &trk_filter_repair,    /* after all that mark events */
    &trk_filter_shift, &trk_filter_rename, &trk_filter_prune, &trk_filter_anonymize,
    &trk_filter_renumber,  /* last, since the others go by the ids of the input */
};
/* clang-format on */

trk_status trk_add_filters(trk_filtering *filtering, unsigned first, unsigned end, trk_error *err)
{
    for (unsigned i = first; i < end; i++) {
        bool wanted =
            trk_filters[i] == &trk_filter_repair || trk_filters[i] == &trk_filter_renumber;
        for (const trk_option *option = trk_filters[i]->options; option->name; option++)
            wanted |= trk_settings_get(&filtering->pipeline->ctx->settings, option->name) != NULL;
        if (wanted)
            TRK_TRY(trk_filters[i]->add(filtering, err));
    }
    return TRK_OK;
}
