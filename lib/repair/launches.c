/* A survey finds the launches and the work that have no partner any more, and puts them into the
 * group table. The serial number of one is twice its ordinal on its location, plus 1 for a copy;
 * kernels and copies are counted apart, and marked events do not count.
 *
 * A window does not read what lies before it, so it cannot see how much work is queued at its
 * start. That shows once the stream has run empty: the backlog is as long as the number of pieces
 * of work that found no launch until then. If a stream with a backlog never runs empty, its pairs
 * are unknown, and all its work is unpaired. */
#include "lib/repair/launches.h"

#include "lib/match/launches.h"
#include "lib/model/enums.h"
#include "lib/order/group_table.h"

/* A stream that rests for this part of a second has nothing queued. */
enum { REST = 10000 };

typedef struct {
    trk_stage stage;
    bool of_window, windowed;
    uint64_t from;
    trk_gpu_tables gpus;
    uint64_t attribute;
    bool keeps_pairs; /* the survey's result: some launch and its work both stay */
} launch_stage;

/* The arrays are for kernels and for copies. */
typedef struct {
    uint64_t counts[2];
    trk_group_cursor cursors[2];

    /* Of a stream in a window, until it has run empty. */
    uint64_t backlog[2], idle_since;
    bool mispairs[2]; /* work of the backlog would take a launch */
    bool busy, ran_empty;
} slot;

typedef struct {
    trk_spill spill;
    trk_launches launches;
    trk_group_writer writer;
    uint32_t unsettled; /* the streams that have had work and have not run empty */
    uint32_t in_doubt;  /* those that have not run empty, with or without work */
} survey_lane;

/* Whether an event begins a launch or work, and if so, whether that is a copy. */
static bool begins(const trk_gpu_tables *gpus, const trk_batch *batch, const trk_event *ev,
                   bool *copies)
{
    trk_event_kind kind = trk_kind(ev);
    bool on_stream = trk_is_stream(gpus, trk_location(ev));

    *copies = true;
    if (kind != TRK_EV_ENTER)
        return on_stream && (kind == TRK_EV_RMA_PUT || kind == TRK_EV_RMA_GET);

    trk_gpu_meaning meaning = trk_gpu_meaning_of(gpus, trk_region(batch, ev));
    *copies = on_stream ? meaning.work == TRK_WORK_COPIES : meaning.call == TRK_CALL_COPIES;
    return *copies || (on_stream ? meaning.work != 0 : meaning.call == TRK_CALL_LAUNCHES);
}

static void unpair(const trk_lane *lane, uint32_t location, uint64_t serial)
{
    survey_lane *own = lane->state;

    TRK_SPILL_TRY(&own->spill,
                  trk_group_table_add(((launch_stage *)lane->self)->stage.groups, &own->writer,
                                      location, serial, 1, &own->spill.error));
}

/* The user word of a marked event. */
#define GONE UINT64_MAX

static void follow_cuts(const trk_lane *lane, const trk_gpu_step *step)
{
    bool launch_stays = step->launch.user != GONE, work_stays = step->work.user != GONE;
    const trk_launch_end *end = launch_stays ? &step->launch : &step->work;

    *(bool *)lane->results |= launch_stays && work_stays;
    if (launch_stays != work_stays)
        unpair(lane, end->location, end->user);
}

static void settle(const trk_lane *lane, uint32_t stream, bool ran_empty)
{
    slot *s = (slot *)lane->slots + lane->slot_of[stream];
    bool unknown = !ran_empty && (s->backlog[0] || s->backlog[1]);

    for (unsigned copies = 0; copies < 2; copies++) {
        uint64_t count = unknown ? s->counts[copies] : s->backlog[copies];
        for (uint64_t i = 0; i < count && (s->mispairs[copies] || count > s->backlog[copies]); i++)
            unpair(lane, stream, 2 * i + copies);
    }
    s->ran_empty = true;
    ((survey_lane *)lane->state)->unsettled--;
    ((survey_lane *)lane->state)->in_doubt--;
}

static bool is_unsettled(const slot *s)
{
    return s->idle_since && !s->ran_empty;
}

static void follow_backlog(const trk_lane *lane, const trk_gpu_step *step, const trk_event *ev)
{
    const trk_gpu_tables *gpus = &((launch_stage *)lane->self)->gpus;
    survey_lane *own = lane->state;
    slot *slots = lane->slots, *s = &slots[trk_slot(lane, ev)];
    bool copies = step->meaning.work == TRK_WORK_COPIES;

    if (step->kind == TRK_GPU_CALL_ENDS && step->meaning.blocks && own->unsettled)
        for (uint32_t i = 0; i < lane->count; i++)
            if (is_unsettled(&slots[i]) && !slots[i].busy &&
                trk_first_stream(gpus, lane->locations[i]) ==
                    trk_first_stream(gpus, trk_location(ev)))
                settle(lane, lane->locations[i], true);
    if (step->kind < TRK_GPU_WORK_BEGINS || s->ran_empty)
        return;
    if (is_unsettled(s) && !s->busy &&
        ev->time > s->idle_since + lane->defs->clock.resolution / REST) {
        settle(lane, trk_location(ev), true);
        return;
    }
    own->unsettled += !s->idle_since;
    s->idle_since = TRK_MAX(ev->time, 1);
    s->busy = step->busy;
    if (step->kind == TRK_GPU_WORK_BEGINS && !step->paired &&
        (step->pairs || s->backlog[copies] + 1 == s->counts[copies]))
        s->mispairs[copies] |= ++s->backlog[copies] < s->counts[copies];
}

static void survey_event(const trk_lane *lane, const trk_batch *batch, const trk_event *ev)
{
    const launch_stage *l = lane->self;
    survey_lane *own = lane->state;
    slot *s = (slot *)lane->slots + trk_slot(lane, ev);
    uint64_t serial = GONE;
    bool copies;

    if (trk_is_cut(ev) && l->windowed && !trk_is_call(trk_kind(ev)))
        return;
    if (!trk_is_cut(ev) && begins(&l->gpus, batch, ev, &copies))
        serial = 2 * s->counts[copies]++ + copies;
    /* The work of a launch that is under way at the edge may be over already. */
    if (l->of_window && serial != GONE && ev->time == l->from &&
        !trk_is_stream(&l->gpus, trk_location(ev))) {
        unpair(lane, trk_location(ev), serial);
        return;
    }

    trk_gpu_step step;
    trk_launches_take(&own->launches, batch, ev, serial, &step);
    if (step.paired)
        follow_cuts(lane, &step);
    if (l->of_window)
        follow_backlog(lane, &step, ev);
}

static trk_status survey_begin(trk_lane *lane)
{
    const trk_gpu_tables *gpus = &((launch_stage *)lane->self)->gpus;
    survey_lane *own = lane->state;

    own->spill.room = lane->memory;
    own->launches = trk_launches_new(gpus, &own->spill);
    for (uint32_t i = 0; i < lane->count; i++)
        own->in_doubt += trk_is_stream(gpus, lane->locations[i]);
    return TRK_OK;
}

/* A window has no more to learn once all streams have run empty. */
static trk_status survey_batch(trk_lane *lane, trk_batch *batch)
{
    const launch_stage *l = lane->self;
    survey_lane *own = lane->state;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        if (!trk_concerns_gpu(&l->gpus, batch, ev))
            continue;
        if (l->of_window && !own->in_doubt && *(bool *)lane->results && ev->time > l->from)
            return trk_spill_check(&own->spill, lane->err) == TRK_OK ? TRK_END : TRK_ERROR;
        survey_event(lane, batch, ev);
    }
    return trk_spill_check(&own->spill, lane->err);
}

static trk_status survey_finish(trk_lane *lane)
{
    survey_lane *own = lane->state;

    for (uint32_t i = 0; i < lane->count; i++)
        if (is_unsettled((slot *)lane->slots + i))
            settle(lane, lane->locations[i], false);
    TRK_TRY(trk_spill_check(&own->spill, lane->err));
    return trk_group_table_flush(((launch_stage *)lane->self)->stage.groups, &own->writer,
                                 lane->err);
}

static void survey_end(trk_lane *lane)
{
    trk_launches_free(&((survey_lane *)lane->state)->launches);
}

static trk_status prepare(trk_stage *stage, trk_error *err)
{
    static const trk_reduction any[] = { { TRK_UNION, 0, sizeof(bool), TRK_NO_TABLE }, { 0 } };
    static const trk_stage_ops survey = { .order = TRK_BY_PROCESS,
                                          .lane_size = sizeof(survey_lane),
                                          .slot_size = sizeof(slot),
                                          .results = TRK_RESULTS(launch_stage, keeps_pairs, any),
                                          .begin = survey_begin,
                                          .batch = survey_batch,
                                          .finish = survey_finish,
                                          .end = survey_end };
    launch_stage *l = (launch_stage *)stage;

    if (!trk_gpu_tables_init(&l->gpus, stage->input_defs, &stage->arena))
        return trk_fail_memory(err);
    if (!l->gpus.has_streams || !l->gpus.by_order)
        return TRK_END;
    TRK_TRY(trk_group_table_new(stage->ctx, trk_defs_count(stage->input_defs, TRK_LOCATIONS),
                                &stage->groups, err));
    TRK_TRY(trk_pipeline_survey(stage->pipeline, &survey, l, err));
    TRK_TRY(trk_group_table_seal(stage->groups, err));
    if (!l->keeps_pairs || !trk_group_table_values(stage->groups))
        return TRK_END;
    if ((l->attribute = l->gpus.unpaired) != TRK_NONE)
        return TRK_OK;
    TRK_TRY(trk_stage_copy_defs(stage, err));

    uint64_t id = 0;
    for (uint32_t i = 0; i < trk_defs_count(stage->defs, TRK_ATTRIBUTES); i++)
        id = TRK_MAX(id, trk_defs_listed(stage->defs, TRK_ATTRIBUTES, i)->id + 1);
    l->attribute =
        trk_build_attribute(&(trk_builder){ .defs = stage->defs }, id, TRK_UNPAIRED_ATTRIBUTE,
                            TRK_TYPE_UINT8, "A cut has parted this launch from its work");
    return TRK_OK;
}

/* The event moves to the end of the arena. */
static void add_attribute(trk_batch *batch, trk_event *ev, uint64_t attribute)
{
    const uint64_t added[TRK_ATTR_WORDS] = { attribute, TRK_TYPE_UINT8, 1 };
    size_t words = trk_is_wide(ev) ? trk_wide_words(batch->arena.items[ev->data]) : 2;
    const uint64_t plain[] = { trk_wide_sizes(1, 0), ev->data };

    if (!trk_batch_reserve(batch, 0, words + TRK_ATTR_WORDS))
        return;

    uint64_t *to = batch->arena.items + batch->arena.count;
    memcpy(to, trk_is_wide(ev) ? batch->arena.items + ev->data : plain, words * sizeof *to);
    memcpy(to + words, added, sizeof added);
    *to += trk_wide_sizes(0, 1);
    ev->head |= TRK_WIDE;
    ev->data = (uint32_t)batch->arena.count;
    batch->arena.count += words + TRK_ATTR_WORDS;
}

static trk_status mark_batch(trk_lane *lane, trk_batch *batch)
{
    const launch_stage *l = lane->self;
    trk_spill *failures = lane->state;
    bool copies;

    for (size_t i = 0; i < batch->count; i++) {
        trk_event *ev = &batch->events[i];
        slot *s = (slot *)lane->slots + trk_slot(lane, ev);

        if (!trk_is_cut(ev) && begins(&l->gpus, batch, ev, &copies) &&
            trk_group_table_get(l->stage.groups, &s->cursors[copies], trk_location(ev),
                                2 * s->counts[copies]++ + copies, failures))
            add_attribute(batch, ev, l->attribute);
    }
    return trk_spill_check(failures, lane->err);
}

static const trk_stage_ops ops = { .size = sizeof(launch_stage),
                                   .lane_size = sizeof(trk_spill),
                                   .slot_size = sizeof(slot),
                                   .prepare = prepare,
                                   .batch = mark_batch };

trk_status trk_add_launch_backlog(trk_pipeline *pipeline, uint64_t from, trk_error *err)
{
    launch_stage l = { .of_window = true, .windowed = true, .from = from };

    return from > pipeline->input->defs->clock.start ? trk_pipeline_add(pipeline, &ops, &l, err)
                                                     : TRK_OK;
}

trk_status trk_add_launch_repair(const trk_repair *repair, trk_error *err)
{
    const trk_cuts *cuts = repair->cuts;
    launch_stage l = { .windowed = repair->windowed };

    if (cuts[TRK_EV_ENTER] != TRK_CUTS_SOME &&
        (cuts[TRK_EV_RMA_PUT] == TRK_CUTS_ALL) == (cuts[TRK_EV_RMA_GET] == TRK_CUTS_ALL))
        return TRK_OK;
    return trk_pipeline_add(repair->pipeline, &ops, &l, err);
}
