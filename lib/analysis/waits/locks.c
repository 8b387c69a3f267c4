/* From locks and the ends of tasks to instances. A thread waits until another releases a lock or
 * ends a task. */
#include "lib/analysis/waits/replay.h"

/* The last to get a lock, or to end a task. */
typedef struct {
    uint64_t acquired, released;
    uint32_t location, path;
    bool held;
} holder;

typedef struct {
    holder holder;
    /* The last call that got the lock while `overtaken` still seemed to hold it, or TRK_NONE. */
    trk_call early;
    uint32_t overtaken;
} lock;

typedef struct trk_replay_locks {
    trk_spill_map lock_of; /* by process and model, and by lock */
    trk_pool locks;
    /* By the first location of a process: the last task to end, and the last to end on another
     * thread than that. */
    holder (*tasks)[2];
} state;

static void offer(trk_replay *r, trk_occasion occasion, trk_call call, const holder *h)
{
    uint64_t time = h->held ? call.leave : h->released;
    const trk_call calls[] = {
        call, { .enter = time, .leave = time, .location = h->location, .path = h->path }
    };

    if (h->location != call.location && time > call.enter && !trk_replay_failed(r))
        trk_offer(r->ws, occasion, &(trk_instance){ calls, 2, .from = h->acquired, .to = time });
}

/* A release may be recorded after the next thread's acquisition. The lock is then still held, and
 * the wait lasts up to that acquisition. Scalasca adds the time from there to the release. */
static void hand_over(trk_replay *r, uint32_t location, uint64_t model, uint64_t id, bool acquires)
{
    state *s = r->locks;
    trk_spill_key key = { (uint64_t)r->defs->ranks->process_of[location] << 32 | (uint8_t)model,
                          id };
    uint32_t number = trk_spill_map_get(&s->lock_of, key);
    trk_call call = trk_replay_call(r, location, true);
    holder now = { call.enter, call.leave, location, call.path, acquires };

    if (!number) {
        trk_spill_map_set(&s->lock_of, key, number = trk_pool_take(&s->locks));
        *(lock *)trk_pool_at(&s->locks, number) = (lock){ now, .overtaken = TRK_NONE };
    }

    lock *l = trk_pool_at(&s->locks, number);
    if (acquires) {
        offer(r, TRK_AT_LOCK, call, &l->holder);
        if (l->holder.held && l->holder.location != location) {
            l->early = call;
            l->overtaken = l->holder.location;
        }
        l->holder = now;
    } else if (l->overtaken == location) {
        l->early.enter = l->early.leave;
        l->early.leave = now.released;
        l->early.own = trk_excess(l->early.leave, l->early.enter);
        l->overtaken = TRK_NONE;
        if (r->w->only_scalasca)
            offer(r, TRK_AT_LOCK, l->early, &now);
    } else if (l->holder.location == location || !l->holder.held) {
        now.acquired = l->holder.acquired;
        l->holder = now;
    }
}

static holder *tasks_of(const trk_replay *r, uint32_t location)
{
    const trk_ranks *ranks = r->defs->ranks;

    return r->locks->tasks[ranks->processes[ranks->process_of[location]].locations[0]];
}

static void end_task(trk_replay *r, uint32_t location)
{
    holder *last = tasks_of(r, location);
    uint32_t path = r->threads[location].current;
    uint64_t now = r->threads[location].now;

    if (path == TRK_NONE)
        return;
    if (last->location != location)
        last[1] = last[0];
    last[0] = (holder){ now, now, location, path, false };
}

void trk_replay_leave_task_wait(trk_replay *r, const trk_call *call)
{
    const holder *last = tasks_of(r, call->location);

    offer(r, TRK_AT_TASK_WAIT, *call, &last[last->location == call->location]);
}

static void take(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    const uint64_t *fields = trk_fields(batch, ev);
    trk_event_kind kind = trk_kind(ev);

    if (kind == TRK_EV_OMP_ACQUIRE_LOCK || kind == TRK_EV_OMP_RELEASE_LOCK)
        hand_over(r, trk_location(ev), TRK_PARADIGM_OPENMP, fields[0],
                  kind == TRK_EV_OMP_ACQUIRE_LOCK);
    else if (kind == TRK_EV_THREAD_ACQUIRE_LOCK || kind == TRK_EV_THREAD_RELEASE_LOCK)
        hand_over(r, trk_location(ev), fields[TRK_LOCK_MODEL], fields[TRK_LOCK_ID],
                  kind == TRK_EV_THREAD_ACQUIRE_LOCK);
    else if (kind == TRK_EV_OMP_TASK_COMPLETE || kind == TRK_EV_THREAD_TASK_COMPLETE)
        end_task(r, trk_location(ev));
}

static void begin(trk_replay *r, void *zeroed, void *by_location)
{
    state *s = r->locks = zeroed;

    s->tasks = by_location;
    s->lock_of = TRK_SPILL_MAP(&r->ws->spill);
    s->locks = TRK_POOL(&r->ws->spill, lock);
}

static void end(trk_replay *r)
{
    trk_spill_map_free(&r->locks->lock_of);
    trk_pool_free(&r->locks->locks);
}

const trk_replay_part trk_replay_locks = {
    TRK_CLASS_THREAD, sizeof(state), 2 * sizeof(holder), begin, take, NULL, end
};
