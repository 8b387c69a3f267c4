/* A user's stage, as a filter: it marks what the user drops, and leaves the rest to the repair. */
#include "lib/api/callback.h"
#include "lib/api/config.h"
#include "lib/api/record.h"
#include "lib/filter/filter.h"
#include "lib/repair/subset.h"

/* A frame's user words: whether its enter was dropped, and the enter's region after the stage. */
enum { GONE, REGION };

typedef struct {
    trk_stage stage;
    const trk_user_stage *user;
    const trk_selection *selection;
    trk_catalog catalog;
    trk_record record;
    trk_stack *stacks; /* by location */
} user_stage;

/* Locations that a filter has rejected may still have events here, which only the repair needs. */
static bool is_selected(const user_stage *u, const trk_event *ev)
{
    unsigned fate = u->selection ? u->selection->fates[trk_location(ev)] : TRK_CHOSEN;

    return fate & (trk_kind(ev) == TRK_EV_METRIC ? TRK_STAYS : TRK_CHOSEN);
}

/* The arena takes the new content, and the old one stays there unused. */
static void replace(trk_batch *batch, size_t index, trk_payload payload)
{
    trk_event old = batch->events[index];

    trk_batch_add(batch, old.time, trk_location(&old), trk_kind(&old), payload);
    if (!batch->failed)
        batch->events[index] = batch->events[--batch->count];
}

static trk_status show(user_stage *u, trk_batch *batch, size_t index, trk_error *err)
{
    trk_record *record = &u->record;
    const trk_event *ev = &batch->events[index];

    if (trk_is_cut(ev) || !u->user->sees[trk_kind(ev)] || !is_selected(u, ev))
        return TRK_OK;
    trk_record_show_event(record, batch, ev);
    trk_callback_begin(err);

    trk_status st = trk_callback_end(u->user->call(u->user->self, record, err), "a stage", err);
    /* A mistake is the likely cause of a failure. */
    TRK_TRY(trk_error_repeat(&u->catalog.mistake, st, err));
    if (record->dropped) {
        trk_cut(&batch->events[index]);
    } else if (record->changed) {
        TRK_TRY(trk_record_complete(record, err));
        replace(batch, index, record->view.payload);
    }
    return TRK_OK;
}

/* `region` is the one that the leave came with. */
static trk_status follow_enter(const trk_frame *frame, uint32_t region, trk_batch *batch,
                               trk_event *ev, trk_error *err)
{
    if (trk_is_cut(ev) && !frame->user[GONE])
        return trk_fail(err, TRK_E_USAGE, "a stage dropped a leave after keeping its enter");
    trk_cut_if(ev, frame->user[GONE]);
    if (trk_is_cut(ev) || trk_kind(ev) != TRK_EV_LEAVE || frame->context != TRK_NONE)
        return TRK_OK;
    if (trk_region(batch, ev) != region && trk_region(batch, ev) != frame->user[REGION])
        return trk_fail(err, TRK_E_USAGE, "a stage gave a leave another region than its enter");
    if (frame->user[REGION] != frame->region)
        trk_set_region(batch, ev, (uint32_t)frame->user[REGION]);
    return TRK_OK;
}

static trk_status take_event(user_stage *u, trk_batch *batch, size_t index, trk_error *err)
{
    trk_event *ev = &batch->events[index];
    trk_event_kind kind = trk_kind(ev);
    trk_stack *stack = &u->stacks[trk_location(ev)];
    trk_step step = trk_stack_step(stack, u->stage.input_defs, batch, ev);
    trk_frame *top = trk_stack_top(stack);
    uint32_t region = trk_is_call(kind) ? trk_region(batch, ev) : TRK_NONE;

    if (stack->failed)
        return trk_fail_memory(err);
    TRK_TRY(show(u, batch, index, err));
    ev = &batch->events[index];
    if (trk_is_leave(kind) && step.closed_count && !step.closed->implied)
        return follow_enter(step.closed, region, batch, ev, err);
    if (top && step.opened_count && !top->implied) {
        top->user[GONE] = trk_is_cut(ev);
        top->user[REGION] = kind == TRK_EV_ENTER ? trk_region(batch, ev) : top->region;
    }
    if (top && trk_event_schema[kind].classes & TRK_CLASS_PARAMETER)
        trk_cut_if(ev, top->user[GONE]);
    return TRK_OK;
}

static trk_status user_batch(trk_lane *lane, trk_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (!trk_is_void(&batch->events[i]))
            TRK_TRY(take_event(lane->self, batch, i, lane->err));
    return TRK_OK;
}

static trk_status user_prepare(trk_stage *stage, trk_error *err)
{
    user_stage *u = (user_stage *)stage;

    u->catalog.defs = stage->input_defs;
    u->record = (trk_record){ .catalog = &u->catalog, .home = TRK_IN_STAGE };
    u->stacks = trk_zeroed(trk_defs_count(stage->input_defs, TRK_LOCATIONS), sizeof *u->stacks);
    return u->stacks ? TRK_OK : trk_fail_memory(err);
}

static void user_release(trk_stage *stage)
{
    user_stage *u = (user_stage *)stage;

    for (uint32_t i = 0; u->stacks && i < trk_defs_count(stage->input_defs, TRK_LOCATIONS); i++)
        trk_stack_free(&u->stacks[i]);
    free(u->stacks);
    trk_record_free(&u->record);
    trk_catalog_free(&u->catalog);
}

trk_status trk_add_user_stage(trk_filtering *filtering, const trk_user_stage *user, trk_error *err)
{
    static const trk_stage_ops ops = { .order = TRK_BY_TIME,
                                       .size = sizeof(user_stage),
                                       .prepare = user_prepare,
                                       .batch = user_batch,
                                       .release = user_release };
    user_stage u = { .user = user, .selection = filtering->selection };

    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        if (user->sees[kind] && filtering->cuts[kind] == TRK_CUTS_NONE)
            filtering->cuts[kind] = TRK_CUTS_SOME;
    if (user->sees[TRK_EV_ENTER] || user->sees[TRK_EV_CALLING_CONTEXT_ENTER])
        trk_may_cut(filtering, TRK_CLASS_REGION | TRK_CLASS_PARAMETER);
    TRK_TRY(trk_count_estimates(filtering, err));
    TRK_TRY(trk_pipeline_add(filtering->pipeline, &ops, &u, err));
    /* The user sees each event once. So this is like a pipe, which is spooled for a survey. */
    filtering->pipeline->input->once = true;
    return TRK_OK;
}
