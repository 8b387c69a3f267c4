/* Counts the estimates among the values that stay, for the closing line. */
#include <inttypes.h>

#include "lib/repair/counters.h"

typedef struct {
    trk_stage stage;
    trk_buf *summary;
    uint64_t count;
} estimates_stage;

static trk_status estimates_batch(trk_lane *lane, trk_batch *batch)
{
    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        if (trk_kind(ev) != TRK_EV_METRIC)
            continue;

        uint64_t unused, *typed = trk_fields(batch, ev) + TRK_METRIC_VALUES;
        for (size_t i = trk_plain_samples(trk_event_payload(batch, ev, &unused)); i-- > 0;) {
            *(uint64_t *)lane->results += typed[2 * i] & TRK_VALUE_ESTIMATE && !trk_is_cut(ev);
            typed[2 * i] &= ~(uint64_t)TRK_VALUE_MARKS;
        }
    }
    return TRK_OK;
}

static trk_status estimates_conclude(trk_stage *stage, trk_error *err)
{
    const estimates_stage *s = (estimates_stage *)stage;
    const char *text =
        s->count == 1 ? "metric value is an estimate" : "metric values are estimates";

    (void)err;
    if (s->count && s->summary)
        trk_buf_printf(s->summary, "; %" PRIu64 " %s", s->count, text);
    else if (s->count)
        trk_note(stage->ctx, "%" PRIu64 " %s", s->count, text);
    return TRK_OK;
}

trk_status trk_add_estimate_count(trk_pipeline *pipeline, trk_buf *summary, trk_error *err)
{
    static const trk_reduction sum[] = { { TRK_SUM, 0, sizeof(uint64_t), TRK_NO_TABLE }, { 0 } };
    static const trk_stage_ops ops = { .size = sizeof(estimates_stage),
                                       .results = TRK_RESULTS(estimates_stage, count, sum),
                                       .batch = estimates_batch,
                                       .conclude = estimates_conclude };

    return trk_pipeline_add(pipeline, &ops, &(estimates_stage){ .summary = summary }, err);
}
