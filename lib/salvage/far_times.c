/* Removes the events that the check calls far from the rest. Later stages mend what they leave. */
#include "lib/analysis/check/far_times.h"

#include "lib/salvage/salvage.h"

enum { PERIOD_WORDS = sizeof(trk_period) / sizeof(uint64_t) };

typedef struct {
    trk_u64_vec periods;
} findings;

typedef struct {
    trk_stage stage;
    findings found;
    trk_period run;
} far_stage;

static trk_status survey_batch(trk_lane *lane, trk_batch *batch)
{
    uint64_t day = trk_day(&lane->defs->clock);
    bool ok = true;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++)
        ok &= trk_add_period(lane->state,
                             (trk_period){ ev->time, ev->time, !trk_is_gap(ev), trk_location(ev) },
                             day);
    return trk_lane_status(lane, !ok);
}

static trk_status survey_finish(trk_lane *lane)
{
    const trk_periods *periods = lane->state;
    trk_u64_vec *words = &((findings *)lane->results)->periods;

    if (!trk_vec_reserve(words, periods->count * PERIOD_WORDS))
        return trk_fail_memory(lane->err);
    if (periods->count)
        memcpy(words->items, periods->items, periods->count * sizeof(trk_period));
    words->count = periods->count * PERIOD_WORDS;
    return TRK_OK;
}

static void survey_end(trk_lane *lane)
{
    trk_vec_free((trk_periods *)lane->state);
}

static trk_status far_prepare(trk_stage *stage, trk_error *err)
{
    static const trk_reduction all[] = { TRK_REDUCE(TRK_CONCATENATION, findings, periods), { 0 } };
    static const trk_stage_ops survey = { .lane_size = sizeof(trk_periods),
                                          .results = TRK_RESULTS(far_stage, found, all),
                                          .batch = survey_batch,
                                          .finish = survey_finish,
                                          .end = survey_end };
    far_stage *far = (far_stage *)stage;

    TRK_TRY(trk_pipeline_survey(stage->pipeline, &survey, far, err));

    trk_period *periods = (trk_period *)far->found.periods.items;
    size_t count = far->found.periods.count / PERIOD_WORDS;
    far->run = trk_find_run(periods, count, trk_day(&stage->input_defs->clock));
    if (far->run.last == UINT64_MAX && far->run.first == 0)
        return TRK_END;
    for (size_t i = 0, notes = 0; i < count && notes < TRK_MOST_DAMAGE_NOTES; i++) {
        trk_far_text text = trk_describe_far(periods[i], far->run, &stage->input_defs->clock);
        notes += *text.text != '\0';
        if (*text.text)
            trk_note(stage->ctx, "damage on location %llu: %s",
                     (unsigned long long)trk_location_id(stage->input_defs,
                                                         (uint32_t)periods[i].location),
                     text.text);
    }
    TRK_TRY(trk_stage_copy_defs(stage, err));
    if (periods[0].first < far->run.first)
        trk_clock_move_start(&stage->defs->clock, far->run.first);
    return TRK_OK;
}

static trk_status far_batch(trk_lane *lane, trk_batch *batch)
{
    trk_period run = ((const far_stage *)lane->self)->run;
    size_t kept = 0;

    for (size_t i = 0; i < batch->count; i++) {
        trk_event ev = batch->events[i];
        ev.time = TRK_CLAMP(ev.time, run.first, run.last);
        if (ev.time == batch->events[i].time || trk_is_gap(&ev))
            batch->events[kept++] = ev;
    }
    lane->lost += batch->count - kept;
    batch->count = kept;
    return TRK_OK;
}

static void far_release(trk_stage *stage)
{
    trk_vec_free(&((far_stage *)stage)->found.periods);
}

trk_status trk_salvage_far_times(trk_pipeline *pipeline, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(far_stage),
                                       .prepare = far_prepare,
                                       .batch = far_batch,
                                       .release = far_release,
                                       .loss = "events with timestamps far outside the rest" };

    return trk_pipeline_add(pipeline, &ops, NULL, err);
}
