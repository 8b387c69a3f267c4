/* A synchronous metric stays or goes with the enter, leave or sample that it precedes. */
#include "lib/calls/synthetic.h"
#include "lib/repair/stages.h"

static bool is_synchronous(const trk_def *class)
{
    return class && class->kind == TRK_DEF_METRIC_CLASS &&
           class->words[TRK_METRIC_CLASS_OCCURRENCE] != TRK_OCCURRENCE_ASYNCHRONOUS;
}

/* The first of the metrics that stand directly before the position `end`, at the time and on the
 * location of `ev`. */
static size_t first_metric(const trk_batch *batch, size_t end, const trk_event *ev)
{
    for (; end > 0; end--) {
        const trk_event *before = &batch->events[end - 1];
        if (trk_kind(before) != TRK_EV_METRIC || before->time != ev->time ||
            trk_location(before) != trk_location(ev))
            break;
    }
    return end;
}

/* Holds back the metrics at the end of a batch, since their call may start the next one. */
static trk_status bind_batch(trk_lane *lane, trk_batch *batch)
{
    const trk_defs *defs = lane->defs;

    trk_resume_held(batch, lane->spare);
    for (size_t i = 0; i < batch->count; i++) {
        const trk_event *call = &batch->events[i];
        if (!(trk_event_schema[trk_kind(call)].classes & TRK_CLASS_REGION))
            continue;
        for (size_t k = first_metric(batch, i, call); k < i; k++) {
            trk_event *metric = &batch->events[k];
            if (!is_synchronous(trk_metric_class(defs, trk_fields(batch, metric)[TRK_METRIC_REF])))
                continue;
            if (trk_is_cut(call))
                trk_cut_to_repair(lane, metric);
            else
                trk_uncut(metric);
        }
    }

    size_t first = first_metric(batch, batch->count, &batch->events[batch->count - 1]);
    trk_hold_back(batch, first, lane->spare);
    return TRK_OK;
}

static trk_status bind_flush(trk_lane *lane, trk_batch *batch)
{
    trk_batch_swap(batch, lane->spare);
    return TRK_END;
}

trk_status trk_make_metrics_asynchronous(trk_stage *stage, trk_error *err)
{
    TRK_TRY(trk_stage_copy_defs(stage, err));
    for (size_t i = 0; i < stage->defs->tables[TRK_METRICS].count; i++) {
        const trk_def *class = &stage->defs->tables[TRK_METRICS].items[i];
        if (is_synchronous(class))
            class->words[TRK_METRIC_CLASS_OCCURRENCE] = TRK_OCCURRENCE_ASYNCHRONOUS;
    }
    return TRK_OK;
}

static bool has_synchronous_metrics(const trk_defs *defs)
{
    for (size_t i = 0; i < defs->tables[TRK_METRICS].count; i++)
        if (is_synchronous(&defs->tables[TRK_METRICS].items[i]))
            return true;
    return false;
}

trk_status trk_add_metric_binding(trk_repair *repair, bool *loses_samples, trk_error *err)
{
    /* In this order the events of a location at one instant are next to each other. */
    static const trk_stage_ops binding = { .order = TRK_BY_PROCESS,
                                           .size = sizeof(trk_repair_stage),
                                           .results = TRK_REPAIR_RESULTS,
                                           .batch = bind_batch,
                                           .flush = bind_flush };
    static const trk_stage_ops unbinding = { .size = sizeof(trk_stage),
                                             .prepare = trk_make_metrics_asynchronous };
    const trk_defs *defs = repair->pipeline->input->defs;
    const trk_cuts *cuts = repair->cuts;
    bool contexts = trk_defs_count(defs, TRK_CALLING_CONTEXTS) > 0;

    if (!has_synchronous_metrics(defs))
        return TRK_OK;
    if (cuts[contexts ? TRK_EV_CALLING_CONTEXT_ENTER : TRK_EV_ENTER] == TRK_CUTS_ALL)
        return trk_pipeline_add(repair->pipeline, &unbinding, NULL, err);
    if (!cuts[TRK_EV_ENTER] && !cuts[TRK_EV_METRIC] && !cuts[TRK_EV_CALLING_CONTEXT_ENTER] &&
        !cuts[TRK_EV_CALLING_CONTEXT_SAMPLE])
        return TRK_OK;
    *loses_samples = true;
    return trk_add_repair_stage(repair, &binding, &(trk_repair_stage){ .before = NULL }, err);
}
