/* A value may depend on a sample that comes any number of events later. So a survey works out the
 * values that can change and puts them into a side file, from which the stage reads them back. */
#include "lib/repair/counters.h"

#include "lib/base/cursor.h"
#include "lib/io/side_file.h"
#include "lib/repair/intervals.h"

typedef struct {
    bool *has_lone; /* by metric: a synchronous sample without a call has to stay */
} findings;

typedef struct {
    trk_stage stage;
    trk_edges edges;
    const trk_own_window *windows; /* by location, or NULL if `edges` hold for all */
    bool carries;                  /* the amounts of marked samples */
    trk_side_file file;
    const uint8_t *meanings; /* from trk_spanning_meanings */
    findings found;
} counters_stage;

typedef struct {
    trk_counter counter;
    trk_counter_sample *kept;    /* the last that stays; amounts may yet join it */
    trk_counter_sample *carried; /* the amounts for the next that stays */
    trk_counter_sample *next;    /* the one that has just come in */
} counter_state;

typedef struct {
    trk_side_cursor cursor;
    trk_map counter_of; /* by metric: its position in `counters` */
    TRK_VEC(counter_state) counters;
} counters_slot;

/* What the survey works with for one event. */
typedef struct {
    const trk_lane *lane;
    counters_stage *stage;
    counters_slot *slot;
    counter_state *state;
} work;

static uint8_t entry_byte(const trk_counter_value *v, size_t at)
{
    return (uint8_t)(at ? v->bits >> 8 * (at - 1) : v->verdict);
}

/* Writes a sample into the side file: at its end the first time, and then where it differs. */
static trk_status file_sample(const work *w, trk_counter_sample *s, uint32_t location)
{
    for (trk_counter_value *v = s->values; v < s->values + w->state->counter.count; v++) {
        for (size_t at = 0; at < TRK_ENTRY_BYTES; at++) {
            uint8_t byte = entry_byte(v, at);
            if (!s->filed)
                TRK_TRY(trk_side_file_put(&w->stage->file, &w->slot->cursor, location, byte,
                                          &v->positions[at], w->lane->err));
            else if (byte != v->entry[at])
                TRK_TRY(trk_side_file_set(&w->stage->file, &w->slot->cursor, v->positions[at], byte,
                                          w->lane->err));
            v->entry[at] = byte;
        }
    }
    s->filed = true;
    return TRK_OK;
}

static trk_status revise(const work *w, trk_counter_sample *s)
{
    return s->filed ? file_sample(w, s, TRK_NONE) : TRK_OK;
}

/* Takes the samples in order, once their own intervals are divided. */
static trk_status settle(const work *w, trk_counter_sample *s)
{
    const counter_state *state = w->state;
    const trk_counter *c = &state->counter;
    bool needless = s->values[0].verdict == TRK_NEEDLESS;

    if (s->lone && !needless && !s->cut)
        ((findings *)w->lane->results)->has_lone[c->metric] = true;
    if (!w->stage->carries || !(c->meanings & TRK_AMOUNTS) || needless)
        return revise(w, s);
    if (s->cut) {
        trk_move_amounts(c, s, state->carried, TRK_AMOUNT_SINCE);
        trk_move_amounts(c, s, state->kept, TRK_AMOUNT_UNTIL);
        return TRK_OK;
    }
    trk_move_amounts(c, state->carried, s, TRK_AMOUNT_SINCE);
    TRK_TRY(revise(w, state->kept));
    memcpy(state->kept, s, c->sample_size);
    return TRK_OK;
}

static trk_edges edges_of(const work *w)
{
    if (!w->stage->windows)
        return w->stage->edges;

    uint32_t location = w->lane->locations[w->slot - (counters_slot *)w->lane->slots];
    const trk_own_edge *own = w->stage->windows[location].edges;
    return (trk_edges){ own[0].time, own[1].time };
}

/* The lane's state is the number of intervals that have a blank sample and no end yet. */
static trk_status end_interval(const work *w, trk_counter_sample *end)
{
    trk_counter *c = &w->state->counter;
    size_t count = trk_interval_count(c);

    if (count > 1) {
        trk_divide_interval(c, end, edges_of(w));
        --*(uint64_t *)w->lane->state;
    }
    for (size_t at = 0; at < count; at++)
        TRK_TRY(settle(w, trk_interval_at(c, at)));
    c->interval.len = 0;
    return TRK_OK;
}

/* The meanings of an event's values, or 0 if the stage has nothing to do with it. */
static inline unsigned meanings_of(const trk_lane *lane, const trk_batch *batch,
                                   const trk_event *ev)
{
    const counters_stage *stage = lane->self;
    unsigned meanings = trk_spanning_meanings_of(stage->meanings, lane->defs, batch, ev);

    return meanings && trk_sample_class(lane->defs, batch, ev) ? meanings : 0;
}

static bool has_entry(unsigned meanings, uint64_t marks)
{
    return !(marks & TRK_VALUE_OUTSIDE) && (marks & TRK_VALUE_BLANK || meanings & TRK_AMOUNTS);
}

/* NULL if memory runs out. */
static counter_state *counter_for(const trk_lane *lane, counters_slot *slot, uint64_t metric)
{
    const uint64_t *known = trk_map_find(&slot->counter_of, metric);

    if (known)
        return &slot->counters.items[*known];

    counter_state state = { .counter = trk_counter_of(lane->defs, metric) };
    size_t size = state.counter.sample_size;
    char *room = trk_zeroed(3, size);
    if (!room)
        return NULL;
    state.kept = (trk_counter_sample *)(void *)room;
    state.carried = (trk_counter_sample *)(void *)(room + size);
    state.next = (trk_counter_sample *)(void *)(room + 2 * size);
    if (!trk_map_put(&slot->counter_of, metric, slot->counters.count) ||
        !trk_vec_push(&slot->counters, state)) {
        free(room);
        return NULL;
    }
    return &slot->counters.items[slot->counters.count - 1];
}

static trk_status survey_sample(const trk_lane *lane, const trk_batch *batch, const trk_event *ev)
{
    const uint64_t *fields = trk_fields(batch, ev), *typed = fields + TRK_METRIC_VALUES;
    counters_slot *slot = (counters_slot *)lane->slots + trk_slot(lane, ev);
    counter_state *state = counter_for(lane, slot, fields[TRK_METRIC_REF]);
    work w = { lane, lane->self, slot, state };

    if (!state)
        return trk_fail_memory(lane->err);

    trk_counter *c = &state->counter;
    trk_counter_sample *s = state->next;
    *s = (trk_counter_sample){ .time = ev->time,
                               .lone = typed[0] & TRK_VALUE_LONE,
                               .cut = trk_is_cut(ev) };
    for (size_t i = 0; i < c->count; i++) {
        s->values[i].type = typed[2 * i] & ~(uint64_t)TRK_VALUE_MARKS;
        s->values[i].bits = typed[2 * i + 1];
        s->values[i].verdict = typed[2 * i] & TRK_VALUE_ESTIMATE ? TRK_ESTIMATED : TRK_AS_GIVEN;
    }
    if (has_entry(c->meanings, typed[0]))
        TRK_TRY(file_sample(&w, s, trk_location(ev)));
    if (typed[0] & TRK_VALUE_BLANK)
        *(uint64_t *)lane->state += trk_interval_count(c) == 1;
    else
        TRK_TRY(end_interval(&w, s));
    trk_buf_add(&c->interval, s, c->sample_size);
    return trk_lane_status(lane, c->interval.failed);
}

static trk_status survey_batch(trk_lane *lane, trk_batch *batch)
{
    const counters_stage *stage = lane->self;
    const trk_event *ev = batch->events, *end = ev + batch->count;

    for (; ev < end; ev++)
        if (meanings_of(lane, batch, ev))
            TRK_TRY(survey_sample(lane, batch, ev));
    return end[-1].time > stage->edges.to && *(uint64_t *)lane->state == 0 ? TRK_END : TRK_OK;
}

static trk_status survey_finish(trk_lane *lane)
{
    counters_stage *stage = lane->self;
    counters_slot *slots = lane->slots;

    for (counters_slot *slot = slots; slot < slots + lane->count; slot++) {
        for (size_t i = 0; i < slot->counters.count; i++) {
            work w = { lane, stage, slot, &slot->counters.items[i] };
            TRK_TRY(end_interval(&w, NULL));
            TRK_TRY(revise(&w, w.state->kept));
        }
        TRK_TRY(trk_side_file_finish(&stage->file, &slot->cursor, lane->err));
    }
    return TRK_OK;
}

static void end_slot(void *self)
{
    counters_slot *slot = self;

    for (size_t i = 0; i < slot->counters.count; i++) {
        trk_buf_free(&slot->counters.items[i].counter.interval);
        free(slot->counters.items[i].kept);
    }
    trk_vec_free(&slot->counters);
    trk_map_free(&slot->counter_of);
    trk_side_cursor_free(&slot->cursor);
}

static trk_status make_lone_asynchronous(counters_stage *s, trk_error *err)
{
    trk_stage *stage = &s->stage;

    for (uint32_t metric = 0; metric < trk_defs_count(stage->input_defs, TRK_METRICS); metric++) {
        if (!s->found.has_lone[metric])
            continue;
        if (!stage->defs)
            TRK_TRY(trk_stage_copy_defs(stage, err));

        const trk_def *class = trk_metric_class(stage->defs, metric);
        class->words[TRK_METRIC_CLASS_OCCURRENCE] = TRK_OCCURRENCE_ASYNCHRONOUS;
        trk_note(stage->ctx, "a synchronous metric becomes asynchronous, since it needs a sample "
                             "at an edge of the window where no call is open");
    }
    return TRK_OK;
}

static trk_status counters_prepare(trk_stage *stage, trk_error *err)
{
    static const trk_reduction unions[] = {
        TRK_REDUCE_BY(TRK_METRICS, TRK_UNION, findings, has_lone), { 0 }
    };
    static const trk_stage_ops survey = { .lane_size = sizeof(uint64_t),
                                          .slot_size = sizeof(counters_slot),
                                          .results = TRK_RESULTS(counters_stage, found, unions),
                                          .batch = survey_batch,
                                          .finish = survey_finish,
                                          .end_slot = end_slot };
    counters_stage *s = (counters_stage *)stage;
    const trk_defs *defs = stage->input_defs;

    if (!(s->meanings = trk_spanning_meanings(defs, &stage->arena)))
        return trk_fail_memory(err);
    TRK_TRY(
        trk_side_file_open(&s->file, stage->ctx->memory, trk_defs_count(defs, TRK_LOCATIONS), err));
    TRK_TRY(trk_pipeline_survey(stage->pipeline, &survey, s, err));
    return make_lone_asynchronous(s, err);
}

/* Gives a sample its values from the side file. */
static trk_status read_entry(const trk_lane *lane, trk_batch *batch, const trk_event *ev,
                             bool *stays)
{
    counters_slot *slot = (counters_slot *)lane->slots + trk_slot(lane, ev);
    uint64_t unused, *typed = trk_fields(batch, ev) + TRK_METRIC_VALUES;

    for (size_t left = trk_plain_samples(trk_event_payload(batch, ev, &unused)); left; left--) {
        uint8_t entry[TRK_ENTRY_BYTES];
        for (size_t at = 0; at < TRK_ENTRY_BYTES; at++)
            TRK_TRY(trk_side_file_get(&((counters_stage *)lane->self)->file, &slot->cursor,
                                      trk_location(ev), &entry[at], lane->err));
        *stays &= entry[0] != TRK_NEEDLESS;
        typed[0] &= ~(uint64_t)TRK_VALUE_MARKS;
        typed[0] |= entry[0] == TRK_ESTIMATED ? TRK_VALUE_ESTIMATE : 0;
        typed[1] = trk_load(entry + 1, TRK_ENTRY_BYTES - 1, false);
        typed += 2;
    }
    return TRK_OK;
}

static trk_status counters_batch(trk_lane *lane, trk_batch *batch)
{
    size_t kept = 0;

    for (size_t i = 0; i < batch->count; i++) {
        const trk_event *ev = &batch->events[i];
        unsigned meanings = meanings_of(lane, batch, ev);
        uint64_t marks = meanings ? trk_fields(batch, ev)[TRK_METRIC_VALUES] : 0;
        bool stays = !(marks & TRK_VALUE_OUTSIDE);
        if (has_entry(meanings, marks))
            TRK_TRY(read_entry(lane, batch, ev, &stays));
        batch->events[kept] = *ev;
        kept += stays;
    }
    batch->count = kept;
    return TRK_OK;
}

static void counters_release(trk_stage *stage)
{
    trk_side_file_close(&((counters_stage *)stage)->file);
    free(((counters_stage *)stage)->found.has_lone);
}

static const trk_stage_ops counters_ops = { .size = sizeof(counters_stage),
                                            .slot_size = sizeof(counters_slot),
                                            .prepare = counters_prepare,
                                            .batch = counters_batch,
                                            .end_slot = end_slot,
                                            .release = counters_release };

trk_status trk_add_edge_values(trk_pipeline *pipeline, uint64_t from, uint64_t to, trk_error *err)
{
    return trk_pipeline_add(pipeline, &counters_ops, &(counters_stage){ .edges = { from, to } },
                            err);
}

trk_status trk_add_own_edge_values(trk_pipeline *pipeline, const trk_own_window *windows,
                                   trk_error *err)
{
    return trk_pipeline_add(pipeline, &counters_ops,
                            &(counters_stage){ .edges = { 0, UINT64_MAX }, .windows = windows },
                            err);
}

trk_status trk_add_carried_amounts(trk_pipeline *pipeline, trk_error *err)
{
    return trk_pipeline_add(
        pipeline, &counters_ops,
        &(counters_stage){ .edges = { UINT64_MAX, UINT64_MAX }, .carries = true }, err);
}
