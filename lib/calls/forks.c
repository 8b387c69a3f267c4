#include "lib/calls/forks.h"

#include "lib/model/ranks.h"
#include "lib/model/region_class.h"

/* How many of a master's open forks a worker looks through for its own. */
enum { FORK_REACH = 16 };

typedef struct trk_forking_thread {
    TRK_VEC(trk_team) forks; /* that are not joined */
    TRK_VEC(trk_membership) memberships;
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

trk_membership *trk_forks_membership(const trk_forks *f, uint32_t slot)
{
    const thread *t = f->threads ? &f->threads[slot] : NULL;

    return t && t->memberships.count ? &t->memberships.items[t->memberships.count - 1] : NULL;
}

static trk_team *newest_fork(const trk_forks *f, uint32_t slot)
{
    const thread *t = f->threads ? &f->threads[slot] : NULL;

    return t && t->forks.count ? &t->forks.items[t->forks.count - 1] : NULL;
}

/* The slot of the first thread of a communicator, or else of the process. A master without events
 * has no slot, and the thread itself is then returned. */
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

static void tell(const trk_forks *f, trk_team_change change, uint32_t slot, trk_team *team)
{
    if (f->changed && !f->failed)
        f->changed(f->self, change, slot, team);
}

static trk_team *fork_team(trk_forks *f, uint32_t slot, bool implied)
{
    trk_team forked = { ++f->teams, slot, f->path_of(f->self, slot), TRK_NONE, .implied = implied };
    thread *t = thread_at(f, slot);

    f->failed |= !t || !trk_vec_push(&t->forks, forked);
    tell(f, TRK_TEAM_FORKED, slot, newest_fork(f, slot));
    return newest_fork(f, slot);
}

static void join_team(trk_forks *f, uint32_t slot, trk_team_change how)
{
    thread *t = &f->threads[slot];

    tell(f, how, slot, &t->forks.items[--t->forks.count]);
}

static void end_team(trk_forks *f, uint32_t slot)
{
    thread *t = &f->threads[slot];

    tell(f, TRK_MEMBER_ENDED, slot, &t->memberships.items[--t->memberships.count].team);
}

/* The team that a location begins, or NULL: its own newest fork, or else one of its master's. */
static trk_team *find_team(const trk_forks *f, uint32_t slot, uint32_t comm)
{
    trk_team *own = newest_fork(f, slot);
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
    const trk_membership *outer = trk_forks_membership(f, slot);
    trk_team *found = find_team(f, slot, comm);

    if (!by_event && (!found || (outer && outer->team.number == found->number)))
        found = fork_team(f, outer ? slot : master_of(f, slot, TRK_NONE), true);
    if (found && found->master == slot) {
        found->entered = true;
        found->comm = comm;
    }

    trk_team joined = found ? *found : (trk_team){ .path = trk_forks_base(f, slot) };
    thread *t = thread_at(f, slot);
    f->failed |=
        !t || !trk_vec_push(&t->memberships, (trk_membership){ joined, .by_event = by_event });
    tell(f, TRK_MEMBER_BEGAN, slot, &joined);
}

void trk_forks_take(trk_forks *f, const trk_batch *batch, const trk_event *ev)
{
    uint32_t slot = f->slot_of[trk_location(ev)];
    trk_event_kind kind = trk_kind(ev);

    if (kind == TRK_EV_OMP_FORK || kind == TRK_EV_THREAD_FORK)
        fork_team(f, slot, false);
    else if ((kind == TRK_EV_OMP_JOIN || kind == TRK_EV_THREAD_JOIN) && newest_fork(f, slot))
        join_team(f, slot, TRK_TEAM_JOINED);
    else if (kind == TRK_EV_THREAD_TEAM_BEGIN)
        begin_team(f, slot, (uint32_t)trk_fields(batch, ev)[0], true);
    else if (kind == TRK_EV_THREAD_TEAM_END && trk_forks_membership(f, slot))
        end_team(f, slot);
}

void trk_forks_enter(trk_forks *f, uint32_t slot, size_t depth)
{
    trk_membership *in = trk_forks_membership(f, slot);

    if (!in || in->depth) {
        if (!is_cpu_thread(f->defs, f->locations[slot]))
            return;
        begin_team(f, slot, TRK_NONE, false);
        in = trk_forks_membership(f, slot);
    }
    if (in)
        in->depth = depth + 1;
}

void trk_forks_leave(trk_forks *f, uint32_t slot, size_t depth)
{
    trk_membership *in = trk_forks_membership(f, slot);

    if (!in || !trk_leaves_team_region(in, depth))
        return;
    in->depth = SIZE_MAX;

    const trk_team *open = in->team.implied ? newest_fork(f, in->team.master) : NULL;
    if (open && open->number == in->team.number)
        join_team(f, open->master, TRK_TEAM_DISSOLVED);
    if (!in->by_event)
        end_team(f, slot);
}

void trk_forks_finish(trk_forks *f, uint32_t slot)
{
    while (trk_forks_membership(f, slot))
        end_team(f, slot);
    while (newest_fork(f, slot))
        join_team(f, slot, TRK_TEAM_DISSOLVED);
}

uint32_t trk_forks_base(const trk_forks *f, uint32_t slot)
{
    const trk_membership *in = trk_forks_membership(f, slot);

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
