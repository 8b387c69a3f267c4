/* The end of the repair: what depends on a call goes or changes with it, and marked events go. */
#include <inttypes.h>

#include "lib/calls/synthetic.h"
#include "lib/repair/stages.h"

typedef struct {
    trk_repair_stage base;
    trk_buf *summary;
    bool frees_metrics; /* no call is left for them to be synchronous with */
    bool binds_metrics, unwinds;
} sweep_stage;

/* The calling contexts of a location, the marked ones included. */
typedef struct {
    trk_stack stack;
    bool after_cut; /* events were cut since the last one that stays */
    bool progressed;
    size_t survivors; /* the fewest frames that those left untouched */
} unwinding;

static bool is_synchronous(const trk_def *class)
{
    return class && class->kind == TRK_DEF_METRIC_CLASS &&
           class->words[TRK_METRIC_CLASS_OCCURRENCE] != TRK_OCCURRENCE_ASYNCHRONOUS;
}

/* The first of the metrics that stand directly before the position `end`, at the time and on the
 * location of `ev`. */
static size_t first_metric(const trk_batch *batch, size_t end, const trk_event *ev)
{
    for (; end > 0; end--) {
        const trk_event *before = &batch->events[end - 1];
        if (trk_kind(before) != TRK_EV_METRIC || before->time != ev->time ||
            trk_location(before) != trk_location(ev))
            break;
    }
    return end;
}

/* It holds back the metrics whose call may open the next batch. */
static void bind_metrics(const trk_lane *lane, trk_batch *batch)
{
    const trk_defs *defs = lane->defs;

    trk_resume_held(batch, lane->spare);
    for (size_t i = 0; i < batch->count; i++) {
        const trk_event *call = &batch->events[i];
        if (!(trk_event_schema[trk_kind(call)].classes & TRK_CLASS_REGION))
            continue;
        for (size_t k = first_metric(batch, i, call); k < i; k++) {
            trk_event *metric = &batch->events[k];
            if (!is_synchronous(trk_metric_class(defs, trk_fields(batch, metric)[TRK_METRIC_REF])))
                continue;
            if (trk_is_cut(call))
                trk_cut_to_repair(lane, metric);
            else
                trk_uncut(metric);
        }
    }

    size_t first = first_metric(batch, batch->count, &batch->events[batch->count - 1]);
    trk_hold_back(batch, first, lane->spare);
}

static uint64_t parent_context(const trk_defs *defs, uint64_t context)
{
    return trk_defs_word(defs, TRK_CALLING_CONTEXTS, context, TRK_CONTEXT_PARENT);
}

/* A sample that was moved out of a marked call has closed its frame already. The marked leave must
 * not close an outer call of the same region instead. */
static bool is_innermost_call(const trk_defs *defs, const trk_stack *stack, uint64_t context)
{
    const trk_frame *frames = stack->task.frames.items;
    size_t depth = trk_stack_depth(stack);

    while (depth && frames[depth - 1].implied)
        depth--;
    return depth &&
           parent_context(defs, frames[depth - 1].context) == parent_context(defs, context);
}

/* An unwind distance counts from the event before, so it has to span those that are cut. */
static void unwind(const trk_defs *defs, unwinding *u, trk_batch *batch, const trk_event *ev)
{
    uint64_t *fields = trk_fields(batch, ev);
    bool leaves = trk_kind(ev) == TRK_EV_CALLING_CONTEXT_LEAVE;
    bool closed =
        leaves && trk_is_cut(ev) && !is_innermost_call(defs, &u->stack, fields[TRK_UNWIND_CONTEXT]);
    trk_step step = closed ? (trk_step){ 0 } : trk_stack_step(&u->stack, defs, batch, ev);
    size_t untouched = trk_stack_depth(&u->stack) - step.opened_count;

    batch->failed |= u->stack.failed;
    if (trk_is_cut(ev)) {
        u->survivors = u->after_cut ? TRK_MIN(u->survivors, untouched) : untouched;
        u->progressed |= leaves || fields[TRK_UNWIND_DISTANCE] != 0;
        u->after_cut = true;
        return;
    }
    if (u->after_cut && !leaves) {
        if (u->progressed && fields[TRK_UNWIND_DISTANCE] == 0)
            fields[TRK_UNWIND_DISTANCE] = 1;
        trk_limit_unwinding(&u->stack, step, fields, u->survivors);
    }
    u->after_cut = u->progressed = false;
}

static void remove_marked(trk_batch *batch)
{
    trk_event *events = batch->events;
    size_t kept = 0, count = batch->count;

    while (kept < count && !trk_is_cut(&events[kept]))
        kept++;
    for (size_t i = kept; i < count; i++) {
        bool stays = !trk_is_cut(&events[i]);
        events[kept] = events[i];
        kept += stays;
    }
    batch->count = kept;
}

static trk_status sweep_batch(trk_lane *lane, trk_batch *batch)
{
    sweep_stage *s = lane->self;

    if (s->binds_metrics)
        bind_metrics(lane, batch);
    for (size_t i = 0; s->unwinds && i < batch->count; i++) {
        const trk_event *ev = &batch->events[i];
        if (trk_kind(ev) >= TRK_EV_CALLING_CONTEXT_ENTER &&
            trk_kind(ev) <= TRK_EV_CALLING_CONTEXT_SAMPLE)
            unwind(lane->defs, (unwinding *)lane->slots + trk_slot(lane, ev), batch, ev);
    }
    remove_marked(batch);
    return TRK_OK;
}

static trk_status sweep_flush(trk_lane *lane, trk_batch *batch)
{
    trk_batch_swap(batch, lane->spare);
    remove_marked(batch);
    return TRK_END;
}

static trk_status sweep_prepare(trk_stage *stage, trk_error *err)
{
    if (!((sweep_stage *)stage)->frees_metrics)
        return TRK_OK;
    TRK_TRY(trk_stage_copy_defs(stage, err));
    for (size_t i = 0; i < stage->defs->tables[TRK_METRICS].count; i++) {
        const trk_def *class = &stage->defs->tables[TRK_METRICS].items[i];
        if (is_synchronous(class))
            class->words[TRK_METRIC_CLASS_OCCURRENCE] = TRK_OCCURRENCE_ASYNCHRONOUS;
    }
    return TRK_OK;
}

/* Reports by the narrowest class of each kind, and returns the total. */
static uint64_t report(const trk_repair_stage *stage, trk_buf *summary)
{
    uint64_t of_class[TRK_CLASS_COUNT] = { 0 }, total = 0;
    const char *separator = " (";

    for (; stage; stage = stage->before) {
        for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++) {
            of_class[31 - __builtin_clz(trk_event_schema[kind].classes)] += stage->removed[kind];
            total += stage->removed[kind];
        }
    }
    if (total == 0)
        return 0;
    trk_buf_printf(summary, "; repair removed %" PRIu64 " event%s", total, total == 1 ? "" : "s");
    for (unsigned bit = 0; bit < TRK_CLASS_COUNT; bit++) {
        if (of_class[bit]) {
            trk_buf_printf(summary, "%s%" PRIu64 " %s", separator, of_class[bit],
                           trk_class_names[bit]);
            separator = ", ";
        }
    }
    trk_buf_char(summary, ')');
    return total;
}

static trk_status sweep_conclude(trk_stage *stage, trk_error *err)
{
    const sweep_stage *s = (sweep_stage *)stage;
    trk_buf note = { 0 };
    uint64_t repaired = report(&s->base, s->summary ? s->summary : &note);
    bool failed = note.failed;

    if (note.len && !failed && stage->events_out)
        trk_note(stage->ctx, "with those, %s", trk_buf_string(&note) + strlen("; "));
    trk_buf_free(&note);
    if (stage->events_out)
        return failed ? trk_fail_memory(err) : TRK_OK;
    if (repaired)
        return trk_fail(err, TRK_E_USAGE,
                        "no events are left: the filters keep %" PRIu64
                        ", but cut what those belong to; --raw keeps them all the same",
                        repaired);
    return trk_fail(err, TRK_E_USAGE, "no events are left; tinfo shows what the trace holds");
}

static bool has_synchronous_metrics(const trk_defs *defs)
{
    for (size_t i = 0; i < defs->tables[TRK_METRICS].count; i++)
        if (is_synchronous(&defs->tables[TRK_METRICS].items[i]))
            return true;
    return false;
}

trk_status trk_add_sweep(trk_repair *repair, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(sweep_stage),
                                       .slot_size = sizeof(unwinding),
                                       .results = TRK_REPAIR_RESULTS,
                                       .prepare = sweep_prepare,
                                       .batch = sweep_batch,
                                       .flush = sweep_flush,
                                       .end_slot = trk_stack_free,
                                       .removes_cuts = true,
                                       .conclude = sweep_conclude };
    const trk_defs *defs = repair->pipeline->input->defs;
    const trk_cuts *cuts = repair->cuts;
    sweep_stage s = { 0 };
    bool contexts = trk_defs_count(defs, TRK_CALLING_CONTEXTS) > 0;
    bool metrics =
        !repair->raw && cuts[TRK_EV_METRIC] != TRK_CUTS_ALL && has_synchronous_metrics(defs);
    bool cuts_contexts = cuts[TRK_EV_CALLING_CONTEXT_ENTER] || cuts[TRK_EV_CALLING_CONTEXT_SAMPLE];

    s.summary = repair->summary;
    s.unwinds = !repair->raw && contexts && cuts_contexts;
    s.frees_metrics =
        metrics && cuts[contexts ? TRK_EV_CALLING_CONTEXT_ENTER : TRK_EV_ENTER] == TRK_CUTS_ALL;
    s.binds_metrics =
        metrics && !s.frees_metrics && (cuts[TRK_EV_ENTER] || cuts[TRK_EV_METRIC] || cuts_contexts);
    /* In this order the events of a location at one instant are next to each other. */
    if (s.binds_metrics)
        s.base.stage.order = TRK_BY_PROCESS;
    return trk_add_repair_stage(repair, &ops, &s.base, err);
}
