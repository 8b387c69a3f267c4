#include "lib/analysis/profile.h"

#include "lib/base/map.h"
#include "lib/track/stack.h"

/* The words of a frame. */
enum { FRAME_ROW, FRAME_RUNS };

typedef struct {
    trk_intern names;
    TRK_VEC(trk_profile_row) rows; /* by the number of the name */
} row_table;

typedef struct {
    const trk_defs *defs;
    trk_profile *profile;
    row_table table;
} profiling;

typedef struct {
    trk_stack stack;
    uint64_t now;     /* never goes back, even if the events do */
    uint64_t metrics; /* at `now`, which belong to the event after them */
} location_state;

typedef struct {
    location_state *locations; /* by slot */
    row_table table;
    trk_map row_of; /* by region */
    /* How many frames of a row run: by row in slot 0, which most lanes have alone, and by
     * slot << 32 | row in the others, without the zeros. */
    trk_u64_vec first_running;
    trk_map running;
    uint64_t kinds[TRK_EV_COUNT], first, last;
    bool failed;
} lane_state;

/* TRK_NONE if memory runs out. */
static uint32_t row_named(row_table *table, const char *name)
{
    if (!trk_vec_reserve(&table->rows, 1))
        return TRK_NONE;

    uint32_t row = trk_intern_add(&table->names, name, strlen(name));
    if (row == table->rows.count)
        table->rows.items[table->rows.count++] = (trk_profile_row){ .name = name };
    return row;
}

static uint32_t row_of_region(lane_state *state, const trk_defs *defs, uint32_t region)
{
    const uint64_t *known = trk_map_find(&state->row_of, region);

    if (known)
        return (uint32_t)*known;

    const char *name = trk_defs_name(defs, TRK_REGIONS, region);
    uint32_t row = row_named(&state->table, name ? name : "");
    if (row == TRK_NONE ||
        (row == state->first_running.count && !trk_vec_push(&state->first_running, 0)))
        return TRK_NONE;
    return trk_map_put(&state->row_of, region, row) ? row : TRK_NONE;
}

static trk_profile_row *row_of_frame(lane_state *state, const trk_frame *frame)
{
    return &state->table.rows.items[frame->user[FRAME_ROW]];
}

/* Inclusive time is the sum of the times at which a row's last frame stops, less the sum of those
 * at which its first one starts. */
static TRK_ALWAYS_INLINE void set_running(lane_state *state, uint32_t slot, trk_frame *frames,
                                          size_t count, bool runs)
{
    uint64_t now = state->locations[slot].now;

    for (trk_frame *frame = frames; count--; frame++) {
        if (frame->user[FRAME_RUNS] == runs)
            continue;
        uint64_t key = (uint64_t)slot << 32 | frame->user[FRAME_ROW];
        uint64_t *running =
            slot ? trk_map_slot_for(&state->running, key) : &state->first_running.items[key];
        if (!running) {
            state->failed = true;
            return;
        }
        frame->user[FRAME_RUNS] = runs;
        if (runs && ++*running == 1)
            row_of_frame(state, frame)->inclusive -= now;
        if (!runs && --*running == 0) {
            row_of_frame(state, frame)->inclusive += now;
            if (slot)
                trk_map_remove(&state->running, key);
        }
    }
}

static TRK_ALWAYS_INLINE void follow(lane_state *state, const trk_defs *defs, uint32_t slot,
                                     trk_step step)
{
    trk_stack *stack = &state->locations[slot].stack;
    const trk_task *suspended = step.suspended;

    set_running(state, slot, step.closed, step.closed_count, false);
    if (suspended && suspended->id && !suspended->teams)
        set_running(state, slot, suspended->frames.items, suspended->frames.count, false);
    if (step.switched && stack->task.id)
        set_running(state, slot, stack->task.frames.items, trk_stack_depth(stack), true);
    for (uint32_t i = 0; i < step.opened_count && !state->failed; i++) {
        trk_frame *frame = trk_stack_opened(stack, step) + i;
        frame->user[FRAME_ROW] = row_of_region(state, defs, frame->region);
        state->failed = frame->user[FRAME_ROW] == TRK_NONE;
        if (!state->failed) {
            row_of_frame(state, frame)->calls++;
            set_running(state, slot, frame, 1, true);
        }
    }
}

static void charge_events(lane_state *state, location_state *at, const trk_frame *frame,
                          uint64_t count)
{
    if (frame)
        row_of_frame(state, frame)->events += at->metrics + count;
    at->metrics = 0;
}

static void take_event(lane_state *state, const trk_defs *defs, uint32_t slot,
                       const trk_batch *batch, const trk_event *ev)
{
    location_state *at = &state->locations[slot];
    const trk_frame *top = trk_stack_top(&at->stack);

    state->kinds[trk_kind(ev)]++;
    state->first = TRK_MIN(state->first, ev->time);
    if (ev->time > at->now) {
        if (top)
            row_of_frame(state, top)->exclusive += ev->time - at->now;
        charge_events(state, at, top, 0);
        at->now = ev->time;
    }
    if (trk_kind(ev) == TRK_EV_METRIC) {
        at->metrics++;
        return;
    }

    trk_step step = trk_stack_step(&at->stack, defs, batch, ev);
    bool leaves = trk_kind(ev) == TRK_EV_LEAVE || trk_kind(ev) == TRK_EV_CALLING_CONTEXT_LEAVE;
    state->failed |= at->stack.failed;
    follow(state, defs, slot, step);
    if (!state->failed)
        charge_events(state, at,
                      leaves && step.closed_count ? step.closed : trk_stack_top(&at->stack), 1);
}

static trk_status begin_lane(void *self, trk_lane *lane, trk_error *err)
{
    lane_state *state = lane->state;

    (void)self;
    state->first = UINT64_MAX;
    state->locations = trk_zeroed(lane->count, sizeof *state->locations);
    return state->locations ? TRK_OK : trk_fail_memory(err);
}

static trk_status take_batch(void *self, trk_lane *lane, trk_batch *batch, trk_error *err)
{
    const profiling *p = self;
    lane_state *state = lane->state;

    for (size_t i = 0; i < batch->count && !state->failed; i++)
        take_event(state, p->defs, trk_slot(lane, &batch->events[i]), batch, &batch->events[i]);
    return state->failed ? trk_fail_memory(err) : TRK_OK;
}

static trk_status finish_lane(void *self, trk_lane *lane, trk_error *err)
{
    const profiling *p = self;
    lane_state *state = lane->state;

    for (uint32_t slot = 0; slot < lane->count; slot++) {
        location_state *at = &state->locations[slot];
        trk_step step;
        charge_events(state, at, trk_stack_top(&at->stack), 0);
        do {
            step = trk_stack_drain(&at->stack, at->now);
            follow(state, p->defs, slot, step);
        } while (step.switched);
        state->last = TRK_MAX(state->last, at->now);
        state->failed |= at->stack.failed;
    }
    return state->failed ? trk_fail_memory(err) : TRK_OK;
}

static trk_status gather_lane(void *self, trk_lane *lane, trk_error *err)
{
    profiling *p = self;
    const lane_state *state = lane->state;

    for (size_t i = 0; i < state->table.rows.count; i++) {
        const trk_profile_row *part = &state->table.rows.items[i];
        uint32_t row = row_named(&p->table, part->name);
        if (row == TRK_NONE)
            return trk_fail_memory(err);
        trk_profile_row *whole = &p->table.rows.items[row];
        whole->calls += part->calls;
        whole->events += part->events;
        whole->inclusive += part->inclusive;
        whole->exclusive += part->exclusive;
    }
    for (size_t kind = 0; kind < TRK_EV_COUNT; kind++) {
        p->profile->kinds[kind] += state->kinds[kind];
        p->profile->events += state->kinds[kind];
    }
    p->profile->first = TRK_MIN(p->profile->first, state->first);
    p->profile->last = TRK_MAX(p->profile->last, state->last);
    return TRK_OK;
}

static void free_table(row_table *table)
{
    trk_intern_free(&table->names);
    trk_vec_free(&table->rows);
}

static void end_lane(void *self, trk_lane *lane)
{
    lane_state *state = lane->state;

    (void)self;
    for (uint32_t slot = 0; state->locations && slot < lane->count; slot++)
        trk_stack_free(&state->locations[slot].stack);
    free(state->locations);
    free_table(&state->table);
    trk_map_free(&state->row_of);
    trk_vec_free(&state->first_running);
    trk_map_free(&state->running);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const trk_profile_row *)a)->name, ((const trk_profile_row *)b)->name);
}

trk_status trk_profile_run(trk_pipeline *pipeline, trk_profile *profile, trk_error *err)
{
    static const trk_consumer consumer = { .order = TRK_BY_LOCATION,
                                           .lane_size = sizeof(lane_state),
                                           .begin = begin_lane,
                                           .batch = take_batch,
                                           .finish = finish_lane,
                                           .gather = gather_lane,
                                           .end = end_lane };
    profiling p = { .defs = pipeline->input->defs, .profile = profile };

    *profile = (trk_profile){ .first = UINT64_MAX, .resolution = p.defs->clock.resolution };

    trk_status st = trk_pipeline_run(pipeline, &consumer, &p, err);
    trk_intern_free(&p.table.names);
    profile->rows.items = p.table.rows.items;
    profile->rows.count = profile->rows.capacity = p.table.rows.count;
    profile->first = TRK_MIN(profile->first, profile->last);
    if (profile->rows.count)
        qsort(profile->rows.items, profile->rows.count, sizeof(trk_profile_row), compare_names);
    return st;
}

void trk_profile_free(trk_profile *profile)
{
    trk_vec_free(&profile->rows);
}
