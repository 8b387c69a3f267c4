#include "lib/calls/forks.h"

#include "lib/model/ranks.h"
#include "lib/model/region_class.h"

/* How many of a master's open forks a worker looks through for its own. */
enum { FORK_REACH = 16 };

typedef struct {
    uint64_t number;       /* from 1 */
    uint32_t master, path; /* the first is a slot */
    uint32_t comm;         /* TRK_NONE until the master begins the team */
    bool entered, implied;
} team;

typedef struct {
    team team;    /* without a number if its fork is unknown */
    size_t depth; /* of the stack in its parallel region; 0 before that, SIZE_MAX after it */
    bool by_event;
} membership;

typedef struct trk_forking_thread {
    TRK_VEC(team) forks; /* that are not joined */
    TRK_VEC(membership) memberships;
} thread;

static bool is_cpu_thread(const trk_defs *defs, uint32_t location)
{
    return trk_defs_word(defs, TRK_LOCATIONS, location, TRK_LOCATION_TYPE) <=
           TRK_LOCATION_IS_CPU_THREAD;
}

bool trk_has_workers(const trk_defs *defs)
{
    const trk_ranks *ranks = defs->ranks;

    for (uint32_t l = 0; l < trk_defs_count(defs, TRK_LOCATIONS); l++)
        if (ranks->processes[ranks->process_of[l]].master != l && is_cpu_thread(defs, l))
            return true;
    return false;
}

bool trk_is_parallel_region(const trk_defs *defs, uint32_t region)
{
    trk_region_class class = trk_classify_region(defs, region);

    return class.code == TRK_CODE_OPENMP && class.role == TRK_ROLE_PARALLEL;
}

/* NULL if memory runs out. */
static thread *thread_at(trk_forks *f, uint32_t slot)
{
    if (!f->threads && !(f->threads = trk_zeroed(f->count, sizeof *f->threads)))
        f->failed = true;
    return f->threads ? &f->threads[slot] : NULL;
}

static membership *innermost(const trk_forks *f, uint32_t slot)
{
    const thread *t = f->threads ? &f->threads[slot] : NULL;

    return t && t->memberships.count ? &t->memberships.items[t->memberships.count - 1] : NULL;
}

static team *newest_fork(const trk_forks *f, uint32_t slot)
{
    const thread *t = f->threads ? &f->threads[slot] : NULL;

    return t && t->forks.count ? &t->forks.items[t->forks.count - 1] : NULL;
}

/* The slot of the first thread of a communicator, or else of the process. A master without events
 * has none, and the thread then stands for it. */
static uint32_t master_of(const trk_forks *f, uint32_t slot, uint32_t comm)
{
    const trk_ranks *ranks = f->defs->ranks;
    uint32_t location = f->locations[slot], process = ranks->process_of[location];
    uint32_t master = trk_rank_location(ranks, comm, location, 0);

    if (master == TRK_NONE || ranks->process_of[master] != process)
        master = ranks->processes[process].master;
    if (master == TRK_NONE || f->slot_of[master] >= f->count ||
        f->locations[f->slot_of[master]] != master)
        return slot;
    return f->slot_of[master];
}

static team *fork_team(trk_forks *f, uint32_t slot, bool implied)
{
    team forked = { ++f->teams, slot, f->path_of(f->self, slot), TRK_NONE, false, implied };
    thread *t = thread_at(f, slot);

    f->failed |= !t || !trk_vec_push(&t->forks, forked);
    return newest_fork(f, slot);
}

/* The team that a location begins, or NULL: its own newest fork, or else one of its master's. */
static team *find_team(const trk_forks *f, uint32_t slot, uint32_t comm)
{
    team *own = newest_fork(f, slot);
    uint32_t master = master_of(f, slot, comm);

    if (own && !own->entered)
        return own;
    if (master == slot || !f->threads)
        return NULL;

    const thread *t = &f->threads[master];
    for (size_t i = t->forks.count; i-- > 0 && t->forks.count - i <= FORK_REACH;)
        if (t->forks.items[i].comm == comm)
            return &t->forks.items[i];
    return newest_fork(f, master);
}

static void begin_team(trk_forks *f, uint32_t slot, uint32_t comm, bool by_event)
{
    const membership *outer = innermost(f, slot);
    team *found = find_team(f, slot, comm);

    if (!by_event && (!found || (outer && outer->team.number == found->number)))
        found = fork_team(f, outer ? slot : master_of(f, slot, TRK_NONE), true);
    if (found && found->master == slot) {
        found->entered = true;
        found->comm = comm;
    }

    team joined = found ? *found : (team){ .path = trk_forks_base(f, slot) };
    thread *t = thread_at(f, slot);
    f->failed |= !t || !trk_vec_push(&t->memberships, (membership){ joined, 0, by_event });
}

void trk_forks_take(trk_forks *f, const trk_batch *batch, const trk_event *ev)
{
    uint32_t slot = f->slot_of[trk_location(ev)];
    trk_event_kind kind = trk_kind(ev);

    if (kind == TRK_EV_OMP_FORK || kind == TRK_EV_THREAD_FORK)
        fork_team(f, slot, false);
    else if ((kind == TRK_EV_OMP_JOIN || kind == TRK_EV_THREAD_JOIN) && newest_fork(f, slot))
        f->threads[slot].forks.count--;
    else if (kind == TRK_EV_THREAD_TEAM_BEGIN)
        begin_team(f, slot, (uint32_t)trk_fields(batch, ev)[0], true);
    else if (kind == TRK_EV_THREAD_TEAM_END && innermost(f, slot))
        f->threads[slot].memberships.count--;
}

void trk_forks_enter(trk_forks *f, uint32_t slot, size_t depth)
{
    membership *in = innermost(f, slot);

    if (!in || in->depth) {
        if (!is_cpu_thread(f->defs, f->locations[slot]))
            return;
        begin_team(f, slot, TRK_NONE, false);
        in = innermost(f, slot);
    }
    if (in)
        in->depth = depth + 1;
}

void trk_forks_leave(trk_forks *f, uint32_t slot, size_t depth)
{
    membership *in = innermost(f, slot);

    if (!in || in->depth == SIZE_MAX || depth >= in->depth)
        return;
    in->depth = SIZE_MAX;

    const team *open = in->team.implied ? newest_fork(f, in->team.master) : NULL;
    if (open && open->number == in->team.number)
        f->threads[open->master].forks.count--;
    if (!in->by_event)
        f->threads[slot].memberships.count--;
}

uint32_t trk_forks_base(const trk_forks *f, uint32_t slot)
{
    const membership *in = innermost(f, slot);

    return in ? in->team.path : TRK_NONE;
}

void trk_forks_free(trk_forks *f)
{
    for (uint32_t slot = 0; f->threads && slot < f->count; slot++) {
        trk_vec_free(&f->threads[slot].forks);
        trk_vec_free(&f->threads[slot].memberships);
    }
    free(f->threads);
}
