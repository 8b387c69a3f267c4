/* Moves the calls of a task whose events are marked to the task that it interrupted.
 *
 * Calls nest by task. Without its switches, the calls of a task would overlap those of others. So
 * they are left whenever it is suspended, and entered again when it resumes. Calls around a thread
 * team stay open, as on an implicit task. */
#include "lib/calls/synthetic.h"
#include "lib/repair/stages.h"

typedef struct {
    trk_activity activity;
    trk_map dissolved;  /* by task_key */
    uint64_t cut_teams; /* a bit for each open thread team, the innermost lowest */
    bool away;          /* the output may be running an explicit task */
    bool owes_enters;   /* for the calls of the running task */
} thread;

static uint64_t task_key(const trk_task *task)
{
    return task->id ? trk_hash_u64(task->id) ^ task->team : 0;
}

/* A switch to an implicit task is no part of a group. It stays if the output needs it. */
static void judge_switch(const trk_lane *lane, thread *t, trk_event *ev, bool implicit,
                         bool was_dissolved)
{
    bool lost_team = t->cut_teams & 1;

    if (implicit && t->away && !lost_team)
        trk_uncut(ev);
    else if (implicit && (was_dissolved || lost_team))
        trk_cut_to_repair(lane, ev);
    if (!trk_is_cut(ev))
        t->away = !implicit || t->activity.stack.task.id != 0;
}

static void resume_calls(thread *t, trk_batch *batch, const trk_event *ev)
{
    const trk_stack *stack = &t->activity.stack;
    trk_site site = { batch, ev->time, trk_location(ev), &t->activity };

    for (size_t i = 0; t->owes_enters && i < trk_stack_depth(stack); i++)
        trk_make_enter(site, &stack->task.frames.items[i], UINT32_MAX);
    t->owes_enters = false;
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
static void take_task_event(const trk_lane *lane, thread *t, trk_batch *batch, trk_event ev)
{
    const trk_stack *stack = &t->activity.stack;
    trk_site site = { batch, ev.time, trk_location(&ev), &t->activity };
    uint64_t old_key = task_key(&stack->task);
    bool was_dissolved = trk_map_find(&t->dissolved, old_key);
    trk_step step = trk_activity_step(&t->activity, lane->defs, batch, &ev);

    if (trk_is_task_switch(trk_kind(&ev))) {
        bool implicit =
            trk_names_nothing(trk_event_schema[trk_kind(&ev)].group, trk_fields(batch, &ev));
        judge_switch(lane, t, &ev, implicit, was_dissolved);
        if (!implicit && trk_is_cut(&ev))
            batch->failed |= !trk_map_put(&t->dissolved, task_key(&stack->task), 1);
        else if (!implicit)
            trk_map_remove(&t->dissolved, task_key(&stack->task));
    }
    if (step.switched) {
        if (was_dissolved && !t->owes_enters)
            suspend_calls(site, step);
        if (!step.suspended)
            trk_map_remove(&t->dissolved, old_key);
        t->owes_enters = !stack->task.teams && trk_map_find(&t->dissolved, task_key(&stack->task));
    }
    trk_put_entry(batch, ev);
    if (trk_is_task_switch(trk_kind(&ev)))
        resume_calls(t, batch, &ev);
}

/* The calls that are made up here need no metrics but the strictly synchronous ones. */
static bool is_followed(const trk_defs *defs, const trk_batch *batch, const trk_event *ev)
{
    if (trk_kind(ev) == TRK_EV_METRIC)
        return trk_occurrence(defs, batch, ev) == TRK_OCCURRENCE_SYNCHRONOUS_STRICT;
    return !trk_is_cut(ev) || !(trk_event_schema[trk_kind(ev)].classes & TRK_CLASS_REGION);
}

typedef struct {
    trk_repair_stage base;
    bool leaves_blanks; /* see trk_activity */
} dissolve_stage;

static trk_status dissolve_begin(trk_lane *lane)
{
    thread *threads = lane->slots;

    for (uint32_t slot = 0; slot < lane->count; slot++)
        threads[slot].activity.leaves_blanks = ((const dissolve_stage *)lane->self)->leaves_blanks;
    return TRK_OK;
}

static trk_status dissolve_batch(trk_lane *lane, trk_batch *batch)
{
    trk_batch *old = lane->spare;
    thread *threads = lane->slots;

    trk_take_entries(batch, old);
    for (size_t i = 0; i < old->count; i++) {
        trk_event ev = old->events[i];
        thread *t = &threads[trk_slot(lane, &ev)];
        unsigned classes = trk_event_schema[trk_kind(&ev)].classes;
        if (trk_kind(&ev) == TRK_EV_THREAD_TEAM_BEGIN)
            t->cut_teams = t->cut_teams << 1 | trk_is_cut(&ev);
        t->cut_teams >>= trk_kind(&ev) == TRK_EV_THREAD_TEAM_END;
        if (classes & TRK_CLASS_TASK) {
            take_task_event(lane, t, batch, ev);
        } else {
            resume_calls(t, batch, &ev);
            if (is_followed(lane->defs, batch, &ev))
                trk_activity_step(&t->activity, lane->defs, batch, &ev);
            trk_put_entry(batch, ev);
        }
        if (!trk_activity_ok(&t->activity))
            return trk_fail_memory(lane->err);
    }
    return TRK_OK;
}

static void free_thread(void *slot)
{
    trk_activity_free(&((thread *)slot)->activity);
    trk_map_free(&((thread *)slot)->dissolved);
}

trk_status trk_add_dissolution(trk_repair *repair, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(dissolve_stage),
                                       .slot_size = sizeof(thread),
                                       .results = TRK_REPAIR_RESULTS,
                                       .begin = dissolve_begin,
                                       .batch = dissolve_batch,
                                       .end_slot = free_thread };
    dissolve_stage initial = { .leaves_blanks = repair->estimates };

    return trk_add_repair_stage(repair, &ops, &initial.base, err);
}
