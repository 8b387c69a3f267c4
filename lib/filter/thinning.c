/* Only a later sample shows that one is not the last. So a survey decides, and leaves a byte for
 * each sample in a side file. */
#include "lib/filter/thinning.h"

#include "lib/io/side_file.h"

typedef struct {
    trk_stage stage;
    trk_thinning thinning;
    trk_side_file file;
} thinning_stage;

/* The samples of one metric on one location. */
typedef struct {
    uint64_t kept_time;
    uint64_t position; /* of the latest in the file */
    bool is_spare;     /* the latest stays only if it is the last */
} series;

typedef struct {
    trk_side_cursor cursor;
    trk_map series_of; /* by metric, or UINT64_MAX for calling contexts: 1 + its position */
    TRK_VEC(series) series;
} thinning_slot;

static bool is_thinned(const trk_thinning *t, const trk_event *ev)
{
    return !trk_is_cut(ev) && (trk_kind(ev) == TRK_EV_METRIC ||
                               (trk_kind(ev) == TRK_EV_CALLING_CONTEXT_SAMPLE && t->thins_samples));
}

static trk_status survey_sample(const trk_lane *lane, const trk_event *ev, uint64_t key)
{
    thinning_stage *t = lane->self;
    thinning_slot *slot = (thinning_slot *)lane->slots + trk_slot(lane, ev);
    uint64_t *number = trk_map_slot_for(&slot->series_of, key);
    bool first = number && !*number;

    if (!number || (first && !trk_vec_push(&slot->series, (series){ 0 })))
        return trk_fail_memory(lane->err);
    if (first)
        *number = slot->series.count;

    series *s = &slot->series.items[*number - 1];
    if (s->is_spare)
        TRK_TRY(trk_side_file_set(&t->file, &slot->cursor, s->position, true, lane->err));
    s->is_spare = !first && ev->time - s->kept_time < t->thinning.interval;
    if (!s->is_spare)
        s->kept_time = ev->time;
    return trk_side_file_put(&t->file, &slot->cursor, trk_location(ev), false, &s->position,
                             lane->err);
}

static trk_status survey_batch(trk_lane *lane, trk_batch *batch)
{
    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++)
        if (is_thinned(&((const thinning_stage *)lane->self)->thinning, ev))
            TRK_TRY(survey_sample(lane, ev,
                                  trk_kind(ev) == TRK_EV_METRIC
                                      ? trk_fields(batch, ev)[TRK_METRIC_REF]
                                      : UINT64_MAX));
    return TRK_OK;
}

static trk_status survey_finish(trk_lane *lane)
{
    thinning_slot *slots = lane->slots;

    for (uint32_t i = 0; i < lane->count; i++)
        TRK_TRY(trk_side_file_finish(&((thinning_stage *)lane->self)->file, &slots[i].cursor,
                                     lane->err));
    return TRK_OK;
}

static void end_slot(void *self)
{
    thinning_slot *slot = self;

    trk_side_cursor_free(&slot->cursor);
    trk_map_free(&slot->series_of);
    trk_vec_free(&slot->series);
}

static trk_status thinning_prepare(trk_stage *stage, trk_error *err)
{
    static const trk_stage_ops survey = { .slot_size = sizeof(thinning_slot),
                                          .batch = survey_batch,
                                          .finish = survey_finish,
                                          .end_slot = end_slot };
    thinning_stage *t = (thinning_stage *)stage;

    TRK_TRY(trk_make_metrics_asynchronous(stage, err));
    TRK_TRY(trk_side_file_open(&t->file, stage->ctx->memory,
                               trk_defs_count(stage->input_defs, TRK_LOCATIONS), err));
    if (!t->thinning.thins_samples && trk_defs_count(stage->input_defs, TRK_METRICS) == 0)
        t->thinning.interval = 0;
    return t->thinning.interval ? trk_pipeline_survey(stage->pipeline, &survey, t, err) : TRK_OK;
}

static trk_status thinning_batch(trk_lane *lane, trk_batch *batch)
{
    thinning_stage *t = lane->self;
    thinning_slot *slots = lane->slots;

    for (trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        uint8_t goes = false;
        if (!trk_is_wide(ev))
            continue;
        if (t->thinning.interval && is_thinned(&t->thinning, ev))
            TRK_TRY(trk_side_file_get(&t->file, &slots[trk_slot(lane, ev)].cursor, trk_location(ev),
                                      &goes, lane->err));
        else if (trk_has_envelope(trk_kind(ev)))
            goes = trk_fields(batch, ev)[TRK_MSG_BYTES] < t->thinning.least_bytes;
        trk_cut_if(ev, goes || trk_event_schema[trk_kind(ev)].classes & t->thinning.classes);
    }
    return TRK_OK;
}

static void thinning_release(trk_stage *stage)
{
    trk_side_file_close(&((thinning_stage *)stage)->file);
}

trk_status trk_add_thinning(trk_filtering *filtering, trk_thinning thinning, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(thinning_stage),
                                       .slot_size = sizeof(thinning_slot),
                                       .prepare = thinning_prepare,
                                       .batch = thinning_batch,
                                       .end_slot = end_slot,
                                       .release = thinning_release };

    trk_may_cut(filtering, TRK_CLASS_METRIC | (thinning.thins_samples ? TRK_CLASS_SAMPLE : 0) |
                               (thinning.least_bytes ? TRK_CLASS_P2P : 0));
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        if (trk_event_schema[kind].classes & thinning.classes)
            filtering->cuts[kind] = TRK_CUTS_ALL;
    return trk_pipeline_add(filtering->pipeline, &ops, &(thinning_stage){ .thinning = thinning },
                            err);
}
