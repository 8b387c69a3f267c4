#include "lib/calls/synthetic.h"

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

void trk_take_entries(trk_batch *batch, trk_batch *old)
{
    trk_batch spare = *old;

    old->events = batch->events;
    old->count = batch->count;
    old->capacity = batch->capacity;
    batch->events = spare.events;
    batch->count = 0;
    batch->capacity = spare.capacity;
}

void trk_hold_back(trk_batch *batch, size_t first, trk_batch *held)
{
    for (size_t i = first; i < batch->count; i++)
        trk_batch_copy(held, batch, &batch->events[i]);
    batch->count = first;
}

void trk_resume_held(trk_batch *batch, trk_batch *held)
{
    if (held->count) {
        trk_hold_back(batch, 0, held);
        trk_batch_swap(batch, held);
        trk_batch_clear(held);
    }
}

static void repeat_metrics(trk_site site)
{
    const trk_batch *metrics = &site.activity->metrics;

    for (size_t i = 0; i < metrics->count; i++) {
        trk_event ev = metrics->events[i];
        ev.time = site.time;
        trk_batch_copy(site.batch, metrics, &ev);
    }
}

void trk_make_enter(trk_site site, const trk_frame *frame, uint64_t unwind_distance)
{
    if (frame->implied)
        return;
    repeat_metrics(site);
    if (frame->context == TRK_NONE)
        trk_batch_add_call(site.batch, site.time, site.location, TRK_EV_ENTER, frame->region);
    else
        trk_batch_emit(site.batch, site.time, site.location, TRK_EV_CALLING_CONTEXT_ENTER,
                       frame->context, unwind_distance);
}

void trk_make_leave(trk_site site, const trk_frame *frame)
{
    if (frame->implied)
        return;
    repeat_metrics(site);
    if (frame->context == TRK_NONE)
        trk_batch_add_call(site.batch, site.time, site.location, TRK_EV_LEAVE, frame->region);
    else
        trk_batch_emit(site.batch, site.time, site.location, TRK_EV_CALLING_CONTEXT_LEAVE,
                       frame->context);
}

void trk_limit_unwinding(const trk_stack *stack, trk_step step, uint64_t *fields, size_t frames)
{
    size_t depth = trk_stack_depth(stack);

    if (fields[TRK_UNWIND_DISTANCE] != UINT32_MAX && frames < depth - step.opened_count)
        fields[TRK_UNWIND_DISTANCE] = depth - frames + 1;
}
