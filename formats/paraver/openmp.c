/* Parallel regions and locks.
 *
 * Extrae marks a parallel region on its master, and the outlined function on each thread that runs
 * it. Those threads are the team. From the end of its function until the master closes the region,
 * a thread is in the implicit barrier. */
#include "formats/paraver/translator.h"

enum { LOCK_FREE, LOCK_ACQUIRING = 3, LOCK_RELEASING = 5, LOCK_HELD };

static prv_team *team_at(const prv_translator *t, uint64_t number)
{
    return trk_spill_at(&t->r->teams, number);
}

static prv_process *process_of(const prv_translator *t, const prv_location *at)
{
    return &t->processes[trk_prv_task(t, at)];
}

static bool is_master(const prv_translator *t, const prv_location *at)
{
    const prv_process *process = process_of(t, at);

    return process->team && process->members.items[0] == at->index;
}

static void enter_named(prv_translator *t, uint32_t type, const char *name, bool details)
{
    prv_frame frame = { type, trk_prv_named_region(t->r, name, TRK_PARADIGM_OPENMP) };

    trk_prv_enter(t, t->at, frame, details);
}

static void release_lock(prv_translator *t, prv_location *at)
{
    uint64_t lock = at->locks.items[--at->locks.count];

    trk_prv_emit(t, at, TRK_EV_THREAD_RELEASE_LOCK, TRK_PARADIGM_OPENMP, lock >> 32,
                 (uint32_t)lock);
}

static void close_location(prv_translator *t, prv_location *at)
{
    t->lost.locks += at->locks.count;
    while (at->locks.count)
        release_lock(t, at);
    trk_prv_end_collective(t, at);
    while (at->stack.count) {
        uint32_t type = at->stack.items[at->stack.count - 1].type;
        t->lost.open_calls += type != PRV_APPLICATION_CALL;
        trk_prv_leave(t, at, type);
    }
}

static void join(prv_translator *t, prv_location *master)
{
    prv_process *process = process_of(t, master);
    trk_u64_vec *members = &process->members;

    qsort(members->items + 1, members->count - 1, sizeof *members->items, trk_compare_u64);
    if (t->survey)
        *team_at(t, process->team) =
            (prv_team){ trk_prv_team(t->r, members), (uint32_t)members->count };
    for (size_t i = members->count; i-- > 0;) {
        prv_location *at = &t->locations[members->items[i]];
        if (at->team_phase == PRV_NO_TEAM)
            continue;
        if (at->team_phase == PRV_WAITING)
            trk_prv_leave(t, at, PRV_BARRIER_CALL);
        trk_prv_leave(t, at, PRV_TEAM_CALL);
        trk_prv_emit(t, at, TRK_EV_THREAD_TEAM_END, team_at(t, process->team)->comm);
        at->team_phase = PRV_NO_TEAM;
        if (at->ended && at != master)
            close_location(t, at);
    }
    trk_prv_emit(t, master, TRK_EV_THREAD_JOIN, TRK_PARADIGM_OPENMP);
    process->team = members->count = 0;
}

void trk_prv_end_location(prv_translator *t, prv_location *at)
{
    at->ended = true;
    if (is_master(t, at)) {
        t->lost.open_calls++;
        join(t, at);
    }
    if (at->team_phase == PRV_NO_TEAM)
        close_location(t, at);
}

/* Nothing says which threads work for a nested region, so a process has one team at a time. */
void trk_prv_fork(prv_translator *t, const prv_pair *pair)
{
    prv_location *at = t->at;
    prv_process *process = process_of(t, at);

    if (pair->value && process->team) {
        at->nested_forks++;
        t->lost.forks++;
    } else if (pair->value) {
        if (!trk_spill_expect(&t->spill, trk_vec_push(&process->members, at->index)))
            return;
        process->team = ++t->team_count;
        trk_prv_emit(t, at, TRK_EV_THREAD_FORK, TRK_PARADIGM_OPENMP,
                     team_at(t, process->team)->size);
    } else if (at->nested_forks) {
        at->nested_forks--;
    } else if (is_master(t, at)) {
        join(t, at);
    } else {
        t->lost.leaves++;
    }
}

void trk_prv_outlined(prv_translator *t, const prv_pair *pair)
{
    prv_location *at = t->at;
    prv_process *process = process_of(t, at);

    if (pair->value) {
        prv_frame frame = { pair->type, trk_prv_region(t->r, trk_prv_type(t, pair), pair->value) };
        if (process->team && at->team_phase == PRV_NO_TEAM) {
            if (!is_master(t, at))
                trk_spill_expect(&t->spill, trk_vec_push(&process->members, at->index));
            trk_prv_emit(t, at, TRK_EV_THREAD_TEAM_BEGIN, team_at(t, process->team)->comm);
            at->team_phase = PRV_WORKING;
            frame.type = PRV_TEAM_CALL;
        }
        trk_prv_enter(t, at, frame, true);
    } else if (trk_prv_leave(t, at, pair->type)) {
        return;
    } else if (at->team_phase == PRV_WORKING) {
        at->team_phase = PRV_WAITING;
        enter_named(t, PRV_BARRIER_CALL, "!$omp implicit barrier", false);
    } else {
        t->lost.leaves++;
    }
}

static void acquire_lock(prv_translator *t, uint64_t address)
{
    trk_spill_key key = { trk_prv_task(t, t->at), address };
    uint64_t id = trk_spill_map_get(&t->lock_ids, key);

    if (!id)
        trk_spill_map_set(&t->lock_ids, key, (uint32_t)(id = ++t->lock_count));

    uint32_t order = trk_spill_map_get(&t->lock_orders, key) + 1;
    trk_spill_map_set(&t->lock_orders, key, order);
    if (trk_spill_expect(&t->spill, trk_vec_push(&t->at->locks, id << 32 | order)))
        trk_prv_emit(t, t->at, TRK_EV_THREAD_ACQUIRE_LOCK, TRK_PARADIGM_OPENMP, id, order);
}

/* A release does not name its lock, so it frees the one that the thread took last. */
void trk_prv_lock(prv_translator *t, const prv_pair *pair)
{
    bool critical = trk_prv_type(t, pair)->code == PRV_TYPE_CRITICAL;
    uint64_t address = trk_prv_take(t, PRV_TYPE_LOCK_ADDRESS);

    if (pair->value == LOCK_HELD)
        acquire_lock(t, address);
    if (!trk_prv_leave(t, t->at, pair->type) && pair->value == LOCK_FREE)
        t->lost.leaves++;
    if (pair->value == LOCK_ACQUIRING)
        enter_named(t, pair->type, critical ? "!$omp critical" : "omp_set_lock", true);
    if (pair->value == LOCK_RELEASING) {
        enter_named(t, pair->type, critical ? "!$omp end critical" : "omp_unset_lock", true);
        if (t->at->locks.count)
            release_lock(t, t->at);
    }
}
