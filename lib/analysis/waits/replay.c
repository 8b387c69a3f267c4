/* The pass itself: call stacks and own time. */
#include "lib/analysis/waits/replay.h"

static const trk_replay_part *const parts[] = { &trk_replay_messages, &trk_replay_collectives,
                                                &trk_replay_windows, &trk_replay_teams,
                                                &trk_replay_locks };

static void note_init_or_finalize(trk_replay *r, trk_call call)
{
    call.end = TRK_MAX(call.enter, r->threads[call.location].last_leave);
    r->w->failed |= !(call.kind == TRK_REGION_IS_INIT ? trk_vec_push(&r->inits, call)
                                                      : trk_vec_push(&r->finalizes, call));
}

static void end_notable_call(trk_replay *r, uint32_t location, const trk_frame *frame)
{
    trk_call call = trk_call_of(r, location, frame);
    uint32_t number = trk_held_by(frame);
    trk_worst *longest = &r->w->paths.items[call.path].longest;

    if (call.own > longest->amount && trk_touches_part(r->w, location, call.enter, call.leave)) {
        r->w->paths.items[call.path].team_before = r->threads[location].last_team;
        *longest = (trk_worst){ call.own, call.enter,         call.leave,      location,
                                TRK_NONE, .from = call.enter, .to = call.leave };
    }
    if (r->patterns[TRK_AT_CALL].count)
        trk_replay_offer(r, TRK_AT_CALL, (trk_instance){ .calls = &call, .count = 1 });
    if (call.kind >= TRK_REGION_IS_PARALLEL)
        trk_replay_leave_construct(r, &call);
    else if (call.kind == TRK_REGION_IS_TASK_WAIT)
        trk_replay_leave_task_wait(r, &call);
    else if (call.kind >= TRK_REGION_IS_INIT)
        note_init_or_finalize(r, call);
    else if (call.kind >= TRK_REGION_IS_TEST && !number)
        trk_replay_note_probe(r, &call);
    if (number)
        trk_replay_end_held(r, number, &call);
}

typedef struct {
    trk_replay *r;
    uint32_t location;
    const trk_batch *batch;
    const trk_event *ev;
} visit;

static inline void close_frame(void *self, const trk_frame *frame, bool left)
{
    trk_replay *r = ((visit *)self)->r;
    uint32_t location = ((visit *)self)->location;
    trk_call_path *path = &r->w->paths.items[(uint32_t)frame->user[TRK_FRAME_PATH]];
    trk_thread *t = &r->threads[location];
    uint64_t own = frame->user[TRK_FRAME_OWN];

    (void)left;
    trk_cells_add(r->w, &path->own, location, own);
    if (trk_touches_part(r->w, location, frame->time, t->now))
        trk_cells_add(r->w, &path->visits, location, 1);
    if (own > path->longest.amount || trk_held_by(frame) || path->kind >= TRK_REGION_IS_TEST ||
        r->patterns[TRK_AT_CALL].count)
        end_notable_call(r, location, frame);
    t->last_leave = t->now;
}

/* A worker's outermost frame continues the path of its team, which it may join only now. */
static uint32_t find_path(trk_replay *r, uint32_t location, uint32_t region)
{
    uint32_t number = trk_replay_region(r, region);

    if (number != TRK_NONE && r->w->regions.items[number].kind == TRK_REGION_IS_PARALLEL)
        trk_replay_enter_parallel(r, location, region);
    return trk_replay_path(r, trk_thread_path(&r->threads[location]), region);
}

/* The path of a frame that is about to be opened. */
static TRK_ALWAYS_INLINE uint32_t next_path(trk_replay *r, uint32_t location, uint32_t region)
{
    uint64_t parent = trk_thread_path(&r->threads[location]);
    const uint64_t *known = trk_map_find(&r->path_of, parent << 32 | region);

    if (TRK_LIKELY(known && r->w->paths.items[*known].kind != TRK_REGION_IS_PARALLEL))
        return (uint32_t)*known;
    return find_path(r, location, region);
}

static inline void open_frame(void *self, trk_frame *frame)
{
    const visit *v = self;

    frame->time = v->r->threads[v->location].now;
    frame->user[TRK_FRAME_PATH] = next_path(v->r, v->location, frame->region);
}

static inline void switch_task(void *self, const trk_task *suspended)
{
    trk_thread *t = &((visit *)self)->r->threads[((visit *)self)->location];

    if (suspended && (suspended->id == 0 || suspended->teams)) {
        size_t depth = suspended->frames.count;
        t->anchor =
            depth ? (uint32_t)suspended->frames.items[depth - 1].user[TRK_FRAME_PATH] : t->base;
    }
}

static inline void take_other(void *self, trk_step step)
{
    const visit *v = self;
    trk_replay *r = v->r;
    uint16_t classes = trk_event_schema[trk_kind(v->ev)].classes;

    r->w->doubts[TRK_BROKEN_CALLS] += trk_kind(v->ev) == TRK_EV_LEAVE && step.fault;
    for (size_t i = 0; i < TRK_COUNT(parts) && !trk_replay_failed(r); i++)
        if (classes & parts[i]->classes)
            parts[i]->take(r, v->batch, v->ev);
}

static const trk_walker walker = { close_frame, switch_task, open_frame, take_other };

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    trk_replay *r = lane->self;
    trk_waits *w = r->w;

    w->first = TRK_MIN(w->first, batch->events[0].time);
    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        uint32_t location = trk_location(ev);
        trk_thread *t = &r->threads[location];
        trk_frame *top = trk_stack_top(&t->stack);
        uint64_t now = TRK_MAX(t->now, ev->time);
        uint32_t path = top ? (uint32_t)top->user[TRK_FRAME_PATH] : TRK_NONE;
        if (top)
            top->user[TRK_FRAME_OWN] += now - t->now;
        if (path != t->current && now > t->now) {
            trk_timeline_add(&w->points->timeline, location, t->current, t->now);
            t->current = path;
        }
        t->now = now;
        if (TRK_UNLIKELY(!trk_walk_event(&walker, &(visit){ r, location, batch, ev }, &t->stack,
                                         r->defs, batch, ev) ||
                         w->failed))
            return trk_fail_memory(lane->err);
    }
    TRK_TRY(trk_spill_check(&w->points->spill, lane->err));
    return trk_spill_check(&r->spill, lane->err);
}

static trk_status begin(trk_replay *r, size_t *begun, trk_error *err)
{
    trk_waits *w = r->w;

    r->threads = trk_arena_alloc(&r->arena, w->locations * sizeof *r->threads);
    w->leader = trk_nones(w->locations);
    if (!r->threads || !w->leader)
        return trk_fail_memory(err);
    for (uint32_t l = 0; l < w->locations; l++)
        r->threads[l].base = r->threads[l].anchor = r->threads[l].current = TRK_NONE;
    for (uint32_t i = 0; i < w->properties.count; i++)
        if (!(w->only_scalasca && w->properties.items[i].own) &&
            !trk_vec_push(&r->patterns[w->properties.items[i].on], i))
            return trk_fail_memory(err);
    for (; *begun < TRK_COUNT(parts); ++*begun) {
        const trk_replay_part *part = parts[*begun];
        void *state = trk_arena_alloc(&r->arena, part->size + w->locations * part->location_size);
        if (!state)
            return trk_fail_memory(err);
        part->begin(r, state);
    }
    return TRK_OK;
}

/* MPI_Init and MPI_Finalize have no records, and each process calls them once. */
static void offer_init_and_finalize(trk_replay *r)
{
    trk_waits *w = r->w;
    const trk_call *last = NULL;

    if (r->inits.count)
        trk_replay_offer(r, TRK_AT_INIT,
                         (trk_instance){ .calls = r->inits.items, .count = r->inits.count });
    if (r->finalizes.count)
        trk_replay_offer(
            r, TRK_AT_FINALIZE,
            (trk_instance){ .calls = r->finalizes.items, .count = r->finalizes.count });
    for (size_t i = 0; i < r->finalizes.count; i++) {
        const trk_call *c = &r->finalizes.items[i];
        if (!last || c->enter > last->enter ||
            (c->enter == last->enter && c->location < last->location))
            last = c;
    }
    if (w->only_scalasca && last)
        w->critical_end = (trk_segment){ .to = last->end, .location = last->location };
}

/* A window keeps the clock's start, so its first event comes well after that. One from the very
 * start has MPI_Init but no MPI_Finalize, as has the trace of a run that was killed. */
static void note_cuts(trk_replay *r)
{
    trk_waits *w = r->w;
    const trk_def_vec *details = &r->defs->tables[TRK_DETAILS];

    w->doubts[TRK_CUT_IN_TIME] =
        r->inits.count ? !r->finalizes.count : w->first - w->start > (w->last - w->first) / 100;
    for (size_t i = 0; i < details->count; i++)
        w->doubts[TRK_CUT_BY_RANK] |= trk_is_original_rank(r->defs, &details->items[i]);
}

/* The own times of a part of the trace are those of the timeline. */
static void restrict_own_times(trk_waits *w, trk_path_times *times)
{
    for (size_t path = 0; path < w->paths.count; path++)
        w->paths.items[path].own = (trk_cells){ 0 };
    for (uint32_t l = 0; l < w->locations; l++) {
        if (!trk_reports_on(w, l))
            continue;
        trk_timeline_rewind(&w->points->timeline, l);
        trk_timeline_profile(&w->points->timeline, l, w->part.from, w->part.to, times);
        for (uint32_t i = 0; i < times->count; i++)
            trk_cells_add(w, &w->paths.items[times->paths[i]].own, l,
                          (uint64_t)times->ticks[times->paths[i]]);
    }
}

static void find_causes(trk_replay *r)
{
    trk_waits *w = r->w;
    trk_path_times times[3] = { 0 };

    for (size_t i = 0; i < TRK_COUNT(times); i++) {
        times[i].ticks = trk_arena_alloc(&r->arena, (w->paths.count + 1) * sizeof(double));
        times[i].paths = trk_arena_alloc(&r->arena, (w->paths.count + 1) * sizeof(uint32_t));
        w->failed |= !times[i].ticks || !times[i].paths;
    }
    if (trk_replay_failed(r))
        return;
    if (trk_has_part(w))
        restrict_own_times(w, times);
    trk_points_sort(w->points, w->locations);
    trk_find_critical_path(w, times);
    trk_find_delay_costs(w, times);
}

/* Calls that are still open end with their location's last event. */
static trk_status finish(trk_replay *r, trk_error *err)
{
    trk_waits *w = r->w;

    for (uint32_t l = 0; l < w->locations && !w->failed; l++) {
        trk_thread *t = &r->threads[l];
        trk_walk_end(&walker, &(visit){ r, l, NULL, NULL }, &t->stack);
        w->failed |= t->stack.failed;
        w->last = TRK_MAX(w->last, t->now);
        if (t->stack.task.frames.capacity && t->last_leave > w->critical_end.to)
            w->critical_end = (trk_segment){ .to = t->last_leave, .location = l };
        if (r->defs->ranks->thread_of[l] == 0 && t->stack.task.frames.capacity)
            w->leader[l] = l;
    }
    for (size_t i = 0; i < TRK_COUNT(parts) && !trk_replay_failed(r); i++)
        if (parts[i]->finish)
            parts[i]->finish(r);
    for (uint32_t l = 0; l < w->locations; l++)
        trk_timeline_add(&w->points->timeline, l, r->threads[l].current, r->threads[l].now);
    offer_init_and_finalize(r);
    trk_waits_arrange_properties(w);
    w->first = TRK_MIN(w->first, w->last);
    w->start = TRK_MIN(w->start, w->first);
    note_cuts(r);
    find_causes(r);
    if (w->failed || !trk_call_tree_sort(&w->tree, NULL, w->paths.items, sizeof *w->paths.items))
        return trk_fail_memory(err);
    for (uint32_t path = 0; path < w->paths.count; path++)
        for (trk_found *found = w->paths.items[path].found; found; found = found->next)
            found->path = path;
    TRK_TRY(trk_spill_check(&w->points->spill, err));
    TRK_TRY(trk_spill_check(&w->spill, err));
    TRK_TRY(trk_spill_check(&r->spill, err));
    if (w->part.from > w->last)
        return trk_fail(
            err, TRK_E_USAGE, "--time: the window starts at %s, but the trace ends at %s",
            trk_describe_duration(w->part.from - w->start, r->defs->clock.resolution).text,
            trk_describe_duration(w->last - w->start, r->defs->clock.resolution).text);
    return TRK_OK;
}

trk_status trk_waits_run(trk_waits *w, trk_pipeline *pipeline, trk_error *err)
{
    static const trk_stage_ops consumer = { .order = TRK_BY_TIME, .batch = take_batch };
    trk_replay r = { .w = w, .defs = w->defs, .spill.room = pipeline->ctx->memory / 8 };
    trk_points points;
    size_t begun = 0;

    r.calls = TRK_POOL(&r.spill, trk_held_call);
    w->start = w->defs->clock.start;
    w->points = &points;

    trk_status st = trk_points_init(&points, w->locations, pipeline->ctx->memory)
                        ? begin(&r, &begun, err)
                        : trk_fail_memory(err);
    if (st == TRK_OK)
        st = trk_pipeline_run(pipeline, &consumer, &r, err);
    if (st == TRK_OK)
        st = finish(&r, err);
    for (size_t i = 0; i < begun; i++)
        parts[i]->end(&r);
    for (uint32_t l = 0; r.threads && l < w->locations; l++)
        trk_stack_free(&r.threads[l].stack);
    for (size_t i = 0; i < TRK_AT_COUNT; i++)
        trk_vec_free(&r.patterns[i]);
    trk_arena_free(&r.arena);
    trk_map_free(&r.path_of);
    trk_intern_free(&r.region_names);
    trk_pool_free(&r.calls);
    trk_vec_free(&r.inits);
    trk_vec_free(&r.finalizes);
    trk_points_free(&points, w->locations);
    w->points = NULL;
    return st;
}
