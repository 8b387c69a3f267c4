/* The last stage of the repair. It corrects the unwind distances for the marked events, removes
 * those events, and reports how many the repair has marked. */
#include <inttypes.h>

#include "lib/calls/synthetic.h"
#include "lib/repair/stages.h"

typedef struct {
    trk_repair_stage base;
    trk_buf *summary;
    bool interim, unwinds;
} sweep_stage;

/* The calling contexts of a location, the marked ones included. */
typedef struct {
    trk_stack stack;
    bool after_cut; /* events were cut since the last one that stays */
    bool progressed;
    size_t survivors; /* the fewest frames that those left untouched */
} unwinding;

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

    for (size_t i = 0; s->unwinds && i < batch->count; i++) {
        const trk_event *ev = &batch->events[i];
        if (trk_kind(ev) >= TRK_EV_CALLING_CONTEXT_ENTER &&
            trk_kind(ev) <= TRK_EV_CALLING_CONTEXT_SAMPLE)
            unwind(lane->defs, (unwinding *)lane->slots + trk_slot(lane, ev), batch, ev);
    }
    remove_marked(batch);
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

    if (s->interim)
        return TRK_OK;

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

trk_status trk_add_sweep(trk_repair *repair, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(sweep_stage),
                                       .slot_size = sizeof(unwinding),
                                       .results = TRK_REPAIR_RESULTS,
                                       .batch = sweep_batch,
                                       .end_slot = trk_stack_free,
                                       .removes_cuts = true,
                                       .conclude = sweep_conclude };
    const trk_defs *defs = repair->pipeline->input->defs;
    const trk_cuts *cuts = repair->cuts;
    sweep_stage s = { 0 };
    bool contexts = trk_defs_count(defs, TRK_CALLING_CONTEXTS) > 0;
    bool cuts_contexts = cuts[TRK_EV_CALLING_CONTEXT_ENTER] || cuts[TRK_EV_CALLING_CONTEXT_SAMPLE];

    s.summary = repair->summary;
    s.unwinds = !repair->raw && contexts && cuts_contexts;
    s.interim = repair->interim;
    return trk_add_repair_stage(repair, &ops, &s.base, err);
}
