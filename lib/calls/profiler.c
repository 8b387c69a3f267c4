#include "lib/calls/profiler.h"

#include "lib/model/placeholder.h"
#include "lib/model/plain.h"

/* The table of running frames covers TABLE_SLOTS slots, or as many more as fit into TABLE_CELLS. */
enum { TABLE_SLOTS = 64, TABLE_CELLS = 1 << 22 };

uint32_t trk_profile_row_for(trk_profile *profile, const trk_defs *defs, uint32_t region)
{
    trk_name_room room;
    const char *name = trk_plain_name(defs, TRK_REGIONS, region, &room);

    if (!trk_vec_reserve(&profile->rows, 1))
        return TRK_NONE;

    uint32_t row = trk_intern_add(&profile->names, name, strlen(name));
    if (row == profile->rows.count)
        profile->rows.items[profile->rows.count++] =
            (trk_profile_row){ .name = profile->names.keys.items[row].bytes, .region = region };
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

bool trk_profile_copy_in_order(trk_profile *to, const trk_defs *defs, const trk_profile *from)
{
    for (uint32_t i = 0, count = trk_full_count(defs, TRK_REGIONS); i <= count; i++) {
        uint32_t region = i < count ? trk_ref_of_dense(defs, TRK_REGIONS, i) : TRK_NONE;
        trk_name_room room;
        const char *name = trk_plain_name(defs, TRK_REGIONS, region, &room);
        if (trk_intern_find(&from->names, name, strlen(name)) != TRK_NONE &&
            trk_profile_row_for(to, defs, region) == TRK_NONE)
            return false;
    }
    return trk_profile_add(to, defs, from);
}

void trk_profile_free(trk_profile *profile)
{
    trk_intern_free(&profile->names);
    trk_vec_free(&profile->rows);
}

uint32_t trk_profiler_add_row(trk_profiler *p, uint32_t region)
{
    uint32_t row = trk_profile_row_for(&p->profile, p->defs, region);

    if (row == TRK_NONE || !trk_vec_reserve(&p->running, p->table_slots)) {
        p->failed = true;
        return TRK_NONE;
    }
    while (p->running.count < p->profile.rows.count * p->table_slots)
        p->running.items[p->running.count++] = 0;
    if (region < p->regions)
        p->row_of[region] = row;
    return row;
}

static trk_profile_row *row_of_frame(trk_profiler *p, const trk_frame *frame)
{
    return &p->profile.rows.items[trk_profiled_row(frame)];
}

/* Returns how many other frames of the row run on the location. */
uint64_t trk_profiler_count_in_map(trk_profiler *p, uint32_t slot, uint32_t row, bool runs)
{
    uint64_t key = (uint64_t)slot << 32 | row, *running = trk_map_slot_for(&p->more_running, key);
    uint64_t others = !running ? 1 : runs ? (*running)++ : --*running;
    p->failed |= !running;
    if (!runs && others == 0)
        trk_map_remove(&p->more_running, key);
    return others;
}

static void set_running(const trk_profiler_visit *v, const trk_task *task, bool runs)
{
    for (size_t i = 0; i < task->frames.count; i++) {
        trk_frame *frame = &task->frames.items[i];
        if ((frame->user[TRK_FRAME_ROW] >= TRK_FRAME_RUNS) == runs)
            continue;
        frame->user[TRK_FRAME_ROW] ^= TRK_FRAME_RUNS;
        trk_profiler_count(v, trk_profiled_row(frame), runs);
    }
}

static void switch_task(void *self, const trk_task *suspended)
{
    const trk_profiler_visit *v = self;
    const trk_task *task = &v->p->locations[v->slot].stack.task;

    if (suspended && suspended->id && !suspended->teams)
        set_running(v, suspended, false);
    if (task->id)
        set_running(v, task, true);
}

static const trk_walker walker = { .close = trk_profiler_close,
                                   .switch_task = switch_task,
                                   .open = trk_profiler_open };

static trk_profiler_visit visit(trk_profiler *p, uint32_t slot, uint64_t number)
{
    return (trk_profiler_visit){ p, slot, slot < p->table_slots, p->locations[slot].now, number };
}

static void charge_events(trk_profiler *p, trk_profiled_location *at, const trk_frame *frame,
                          uint64_t count)
{
    if (frame)
        row_of_frame(p, frame)->events += at->metrics + count;
    at->metrics = 0;
}

void trk_profiler_take_other(trk_profiler *p, uint32_t slot, const trk_batch *batch,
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
    if (kind == TRK_EV_METRIC) {
        at->metrics++;
        return;
    }

    trk_step step = trk_stack_step(&at->stack, p->defs, batch, ev);
    trk_profiler_visit v = visit(p, slot, number);
    trk_walk_step(&walker, &v, &at->stack, step, trk_is_leave(kind));
    p->failed |= at->stack.failed;
    top = trk_is_leave(kind) && step.closed_count ? step.closed : trk_stack_top(&at->stack);
    if (!p->failed)
        charge_events(p, at, top, 1);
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
        trk_profiler_add_row(p, profile->rows.items[i].region);
}

/* The frames keep their TRK_FRAME_RUNS. */
static void count_stack(trk_profiler *p, uint32_t slot, bool runs)
{
    const trk_stack *stack = &p->locations[slot].stack;
    trk_profiler_visit v = visit(p, slot, 0);

    for (size_t k = 0; k <= stack->suspended.count && !p->failed; k++) {
        const trk_task *task = k ? &stack->suspended.items[k - 1] : &stack->task;
        for (size_t i = 0; i < task->frames.count; i++) {
            const trk_frame *frame = &task->frames.items[i];
            if (frame->user[TRK_FRAME_ROW] >= TRK_FRAME_RUNS)
                trk_profiler_count(&v, trk_profiled_row(frame), runs);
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
        charge_events(p, at, trk_stack_top(&at->stack), 0);
        trk_profiler_visit v = visit(p, slot, 0);
        trk_walk_end(&walker, &v, &at->stack);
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
