/* Going through the events of one location in one block, from the stack that it had before. */
#include "lib/analysis/view/parts.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"

size_t trk_view_find_block(const trk_view_band *band, uint64_t time)
{
    size_t low = 0;

    TRK_BISECT(low, band->blocks.count, i, band->blocks.items[i].end < time);
    return low;
}

trk_status trk_view_read(trk_view_worker *w, const trk_block *block, trk_error *err)
{
    if (w->view->yields_to) {
        pthread_mutex_lock(w->view->yields_to);
        pthread_mutex_unlock(w->view->yields_to);
    }
    return w->view->input->index->read_block(w->stream, block, &w->batch, err);
}

static const trk_event *first_event_from(const trk_batch *batch, uint32_t location)
{
    size_t low = 0;

    TRK_BISECT(low, batch->count, i, trk_location(&batch->events[i]) < location);
    return low ? batch->events + low : batch->events;
}

void trk_view_find_events(trk_view_worker *w, uint32_t location)
{
    w->next = first_event_from(&w->batch, location);
    w->last = first_event_from(&w->batch, location + 1);
}

/* References have 1 added, so that TRK_NONE is short. */
static void save_task(const trk_task *task, uint64_t now, trk_buf *out)
{
    trk_add_num(out, task->id);
    trk_add_num(out, (uint32_t)(task->team + 1));
    trk_add_num(out, task->teams);
    trk_add_num(out, task->frames.count);
    for (size_t i = 0; i < task->frames.count; i++) {
        const trk_frame *frame = &task->frames.items[i];
        trk_add_num(out, now - frame->time);
        trk_add_num(out, (uint32_t)(frame->region + 1));
        trk_add_num(out, (uint64_t)(uint32_t)(frame->context + 1) << 1 | frame->implied);
        trk_add_num(out, frame->user[TRK_FRAME_ROW]);
    }
}

static bool restore_task(trk_task *task, uint64_t now, trk_cursor *c)
{
    task->id = trk_get_num(c);
    task->team = (uint32_t)trk_get_num(c) - 1;
    task->teams = (uint32_t)trk_get_num(c);
    task->frames.count = 0;
    for (uint64_t left = trk_get_num(c); left; left--) {
        trk_frame frame = { .time = now - trk_get_num(c) };
        frame.region = (uint32_t)trk_get_num(c) - 1;
        uint64_t context = trk_get_num(c);
        frame.context = (uint32_t)(context >> 1) - 1;
        frame.implied = context & 1;
        frame.user[TRK_FRAME_ROW] = trk_get_num(c);
        if (!trk_vec_push(&task->frames, frame))
            return false;
    }
    return true;
}

void trk_replay_save(const trk_view_worker *w, const trk_view_block *block, trk_buf *sheet)
{
    const trk_stack *stack = trk_replay_stack(w);

    trk_add_num(sheet, stack->has_contexts);
    save_task(&stack->task, block->end, sheet);
    for (size_t i = 0; i < stack->suspended.count; i++)
        save_task(&stack->suspended.items[i], block->end, sheet);
}

trk_status trk_replay_restore(trk_view_worker *w, const trk_view_block *block, uint32_t slot,
                              trk_error *err)
{
    trk_stack *stack = trk_replay_stack(w);
    trk_cursor c;

    TRK_TRY(trk_sheet_load(w, block->after, slot, &c, err));
    trk_stack_free(stack);
    stack->has_contexts = trk_get_num(&c);

    bool sound = restore_task(&stack->task, block->end, &c);
    while (sound && trk_cursor_left(&c))
        sound = trk_vec_push(&stack->suspended, (trk_task){ 0 }) &&
                restore_task(&stack->suspended.items[stack->suspended.count - 1], block->end, &c);
    return sound ? TRK_OK : trk_fail_memory(err);
}

void trk_replay_continue(trk_view_worker *w, const trk_view_block *block, uint32_t location)
{
    trk_view_find_events(w, location);
    w->limit = TRK_CLAMP(trk_view_end_of(w->view, location), block->start, block->end);
    trk_profiler_resume(&w->profiler, 0, block->start);
}

static bool is_called(const trk_view *view, uint32_t region)
{
    trk_name_room room;
    const char *name = trk_plain_name(view->facts.defs, TRK_REGIONS, region, &room);

    return trk_intern_find(&view->profile.names, name, strlen(name)) != TRK_NONE;
}

static trk_status guess_stack(trk_view_worker *w, const trk_view_block *block, uint32_t location,
                              trk_error *err)
{
    size_t depth = 0;
    trk_u32_vec left = { 0 };
    bool sound = true;

    trk_stack_free(trk_replay_stack(w));
    trk_replay_continue(w, block, location);
    for (const trk_event *ev = w->next; ev != w->last; ev++) {
        bool leaves = trk_kind(ev) == TRK_EV_LEAVE;
        if (leaves && depth == 0)
            sound &= trk_vec_push(&left, trk_region(&w->batch, ev));
        else
            depth += (size_t)(trk_kind(ev) == TRK_EV_ENTER) - leaves;
    }
    if (w->view->main != TRK_NONE && w->view->facts.defs->ranks->thread_of[location] == 0 &&
        (!left.count || left.items[left.count - 1] != w->view->main))
        sound &= trk_vec_push(&left, w->view->main);
    while (left.count) {
        trk_event enter = { block->start, trk_event_head(location, TRK_EV_ENTER),
                            left.items[--left.count] };
        if (is_called(w->view, enter.data))
            trk_profiler_take(&w->profiler, 0, &w->batch, &enter, 0);
    }
    trk_vec_free(&left);
    return sound ? TRK_OK : trk_fail_memory(err);
}

trk_status trk_replay_begin(trk_view_worker *w, const trk_view_band *band, size_t block,
                            uint32_t location, trk_error *err)
{
    const trk_view_block *own = &band->blocks.items[block];

    if (block && !w->view->facts.summarised)
        return guess_stack(w, own, location, err);
    if (block)
        TRK_TRY(trk_replay_restore(w, own - 1, band->lane.slot_of[location], err));
    else
        trk_stack_free(trk_replay_stack(w));
    trk_replay_continue(w, own, location);
    return TRK_OK;
}

trk_status trk_replay_end(trk_view_worker *w, uint64_t until, trk_error *err)
{
    trk_profiler_pause(&w->profiler, 0, TRK_CLAMP(until, trk_replay_now(w), w->limit));
    if (w->profiler.failed)
        return trk_fail_memory(err);
    if (w->profiler.profile.rows.count > w->view->regions)
        return trk_fail(err, TRK_E_CORRUPT, "%s: the index lacks a region that the events call",
                        w->view->name);
    return TRK_OK;
}
