#include "lib/calls/synthetic.h"

void trk_activity_sample(trk_activity *activity, const trk_defs *defs, const trk_batch *batch,
                         const trk_event *ev)
{
    activity->defs = defs;
    if (activity->leaves_blanks ||
        trk_occurrence(defs, batch, ev) == TRK_OCCURRENCE_SYNCHRONOUS_STRICT)
        trk_keep_last_sample(&activity->metrics, defs, batch, ev);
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

static void repeat_sample(trk_site site, trk_event ev, uint64_t marks)
{
    ev.time = site.time;
    trk_batch_copy(site.batch, &site.activity->metrics, &ev);
    if (site.batch->failed)
        return;

    const trk_event *made = &site.batch->events[site.batch->count - 1];
    if (site.activity->leaves_blanks)
        trk_mark_values(site.batch, made, marks);
    else
        trk_clear_amounts(site.activity->defs, site.batch, made);
}

static void make_call_samples(trk_site site)
{
    const trk_batch *last = &site.activity->metrics;

    for (size_t i = 0; i < last->count; i++)
        if (trk_occurrence(site.activity->defs, last, &last->events[i]) <=
            TRK_OCCURRENCE_SYNCHRONOUS)
            repeat_sample(site, last->events[i], TRK_VALUE_BLANK);
}

void trk_make_edge_samples(trk_site site, bool has_calls)
{
    const trk_batch *last = &site.activity->metrics;
    const trk_defs *defs = site.activity->defs;

    for (size_t i = 0; site.activity->leaves_blanks && i < last->count; i++) {
        const trk_def *class = trk_sample_class(defs, last, &last->events[i]);
        uint64_t occurrence = class->words[TRK_METRIC_CLASS_OCCURRENCE];
        if (occurrence > TRK_OCCURRENCE_SYNCHRONOUS)
            repeat_sample(site, last->events[i], TRK_VALUE_BLANK);
        else if (!has_calls && (occurrence == TRK_OCCURRENCE_SYNCHRONOUS ||
                                trk_class_meanings(defs, class) & TRK_AMOUNTS))
            repeat_sample(site, last->events[i], TRK_VALUE_BLANK | TRK_VALUE_LONE);
    }
}

void trk_make_enter(trk_site site, const trk_frame *frame, uint64_t unwind_distance)
{
    if (frame->implied)
        return;
    make_call_samples(site);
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
    make_call_samples(site);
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
