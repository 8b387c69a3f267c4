/* The pass itself: call stacks and own time. */
#include "lib/analysis/waits/replay.h"

static const trk_replay_part *const parts[] = { &trk_replay_messages, &trk_replay_collectives,
                                                &trk_replay_windows,  &trk_replay_teams,
                                                &trk_replay_locks,    &trk_replay_gpus };

/* What the lanes share. */
typedef struct {
    trk_search *search;
    trk_thread *threads;
    void *by_location[TRK_COUNT(parts)];
} pass;

typedef struct {
    uint64_t location, number, end;
    trk_sent_call call;
} phase_call;

static void note_init_or_finalize(trk_replay *r, const trk_call *call)
{
    trk_thread *t = &r->threads[call->location];
    phase_call record = { call->location, ++t->held_calls, TRK_MAX(call->enter, t->last_leave),
                          trk_pack_call(call, 0, 0) };

    trk_send(r->ws, TRK_PHASE_CALLS, call->kind, &record, sizeof record, 0);
}

static void end_notable_call(trk_replay *r, uint32_t location, const trk_frame *frame)
{
    trk_call call = trk_call_of(r, location, frame);
    uint32_t number = trk_held_by(frame);

    if (call.own > r->ws->paths.items[call.path].longest_own)
        trk_replay_note_length(r, &call, frame);
    if (r->ws->search->patterns[TRK_AT_CALL].count)
        trk_offer(r->ws, TRK_AT_CALL, &(trk_instance){ .calls = &call, .count = 1 });
    if (call.kind >= TRK_REGION_IS_PARALLEL)
        trk_replay_leave_construct(r, &call);
    else if (call.kind == TRK_REGION_IS_TASK_WAIT)
        trk_replay_leave_task_wait(r, &call);
    else if (call.kind >= TRK_REGION_IS_INIT)
        note_init_or_finalize(r, &call);
    else if (call.kind >= TRK_REGION_IS_TEST && !number)
        trk_replay_note_probe(r, &call);
    if (number)
        trk_replay_end_held(r, number, &call);
}

typedef struct {
    trk_replay *r;
    trk_thread *t;
    uint32_t location;
    bool every_call; /* a pattern looks at each */
    const trk_batch *batch;
    const trk_event *ev;
} visit;

static inline void close_frame(void *self, const trk_frame *frame, bool left)
{
    const visit *v = self;
    trk_replay *r = v->r;
    uint64_t own = frame->user[TRK_FRAME_OWN];

    (void)left;
    if (TRK_UNLIKELY(r->ws->failed))
        return;

    trk_known_path *path = &r->ws->paths.items[(uint32_t)frame->user[TRK_FRAME_PATH]];
    trk_replay_count(r, path, v->t, own,
                     trk_touches_part(r->w, v->location, frame->time, v->t->now));
    if (own > path->longest_own || trk_held_by(frame) || path->kind >= TRK_REGION_IS_TEST ||
        v->every_call)
        end_notable_call(r, v->location, frame);
    v->t->last_leave = v->t->now;
    v->t->has_left = true;
}

/* A worker's outermost frame continues the path of its team, which it may join only now. */
static uint32_t find_path(trk_replay *r, uint32_t location, uint32_t region,
                          struct trk_recent_path *recent)
{
    bool parallel = trk_replay_kind(r, region) == TRK_REGION_IS_PARALLEL;

    if (parallel)
        trk_replay_enter_parallel(r, location, region);

    uint32_t parent = trk_thread_path(&r->threads[location]);
    if (parent == TRK_NONE && !parallel)
        trk_replay_end_gap(r, location);

    uint32_t path = trk_replay_path(r, location, parent, region);
    if (!parallel)
        *recent = (struct trk_recent_path){ (uint64_t)parent << 32 | region, path + 1 };
    return path;
}

static inline void open_frame(void *self, trk_frame *frame)
{
    const visit *v = self;
    uint64_t key = (uint64_t)trk_thread_path(v->t) << 32 | frame->region;
    struct trk_recent_path *recent =
        &v->r->recent[key * 0x9e3779b97f4a7c15 >> (64 - TRK_RECENT_PATH_BITS)];
    bool follows_gap = !trk_stack_top(&v->t->stack) && v->t->runs_between_calls;

    frame->time = v->t->now;
    frame->user[TRK_FRAME_PATH] = TRK_LIKELY(recent->key == key && recent->path && !follows_gap)
                                      ? recent->path - 1
                                      : find_path(v->r, v->location, frame->region, recent);
}

static inline void switch_task(void *self, const trk_task *suspended)
{
    trk_thread *t = ((visit *)self)->t;

    if (suspended && (suspended->id == 0 || suspended->teams)) {
        size_t depth = suspended->frames.count;
        t->task_base =
            depth ? (uint32_t)suspended->frames.items[depth - 1].user[TRK_FRAME_PATH] : t->base;
    }
}

static inline void take_other(void *self, trk_step step)
{
    const visit *v = self;
    trk_replay *r = v->r;
    uint16_t classes = trk_event_schema[trk_kind(v->ev)].classes;

    r->ws->warnings[TRK_BROKEN_CALLS] += trk_kind(v->ev) == TRK_EV_LEAVE && step.fault;
    if (trk_kind(v->ev) == TRK_EV_ENTER && step.opened_count)
        trk_replay_note_site(r, v->batch, v->ev);
    for (size_t i = 0; i < TRK_COUNT(parts) && !trk_replay_failed(r); i++)
        if (classes & parts[i]->classes)
            parts[i]->take(r, v->batch, v->ev);
}

static const trk_walker walker = { close_frame, switch_task, open_frame, take_other };

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    trk_replay *r = lane->state;
    trk_workspace *ws = r->ws;
    bool every_call = ws->search->patterns[TRK_AT_CALL].count, has_gpus = r->w->gpus.has_streams;

    r->first = TRK_MIN(r->first, batch->events[0].time);
    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        uint32_t location = trk_location(ev);
        trk_thread *t = &r->threads[location];
        trk_frame *top = trk_stack_top(&t->stack);
        uint64_t now = TRK_MAX(t->now, ev->time);
        uint32_t path = top ? (uint32_t)top->user[TRK_FRAME_PATH] : TRK_NONE;
        if (top)
            top->user[TRK_FRAME_OWN] += now - t->now;
        if (path != t->current && now > t->now) {
            trk_timeline_add(&ws->timeline, &t->track, t->current, t->now);
            t->current = path;
        }
        t->now = now;
        if (TRK_UNLIKELY(has_gpus) && !trk_replay_take_gpu(r, batch, ev))
            continue;
        if (TRK_UNLIKELY(!trk_walk_event(&walker, &(visit){ r, t, location, every_call, batch, ev },
                                         &t->stack, r->defs, batch, ev) ||
                         ws->failed))
            return trk_fail_memory(lane->err);
    }
    return trk_workspace_check(ws, lane->err);
}

/* A master without events still forks the teams that its workers imply. */
static bool list_locations(trk_replay *r, const trk_lane *lane)
{
    const trk_ranks *ranks = r->defs->ranks;
    size_t block = TRK_CLAMP(lane->memory / 4 / TRK_MAX(lane->count, 1), 256, 32 * TRK_KIB);
    bool has_gaps =
        !r->w->only_scalasca && (ranks->worlds[TRK_PARADIGM_MPI] || r->w->gpus.has_streams);

    for (uint32_t i = 0; i < lane->count; i++) {
        const trk_process *p = &ranks->processes[ranks->process_of[lane->locations[i]]];
        if (r->threads[lane->locations[i]].track.block_size)
            continue;
        if (!trk_vec_reserve(&r->locations, p->count))
            return false;
        for (uint32_t k = 0; k < p->count; k++) {
            r->threads[p->locations[k]] =
                (trk_thread){ .current = TRK_NONE,
                              .slot = (uint32_t)r->locations.count,
                              .track.block_size = block / sizeof(trk_stretch),
                              .runs_between_calls = p->locations[k] == p->master && has_gaps &&
                                                    trk_counts_as_thread(r->w, p->master),
                              .base = TRK_NONE,
                              .task_base = TRK_NONE };
            r->locations.items[r->locations.count++] = p->locations[k];
        }
    }
    return true;
}

static trk_status begin(trk_lane *lane)
{
    const pass *all = lane->self;
    trk_replay *r = lane->state;

    r->w = all->search->w;
    r->defs = r->w->defs;
    r->threads = all->threads;
    r->leader = all->search->w->leader;
    r->first = UINT64_MAX;
    if (!(r->ws = trk_workspace_take(all->search)) || !list_locations(r, lane))
        return trk_fail_memory(lane->err);
    trk_replay_begin_holding(r);
    for (; r->parts_begun < TRK_COUNT(parts); r->parts_begun++) {
        void *state = trk_arena_alloc(&r->arena, parts[r->parts_begun]->size);
        if (!state)
            return trk_fail_memory(lane->err);
        parts[r->parts_begun]->begin(r, state, all->by_location[r->parts_begun]);
    }
    return trk_workspace_check(r->ws, lane->err);
}

/* Calls that are still open end with their location's last event. */
static trk_status finish(trk_lane *lane)
{
    trk_replay *r = lane->state;
    trk_workspace *ws = r->ws;

    for (size_t i = 0; i < r->locations.count && !ws->failed; i++) {
        uint32_t l = r->locations.items[i];
        trk_thread *t = &r->threads[l];
        trk_walk_end(&walker, &(visit){ r, t, l, true, NULL, NULL }, &t->stack);
        ws->failed |= t->stack.failed;
        if (r->defs->ranks->thread_of[l] == 0 && t->stack.task.frames.capacity &&
            trk_counts_as_thread(r->w, l))
            r->leader[l] = l;
    }
    for (size_t i = 0; i < TRK_COUNT(parts) && !trk_replay_failed(r); i++)
        if (parts[i]->finish)
            parts[i]->finish(r);
    for (size_t i = 0; i < r->locations.count; i++) {
        trk_thread *t = &r->threads[r->locations.items[i]];
        trk_timeline_add(&ws->timeline, &t->track, t->current, t->now);
        trk_timeline_flush(&ws->timeline, &t->track);
        ws->search->tracks[r->locations.items[i]] = t->track.stored;
    }
    return trk_workspace_check(ws, lane->err);
}

static trk_status gather(trk_lane *lane)
{
    trk_replay *r = lane->state;
    trk_waits *w = r->ws->w;
    trk_segment *end = &w->critical_end;

    pthread_mutex_lock(&r->ws->search->lock);
    trk_replay_deliver_paths(r);
    pthread_mutex_unlock(&r->ws->search->lock);
    w->first = TRK_MIN(w->first, r->first);
    w->first_teams = TRK_MAX(w->first_teams, r->first_teams);
    for (size_t i = 0; i < r->locations.count; i++) {
        uint32_t l = r->locations.items[i];
        const trk_thread *t = &r->threads[l];
        w->last = TRK_MAX(w->last, t->now);
        if (t->is_helper || !(trk_counts_as_thread(w, l) || trk_is_stream(&w->gpus, l)))
            continue;
        trk_segment own = { .to = t->last_leave, .location = l };
        if (trk_ends_later(own, *end))
            *end = own;
    }
    return TRK_OK;
}

static void combine(void *self, trk_reduce_buffer *buffer)
{
    trk_search *s = ((pass *)self)->search;
    trk_waits *w = s->w;
    trk_segment end = w->critical_end;

    trk_combine_paths(s, buffer);
    trk_combine_number(buffer, TRK_MINIMUM, &w->first);
    trk_combine_number(buffer, TRK_MAXIMUM, &w->last);
    trk_combine_number(buffer, TRK_MAXIMUM, &w->first_teams);
    if (trk_transfer(buffer, &end, sizeof end) && trk_ends_later(end, w->critical_end))
        w->critical_end = end;
    for (uint32_t l = 0; l < w->locations; l++) {
        uint64_t leader = trk_transfer_word(buffer, w->leader[l]);
        w->leader[l] = (uint32_t)TRK_MIN(w->leader[l], leader);
    }
}

static void end(trk_lane *lane)
{
    trk_replay *r = lane->state;

    if (!r->ws)
        return;
    for (size_t i = 0; i < r->parts_begun; i++)
        parts[i]->end(r);
    for (size_t i = 0; i < r->locations.count; i++) {
        trk_stack_free(&r->threads[r->locations.items[i]].stack);
        trk_vec_free(&r->threads[r->locations.items[i]].track.block);
        trk_vec_free(&r->threads[r->locations.items[i]].sites);
    }
    for (size_t i = 0; i < r->paths.count; i++) {
        trk_known_path *path = &r->ws->paths.items[r->paths.items[i].path];
        path->sums = (trk_cells){ 0 };
        path->longest_own = path->visit = 0;
    }
    trk_vec_free(&r->locations);
    trk_vec_free(&r->paths);
    trk_pool_free(&r->calls);
    trk_pool_free(&r->unsent);
    trk_arena_free(&r->arena);
    trk_workspace_give_back(r->ws);
}

trk_status trk_replay_processes(trk_search *search, trk_pipeline *pipeline, trk_error *err)
{
    static const trk_stage_ops consumer = { .order = TRK_BY_PROCESS,
                                            .lane_size = sizeof(trk_replay),
                                            .begin = begin,
                                            .batch = take_batch,
                                            .finish = finish,
                                            .gather = gather,
                                            .combine = combine,
                                            .end = end };
    size_t count = (size_t)search->w->locations + 1;
    pass all = { search,
                 .threads = aligned_alloc(_Alignof(trk_thread), count * sizeof(trk_thread)) };
    bool ok = all.threads;

    if (ok)
        memset(all.threads, 0, count * sizeof(trk_thread));
    for (size_t i = 0; i < TRK_COUNT(parts); i++)
        if (parts[i]->location_size &&
            !(all.by_location[i] = calloc(count, parts[i]->location_size)))
            ok = false;

    trk_status st = ok ? trk_pipeline_run(pipeline, &consumer, &all, err) : trk_fail_memory(err);
    for (size_t i = 0; i < TRK_COUNT(parts); i++)
        free(all.by_location[i]);
    free(all.threads);
    return st;
}

/* Scalasca's critical path ends in the last call of MPI_Finalize to begin. */
static void match_phase(trk_workspace *ws, trk_region_kind kind)
{
    TRK_VEC(trk_call) calls = { 0 };
    size_t last = 0;

    if (!trk_receive(ws, TRK_PHASE_CALLS, kind, 2))
        return;
    for (const uint64_t *record; (record = trk_next_record(ws));) {
        phase_call sent;
        memcpy(&sent, record, sizeof sent);

        trk_call call = trk_unpack_call(&sent.call);
        call.end = sent.end;
        if (calls.count && call.enter > calls.items[last].enter)
            last = calls.count;
        ws->failed |= !trk_vec_push(&calls, call);
    }
    if (calls.count && !trk_workspace_failed(ws)) {
        trk_offer(ws, kind == TRK_REGION_IS_INIT ? TRK_AT_INIT : TRK_AT_FINALIZE,
                  &(trk_instance){ .calls = calls.items, .count = calls.count });
        if (ws->w->only_scalasca && kind == TRK_REGION_IS_FINALIZE)
            ws->w->critical_end = (trk_segment){ .to = calls.items[last].end,
                                                 .location = calls.items[last].location };
    }
    trk_vec_free(&calls);
}

/* MPI_Init and MPI_Finalize have no collective records, and each process calls them once. */
void trk_match_phase_calls(trk_workspace *ws, uint32_t task)
{
    (void)task;
    match_phase(ws, TRK_REGION_IS_INIT);
    match_phase(ws, TRK_REGION_IS_FINALIZE);
}

void trk_renumber_phase_call(uint64_t *record, size_t words, const trk_u32_vec *numbers)
{
    trk_renumber_path(record, words, offsetof(phase_call, call.path), numbers);
}
