#include "lib/calls/profiler.h"

/* The table of running frames has this many slots, or more if it then has at most so many cells. */
enum { TABLE_SLOTS = 64, TABLE_CELLS = 1 << 22 };

uint32_t trk_profile_row_for(trk_profile *profile, const trk_defs *defs, uint32_t region)
{
    const char *name = trk_defs_name(defs, TRK_REGIONS, region);

    name = name ? name : "";
    if (!trk_vec_reserve(&profile->rows, 1))
        return TRK_NONE;

    uint32_t row = trk_intern_add(&profile->names, name, strlen(name));
    if (row == profile->rows.count)
        profile->rows.items[profile->rows.count++] =
            (trk_profile_row){ .name = name, .region = region };
    return row;
}

bool trk_profile_add(trk_profile *whole, const trk_defs *defs, const trk_profile *part)
{
    for (size_t i = 0; i < part->rows.count; i++) {
        const trk_profile_row *from = &part->rows.items[i];
        uint32_t row = trk_profile_row_for(whole, defs, from->region);
        if (row == TRK_NONE)
            return false;
        trk_profile_row *to = &whole->rows.items[row];
        to->calls += from->calls;
        to->events += from->events;
        to->inclusive += from->inclusive;
        to->exclusive += from->exclusive;
    }
    for (size_t kind = 0; kind < TRK_EV_COUNT; kind++)
        whole->kinds[kind] += part->kinds[kind];
    if (part->events)
        whole->first = whole->events ? TRK_MIN(whole->first, part->first) : part->first;
    whole->last = TRK_MAX(whole->last, part->last);
    whole->events += part->events;
    return true;
}

void trk_profile_free(trk_profile *profile)
{
    trk_intern_free(&profile->names);
    trk_vec_free(&profile->rows);
}

static uint32_t add_row(trk_profiler *p, uint32_t region)
{
    uint32_t row = trk_profile_row_for(&p->profile, p->defs, region);

    if (row == TRK_NONE || !trk_vec_reserve(&p->running, p->table_slots))
        return TRK_NONE;
    while (p->running.count < p->profile.rows.count * p->table_slots)
        p->running.items[p->running.count++] = 0;
    if (region < p->regions)
        p->row_of[region] = row;
    return row;
}

static TRK_ALWAYS_INLINE uint32_t row_of_region(trk_profiler *p, uint32_t region)
{
    bool known = region < p->regions && p->row_of[region] != TRK_NONE;

    return TRK_LIKELY(known) ? p->row_of[region] : add_row(p, region);
}

static trk_profile_row *row_of_frame(trk_profiler *p, const trk_frame *frame)
{
    return &p->profile.rows.items[trk_profiled_row(frame)];
}

/* Counts a frame in or out, and returns how many others of its row run on the location. */
static TRK_ALWAYS_INLINE uint64_t count_running(trk_profiler *p, uint32_t slot, uint32_t row,
                                                bool runs)
{
    if (TRK_LIKELY(slot < p->table_slots)) {
        uint32_t *running = &p->running.items[(size_t)row * p->table_slots + slot];
        return runs ? (*running)++ : --*running;
    }

    uint64_t key = (uint64_t)slot << 32 | row, *running = trk_map_slot_for(&p->more_running, key);
    uint64_t others = !running ? 1 : runs ? (*running)++ : --*running;
    p->failed |= !running;
    if (!runs && others == 0)
        trk_map_remove(&p->more_running, key);
    return others;
}

/* Inclusive time is the sum of the times at which a row's last frame stops, less the sum of those
 * at which its first one starts. */
static TRK_ALWAYS_INLINE void set_running(trk_profiler *p, uint32_t slot, trk_frame *frames,
                                          size_t count, bool runs)
{
    trk_u128 now = p->locations[slot].now;

    for (trk_frame *frame = frames; count--; frame++) {
        if ((frame->user[TRK_FRAME_ROW] >= TRK_FRAME_RUNS) == runs)
            continue;
        frame->user[TRK_FRAME_ROW] ^= TRK_FRAME_RUNS;
        if (count_running(p, slot, trk_profiled_row(frame), runs) == 0)
            row_of_frame(p, frame)->inclusive += runs ? 0 - now : now;
    }
}

static TRK_ALWAYS_INLINE void follow(trk_profiler *p, uint32_t slot, trk_step step, uint64_t number)
{
    trk_stack *stack = &p->locations[slot].stack;
    const trk_task *suspended = step.suspended;

    set_running(p, slot, step.closed, step.closed_count, false);
    if (suspended && suspended->id && !suspended->teams)
        set_running(p, slot, suspended->frames.items, suspended->frames.count, false);
    if (step.switched && stack->task.id)
        set_running(p, slot, stack->task.frames.items, trk_stack_depth(stack), true);
    for (uint32_t i = 0; i < step.opened_count; i++) {
        trk_frame *frame = trk_stack_opened(stack, step) + i;
        frame->user[TRK_FRAME_NUMBER] = number;
        frame->user[TRK_FRAME_ROW] = row_of_region(p, frame->region);
        if (frame->user[TRK_FRAME_ROW] == TRK_NONE) {
            p->failed = true;
            return;
        }
        row_of_frame(p, frame)->calls++;
        set_running(p, slot, frame, 1, true);
    }
}

static void charge_events(trk_profiler *p, trk_profiled_location *at, const trk_frame *frame,
                          uint64_t count)
{
    if (frame)
        row_of_frame(p, frame)->events += at->metrics + count;
    at->metrics = 0;
}

static TRK_ALWAYS_INLINE void take_step(trk_profiler *p, uint32_t slot, trk_step step, bool leaves,
                                        uint64_t number)
{
    trk_profiled_location *at = &p->locations[slot];

    p->failed = at->stack.failed;
    follow(p, slot, step, number);
    if (!p->failed)
        charge_events(p, at, leaves && step.closed_count ? step.closed : trk_stack_top(&at->stack),
                      1);
}

void trk_profiler_take_any(trk_profiler *p, uint32_t slot, const trk_batch *batch,
                           const trk_event *ev, uint64_t number)
{
    if (TRK_UNLIKELY(p->failed))
        return;

    trk_profiled_location *at = &p->locations[slot];
    const trk_frame *top = trk_stack_top(&at->stack);
    trk_event_kind kind = trk_kind(ev);
    p->profile.kinds[kind]++;
    p->profile.first = TRK_MIN(p->profile.first, ev->time);
    if (ev->time > at->now) {
        if (top)
            row_of_frame(p, top)->exclusive += ev->time - at->now;
        if (at->metrics)
            charge_events(p, at, top, 0);
        at->now = ev->time;
    }
    if (kind == TRK_EV_METRIC)
        at->metrics++;
    else
        take_step(p, slot, trk_stack_step(&at->stack, p->defs, batch, ev), trk_is_leave(kind),
                  number);
}

void trk_profiler_init(trk_profiler *p, const trk_defs *defs, uint32_t slots)
{
    uint32_t regions = trk_defs_count(defs, TRK_REGIONS);

    *p = (trk_profiler){ .defs = defs,
                         .profile = { .first = UINT64_MAX },
                         .locations = trk_zeroed(slots, sizeof *p->locations),
                         .row_of = trk_nones(regions),
                         .regions = regions,
                         .table_slots = TRK_MIN(
                             slots, TRK_MAX(TABLE_SLOTS, TABLE_CELLS / TRK_MAX(regions, 1))) };
    p->slots = p->locations ? slots : 0;
    p->failed = !p->locations || !p->row_of;
}

void trk_profiler_adopt_rows(trk_profiler *p, const trk_profile *profile)
{
    for (size_t i = 0; i < profile->rows.count && !p->failed; i++)
        p->failed = add_row(p, profile->rows.items[i].region) == TRK_NONE;
}

/* The frames keep their TRK_FRAME_RUNS. */
static void count_stack(trk_profiler *p, uint32_t slot, bool runs)
{
    const trk_stack *stack = &p->locations[slot].stack;
    trk_u128 now = p->locations[slot].now;

    for (size_t k = 0; k <= stack->suspended.count && !p->failed; k++) {
        const trk_task *task = k ? &stack->suspended.items[k - 1] : &stack->task;
        for (size_t i = 0; i < task->frames.count; i++) {
            const trk_frame *frame = &task->frames.items[i];
            if (frame->user[TRK_FRAME_ROW] >= TRK_FRAME_RUNS &&
                count_running(p, slot, trk_profiled_row(frame), runs) == 0)
                row_of_frame(p, frame)->inclusive += runs ? 0 - now : now;
        }
    }
}

void trk_profiler_pause(trk_profiler *p, uint32_t slot, uint64_t now)
{
    trk_profiled_location *at = &p->locations[slot];
    const trk_frame *top = trk_stack_top(&at->stack);

    if (top && !p->failed)
        row_of_frame(p, top)->exclusive += now - at->now;
    at->now = now;
    count_stack(p, slot, false);
}

void trk_profiler_resume(trk_profiler *p, uint32_t slot, uint64_t now)
{
    p->locations[slot].now = now;
    count_stack(p, slot, true);
}

void trk_profiler_finish(trk_profiler *p)
{
    for (uint32_t slot = 0; slot < p->slots && !p->failed; slot++) {
        trk_profiled_location *at = &p->locations[slot];
        trk_step step;
        charge_events(p, at, trk_stack_top(&at->stack), 0);
        do {
            step = trk_stack_drain(&at->stack, at->now);
            follow(p, slot, step, 0);
        } while (step.switched);
        p->profile.last = TRK_MAX(p->profile.last, at->now);
        p->failed |= at->stack.failed;
    }
    for (size_t kind = 0; kind < TRK_EV_COUNT; kind++)
        p->profile.events += p->profile.kinds[kind];
}

void trk_profiler_free(trk_profiler *p)
{
    for (uint32_t slot = 0; slot < p->slots; slot++)
        trk_stack_free(&p->locations[slot].stack);
    free(p->locations);
    free(p->row_of);
    trk_profile_free(&p->profile);
    trk_vec_free(&p->running);
    trk_map_free(&p->more_running);
}
