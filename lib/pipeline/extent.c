/* The surveys that find out when the events of an input take place. */
#include "lib/pipeline/plan.h"

typedef struct {
    uint64_t first, last, events;
} findings;

typedef struct {
    findings found;
} measuring;

static const trk_reduction reductions[] = {
    TRK_REDUCE(TRK_MINIMUM, findings, first),
    TRK_REDUCE(TRK_MAXIMUM, findings, last),
    TRK_REDUCE(TRK_SUM, findings, events),
    { 0 },
};

static trk_status note_first(trk_lane *lane, trk_batch *batch)
{
    ((findings *)lane->results)->first = batch->events[0].time;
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
    findings *own = lane->results;

    for (uint32_t slot = 0; slot < lane->count; slot++)
        own->last = TRK_MAX(own->last, times[slot]);
    return TRK_OK;
}

static trk_status note_all(trk_lane *lane, trk_batch *batch)
{
    findings *own = lane->results;
    uint64_t latest = own->last;

    for (size_t i = 0; i < batch->count; i++)
        latest = TRK_MAX(latest, batch->events[i].time);
    own->last = latest;
    own->events += batch->count;
    return TRK_OK;
}

trk_status trk_pipeline_measure(trk_pipeline *pipeline, trk_extent_part part, trk_error *err)
{
    static const trk_stage_ops consumers[TRK_EXTENT_PARTS] = {
        [TRK_FIRST_EVENT] = { .batch = note_first },
        [TRK_LAST_EVENT] = { .slot_size = sizeof(uint64_t),
                             .batch = note_last,
                             .finish = finish_last },
        [TRK_ALL_EVENTS] = { .batch = note_all },
    };
    trk_stage_ops consumer = consumers[part];
    trk_pass pass = TRK_SURVEY;
    measuring m = { 0 };

    TRK_TRY(trk_plan_rereading(pipeline, err));
    if (part != TRK_LAST_EVENT)
        TRK_TRY(trk_pipeline_arrange(pipeline, TRK_BY_LANE, err));

    trk_input *input = pipeline->input;
    if (input->extent.known[part])
        return TRK_OK;
    consumer.results = (trk_results)TRK_RESULTS(measuring, found, reductions);
    pass.last_events_only = part == TRK_LAST_EVENT;
    if (part == TRK_LAST_EVENT && input->index)
        m.found.last = input->index->profile.last;
    else
        TRK_TRY(trk_pipeline_pass(pipeline, pass, &consumer, &m, err));

    input->extent.known[part] = true;
    if (part == TRK_FIRST_EVENT) {
        input->extent.first = m.found.first;
    } else if (part == TRK_LAST_EVENT) {
        input->extent.last = m.found.last;
    } else {
        input->extent.latest = m.found.last;
        input->extent.events = m.found.events;
    }
    return TRK_OK;
}
