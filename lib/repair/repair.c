#include "lib/repair/counters.h"
#include "lib/repair/launches.h"
#include "lib/repair/stages.h"

static bool may_cut(const trk_repair *repair, bool groups_only)
{
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        if (repair->cuts[kind] != TRK_CUTS_NONE && (!groups_only || trk_is_grouped(kind)))
            return true;
    return false;
}

static bool has_amounts(const trk_defs *defs)
{
    for (uint32_t member = 0; member < trk_defs_count(defs, TRK_METRIC_MEMBERS); member++)
        if (trk_member_meaning(defs, member) & TRK_AMOUNTS)
            return true;
    return false;
}

static bool has_strict_metrics(const trk_defs *defs)
{
    for (uint32_t metric = 0; metric < trk_defs_count(defs, TRK_METRICS); metric++) {
        const trk_def *class = trk_metric_class(defs, metric);
        if (class && class->words[TRK_METRIC_CLASS_OCCURRENCE] == TRK_OCCURRENCE_SYNCHRONOUS_STRICT)
            return true;
    }
    return false;
}

trk_status trk_add_repair(trk_repair *repair, trk_error *err)
{
    bool loses_tasks = false;

    if (!repair->selection && !may_cut(repair, false))
        return TRK_OK;
    if (!repair->raw)
        TRK_TRY(trk_add_launch_repair(repair, err));
    if (repair->selection)
        TRK_TRY(trk_add_isolation(repair, err));
    if (may_cut(repair, true))
        TRK_TRY(trk_add_whole_groups(repair, &loses_tasks, err));
    /* Salvage has no closing line to which estimates could be added. */
    repair->estimates = loses_tasks && !repair->raw && repair->summary &&
                        repair->cuts[TRK_EV_METRIC] != TRK_CUTS_ALL &&
                        has_strict_metrics(repair->pipeline->input->defs);
    if (loses_tasks && !repair->raw)
        TRK_TRY(trk_add_dissolution(repair, err));
    if (repair->selection && !repair->raw)
        TRK_TRY(trk_add_shrinking(repair, err));

    bool loses_samples = repair->cuts[TRK_EV_METRIC] == TRK_CUTS_SOME;
    if (!repair->raw && repair->cuts[TRK_EV_METRIC] != TRK_CUTS_ALL)
        TRK_TRY(trk_add_metric_binding(repair, &loses_samples, err));
    if (repair->estimates ||
        (loses_samples && !repair->raw && has_amounts(repair->pipeline->input->defs)))
        TRK_TRY(trk_add_carried_amounts(repair->pipeline, err));
    return trk_add_sweep(repair, err);
}
