#include "lib/export/viewers.h"

uint64_t trk_marker_end(const uint64_t *marker)
{
    uint64_t time = marker[TRK_MARKER_TIME], duration = marker[TRK_MARKER_DURATION];

    return time + (duration == UINT64_MAX ? 0 : TRK_MIN(duration, ~time));
}

trk_table trk_metric_target(const trk_defs *defs, uint64_t metric, uint64_t *target)
{
    const trk_schema *schema = &trk_def_schema[TRK_DEF_METRIC_INSTANCE];
    const trk_def *def = trk_defs_get(defs, TRK_METRICS, metric);

    if (!def || def->kind != TRK_DEF_METRIC_INSTANCE || def->words[TRK_INSTANCE_TARGET] == TRK_NONE)
        return TRK_NO_TABLE;
    *target = def->words[TRK_INSTANCE_TARGET];
    return trk_walk_table(schema, trk_schema_field(schema, "target"), def->words);
}

void trk_report_viewer_losses(const trk_viewer_losses *lost, trk_context *ctx)
{
    if (lost->unmatched)
        trk_note(ctx, "%llu sends or receives have no partner, and so no arrow",
                 (unsigned long long)lost->unmatched);
    trk_lose(ctx, lost->backward, "arrows that would end before they start");
    trk_lose(ctx, lost->not_finite, "metric values that are not finite");
    trk_lose(ctx, lost->attributes, "attributes of metrics and samples");
}
