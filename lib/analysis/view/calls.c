/* Single calls: the stack at a moment, and the calls and events of one tick. */
#include "lib/analysis/view/parts.h"

/* The depth of the first frame that the replay's last event has opened, or that of the stack. */
static size_t first_opened(const trk_view_worker *w)
{
    const trk_task *task = &trk_replay_stack(w)->task;
    size_t depth = task->frames.count;

    if (!(trk_event_schema[trk_kind(w->next - 1)].classes & TRK_CLASS_REGION))
        return depth;
    while (depth && task->frames.items[depth - 1].user[TRK_FRAME_NUMBER] == trk_replay_number(w))
        depth--;
    return depth;
}

/* Whether a block from trk_view_find_block on can have events of a tick. */
static bool reaches(const trk_view_band *band, size_t block, uint64_t time)
{
    return block < band->blocks.count && band->blocks.items[block].start <= time;
}

/* Replays a location in the block that the worker has read, up to the events of a tick. */
static trk_status replay_up_to(trk_view_worker *w, const trk_view_band *band, size_t block,
                               trk_view_moment at, trk_error *err)
{
    TRK_TRY(trk_replay_begin(w, band, block, at.location, err));
    while (trk_replay_step(w, at.time))
        continue;
    return TRK_OK;
}

typedef struct {
    uint64_t time;
    const bool *shown, *sought;
    trk_view_moments *starts;
} tick;

/* Goes on counting the calls in at->nth. */
static trk_status note_starts(trk_view_worker *w, const tick *q, trk_view_moment *at,
                              trk_error *err)
{
    const trk_task *task = &trk_replay_stack(w)->task;
    bool sound = true;

    pthread_mutex_lock(&w->view->lock);
    while (trk_replay_step(w, q->time + 1)) {
        for (size_t depth = first_opened(w); depth < task->frames.count; depth++) {
            uint32_t region = trk_profiled_row(&task->frames.items[depth]);
            at->nth++;
            if (region < w->view->regions && q->sought[region])
                sound &= trk_vec_push(q->starts, *at);
        }
    }
    pthread_mutex_unlock(&w->view->lock);
    return sound ? trk_replay_end(w, 0, err) : trk_fail_memory(err);
}

static trk_status starts_in_block(trk_view_worker *w, const tick *q, const trk_view_band *band,
                                  size_t block, trk_view_moment *moments, trk_error *err)
{
    TRK_TRY(trk_view_read(w, band->blocks.items[block].source, err));
    for (uint32_t slot = 0; slot < band->lane.count; slot++) {
        trk_view_moment *at = &moments[slot];
        *at = (trk_view_moment){ q->time, band->lane.locations[slot], at->nth };
        if (!q->shown[at->location])
            continue;
        TRK_TRY(replay_up_to(w, band, block, *at, err));
        TRK_TRY(note_starts(w, q, at, err));
    }
    return TRK_OK;
}

static trk_status starts_in_band(trk_view_worker *w, uint32_t number, void *task, trk_error *err)
{
    const tick *q = task;
    const trk_view_band *band = &w->view->bands[number];

    if (!trk_shows_band(q->shown, band))
        return TRK_OK;

    trk_view_moment *moments = trk_zeroed(band->lane.count, sizeof *moments);
    trk_status st = moments ? TRK_OK : trk_fail_memory(err);
    for (size_t block = trk_view_find_block(band, q->time);
         st == TRK_OK && reaches(band, block, q->time); block++)
        st = starts_in_block(w, q, band, block, moments, err);
    free(moments);
    return st;
}

trk_status trk_view_starts(trk_view *view, uint64_t time, const bool *shown, const bool *sought,
                           trk_view_moments *starts, trk_error *err)
{
    starts->count = 0;
    TRK_TRY(trk_view_run(view, view->input->stream_count, starts_in_band,
                         &(tick){ time, shown, sought, starts }, err));
    return trk_allgather(view->ctx, starts, err);
}

typedef struct {
    trk_view_moment at;
    trk_batch *events;
} event_copy;

static trk_status copy_events(trk_view_worker *w, uint32_t number, void *task, trk_error *err)
{
    const event_copy *q = task;
    const trk_view_band *band = &w->view->bands[w->view->input->stream_of[q->at.location]];

    (void)number;
    for (size_t block = trk_view_find_block(band, q->at.time); reaches(band, block, q->at.time);
         block++) {
        TRK_TRY(trk_view_read(w, band->blocks.items[block].source, err));
        TRK_TRY(replay_up_to(w, band, block, q->at, err));
        while (trk_replay_step(w, q->at.time + 1))
            trk_batch_copy(q->events, &w->batch, w->next - 1);
        TRK_TRY(trk_replay_end(w, 0, err));
    }
    return q->events->failed ? trk_fail_memory(err) : TRK_OK;
}

/* Only one rank has any. */
static void combine_events(void *self, trk_reduce_buffer *buffer)
{
    trk_batch *batch = self;

    trk_combine_items(
        &(trk_any_vec){ &batch->events, &batch->count, &batch->capacity, sizeof(trk_event) },
        buffer);
    trk_combine_items(TRK_ANY_VEC(&batch->arena), buffer);
}

trk_status trk_view_events(trk_view *view, uint32_t location, uint64_t time, trk_batch *events,
                           trk_error *err)
{
    trk_batch_clear(events);
    TRK_TRY(
        trk_view_run(view, 1, copy_events, &(event_copy){ { time, location, 0 }, events }, err));
    return trk_allreduce(view->ctx, combine_events, events, err);
}

typedef struct {
    trk_view_moment at;
    trk_view_calls *calls;

    const trk_view_band *band;
    uint64_t task;
    uint32_t team;
    uint32_t started; /* the calls of the tick so far */
    bool reached;
    size_t open; /* the calls whose ends are still sought */
} point;

static bool is_points_task(const point *q, const trk_task *task)
{
    return task->id == q->task && (task->id == 0 || task->team == q->team);
}

/* How many of the open calls a later stack still has. Any other frame started after the point. */
static size_t still_open(const point *q, const trk_stack *stack)
{
    const trk_task *task = &stack->task;

    for (size_t i = stack->suspended.count; !is_points_task(q, task); i--) {
        if (i == 0)
            return 0;
        task = &stack->suspended.items[i - 1];
    }

    size_t open = TRK_MIN(q->open, task->frames.count);
    while (open && task->frames.items[open - 1].time > q->at.time)
        open--;
    return open;
}

/* Goes through the rest of a replay, and ends it. */
static trk_status find_ends(trk_view_worker *w, point *q, trk_error *err)
{
    while (q->open && trk_replay_step(w, UINT64_MAX)) {
        size_t open = still_open(q, trk_replay_stack(w));
        /* A calling context may replace a frame within the point's tick. */
        if (is_points_task(q, &trk_replay_stack(w)->task))
            open = TRK_MIN(open, first_opened(w));
        while (q->open > open)
            q->calls->items[--q->open].end = trk_replay_now(w);
    }
    return trk_replay_end(w, 0, err);
}

/* Moves *block on to the next one in which an open call ends, or past the last one. */
static trk_status find_next_end(trk_view_worker *w, const point *q, size_t *block, trk_error *err)
{
    size_t high = q->band->blocks.count;

    for (++*block; *block < high;) {
        size_t middle = (*block + high) / 2;
        TRK_TRY(trk_replay_restore(w, &q->band->blocks.items[middle],
                                   q->band->lane.slot_of[q->at.location], err));
        if (still_open(q, trk_replay_stack(w)) < q->open)
            high = middle;
        else
            *block = middle + 1;
    }
    return TRK_OK;
}

static trk_status note_calls(const trk_view_worker *w, point *q, size_t depth, trk_error *err)
{
    const trk_task *task = &trk_replay_stack(w)->task;
    uint64_t end = trk_view_end_of(w->view, q->at.location);

    q->reached = true;
    q->task = task->id;
    q->team = task->team;
    for (; q->open < depth; q->open++) {
        const trk_frame *frame = &task->frames.items[q->open];
        if (!trk_vec_push(q->calls, (trk_view_call){ trk_profiled_row(frame), frame->time, end }))
            return trk_fail_memory(err);
    }
    return TRK_OK;
}

/* Goes through a block's events of the tick, until the moment is reached. */
static trk_status reach_moment(trk_view_worker *w, point *q, size_t block, trk_error *err)
{
    const trk_stack *stack = trk_replay_stack(w);

    while (trk_replay_step(w, q->at.time + 1))
        for (size_t depth = first_opened(w); depth++ < trk_stack_depth(stack);)
            if (++q->started == q->at.nth)
                return note_calls(w, q, depth, err);
    if (reaches(q->band, block + 1, q->at.time) ||
        q->at.time >= trk_view_end_of(w->view, q->at.location))
        return TRK_OK;
    return note_calls(w, q, trk_stack_depth(stack), err);
}

static trk_status find_stack(trk_view_worker *w, uint32_t number, void *task, trk_error *err)
{
    point *q = task;
    const trk_view_band *band = q->band;
    size_t block = trk_view_find_block(band, q->at.time + !q->at.nth);

    (void)number;
    while (reaches(band, block, trk_view_end_of(w->view, q->at.location))) {
        TRK_TRY(trk_view_read(w, band->blocks.items[block].source, err));
        TRK_TRY(replay_up_to(w, band, block, q->at, err));
        if (!q->reached)
            TRK_TRY(reach_moment(w, q, block, err));
        TRK_TRY(find_ends(w, q, err));
        if (reaches(band, block + 1, q->at.time))
            block++;
        else if (q->open)
            TRK_TRY(find_next_end(w, q, &block, err));
        else
            break;
    }
    return TRK_OK;
}

trk_status trk_view_stack(trk_view *view, trk_view_moment moment, trk_view_calls *calls,
                          trk_error *err)
{
    point q = { moment, calls, .band = &view->bands[view->input->stream_of[moment.location]] };

    calls->count = 0;
    TRK_TRY(trk_view_run(view, 1, find_stack, &q, err));
    return trk_allgather(view->ctx, calls, err);
}
