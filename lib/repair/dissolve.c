/* Calls nest by task. Once the events of a task are gone, its calls run on the frames of the task
 * that it interrupted, so they are left whenever it is suspended, and entered when it goes on.
 * Those around a thread team stay open, as on an implicit task. */
#include "lib/calls/synthetic.h"
#include "lib/repair/repair.h"
#include "lib/track/links.h"

typedef struct {
    trk_stage stage;
    trk_repairs *repairs;
} dissolve_stage;

typedef struct {
    trk_activity activity;
    trk_map dissolved;  /* by task_key */
    uint64_t cut_teams; /* a bit for each open thread team, the innermost lowest */
    bool away;          /* the output may be running an explicit task */
    bool owes_enters;   /* for the calls of the running task */
} place;

static uint64_t task_key(const trk_task *task)
{
    return task->id ? trk_hash_u64(task->id) ^ task->team : 0;
}

/* A switch to an implicit task is no part of a link. It stays if the output needs it. */
static void judge_switch(dissolve_stage *d, place *p, trk_event *ev, bool implicit,
                         bool was_dissolved)
{
    bool lost_team = p->cut_teams & 1;

    if (implicit && p->away && !lost_team)
        trk_uncut(ev);
    else if (implicit && (was_dissolved || lost_team))
        trk_cut_to_repair(d->repairs, ev);
    if (!trk_is_cut(ev))
        p->away = !implicit || p->activity.stack.task.id != 0;
}

static void resume_calls(place *p, trk_batch *batch, const trk_event *ev)
{
    const trk_stack *stack = &p->activity.stack;
    trk_site site = { batch, ev->time, trk_location(ev), &p->activity };

    for (size_t i = 0; p->owes_enters && i < trk_stack_depth(stack); i++)
        trk_make_enter(site, &stack->task.frames.items[i], UINT32_MAX);
    p->owes_enters = false;
}

static void suspend_calls(trk_site site, trk_step step)
{
    const trk_frame *frames = step.suspended ? step.suspended->frames.items : step.closed;

    if (step.suspended && step.suspended->teams)
        return;
    for (size_t i = step.suspended ? step.suspended->frames.count : step.closed_count; i-- > 0;)
        trk_make_leave(site, &frames[i]);
}

/* After a completion, only the next event tells whether the interrupted task goes on. */
static void take_task_event(dissolve_stage *d, place *p, trk_batch *batch, trk_event ev)
{
    const trk_stack *stack = &p->activity.stack;
    trk_site site = { batch, ev.time, trk_location(&ev), &p->activity };
    uint64_t old_key = task_key(&stack->task);
    bool was_dissolved = trk_map_find(&p->dissolved, old_key);
    trk_step step = trk_activity_step(&p->activity, d->stage.input_defs, batch, &ev);

    if (trk_is_task_switch(trk_kind(&ev))) {
        bool implicit = trk_names_implicit_task(trk_kind(&ev), trk_fields(batch, &ev));
        judge_switch(d, p, &ev, implicit, was_dissolved);
        if (!implicit && trk_is_cut(&ev))
            batch->failed |= !trk_map_put(&p->dissolved, task_key(&stack->task), 1);
        else if (!implicit)
            trk_map_remove(&p->dissolved, task_key(&stack->task));
    }
    if (step.switched) {
        if (was_dissolved && !p->owes_enters)
            suspend_calls(site, step);
        if (!step.suspended)
            trk_map_remove(&p->dissolved, old_key);
        p->owes_enters = !stack->task.teams && trk_map_find(&p->dissolved, task_key(&stack->task));
    }
    trk_put_entry(batch, ev);
    if (trk_is_task_switch(trk_kind(&ev)))
        resume_calls(p, batch, &ev);
}

static trk_status dissolve_batch(trk_lane *lane, trk_batch *batch)
{
    trk_batch *old = lane->state;
    place *places = lane->slots;

    trk_take_entries(batch, old);
    for (size_t i = 0; i < old->count; i++) {
        trk_event ev = old->events[i];
        place *p = &places[trk_slot(lane, &ev)];
        unsigned classes = trk_event_schema[trk_kind(&ev)].classes;
        if (trk_kind(&ev) == TRK_EV_THREAD_TEAM_BEGIN)
            p->cut_teams = p->cut_teams << 1 | trk_is_cut(&ev);
        p->cut_teams >>= trk_kind(&ev) == TRK_EV_THREAD_TEAM_END;
        if (classes & TRK_CLASS_TASK) {
            take_task_event(lane->self, p, batch, ev);
        } else {
            resume_calls(p, batch, &ev);
            if (!trk_is_cut(&ev) || !(classes & TRK_CLASS_REGION))
                trk_activity_step(&p->activity, lane->defs, batch, &ev);
            trk_put_entry(batch, ev);
        }
        if (!trk_activity_ok(&p->activity))
            return trk_fail_memory(lane->err);
    }
    return TRK_OK;
}

static void dissolve_end(trk_lane *lane)
{
    trk_batch *old = lane->state;
    place *places = lane->slots;

    for (uint32_t slot = 0; slot < lane->count; slot++) {
        trk_activity_free(&places[slot].activity);
        trk_map_free(&places[slot].dissolved);
    }
    trk_batch_free(old);
}

trk_status trk_add_dissolution(trk_filtering *filtering, trk_repairs *repairs, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(dissolve_stage),
                                       .lane_size = sizeof(trk_batch),
                                       .slot_size = sizeof(place),
                                       .batch = dissolve_batch,
                                       .end = dissolve_end };

    return trk_pipeline_add(filtering->pipeline, &ops, &(dissolve_stage){ .repairs = repairs },
                            err);
}
