/* The profile of a window, which is that up to its end less that up to its start, and the call
 * stack at a point. */
#include "lib/analysis/view/parts.h"

void trk_view_clear_costs(trk_view_worker *w)
{
    for (uint32_t region = 0; region < w->view->regions; region++) {
        trk_profile_row *row = &w->profiler.profile.rows.items[region];
        row->calls = 0;
        row->inclusive = row->exclusive = 0;
    }
}

void trk_view_save_costs(const trk_view_worker *w, trk_buf *sheet)
{
    for (uint32_t region = 0; region < w->view->regions; region++) {
        const trk_profile_row *row = &w->profiler.profile.rows.items[region];
        if (row->calls == 0)
            continue;
        trk_add_num(sheet, region);
        trk_add_num(sheet, row->calls);
        trk_add_wide(sheet, row->inclusive);
        trk_add_wide(sheet, row->exclusive);
    }
}

/* Makes the worker's profile that of a band before this time. */
static trk_status profile_before(trk_view_worker *w, const trk_view_band *band, uint64_t time,
                                 trk_error *err)
{
    size_t block = trk_view_find_block(band, time);
    trk_cursor c = { 0 };

    trk_view_clear_costs(w);
    if (block)
        TRK_TRY(trk_sheet_load(w, band->blocks.items[block - 1].after, band->lane.count, &c, err));
    while (trk_cursor_left(&c)) {
        trk_profile_row *row = &w->profiler.profile.rows.items[trk_get_num(&c)];
        row->calls = trk_get_num(&c);
        row->inclusive = trk_get_wide(&c);
        row->exclusive = trk_get_wide(&c);
    }
    if (block == band->blocks.count || time == 0)
        return TRK_OK;
    TRK_TRY(trk_view_read(w, band->blocks.items[block].source, err));
    for (uint32_t slot = 0; slot < band->lane.count; slot++) {
        TRK_TRY(trk_replay_begin(w, band, block, band->lane.locations[slot], err));
        while (trk_replay_step(w, time))
            continue;
        TRK_TRY(trk_replay_end(w, time, err));
    }
    return TRK_OK;
}

typedef struct {
    uint64_t from, to;
    trk_view_cost *costs;
    pthread_mutex_t lock;
} window;

static trk_status add_window_end(trk_view_worker *w, uint32_t number, void *task, trk_error *err)
{
    window *q = task;
    bool is_end = number % 2;
    trk_u128 sign = is_end ? 1 : 0 - (trk_u128)1;

    TRK_TRY(profile_before(w, &w->view->bands[number / 2], is_end ? q->to : q->from, err));
    pthread_mutex_lock(&q->lock);
    for (uint32_t region = 0; region < w->view->regions; region++) {
        const trk_profile_row *row = &w->profiler.profile.rows.items[region];
        q->costs[region].calls += (uint64_t)sign * row->calls;
        q->costs[region].inclusive += sign * row->inclusive;
        q->costs[region].exclusive += sign * row->exclusive;
    }
    pthread_mutex_unlock(&q->lock);
    return TRK_OK;
}

trk_status trk_view_profile(trk_view *view, uint64_t from, uint64_t to, trk_view_cost *costs,
                            trk_error *err)
{
    window q = { from, to, costs, PTHREAD_MUTEX_INITIALIZER };

    for (uint32_t region = 0; region < view->regions; region++)
        costs[region] = (trk_view_cost){ 0 };
    return from < to ? trk_view_run(view, 2 * view->input->stream_count, add_window_end, &q, err)
                     : TRK_OK;
}

typedef struct {
    uint32_t location;
    uint64_t time;
    trk_view_calls *calls;

    const trk_view_band *band;
    uint64_t task;
    uint32_t team;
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
    while (open && task->frames.items[open - 1].time > q->time)
        open--;
    return open;
}

/* Goes through the rest of a replay, and ends it. */
static trk_status find_ends(trk_view_worker *w, point *q, trk_error *err)
{
    while (q->open && trk_replay_step(w, UINT64_MAX))
        for (size_t open = still_open(q, trk_replay_stack(w)); q->open > open;)
            q->calls->items[--q->open].end = trk_replay_now(w);
    return trk_replay_end(w, 0, err);
}

/* Moves *block on to the next one in which an open call ends, or past the last one. */
static trk_status find_next_end(trk_view_worker *w, const point *q, size_t *block, trk_error *err)
{
    size_t high = q->band->blocks.count;

    for (++*block; *block < high;) {
        size_t middle = (*block + high) / 2;
        TRK_TRY(trk_replay_restore(w, &q->band->blocks.items[middle],
                                   q->band->lane.slot_of[q->location], err));
        if (still_open(q, trk_replay_stack(w)) < q->open)
            high = middle;
        else
            *block = middle + 1;
    }
    return TRK_OK;
}

static trk_status note_calls(const trk_view_worker *w, point *q, trk_error *err)
{
    const trk_task *task = &trk_replay_stack(w)->task;
    uint64_t end = trk_view_end_of(w->view, q->location);

    q->task = task->id;
    q->team = task->team;
    for (; q->open < task->frames.count; q->open++) {
        const trk_frame *frame = &task->frames.items[q->open];
        if (!trk_vec_push(q->calls, (trk_view_call){ trk_profiled_row(frame), frame->time, end }))
            return trk_fail_memory(err);
    }
    return TRK_OK;
}

static trk_status find_stack(trk_view_worker *w, uint32_t number, void *task, trk_error *err)
{
    point *q = task;
    const trk_view_band *band = q->band;
    size_t first = trk_view_find_block(band, q->time + 1);
    uint64_t end = trk_view_end_of(w->view, q->location);

    (void)number;
    for (size_t block = first;
         block < band->blocks.count && band->blocks.items[block].start < end;) {
        TRK_TRY(trk_view_read(w, band->blocks.items[block].source, err));
        TRK_TRY(trk_replay_begin(w, band, block, q->location, err));
        while (trk_replay_step(w, q->time + 1))
            continue;
        if (block == first)
            TRK_TRY(note_calls(w, q, err));
        TRK_TRY(find_ends(w, q, err));
        if (q->open == 0)
            break;
        TRK_TRY(find_next_end(w, q, &block, err));
    }
    return TRK_OK;
}

trk_status trk_view_stack(trk_view *view, uint32_t location, uint64_t time, trk_view_calls *calls,
                          trk_error *err)
{
    point q = { location, time, calls, .band = &view->bands[view->input->stream_of[location]] };

    calls->count = 0;
    return time < trk_view_end_of(view, location) ? trk_view_run(view, 1, find_stack, &q, err)
                                                  : TRK_OK;
}
