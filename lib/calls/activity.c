#include "lib/calls/activity.h"

void trk_note_strict_metric(trk_batch *metrics, const trk_defs *defs, const trk_batch *batch,
                            const trk_event *ev)
{
    uint64_t unused;
    trk_payload payload = trk_event_payload(batch, ev, &unused);

    if (trk_occurrence(defs, batch, ev) != TRK_OCCURRENCE_SYNCHRONOUS_STRICT)
        return;
    for (size_t i = 0; i < metrics->count; i++) {
        uint64_t *last = trk_fields(metrics, &metrics->events[i]);
        if (last[TRK_METRIC_REF] != payload.fields[TRK_METRIC_REF])
            continue;
        if (trk_event_payload(metrics, &metrics->events[i], &unused).field_words ==
            payload.field_words)
            memcpy(last, payload.fields, payload.field_words * sizeof *last);
        return;
    }
    payload.attribute_count = 0;
    trk_batch_add(metrics, ev->time, trk_location(ev), TRK_EV_METRIC, payload);
    if (trk_is_cut(ev) && !metrics->failed)
        trk_cut(&metrics->events[metrics->count - 1]);
}

void trk_activity_free(trk_activity *activity)
{
    trk_stack_free(&activity->stack);
    trk_batch_free(&activity->metrics);
}
