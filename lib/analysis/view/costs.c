/* The profile of a window, which is that up to its end less that up to its start.
 *
 * A block keeps what each location has done in it. Once those parts are as large as the whole
 * profiles, a block keeps these instead. So neither the scratch file nor a query grows with the
 * product of blocks and regions. */
#include "lib/analysis/view/parts.h"

void trk_view_clear_costs(trk_view_worker *w)
{
    for (uint32_t region = 0; region < w->view->regions; region++) {
        trk_profile_row *row = &w->profiler.profile.rows.items[region];
        row->calls = 0;
        row->inclusive = row->exclusive = 0;
    }
}

/* Moves the counts of a region from the worker's profile to some bytes. */
static void put_cost(trk_view_worker *w, uint32_t region, trk_buf *out)
{
    trk_profile_row *row = &w->profiler.profile.rows.items[region];

    if (!row->calls && !row->inclusive && !row->exclusive)
        return;
    trk_add_num(out, region);
    trk_add_num(out, row->calls);
    trk_add_wide(out, row->inclusive);
    trk_add_wide(out, row->exclusive);
    row->calls = 0;
    row->inclusive = row->exclusive = 0;
}

/* Adds the next of such counts to the worker's profile, and returns their region. */
static uint32_t add_cost(trk_view_worker *w, trk_cursor *c)
{
    uint32_t region = (uint32_t)trk_get_num(c);
    trk_profile_row *row = &w->profiler.profile.rows.items[region];

    row->calls += trk_get_num(c);
    row->inclusive += trk_get_wide(c);
    row->exclusive += trk_get_wide(c);
    return region;
}

static bool keeps_whole(const trk_cost_log *log)
{
    return log->since >= log->whole;
}

void trk_cost_log_begin(trk_cost_log *log, const trk_view_band *band)
{
    trk_sheet_begin(&log->sheet, band->lane.count);
}

static void list_region(trk_cost_log *log, uint32_t region)
{
    log->listed = log->listed && trk_vec_push(&log->regions, region);
}

void trk_cost_log_prepare(trk_cost_log *log, trk_view_worker *w)
{
    const trk_stack *stack = trk_replay_stack(w);
    trk_profiler *p = &w->profiler;

    log->regions.count = 0;
    log->listed = w->next == w->last || (size_t)(w->last - w->next) <= w->view->regions;
    for (size_t k = 0; log->listed && k <= stack->suspended.count; k++) {
        const trk_task *task = trk_task_at(stack, k);
        for (size_t i = 0; i < task->frames.count; i++)
            list_region(log, trk_profiled_row(&task->frames.items[i]));
    }
    for (const trk_event *ev = w->next; log->listed && ev != w->last; ev++) {
        trk_event_kind kind = trk_kind(ev);
        if (kind == TRK_EV_ENTER) {
            uint32_t region = trk_region(&w->batch, ev);
            uint32_t row = region < p->regions ? p->row_of[region] : TRK_NONE;
            list_region(log, row == TRK_NONE ? trk_profiler_add_row(p, region) : row);
        } else if (kind != TRK_EV_LEAVE && trk_event_schema[kind].classes & TRK_CLASS_REGION) {
            log->listed = false; /* a calling context may open any frames */
        }
    }
}

void trk_cost_log_take(trk_cost_log *log, trk_view_worker *w, uint32_t slot)
{
    trk_buf *sum = &log->sums[slot];
    size_t start = log->sheet.len;

    if (keeps_whole(log) && !sum->failed) {
        trk_cursor c = { .data = (const uint8_t *)sum->data, .len = sum->len };
        while (trk_cursor_left(&c))
            list_region(log, add_cost(w, &c));
        sum->len = 0;
    }
    for (size_t i = 0; i < (log->listed ? log->regions.count : w->view->regions); i++)
        put_cost(w, log->listed ? log->regions.items[i] : (uint32_t)i, &log->sheet);
    if (!log->sheet.failed)
        trk_buf_add(sum, log->sheet.data + start, log->sheet.len - start);
    log->sheet.failed |= sum->failed;
    trk_sheet_end_part(&log->sheet, slot);
}

trk_status trk_cost_log_end(trk_cost_log *log, trk_view_worker *w, trk_view_band *band,
                            trk_view_block *block, trk_error *err)
{
    if (keeps_whole(log)) {
        block->costs_from = (size_t)(block - band->blocks.items);
        log->whole = log->sheet.len;
        log->since = 0;
    } else {
        block->costs_from = block[-1].costs_from;
        log->since += log->sheet.len;
    }
    return trk_view_store(w->view, &log->sheet, &block->costs, err);
}

/* Adds the profiles of the blocks before this one to the worker's. */
static trk_status add_blocks(trk_view_worker *w, const trk_view_band *band, size_t end,
                             const bool *shown, trk_error *err)
{
    trk_cursor c;

    for (size_t i = end ? band->blocks.items[end - 1].costs_from : 0; i < end; i++) {
        for (uint32_t slot = 0; slot < band->lane.count; slot++) {
            if (!shown[band->lane.locations[slot]])
                continue;
            TRK_TRY(trk_sheet_load(w, band->blocks.items[i].costs, slot, &c, err));
            while (trk_cursor_left(&c))
                add_cost(w, &c);
        }
    }
    return TRK_OK;
}

/* Takes the calls that are open off the profile. A task's are not while it is suspended. */
static void discount_open_calls(trk_view_worker *w)
{
    const trk_stack *stack = trk_replay_stack(w);

    for (size_t k = 0; k <= stack->suspended.count && !w->profiler.failed; k++) {
        const trk_task *task = trk_task_at(stack, k);
        for (size_t i = 0; i < task->frames.count; i++)
            w->profiler.profile.rows.items[trk_profiled_row(&task->frames.items[i])].calls--;
    }
}

typedef struct {
    uint64_t time;
    bool starts_window; /* it counts negative, and the calls that are open there are the window's */
} edge;

/* Makes the worker's profile that of a band before an edge. */
static trk_status profile_before(trk_view_worker *w, const trk_view_band *band, edge at,
                                 const bool *shown, trk_error *err)
{
    size_t block = trk_view_find_block(band, at.time);

    trk_view_clear_costs(w);
    TRK_TRY(add_blocks(w, band, block, shown, err));
    if (block == band->blocks.count)
        return TRK_OK;
    TRK_TRY(trk_view_read(w, band->blocks.items[block].source, err));
    for (uint32_t slot = 0; slot < band->lane.count; slot++) {
        uint32_t location = band->lane.locations[slot];
        if (!shown[location])
            continue;
        TRK_TRY(trk_replay_begin(w, band, block, location, err));
        while (trk_replay_step(w, at.time))
            continue;
        if (at.starts_window && at.time <= trk_view_end_of(w->view, location))
            discount_open_calls(w);
        TRK_TRY(trk_replay_end(w, at.time, err));
    }
    return TRK_OK;
}

typedef struct {
    edge edges[2];
    const bool *shown;
    trk_view_cost *costs;
} window;

static trk_status add_edge(trk_view_worker *w, uint32_t number, void *task, trk_error *err)
{
    window *q = task;
    const trk_view_band *band = &w->view->bands[number / 2];
    edge at = q->edges[number % 2];
    trk_u128 sign = at.starts_window ? 0 - (trk_u128)1 : 1;

    if (at.time == 0 || !trk_shows_band(q->shown, band))
        return TRK_OK;
    TRK_TRY(profile_before(w, band, at, q->shown, err));
    pthread_mutex_lock(&w->view->lock);
    for (uint32_t region = 0; region < w->view->regions; region++) {
        const trk_profile_row *row = &w->profiler.profile.rows.items[region];
        q->costs[region].calls += (uint64_t)sign * row->calls;
        q->costs[region].inclusive += sign * row->inclusive;
        q->costs[region].exclusive += sign * row->exclusive;
    }
    pthread_mutex_unlock(&w->view->lock);
    return TRK_OK;
}

/* That of this rank's locations. */
static trk_status own_profile(trk_view *view, uint64_t from, uint64_t to, const bool *shown,
                              trk_view_cost *costs, trk_error *err)
{
    window q = { { { from, true }, { to, false } }, shown, costs };

    for (uint32_t region = 0; region < view->regions; region++)
        costs[region] = (trk_view_cost){ 0 };
    return from < to ? trk_view_run(view, 2 * view->input->stream_count, add_edge, &q, err)
                     : TRK_OK;
}

typedef struct {
    trk_view_cost *items;
    uint32_t count;
} cost_list;

static void combine_costs(void *self, trk_reduce_buffer *buffer)
{
    const cost_list *costs = self;

    for (trk_view_cost *cost = costs->items; cost < costs->items + costs->count; cost++) {
        trk_combine_number(buffer, TRK_SUM, &cost->calls);
        trk_combine_wide(buffer, &cost->inclusive);
        trk_combine_wide(buffer, &cost->exclusive);
    }
}

trk_status trk_view_profile(trk_view *view, uint64_t from, uint64_t to, const bool *shown,
                            trk_view_cost *costs, trk_error *err)
{
    TRK_TRY(own_profile(view, from, to, shown, costs, err));
    return trk_allreduce(view->ctx, combine_costs, &(cost_list){ costs, view->regions }, err);
}

trk_status trk_view_count(trk_view *view, uint64_t time, const bool *shown, const bool *sought,
                          uint64_t *count, trk_error *err)
{
    trk_view_cost *costs = trk_zeroed(view->regions, sizeof *costs);
    trk_status st = costs ? own_profile(view, 0, time, shown, costs, err) : trk_fail_memory(err);

    *count = 0;
    for (uint32_t region = 0; st == TRK_OK && region < view->regions; region++)
        *count += sought[region] ? costs[region].calls : 0;
    free(costs);
    return st == TRK_OK ? trk_allreduce_number(view->ctx, TRK_SUM, count, err) : st;
}
