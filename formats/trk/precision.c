/* --precision: timestamps on a grid from the trace's start, which a block stores in its units. */
#include "formats/trk/trk.h"

typedef struct {
    trk_stage stage;
    uint64_t step;
} rounding;

/* To the nearest point, so no time moves by more than half a step and none overtakes another. */
static uint64_t round_time(uint64_t time, uint64_t start, uint64_t step)
{
    if (time <= start)
        return time;

    uint64_t past = (time - start) % step;
    bool up = past >= step - past && step - past <= UINT64_MAX - time;
    return up ? time + (step - past) : time - past;
}

static trk_status round_batch(trk_lane *lane, trk_batch *batch)
{
    uint64_t start = lane->defs->clock.start, step = ((rounding *)lane->self)->step;

    for (trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        ev->time = round_time(ev->time, start, step);
        if (trk_kind(ev) == TRK_EV_BUFFER_FLUSH)
            *trk_fields(batch, ev) = round_time(*trk_fields(batch, ev), start, step);
    }
    return TRK_OK;
}

trk_status trk_trk_add_rounding(trk_pipeline *pipeline, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(rounding), .batch = round_batch };
    trk_setting precision = trk_settings_last(&pipeline->ctx->settings, "precision");
    uint64_t step;

    if (!trk_decimal_scale(precision.time.amount, pipeline->input->defs->clock.resolution, &step))
        return trk_fail(err, TRK_E_USAGE, "--precision %s: that is more ticks than 64 bits hold",
                        precision.text);
    if (step <= 1)
        return TRK_OK;
    return trk_pipeline_add(pipeline, &ops, &(rounding){ .step = step }, err);
}
