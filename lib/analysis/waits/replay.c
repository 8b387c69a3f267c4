/* The pass itself: call stacks and own time. */
#include "lib/analysis/waits/replay.h"

static const trk_replay_part *const parts[] = { &trk_replay_messages, &trk_replay_collectives,
                                                &trk_replay_windows, &trk_replay_teams };

static void end_notable_call(trk_replay *r, uint32_t location, const trk_frame *frame)
{
    trk_call call = trk_call_of(r, location, frame);
    uint32_t number = trk_held_by(frame);
    trk_worst *longest = &r->w->paths.items[call.path].longest;

    if (call.own > longest->amount)
        *longest = (trk_worst){ call.own, call.enter, call.leave, location };
    trk_replay_offer(r, TRK_AT_CALL, (trk_instance){ .calls = &call, .count = 1 });
    if (call.kind >= TRK_REGION_IS_PARALLEL)
        trk_replay_leave_construct(r, &call);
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
    uint64_t own = frame->user[TRK_FRAME_OWN];

    (void)left;
    trk_cells_add(r->w, &path->own, location, own);
    trk_cells_add(r->w, &path->visits, location, 1);
    if (own > path->longest.amount || trk_held_by(frame) || path->kind >= TRK_REGION_IS_PARALLEL ||
        r->patterns[TRK_AT_CALL].count)
        end_notable_call(r, location, frame);
}

/* A worker's outermost frame continues the path of its team, which it may join only now. */
static uint32_t find_path(trk_replay *r, uint32_t location, uint32_t region)
{
    uint32_t number = trk_replay_region(r, region);

    if (number != TRK_NONE && r->w->regions.items[number].kind == TRK_REGION_IS_PARALLEL)
        trk_replay_enter_parallel(r, location);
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

    w->start = TRK_MIN(w->start, batch->events[0].time);
    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        uint32_t location = trk_location(ev);
        trk_thread *t = &r->threads[location];
        trk_frame *top = trk_stack_top(&t->stack);
        uint64_t now = TRK_MAX(t->now, ev->time);
        if (top)
            top->user[TRK_FRAME_OWN] += now - t->now;
        t->now = now;
        if (TRK_UNLIKELY(!trk_walk_event(&walker, &(visit){ r, location, batch, ev }, &t->stack,
                                         r->defs, batch, ev) ||
                         w->failed))
            return trk_fail_memory(lane->err);
    }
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
        r->threads[l].base = r->threads[l].anchor = TRK_NONE;
    for (uint32_t i = 0; i < w->properties.count; i++)
        if (!trk_vec_push(&r->patterns[w->properties.items[i].on], i))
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

/* Calls that are still open end with their location's last event. */
static trk_status finish(trk_replay *r, trk_error *err)
{
    trk_waits *w = r->w;

    for (uint32_t l = 0; l < w->locations && !w->failed; l++) {
        trk_thread *t = &r->threads[l];
        trk_walk_end(&walker, &(visit){ r, l, NULL, NULL }, &t->stack);
        w->failed |= t->stack.failed;
        w->last = TRK_MAX(w->last, t->now);
        if (r->defs->ranks->thread_of[l] == 0 && t->stack.task.frames.capacity)
            w->leader[l] = l;
    }
    for (size_t i = 0; i < TRK_COUNT(parts) && !trk_replay_failed(r); i++)
        parts[i]->finish(r);
    trk_waits_arrange_properties(w);
    w->start = TRK_MIN(w->start, w->last);
    if (w->failed || !trk_call_tree_sort(&w->tree, NULL, w->paths.items, sizeof *w->paths.items))
        return trk_fail_memory(err);
    return trk_spill_check(&r->spill, err);
}

trk_status trk_waits_run(trk_waits *w, trk_pipeline *pipeline, trk_error *err)
{
    static const trk_stage_ops consumer = { .order = TRK_BY_TIME, .batch = take_batch };
    trk_replay r = { .w = w, .defs = w->defs, .spill.room = pipeline->ctx->memory / 8 };
    size_t begun = 0;

    r.calls = TRK_POOL(&r.spill, trk_held_call);
    w->start = w->defs->clock.start;

    trk_status st = begin(&r, &begun, err);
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
    return st;
}
