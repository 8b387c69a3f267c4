/* The surveys that find out when the events of an input take place. */
#include "lib/pipeline/plan.h"

static trk_status note_first(trk_lane *lane, trk_batch *batch)
{
    ((trk_extent *)lane->results)->first = batch->events[0].time;
    return TRK_END;
}

/* A slot is the time of its location's last event so far. */
static trk_status note_last(trk_lane *lane, trk_batch *batch)
{
    uint64_t *times = lane->slots;

    for (size_t i = lane->count == 1 ? batch->count - 1 : 0; i < batch->count; i++)
        times[trk_slot(lane, &batch->events[i])] = batch->events[i].time;
    return TRK_OK;
}

static trk_status finish_last(trk_lane *lane)
{
    const uint64_t *times = lane->slots;
    trk_extent *own = lane->results;

    for (uint32_t slot = 0; slot < lane->count; slot++)
        own->last = TRK_MAX(own->last, times[slot]);
    return TRK_OK;
}

static trk_status note_all(trk_lane *lane, trk_batch *batch)
{
    trk_extent *own = lane->results;
    uint64_t latest = own->latest;

    for (size_t i = 0; i < batch->count; i++)
        latest = TRK_MAX(latest, batch->events[i].time);
    own->latest = latest;
    own->events += batch->count;
    return TRK_OK;
}

trk_status trk_pipeline_measure(trk_pipeline *pipeline, trk_extent_part part, trk_error *err)
{
    static const trk_reduction reductions[TRK_EXTENT_PARTS][3] = {
        [TRK_FIRST_EVENT] = { TRK_REDUCE(TRK_MINIMUM, trk_extent, first) },
        [TRK_LAST_EVENT] = { TRK_REDUCE(TRK_MAXIMUM, trk_extent, last) },
        [TRK_ALL_EVENTS] = { TRK_REDUCE(TRK_MAXIMUM, trk_extent, latest),
                             TRK_REDUCE(TRK_SUM, trk_extent, events) },
    };
    static const trk_stage_ops consumers[TRK_EXTENT_PARTS] = {
        [TRK_FIRST_EVENT] = { .order = TRK_BY_LANE, .batch = note_first },
        [TRK_LAST_EVENT] = { .slot_size = sizeof(uint64_t),
                             .batch = note_last,
                             .finish = finish_last },
        [TRK_ALL_EVENTS] = { .order = TRK_BY_LANE, .batch = note_all },
    };
    trk_stage_ops consumer = consumers[part];
    trk_pass pass = TRK_SURVEY;

    /* These may add an input, and it is the last one that keeps the extent. */
    TRK_TRY(trk_plan_rereading(pipeline, err));
    TRK_TRY(trk_pipeline_arrange(pipeline, consumer.order, err));

    trk_input *input = pipeline->input;
    consumer.results = (trk_results)TRK_RESULTS(trk_input, extent, reductions[part]);
    pass.last_events_only = part == TRK_LAST_EVENT;
    if (part == TRK_LAST_EVENT && input->index)
        input->extent.last = input->index->profile.last;
    else if (!input->extent.known[part])
        TRK_TRY(trk_pipeline_pass(pipeline, pass, &consumer, input, err));
    input->extent.known[part] = true;
    return TRK_OK;
}
