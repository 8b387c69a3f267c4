/* The new time of an event is a rising function of its old time, one for each process: first the
 * line of its clock, and then the shift of the logical clock, which is linear between knots. */
#include "lib/clocks/correction.h"

#include <inttypes.h>

#include "lib/clocks/logical_clock.h"
#include "lib/cluster/all_to_all.h"
#include "lib/model/ranks.h"

typedef struct {
    int64_t time, shift;
} knot;

typedef struct {
    trk_clock_line line;
    uint64_t first_knot, end_knot;
} process_clock;

typedef struct {
    trk_stage stage;
    uint64_t old_zero, new_zero;
    process_clock *clocks;
    trk_scratch knots;
} correction;

enum { WINDOW = 16 };

/* Follows the shift of a process through time. A zeroed one is nowhere yet. */
typedef struct {
    int64_t from, to, shift; /* the segment at hand, and the shift at its start */
    double slope;
    uint64_t first; /* the number of the first of `knots` */
    size_t count;
    knot knots[WINDOW];
} cursor;

static trk_status read_knots(correction *c, uint64_t first, knot *knots, size_t count,
                             trk_error *err)
{
    return trk_scratch_read(&c->knots, first * sizeof *knots, knots, count * sizeof *knots, err);
}

/* Loads the knots from the last one that is not after this time, or else from the first. */
static trk_status load_knots(correction *c, const process_clock *clock, cursor *at, int64_t time,
                             trk_error *err)
{
    bool onward = at->count && at->knots[at->count - 1].time <= time;
    uint64_t low = onward ? at->first + at->count - 1 : clock->first_knot;

    for (uint64_t high = onward ? low : clock->end_knot; high - low > 1;) {
        uint64_t middle = low + (high - low) / 2;
        TRK_TRY(read_knots(c, middle, at->knots, 1, err));
        *(at->knots[0].time <= time ? &low : &high) = middle;
    }
    at->first = low;
    at->count = (size_t)TRK_MIN(clock->end_knot - low, WINDOW);
    return read_knots(c, low, at->knots, at->count, err);
}

static trk_status find_segment(correction *c, const process_clock *clock, cursor *at, int64_t time,
                               trk_error *err)
{
    if (!at->count || time < at->knots[0].time)
        TRK_TRY(load_knots(c, clock, at, time, err));
    while (at->knots[at->count - 1].time <= time && at->first + at->count < clock->end_knot)
        TRK_TRY(load_knots(c, clock, at, time, err));

    const knot *next = at->knots, *end = next + at->count;
    while (next < end && next->time <= time)
        next++;
    at->from = next > at->knots ? next[-1].time : time;
    at->to = next < end ? next->time : INT64_MAX;
    at->shift = next[-(next > at->knots)].shift;
    at->slope = next < end ? (double)(next->shift - at->shift) / (double)(at->to - at->from) : 0;
    return TRK_OK;
}

/* From a time since the old zero to one since the new. */
static inline trk_status correct(correction *c, const process_clock *clock, cursor *at,
                                 int64_t *time, trk_error *err)
{
    int64_t lined = trk_line_time(&clock->line, *time);

    if (TRK_UNLIKELY(lined < at->from || lined >= at->to))
        TRK_TRY(find_segment(c, clock, at, lined, err));
    *time = lined + at->shift + (int64_t)(at->slope * (double)(lined - at->from));
    return TRK_OK;
}

/* The same for a timestamp that is no event's, and so may be anything. */
static trk_status correct_stamp(correction *c, uint32_t process, uint64_t *stamp, trk_error *err)
{
    int64_t time = (int64_t)(*stamp - c->old_zero);

    if (*stamp == UINT64_MAX || fabs((double)time) > 0x1p60)
        return TRK_OK;
    TRK_TRY(correct(c, &c->clocks[process], &(cursor){ 0 }, &time, err));
    *stamp = (uint64_t)TRK_CLAMP((trk_i128)c->new_zero + time, 0, (trk_i128)UINT64_MAX - 1);
    return TRK_OK;
}

static trk_status correct_batch(trk_lane *lane, trk_batch *batch)
{
    correction *c = lane->self;
    const uint32_t *process_of = lane->defs->ranks->process_of;
    cursor *cursors = lane->slots;

    for (trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        uint32_t process = process_of[trk_location(ev)];
        int64_t time = (int64_t)(ev->time - c->old_zero);
        TRK_TRY(correct(c, &c->clocks[process], &cursors[trk_slot(lane, ev)], &time, lane->err));
        ev->time = c->new_zero + (uint64_t)time;
        if (TRK_UNLIKELY(trk_kind(ev) == TRK_EV_BUFFER_FLUSH))
            TRK_TRY(correct_stamp(c, process, trk_fields(batch, ev), lane->err));
    }
    return TRK_OK;
}

/* Knots on their way to the scratch store. */
typedef struct {
    knot items[256];
    size_t count;
    uint64_t written;
} knot_writer;

static trk_status flush_knots(correction *c, knot_writer *w, trk_error *err)
{
    TRK_TRY(trk_scratch_write(&c->knots, w->written * sizeof(knot), w->items,
                              w->count * sizeof(knot), err));
    w->written += w->count;
    w->count = 0;
    return TRK_OK;
}

static trk_status add_knot(correction *c, knot_writer *w, knot k, trk_error *err)
{
    w->items[w->count++] = k;
    return w->count == TRK_COUNT(w->items) ? flush_knots(c, w, err) : TRK_OK;
}

/* What the correction amounts to. */
typedef struct {
    int64_t first, last; /* the new times of the trace's events */
    int64_t largest;     /* shift of any event */
    uint32_t process;    /* that has it */
} outcome;

static void note_shift(outcome *o, uint32_t process, int64_t shift)
{
    if (llabs(shift) > llabs(o->largest)) {
        o->largest = shift;
        o->process = process;
    }
}

/* A process has at least one knot, and none within a stretch of equal shifts. */
static trk_status write_knots(correction *c, trk_causality *found, uint32_t process, knot_writer *w,
                              outcome *o, trk_error *err)
{
    const trk_causal_process *own = &found->processes[process];
    const trk_clock_line *line = &found->drift.lines[process];
    knot last = { INT64_MIN, 0 };
    bool level = true; /* before the last knot */

    c->clocks[process] = (process_clock){ *line, .first_knot = w->written + w->count };
    for (uint64_t i = own->first_point; i < own->end_point; i++) {
        const trk_causal_point *point = trk_causal_point_at(found, i);
        if (!point->role || point->time <= last.time)
            continue;

        bool same = last.time == INT64_MIN || point->shift == last.shift;
        double age = (double)(point->time - line->offset - line->origin) / (1 + line->drift);
        if (!same || !level)
            TRK_TRY(add_knot(c, w, last, err));
        level = same;
        last = (knot){ point->time, point->shift };
        note_shift(o, process, line->offset + llrint(line->drift * age) + point->shift);
    }
    TRK_TRY(add_knot(c, w, last.time == INT64_MIN ? (knot){ 0, 0 } : last, err));
    c->clocks[process].end_knot = w->written + w->count;
    return TRK_OK;
}

static trk_status build_clocks(correction *c, trk_causality *found, outcome *o, trk_error *err)
{
    knot_writer w = { 0 };

    for (uint32_t process = 0; process < found->process_count; process++)
        TRK_TRY(write_knots(c, found, process, &w, o, err));
    TRK_TRY(flush_knots(c, &w, err));
    TRK_TRY(trk_causality_check(found, err));
    for (uint32_t process = 0; process < found->process_count; process++) {
        const trk_causal_process *own = &found->processes[process];
        for (int which = 0; which < 2 && own->first >= 0; which++) {
            int64_t old = which ? own->last : own->first, time = old;
            TRK_TRY(correct(c, &c->clocks[process], &(cursor){ 0 }, &time, err));
            o->first = TRK_MIN(o->first, time);
            o->last = TRK_MAX(o->last, time);
            note_shift(o, process, time - old);
        }
    }
    return TRK_OK;
}

/* The process that a definition is a marker of, or TRK_NONE. */
static uint32_t marked_process(const trk_defs *defs, const trk_def *def)
{
    if (def->kind != TRK_DEF_MARKER)
        return TRK_NONE;

    const trk_ranks *ranks = defs->ranks;
    uint64_t scope = def->words[TRK_MARKER_SCOPE], target = def->words[TRK_MARKER_TARGET];
    if (scope == TRK_MARKER_SCOPE_LOCATION && target < trk_defs_count(defs, TRK_LOCATIONS))
        return ranks->process_of[target];
    for (uint32_t i = 0; scope == TRK_MARKER_SCOPE_LOCATION_GROUP && i < ranks->process_count; i++)
        if (ranks->processes[i].group == target)
            return i;
    return TRK_NONE;
}

/* The start keeps its distance from the first event. No time may fall below tick 0. */
static trk_status correct_definitions(correction *c, const outcome *o, trk_error *err)
{
    TRK_TRY(trk_stage_copy_defs(&c->stage, err));

    trk_clock *clock = &c->stage.defs->clock;
    const trk_def_vec *details = &c->stage.defs->tables[TRK_DETAILS];
    uint64_t lead = c->old_zero - TRK_MIN(clock->start, c->old_zero);
    trk_i128 first = TRK_MAX((trk_i128)c->old_zero + o->first, 0);

    if (first + (o->last - o->first) >= UINT64_MAX)
        return trk_fail(err, TRK_E_UNSUPPORTED, "%s: the corrected times exceed 64 bits",
                        c->stage.pipeline->name);
    c->new_zero = (uint64_t)(first - o->first);
    trk_clock_move_start(clock, (uint64_t)first - TRK_MIN(lead, (uint64_t)first));
    clock->declared_start = clock->start;
    if (clock->declared_end != UINT64_MAX)
        clock->declared_end = c->new_zero + (uint64_t)o->last;
    for (size_t i = 0; i < details->count; i++) {
        const trk_def *def = &details->items[i];
        uint32_t process = marked_process(c->stage.input_defs, def);
        if (process != TRK_NONE)
            TRK_TRY(correct_stamp(c, process, &def->words[TRK_MARKER_TIME], err));
    }
    return TRK_OK;
}

static void report(const correction *c, trk_violations before, trk_violations after,
                   const outcome *o)
{
    const trk_defs *defs = c->stage.input_defs;
    const trk_process *process = &defs->ranks->processes[o->process];
    bool has_rank = process->rank != TRK_NONE;

    trk_note(c->stage.ctx,
             "--fix-clocks: messages received before they are sent: %" PRIu64 " before, %" PRIu64
             " after; collective calls that end too early: %" PRIu64 " before, %" PRIu64
             " after; the largest shift is %s%s, on %s %" PRIu64,
             before.messages, after.messages, before.calls, after.calls, o->largest < 0 ? "-" : "",
             trk_describe_duration((uint64_t)llabs(o->largest), defs->clock.resolution).text,
             has_rank ? "rank" : "location",
             has_rank ? process->rank : trk_location_id(defs, process->master));
    if (after.messages || after.calls)
        trk_note(c->stage.ctx, "--fix-clocks: what remains would lead to its own cause, which no "
                               "clock explains; tcheck shows whether events are missing");
}

/* The root rank of a cluster has found the correction, and hands it out. A rank gets the knots of
 * its own processes, and of those that have a marker. */
typedef struct {
    correction *c;
    outcome *outcome;
    uint32_t *owners;
    bool *marked;     /* by process */
    uint32_t process; /* whose knots go out, from the next on */
    uint64_t next;
} handout;

/* Some knots of one process, with the number of the first. */
typedef struct {
    uint64_t first, count;
    knot knots[256];
} sent_knots;

static void transfer_clocks(void *self, trk_reduce_buffer *buffer)
{
    const handout *h = self;

    trk_transfer(buffer, h->outcome, sizeof *h->outcome);
    trk_transfer(buffer, h->c->clocks,
                 h->c->stage.input_defs->ranks->process_count * sizeof *h->c->clocks);
}

static trk_status send_knots(void *self, trk_outbox *outbox, trk_error *err)
{
    handout *h = self;
    const trk_defs *defs = h->c->stage.input_defs;
    const trk_context *ctx = h->c->stage.ctx;

    if (!trk_is_root_rank(ctx) || h->process == defs->ranks->process_count)
        return TRK_END;

    uint64_t end = h->c->clocks[h->process].end_knot;
    sent_knots sent = { h->next, .count = TRK_MIN(end - h->next, TRK_COUNT(sent.knots)) };
    size_t size = offsetof(sent_knots, knots) + sent.count * sizeof(knot);
    uint32_t owner = trk_process_owner(defs, h->owners, h->process);

    TRK_TRY(read_knots(h->c, sent.first, sent.knots, sent.count, err));
    if (owner != 0 && owner != TRK_NONE && !h->marked[h->process])
        trk_outbox_add(outbox, owner, &sent, size);
    for (unsigned rank = 1; h->marked[h->process] && rank < ctx->cluster->size; rank++)
        trk_outbox_add(outbox, rank, &sent, size);
    h->next += sent.count;
    h->process += h->next == end;
    return TRK_OK;
}

static trk_status take_knots(void *self, uint64_t *words, size_t count, trk_error *err)
{
    for (size_t at = 0; at < count; at += 2 + words[at + 1] * sizeof(knot) / sizeof *words)
        TRK_TRY(trk_scratch_write(&((handout *)self)->c->knots, words[at] * sizeof(knot),
                                  words + at + 2, words[at + 1] * sizeof(knot), err));
    return TRK_OK;
}

static trk_status hand_out(correction *c, outcome *o, trk_error *err)
{
    const trk_defs *defs = c->stage.input_defs;
    const trk_def_vec *details = &defs->tables[TRK_DETAILS];
    handout h = { c, o, .marked = trk_arena_alloc(&c->stage.arena, defs->ranks->process_count) };

    if (!h.marked)
        return trk_fail_memory(err);
    for (size_t i = 0; i < details->count; i++)
        if (marked_process(defs, &details->items[i]) != TRK_NONE)
            h.marked[marked_process(defs, &details->items[i])] = true;
    TRK_TRY(trk_broadcast(c->stage.ctx, transfer_clocks, &h, err));
    TRK_TRY(trk_pipeline_owners(c->stage.pipeline, &h.owners, err));

    trk_status st =
        trk_all_to_all(c->stage.ctx, &(trk_all_to_all_ops){ send_knots, take_knots }, &h, err);
    free(h.owners);
    return st;
}

static trk_status find_clocks(correction *c, trk_causality *found, outcome *o, trk_error *err)
{
    trk_violations before = found->violations;

    trk_drift_estimate(&found->drift);
    trk_drift_free(&found->drift);
    TRK_TRY(trk_run_logical_clock(found, err));
    TRK_TRY(build_clocks(c, found, o, err));
    report(c, before, found->violations, o);
    return TRK_OK;
}

static trk_status find_correction(correction *c, trk_causality *found, trk_error *err)
{
    trk_context *ctx = c->stage.ctx;
    outcome o = { .first = INT64_MAX, .last = INT64_MIN };

    TRK_TRY(trk_causality_find(found, c->stage.pipeline, err));
    c->stage.input_defs = c->stage.pipeline->input->defs;
    c->old_zero = found->zero;

    uint64_t violations = found->violations.messages + found->violations.calls;
    TRK_TRY(trk_allreduce_number(ctx, TRK_SUM, &violations, err));
    if (!violations) {
        trk_note(ctx, "--fix-clocks: no message or collective contradicts the clocks, so they stay "
                      "as they are");
        return TRK_END;
    }
    if (!(c->clocks = trk_arena_alloc(&c->stage.arena, found->process_count * sizeof *c->clocks)))
        return trk_fail_memory(err);
    if (trk_is_root_rank(ctx))
        TRK_TRY(find_clocks(c, found, &o, err));
    if (ctx->cluster)
        TRK_TRY(hand_out(c, &o, err));
    return correct_definitions(c, &o, err);
}

static trk_status prepare(trk_stage *stage, trk_error *err)
{
    trk_causality found = { 0 };
    trk_status st = find_correction((correction *)stage, &found, err);

    trk_causality_free(&found);
    return st;
}

static void release(trk_stage *stage)
{
    trk_scratch_free(&((correction *)stage)->knots);
}

trk_status trk_add_clock_correction(trk_pipeline *pipeline, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(correction),
                                       .slot_size = sizeof(cursor),
                                       .moves_processes = true,
                                       .prepare = prepare,
                                       .batch = correct_batch,
                                       .release = release };

    if (!trk_settings_get(&pipeline->ctx->settings, "fix-clocks"))
        return TRK_OK;
    return trk_pipeline_add(pipeline, &ops, NULL, err);
}
