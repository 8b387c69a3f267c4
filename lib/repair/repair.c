#include "lib/repair/stages.h"

static bool may_cut(const trk_repair *repair, bool groups_only)
{
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        if (repair->cuts[kind] != TRK_CUTS_NONE && (!groups_only || trk_is_grouped(kind)))
            return true;
    return false;
}

trk_status trk_add_repair(trk_repair *repair, trk_error *err)
{
    bool loses_tasks = false;

    if (!repair->selection && !may_cut(repair, false))
        return TRK_OK;
    if (repair->selection)
        TRK_TRY(trk_add_isolation(repair, err));
    if (may_cut(repair, true))
        TRK_TRY(trk_add_whole_groups(repair, &loses_tasks, err));
    if (loses_tasks && !repair->raw)
        TRK_TRY(trk_add_dissolution(repair, err));
    if (repair->selection && !repair->raw)
        TRK_TRY(trk_add_shrinking(repair, err));
    return trk_add_sweep(repair, err);
}
