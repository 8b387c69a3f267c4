#include "lib/filter/open_calls.h"

#include "lib/calls/arguments.h"
#include "lib/model/ranks.h"
#include "lib/model/timeline.h"

/* For each kind that opens a scope, the next kind closes it. */
static void make_scope_event(trk_site site, const trk_scope *s, bool closing)
{
    trk_event_kind kind = s->kind + closing;

    trk_batch_add(
        site.batch, site.time, site.location, kind,
        (trk_payload){ s->fields, trk_schema_fixed_words(&trk_event_schema[kind]), NULL, 0 });
}

static bool is_among(const trk_open_calls *calls, const trk_scope *s, const trk_task *task)
{
    return calls->activity.stack.has_contexts ||
           (s->task_id == task->id && (task->id == 0 || s->task_team == task->team));
}

void trk_follow_arguments(trk_open_calls *calls, const trk_defs *defs, const trk_batch *batch,
                          const trk_event *ev)
{
    if (calls->arguments == TRK_ARGUMENTS_UNKNOWN)
        calls->arguments = trk_is_from_timeline(defs) ? TRK_ARGUMENTS_KEPT : TRK_ARGUMENTS_DROPPED;
    if (calls->arguments == TRK_ARGUMENTS_KEPT)
        trk_keep_arguments(&calls->enters, &calls->activity.stack, batch, ev);
}

static void make_enter(trk_site site, const trk_open_calls *calls, const trk_frame *frame,
                       uint64_t unwind_distance)
{
    const trk_event *enter = trk_kept_enter(&calls->enters, frame->user[1]);
    uint64_t region;

    trk_make_enter(site, frame, unwind_distance);
    if (!enter || site.batch->failed)
        return;
    site.batch->count--; /* the plain enter gives way */
    trk_batch_add(site.batch, site.time, site.location, TRK_EV_ENTER,
                  trk_event_payload(&calls->enters, enter, &region));
}

static void open_task(trk_site site, trk_open_calls *calls, const trk_task *task)
{
    size_t next = 0;

    calls->shown_frames = 0;
    for (size_t depth = 0; depth <= task->frames.count; depth++) {
        bool last = depth == task->frames.count;
        for (; next < calls->scopes.count; next++) {
            const trk_scope *s = &calls->scopes.items[next];
            if (is_among(calls, s, task) && s->depth > depth && !last)
                break;
            if (is_among(calls, s, task))
                make_scope_event(site, s, false);
        }
        if (!last && !task->frames.items[depth].implied) {
            make_enter(site, calls, &task->frames.items[depth], depth + 2 - calls->shown_frames);
            calls->shown_frames = depth + 1;
        }
    }
}

static void close_task(trk_site site, const trk_open_calls *calls, const trk_task *task)
{
    size_t next = calls->scopes.count;

    for (size_t depth = task->frames.count + 1; depth-- > 0;) {
        for (; next > 0; next--) {
            const trk_scope *s = &calls->scopes.items[next - 1];
            if (is_among(calls, s, task) && s->depth < depth)
                break;
            if (is_among(calls, s, task))
                make_scope_event(site, s, true);
        }
        if (depth > 0)
            trk_make_leave(site, &task->frames.items[depth - 1]);
    }
}

/* The location's own frames are the implicit task of the innermost team among them. */
static void make_switch(trk_site site, const trk_defs *defs, const trk_open_calls *calls,
                        const trk_task *from, const trk_task *to)
{
    uint64_t id = to->id;
    uint32_t team = id ? to->team : from->team;

    if (from == to)
        return;
    if (team == TRK_NONE) {
        trk_batch_emit(site.batch, site.time, site.location, TRK_EV_OMP_TASK_SWITCH, id);
        return;
    }
    for (size_t i = 0; !id && i < calls->scopes.count; i++)
        if (calls->scopes.items[i].kind == TRK_EV_THREAD_TEAM_BEGIN &&
            !calls->scopes.items[i].task_id)
            team = (uint32_t)calls->scopes.items[i].fields[0];

    uint64_t creator =
        id ? id >> 32 : trk_location_rank(defs->ranks, team, site.location, site.location);
    /* In a damaged trace, the location may be no member of the team. */
    if (creator == TRK_NONE) {
        team = from->team;
        creator = from->id >> 32;
    }
    trk_batch_emit(site.batch, site.time, site.location, TRK_EV_THREAD_TASK_SWITCH, team, creator,
                   (uint32_t)id);
}

const trk_task *trk_own_task(const trk_stack *stack)
{
    size_t at = 0;

    while (at < stack->suspended.count && trk_task_at(stack, at)->id)
        at++;
    return trk_task_at(stack, at);
}

bool trk_has_open_calls(const trk_stack *stack)
{
    for (size_t at = 0; at <= stack->suspended.count; at++)
        for (size_t depth = 0; depth < trk_task_at(stack, at)->frames.count; depth++)
            if (!trk_task_at(stack, at)->frames.items[depth].implied)
                return true;
    return false;
}

/* Leaves the tasks in the order that they had, since that says which goes on when one completes. */
void trk_enter_open_calls(trk_site site, const trk_defs *defs, trk_open_calls *calls)
{
    const trk_stack *stack = &calls->activity.stack;
    const trk_task *running = trk_own_task(stack);

    open_task(site, calls, running);
    for (size_t at = 0; at <= stack->suspended.count; at++) {
        const trk_task *task = trk_task_at(stack, at);
        if (task->id && !task->frames.count && !task->teams && task != &stack->task)
            continue;
        make_switch(site, defs, calls, running, task);
        running = task;
        if (task->id)
            open_task(site, calls, task);
    }
}

void trk_leave_open_calls(trk_site site, const trk_defs *defs, const trk_open_calls *calls)
{
    const trk_stack *stack = &calls->activity.stack;
    const trk_task *running = &stack->task;

    for (size_t at = stack->suspended.count + 1; at-- > 0;) {
        const trk_task *task = trk_task_at(stack, at);
        if (!task->id || (!task->frames.count && !task->teams))
            continue;
        make_switch(site, defs, calls, running, task);
        running = task;
        close_task(site, calls, task);
    }
    make_switch(site, defs, calls, running, trk_own_task(stack));
    close_task(site, calls, trk_own_task(stack));
}

bool trk_follow_scopes(trk_open_calls *calls, trk_batch *batch, const trk_event *ev, bool before)
{
    const trk_task *task = &calls->activity.stack.task;
    trk_event_kind kind = trk_kind(ev);

    if (trk_event_schema[kind].group.family != TRK_FAMILY_TEAM)
        return false;
    if (trk_event_schema[kind].opener == kind) {
        trk_scope s = { kind, { 0 }, task->id, task->team, task->frames.count };
        /* Frames that only a sample showed may give way to calls that lie inside the scope. */
        while (s.depth && task->frames.items[s.depth - 1].implied)
            s.depth--;
        memcpy(s.fields, trk_fields(batch, ev),
               trk_schema_fixed_words(&trk_event_schema[kind]) * sizeof *s.fields);
        batch->failed |= !trk_vec_push(&calls->scopes, s);
    } else if (calls->scopes.count &&
               calls->scopes.items[calls->scopes.count - 1].kind == trk_event_schema[kind].opener) {
        const trk_scope *s = &calls->scopes.items[--calls->scopes.count];
        for (int closing = 0; before && closing <= 1; closing++) {
            make_scope_event((trk_site){ batch, ev->time, trk_location(ev), NULL }, s, closing);
            if (!batch->failed)
                trk_cut(&batch->events[batch->count - 1]);
        }
    }
    return true;
}

void trk_open_calls_free(void *calls)
{
    trk_activity_free(&((trk_open_calls *)calls)->activity);
    trk_vec_free(&((trk_open_calls *)calls)->scopes);
    trk_batch_free(&((trk_open_calls *)calls)->enters);
}
