/* Each location counts in cells of its own, one for each node of the lane's call tree that it has
 * visited. At the end of a slice, its cells are emptied into the lane's tally. Unless the profile
 * is by path, all nodes are roots. */
#include "lib/analysis/profile/breakdown.h"

#include "lib/calls/forks.h"
#include "lib/calls/paths.h"
#include "lib/calls/walker.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"
#include "lib/model/region_class.h"

enum { RECENT_BITS = 10 };

/* The words of a frame: its cell, and whether it counts towards that cell's inclusive time. */
enum { FRAME_CELL, FRAME_RUNS };

const trk_key trk_breakdown_keys[] = { TRK_KEY_REGION, TRK_KEY_PATH, TRK_KEY_CLASS, TRK_KEY_RANK,
                                       TRK_KEY_THREAD, TRK_KEY_TIME, TRK_KEY_COUNT };

/* Cell 0 takes the time outside all calls. */
typedef struct {
    uint64_t calls, exclusive;
    uint64_t inclusive; /* unless by path: the times at which it stopped, less those it started */
    uint32_t running;   /* its frames that count */
    uint32_t node;      /* TRK_NONE for the root of a location */
    uint32_t parent, older;
    uint32_t row; /* in the current slice, or TRK_NONE */
    bool parallel;
} cell;

/* What the keys see of a region, as texts of the tally. The tree's nodes have these as regions. */
typedef struct {
    uint32_t name, class, parallel;
} label;

typedef struct {
    trk_stack stack;
    uint64_t now, slice_last; /* the second is the last tick of its slice */
    uint32_t slot, slice;
    uint32_t current; /* the cell that runs */
    uint32_t root, newest;
    uint32_t base, task_base; /* the callers of its own outermost frame, and of a task's */
    trk_readings readings;
} location;

typedef struct {
    const trk_lane *lane;
    bool by_path, failed;
    trk_tally tally;
    trk_intern labels;
    trk_call_tree tree;
    trk_u32_vec path_texts; /* by node */
    TRK_VEC(cell) cells;
    trk_map callees; /* cells, by the caller's cell << 32 | region */
    trk_map cell_of; /* by slot << 32 | node */
    /* Some of `callees`, where they are quicker to find. A parallel region is never among them. */
    struct {
        uint64_t key, cell;
    } recent[1 << RECENT_BITS];
    trk_forks forks;
    trk_buf text;
} lane_state;

typedef struct {
    lane_state *s;
    location *at;
    const trk_batch *batch;
    const trk_event *ev;
} visit;

static const label *label_of(const lane_state *s, uint32_t node)
{
    return (const void *)s->labels.keys.items[s->tree.nodes.items[node].region].bytes;
}

static uint32_t add_cell(lane_state *s, location *at, uint32_t node, uint32_t parent)
{
    cell added = { .node = node,
                   .parent = parent,
                   .older = at->newest,
                   .row = TRK_NONE,
                   .parallel = node != TRK_NONE && label_of(s, node)->parallel };

    s->failed = s->failed || s->cells.count == TRK_NONE || !trk_vec_push(&s->cells, added);
    return s->failed ? 0 : (at->newest = (uint32_t)s->cells.count - 1);
}

/* A worker also gets cells for the part of a path that only its master has called. */
static uint32_t cell_for(lane_state *s, location *at, uint32_t node)
{
    if (node == TRK_NONE)
        return at->root;

    uint64_t key = (uint64_t)at->slot << 32 | node;
    uint32_t found = (uint32_t)trk_map_get(&s->cell_of, key, 0);
    if (!found) {
        found = add_cell(s, at, node, cell_for(s, at, s->tree.nodes.items[node].parent));
        s->failed |= !trk_map_put(&s->cell_of, key, found);
    }
    return found;
}

static uint32_t find_label(lane_state *s, uint32_t region)
{
    const trk_defs *defs = s->lane->defs;
    label found = { .parallel = s->by_path && trk_is_parallel_region(defs, region) };
    trk_name_room room;

    if (s->by_path || trk_has_key(&s->tally.keys, TRK_KEY_REGION))
        found.name = trk_tally_text(&s->tally, trk_plain_name(defs, TRK_REGIONS, region, &room));
    if (trk_has_key(&s->tally.keys, TRK_KEY_CLASS))
        found.class = trk_tally_text(&s->tally, trk_classify_region(defs, region).title);
    return s->tally.failed ? TRK_NONE : trk_intern_add(&s->labels, &found, sizeof found);
}

static uint32_t path_text(lane_state *s, uint32_t parent, uint32_t node)
{
    const trk_interned *texts = s->tally.texts.keys.items;

    s->text.len = 0;
    if (parent != TRK_NONE)
        trk_buf_printf(&s->text, "%s/", texts[s->path_texts.items[parent]].bytes);
    trk_buf_text(&s->text, texts[label_of(s, node)->name].bytes);
    return trk_tally_text(&s->tally, trk_buf_string(&s->text));
}

static TRK_COLD uint32_t add_callee(lane_state *s, location *at, uint32_t caller, uint32_t region)
{
    uint32_t parent = trk_limit_depth(&s->tree, s->cells.items[caller].node);
    uint32_t name = find_label(s, region);
    uint32_t node =
        s->failed || name == TRK_NONE ? TRK_NONE : trk_call_tree_child(&s->tree, parent, name);
    s->failed |= node == TRK_NONE ||
                 (node == s->path_texts.count &&
                  !trk_vec_push(&s->path_texts, s->by_path ? path_text(s, parent, node) : 0));
    s->failed |= s->text.failed || s->tally.failed;

    uint32_t found = s->failed ? 0 : cell_for(s, at, node);
    s->failed |= !trk_map_put(&s->callees, (uint64_t)caller << 32 | region, found);
    return found;
}

static inline uint32_t top_cell(const location *at)
{
    const trk_frame *top = trk_stack_top(&at->stack);

    return top ? (uint32_t)top->user[FRAME_CELL] : 0;
}

/* The cell whose path a new frame would continue. */
static inline uint32_t caller_of(const location *at)
{
    return trk_stack_depth(&at->stack) ? top_cell(at)
           : at->stack.task.id         ? at->task_base
                                       : at->base;
}

static uint32_t path_of(void *self, uint32_t slot)
{
    const lane_state *s = self;

    return s->cells.items[caller_of((location *)s->lane->slots + slot)].node;
}

static inline size_t recent_slot(uint64_t key)
{
    return key * 0x9e3779b97f4a7c15 >> (64 - RECENT_BITS);
}

static uint32_t callee_of(lane_state *s, location *at, uint32_t region)
{
    uint32_t caller = s->by_path ? caller_of(at) : at->root;
    uint64_t key = (uint64_t)caller << 32 | region;
    const uint64_t *known = trk_map_find(&s->callees, key);
    uint32_t found = known ? (uint32_t)*known : add_callee(s, at, caller, region);

    if (found && !s->cells.items[found].parallel) {
        s->recent[recent_slot(key)].key = key;
        s->recent[recent_slot(key)].cell = found;
    }
    return found;
}

static void follow_team(lane_state *s, location *at)
{
    at->base = cell_for(s, at, trk_forks_base(&s->forks, at->slot));
}

static inline void set_running(cell *c, uint64_t now, bool runs)
{
    if (runs ? c->running++ == 0 : --c->running == 0)
        c->inclusive += runs ? 0 - now : now;
}

static inline void start_call(lane_state *s, location *at, trk_frame *frame, uint32_t callee,
                              bool by_path)
{
    frame->user[FRAME_CELL] = at->current = callee;
    frame->user[FRAME_RUNS] = !by_path;
    s->cells.items[callee].calls++;
    if (!by_path)
        set_running(&s->cells.items[callee], at->now, true);
}

static void open_frame(void *self, trk_frame *frame)
{
    lane_state *s = ((visit *)self)->s;
    location *at = ((visit *)self)->at;
    uint32_t found = callee_of(s, at, frame->region);

    /* A worker may join its team only now. */
    if (s->cells.items[found].parallel) {
        trk_forks_enter(&s->forks, at->slot, trk_stack_depth(&at->stack));
        follow_team(s, at);
        found = callee_of(s, at, frame->region);
    }
    start_call(s, at, frame, found, s->by_path);
}

static inline void close_frame(void *self, const trk_frame *frame, bool left)
{
    lane_state *s = ((visit *)self)->s;
    location *at = ((visit *)self)->at;
    cell *c = &s->cells.items[frame->user[FRAME_CELL]];

    (void)left;
    if (frame->user[FRAME_RUNS])
        set_running(c, at->now, false);
    if (TRK_UNLIKELY(c->parallel)) {
        trk_forks_leave(&s->forks, at->slot, trk_stack_depth(&at->stack));
        follow_team(s, at);
    }
}

static void set_task_running(const visit *v, const trk_task *task, bool runs)
{
    for (size_t i = 0; !v->s->by_path && i < task->frames.count; i++) {
        uint64_t *user = task->frames.items[i].user;
        if (user[FRAME_RUNS] != runs)
            set_running(&v->s->cells.items[user[FRAME_CELL]], v->at->now, runs);
        user[FRAME_RUNS] = runs;
    }
}

static void switch_task(void *self, const trk_task *suspended)
{
    const visit *v = self;
    location *at = v->at;

    if (suspended && suspended->id && !suspended->teams) {
        set_task_running(v, suspended, false);
    } else if (suspended) {
        size_t depth = suspended->frames.count;
        at->task_base =
            depth ? (uint32_t)suspended->frames.items[depth - 1].user[FRAME_CELL] : at->base;
    }
    if (at->stack.task.id)
        set_task_running(v, &at->stack.task, true);
}

/* The row of a cell in the current slice. TRK_NONE for cell 0, and after a failure. */
static uint32_t row_of(lane_state *s, const location *at, cell *c)
{
    if (c->row == TRK_NONE && c->node != TRK_NONE && !s->failed) {
        const trk_breakdown *whole = s->lane->self;
        uint32_t where = s->lane->locations[at->slot];
        trk_key_values values = { { [TRK_KEY_REGION] = label_of(s, c->node)->name,
                                    [TRK_KEY_CLASS] = label_of(s, c->node)->class,
                                    [TRK_KEY_PATH] = s->path_texts.items[c->node],
                                    [TRK_KEY_RANK] = (uint32_t)whole->rank_of[where],
                                    [TRK_KEY_THREAD] = s->lane->defs->ranks->thread_of[where],
                                    [TRK_KEY_TIME] = at->slice } };
        c->row = trk_tally_row(&s->tally, &values);
    }
    return c->row;
}

/* A caller's cell is older than those of its callees. */
static void empty_cells(lane_state *s, const location *at)
{
    for (uint32_t i = at->newest; i && i != at->root; i = s->cells.items[i].older) {
        cell *c = &s->cells.items[i];
        uint64_t inclusive = c->inclusive + (s->by_path ? c->exclusive : c->running ? at->now : 0);
        if ((c->calls || inclusive) && row_of(s, at, c) != TRK_NONE) {
            trk_u128 *sums = trk_tally_sums(&s->tally, c->row);
            sums[TRK_SUM_CALLS] += c->calls;
            sums[TRK_SUM_INCLUSIVE] += inclusive;
            sums[TRK_SUM_EXCLUSIVE] += c->exclusive;
        }
        s->cells.items[c->parent].inclusive += inclusive;
        c->calls = c->exclusive = 0;
        c->inclusive = c->running ? 0 - at->now : 0;
        c->row = TRK_NONE;
    }
}

static void start_slice(const lane_state *s, location *at, uint32_t slice)
{
    bool last = slice + 1 >= s->tally.keys.slices || !s->tally.span;

    at->slice = slice;
    at->slice_last = last ? UINT64_MAX : trk_slice_start(&s->tally, slice + 1) - 1;
}

static inline void advance(lane_state *s, location *at, uint64_t time)
{
    if (time > at->now) {
        cell *c = &s->cells.items[at->current];
        c->exclusive += time - at->now;
        if (TRK_UNLIKELY(at->readings.count))
            trk_readings_run(&at->readings, &s->tally, row_of(s, at, c), time - at->now);
        at->now = time;
    }
}

static TRK_COLD void end_slices(lane_state *s, location *at, uint64_t time)
{
    while (time > at->slice_last) {
        advance(s, at, at->slice_last + 1);
        empty_cells(s, at);
        start_slice(s, at, trk_slice_at(&s->tally, at->now));
    }
}

static void take_metric(const visit *v)
{
    lane_state *s = v->s;
    uint64_t unused;

    trk_readings_take(&v->at->readings, &s->tally,
                      row_of(s, v->at, &s->cells.items[v->at->current]),
                      &((trk_breakdown *)s->lane->self)->counters, s->lane->defs,
                      trk_event_payload(v->batch, v->ev, &unused));
}

static inline void take_other(void *self, trk_step step)
{
    const visit *v = self;
    trk_event_kind kind = trk_kind(v->ev);

    (void)step;
    if (v->s->by_path && trk_event_schema[kind].classes & TRK_CLASS_THREAD) {
        trk_forks_take(&v->s->forks, v->batch, v->ev);
        follow_team(v->s, v->at);
    }
}

static const trk_walker walker = { close_frame, switch_task, open_frame, take_other };

static trk_status check_memory(const trk_lane *lane)
{
    const lane_state *s = lane->state;

    return trk_lane_status(lane, s->failed || s->tally.failed || s->forks.failed);
}

static trk_status begin_lane(trk_lane *lane)
{
    lane_state *s = lane->state;

    s->lane = lane;
    s->tally = trk_tally_like(&((const trk_breakdown *)lane->self)->tally);
    s->by_path = trk_has_key(&s->tally.keys, TRK_KEY_PATH);
    s->forks =
        (trk_forks){ lane->defs, lane->count, lane->locations, lane->slot_of, path_of, .self = s };
    s->failed = !trk_vec_push(&s->cells, (cell){ .node = TRK_NONE, .row = TRK_NONE });
    for (uint32_t slot = 0; slot < lane->count; slot++) {
        location *at = (location *)lane->slots + slot;
        at->slot = slot;
        at->root = at->base = at->task_base = add_cell(s, at, TRK_NONE, 0);
        start_slice(s, at, 0);
    }
    return check_memory(lane);
}

/* Takes the bulk of a trace: a plain enter that was seen lately, or a plain leave. */
static TRK_ALWAYS_INLINE bool take_plain(lane_state *s, location *at, const trk_event *ev,
                                         bool by_path)
{
    static const trk_walker silent = { 0 };
    uint64_t key = (uint64_t)(by_path ? caller_of(at) : at->root) << 32 | ev->data;
    const trk_frame *left;
    trk_frame *entered;

    if (trk_kind(ev) == TRK_EV_ENTER) {
        if (s->recent[recent_slot(key)].key != key ||
            !(entered = trk_walk_plain(&silent, NULL, &at->stack, ev)))
            return false;
        start_call(s, at, entered, (uint32_t)s->recent[recent_slot(key)].cell, by_path);
        return true;
    }
    if (s->cells.items[at->current].parallel ||
        !(left = trk_walk_plain(&silent, NULL, &at->stack, ev)))
        return false;
    if (!by_path && left->user[FRAME_RUNS])
        set_running(&s->cells.items[at->current], at->now, false);
    at->current = top_cell(at);
    return true;
}

static __attribute__((noinline)) void take_any(lane_state *s, location *at, const trk_batch *batch,
                                               const trk_event *ev)
{
    s->failed |= !trk_walk_event(&walker, &(visit){ s, at, batch, ev }, &at->stack, s->lane->defs,
                                 batch, ev);
    at->current = top_cell(at);
}

static TRK_ALWAYS_INLINE void take_events(const trk_lane *lane, const trk_batch *batch,
                                          bool by_path)
{
    lane_state *s = lane->state;
    location *locations = lane->slots;
    const uint32_t *slot_of = lane->slot_of;

    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        location *at = &locations[slot_of[trk_location(ev)]];
        if (TRK_UNLIKELY(ev->time > at->slice_last))
            end_slices(s, at, ev->time);
        advance(s, at, ev->time);
        if (trk_is_call(trk_kind(ev)) ? !take_plain(s, at, ev, by_path)
                                      : trk_stack_heeds(trk_kind(ev)))
            take_any(s, at, batch, ev);
        else if (trk_kind(ev) == TRK_EV_METRIC)
            take_metric(&(visit){ s, at, batch, ev });
    }
}

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    if (((const lane_state *)lane->state)->by_path)
        take_events(lane, batch, true);
    else
        take_events(lane, batch, false);
    return check_memory(lane);
}

/* Calls that are still open end with their location's last event. */
static trk_status finish_lane(trk_lane *lane)
{
    for (uint32_t slot = 0; slot < lane->count; slot++)
        empty_cells(lane->state, (location *)lane->slots + slot);
    return check_memory(lane);
}

static trk_status gather_lane(trk_lane *lane)
{
    trk_breakdown *whole = lane->self;

    return trk_lane_status(lane,
                           !trk_tally_add(&whole->tally, &((lane_state *)lane->state)->tally));
}

static void combine(void *self, trk_reduce_buffer *buffer)
{
    trk_breakdown *whole = self;

    trk_combine_tally(&whole->tally, buffer);
    trk_combine_flag(buffer, &whole->counters.passed_over);
    for (size_t i = 0; i < whole->counters.columns.count; i++) {
        trk_combine_flag(buffer, &whole->counters.columns.items[i].read);
        trk_combine_flag(buffer, &whole->counters.columns.items[i].charged);
        trk_combine_flag(buffer, &whole->counters.columns.items[i].fractional);
    }
}

static void end_lane(trk_lane *lane)
{
    lane_state *s = lane->state;

    trk_tally_free(&s->tally);
    trk_intern_free(&s->labels);
    trk_call_tree_free(&s->tree);
    trk_vec_free(&s->path_texts);
    trk_vec_free(&s->cells);
    trk_map_free(&s->callees);
    trk_map_free(&s->cell_of);
    trk_forks_free(&s->forks);
    trk_buf_free(&s->text);
}

static void end_location(void *slot)
{
    trk_stack_free(slot);
    trk_readings_free(&((location *)slot)->readings);
}

trk_status trk_breakdown_run(trk_pipeline *pipeline, const trk_keys *keys, bool counters,
                             trk_breakdown *b, trk_error *err)
{
    const trk_defs *defs = pipeline->input->defs;
    bool follows_forks = trk_has_key(keys, TRK_KEY_PATH) && trk_has_workers(defs);
    trk_stage_ops consumer = { .order = follows_forks ? TRK_BY_PROCESS : TRK_BY_LOCATION,
                               .lane_size = sizeof(lane_state),
                               .slot_size = sizeof(location),
                               .begin = begin_lane,
                               .batch = take_batch,
                               .finish = finish_lane,
                               .gather = gather_lane,
                               .end = end_lane,
                               .end_slot = end_location,
                               .combine = combine,
                               .only_for_root = true };
    trk_keys with_rank = *keys;

    *b = (trk_breakdown){ .keys = *keys, .rank_of = trk_plain_processes(defs) };
    if (!trk_has_key(keys, TRK_KEY_RANK))
        with_rank.items[with_rank.count++] = TRK_KEY_RANK;
    if (!b->rank_of ||
        (counters && !trk_find_counter_columns(&b->counters, defs, TRK_SUM_COUNTERS)))
        return trk_fail_memory(err);
    TRK_TRY(trk_tally_start(&b->tally, pipeline, &with_rank,
                            TRK_SUM_COUNTERS + b->counters.columns.count, err));
    TRK_TRY(trk_pipeline_run(pipeline, &consumer, b, err));
    for (uint32_t row = 0; row < trk_tally_count(&b->tally); row++)
        if (!trk_map_put(&b->ranks, trk_tally_values(&b->tally, row).of[TRK_KEY_RANK], true))
            return trk_fail_memory(err);
    return TRK_OK;
}

void trk_breakdown_free(trk_breakdown *b)
{
    trk_tally_free(&b->tally);
    trk_counter_columns_free(&b->counters);
    trk_map_free(&b->ranks);
    free(b->rank_of);
}
