/* From OpenMP's teams and barriers to instances.
 *
 * A thread is in a team from its thread_team_begin to its thread_team_end or, in a trace without
 * those, while it is in the parallel region. In a trace without forks, the first thread to enter
 * that region implies the fork, and the first to leave it the join. */
#include "lib/analysis/waits/replay.h"

/* How many of a master's open forks a worker looks through for its own. */
enum { FORK_REACH = 16 };

typedef TRK_VEC(trk_call) call_vec;

typedef struct {
    uint32_t master, path, comm; /* the last is TRK_NONE until the master begins the team */
    uint32_t holders;            /* the fork until its join, and the members */
    uint64_t fork, join;
    uint64_t first_enter; /* of its parallel region, or UINT64_MAX */
    uint64_t own_at_fork; /* of the master's frame */
    uint64_t master_time; /* that the join took from that frame */
    bool entered, joined; /* by the master */
    bool implied;
    call_vec regions; /* the parallel regions that were left before the join */
    /* Once a thread has left a barrier, all have left the one before it. */
    struct {
        uint64_t ordinal;
        call_vec calls;
    } barriers[2];
} team;

typedef struct {
    uint32_t team;
    uint32_t depth; /* of the stack in its parallel region; 0 before that, TRK_NONE after it */
    uint32_t outer_base;
    bool by_event;
    uint64_t barriers;
} membership;

typedef struct {
    trk_u32_vec forks;
    TRK_VEC(membership) memberships;
} member;

typedef struct trk_replay_teams {
    trk_spill unlimited; /* teams hold vectors, and are only as many as are nested */
    trk_pool pool;
    member *members; /* by location */
} state;

static team *team_at(const trk_replay *r, uint32_t number)
{
    return trk_pool_at(&r->teams->pool, number);
}

static void offer_barrier(trk_replay *r, call_vec *calls)
{
    bool alike = calls->count > 1;

    for (size_t i = 1; i < calls->count; i++)
        alike &= calls->items[i].kind == calls->items[0].kind;
    if (alike)
        trk_offer(r->ws, TRK_AT_BARRIER,
                  &(trk_instance){ calls->items, calls->count, .op = TRK_OP_BARRIER });
    calls->count = 0;
}

/* Stretches a parallel region to last from the fork to the join. */
static void offer_region(trk_replay *r, const team *t, trk_call call)
{
    const uint64_t marks[] = { call.enter, call.leave };
    uint64_t most = call.location == t->master ? t->master_time : UINT64_MAX;
    uint64_t before = TRK_MIN(call.enter - TRK_MIN(call.enter, t->fork), most);
    uint64_t after = TRK_MIN(t->join - TRK_MIN(t->join, call.leave), most - before);

    call.enter -= before;
    call.leave += after;
    call.own += before + after;
    trk_replay_count(r, &r->ws->paths.items[call.path], &r->threads[call.location], before + after,
                     0);
    trk_replay_assign(r, call.location, call.path, marks[1], call.leave);
    trk_offer(r->ws, TRK_AT_TEAM, &(trk_instance){ &call, 1, .marks = marks });
}

static void release(trk_replay *r, uint32_t number)
{
    team *t = team_at(r, number);

    if (--t->holders)
        return;
    offer_barrier(r, &t->barriers[0].calls);
    offer_barrier(r, &t->barriers[1].calls);
    trk_pool_give(&r->teams->pool, number);
}

static uint32_t fork_team(trk_replay *r, uint32_t location, bool implied)
{
    const trk_thread *thread = &r->threads[location];
    const trk_frame *top = trk_stack_top(&thread->stack);
    uint32_t number = trk_pool_take(&r->teams->pool);

    r->ws->failed |= !number;
    if (!number)
        return 0;

    team *t = team_at(r, number);
    *t = (team){ .master = location,
                 .implied = implied,
                 .path = trk_thread_path(thread),
                 .comm = TRK_NONE,
                 .holders = 1,
                 .fork = thread->now,
                 .first_enter = UINT64_MAX,
                 .own_at_fork = top ? top->user[TRK_FRAME_OWN] : 0,
                 .regions = t->regions,
                 .barriers = { { 0, t->barriers[0].calls }, { 0, t->barriers[1].calls } } };
    r->ws->failed |= !trk_vec_push(&r->teams->members[location].forks, number);
    return number;
}

/* What the master's frame has gained since the fork belongs to the parallel region. */
static void take_master_time(trk_replay *r, team *t)
{
    trk_frame *top = trk_stack_top(&r->threads[t->master].stack);
    bool in_region = false;

    for (size_t i = 0; i < t->regions.count; i++)
        in_region |= t->regions.items[i].location == t->master;
    if (!in_region)
        return;
    if (!top && t->path == TRK_NONE)
        t->master_time = UINT64_MAX;
    if (top && (uint32_t)top->user[TRK_FRAME_PATH] == t->path &&
        top->user[TRK_FRAME_OWN] >= t->own_at_fork) {
        t->master_time = top->user[TRK_FRAME_OWN] - t->own_at_fork;
        top->user[TRK_FRAME_OWN] = t->own_at_fork;
    }
}

static void join_team(trk_replay *r, uint32_t location, bool recorded)
{
    trk_u32_vec *forks = &r->teams->members[location].forks;

    if (!forks->count)
        return;

    uint32_t number = forks->items[--forks->count];
    team *t = team_at(r, number);
    t->joined = true;
    if (recorded) {
        t->join = r->threads[location].now;
        take_master_time(r, t);
    }
    for (size_t i = 0; i < t->regions.count; i++)
        offer_region(r, t, t->regions.items[i]);
    t->regions.count = 0;
    release(r, number);
}

/* The team that a location begins, or 0: its own newest fork, or else one of the team's master. */
static uint32_t find_team(const trk_replay *r, uint32_t location, uint32_t comm)
{
    const state *s = r->teams;
    const trk_ranks *ranks = r->defs->ranks;
    const trk_u32_vec *forks = &s->members[location].forks;
    uint32_t master = trk_rank_location(ranks, comm, location, 0);

    if (forks->count && !team_at(r, forks->items[forks->count - 1])->entered)
        return forks->items[forks->count - 1];
    if (master == TRK_NONE || ranks->process_of[master] != ranks->process_of[location])
        master = ranks->processes[ranks->process_of[location]].master;
    if (master == TRK_NONE || master == location)
        return 0;
    forks = &s->members[master].forks;
    for (size_t i = forks->count; i-- > 0 && forks->count - i <= FORK_REACH;)
        if (team_at(r, forks->items[i])->comm == comm)
            return forks->items[i];
    return forks->count ? forks->items[forks->count - 1] : 0;
}

static membership *innermost(const trk_replay *r, uint32_t location)
{
    const member *m = &r->teams->members[location];

    return m->memberships.count ? &m->memberships.items[m->memberships.count - 1] : NULL;
}

static membership *begin_team(trk_replay *r, uint32_t location, uint32_t comm, bool by_event)
{
    member *m = &r->teams->members[location];
    trk_thread *thread = &r->threads[location];
    uint32_t number = find_team(r, location, comm), *leader = r->leader;
    const trk_process *process = &r->defs->ranks->processes[r->defs->ranks->process_of[location]];

    if (!by_event && (!number || (m->memberships.count && innermost(r, location)->team == number)))
        number = fork_team(r, m->memberships.count ? location : process->master, true);
    if (!trk_vec_push(&m->memberships, (membership){ number, 0, thread->base, by_event, 0 })) {
        r->ws->failed = true;
        return NULL;
    }
    if (number) {
        team *t = team_at(r, number);
        t->holders++;
        thread->base = t->path;
        if (t->master == location) {
            t->entered = true;
            t->comm = comm;
        } else if (leader[location] == TRK_NONE) {
            leader[location] = leader[t->master] == TRK_NONE ? t->master : leader[t->master];
        }
    }
    return &m->memberships.items[m->memberships.count - 1];
}

static void end_team(trk_replay *r, uint32_t location)
{
    const membership *in = innermost(r, location);

    if (!in)
        return;
    r->threads[location].base = in->outer_base;
    r->teams->members[location].memberships.count--;
    if (in->team)
        release(r, in->team);
}

/* The time since the fork belongs to the parallel region. */
static void note_fork(trk_replay *r, team *t, uint32_t location, uint32_t region)
{
    uint64_t now = r->threads[location].now, fork = t->implied ? now : TRK_MIN(t->fork, now);
    uint32_t path = trk_replay_path(r, location, trk_thread_path(&r->threads[location]), region);

    if (path == TRK_NONE)
        return;
    t->first_enter = TRK_MIN(t->first_enter, now);
    trk_replay_assign(r, location, path, fork, now);
    trk_send_point(r->ws, &(trk_point){ .at = fork,
                                        .before = trk_excess(t->first_enter, fork),
                                        .cause_at = fork,
                                        .location = location,
                                        .path = path,
                                        .cause = t->master,
                                        .partners = TRK_WITH_FORK });
}

void trk_replay_enter_parallel(trk_replay *r, uint32_t location, uint32_t region)
{
    uint64_t type = r->defs->tables[TRK_LOCATIONS].items[location].words[TRK_LOCATION_TYPE];
    membership *in = innermost(r, location);

    if (!in || in->depth)
        in = type <= TRK_LOCATION_IS_CPU_THREAD ? begin_team(r, location, TRK_NONE, false) : NULL;
    if (in)
        in->depth = (uint32_t)trk_stack_depth(&r->threads[location].stack) + 1;
    if (in && in->team)
        note_fork(r, team_at(r, in->team), location, region);
}

static void leave_barrier(trk_replay *r, team *t, uint64_t ordinal, const trk_call *call)
{
    uint64_t *held = &t->barriers[ordinal % 2].ordinal;
    call_vec *calls = &t->barriers[ordinal % 2].calls;

    if (ordinal > *held)
        offer_barrier(r, calls);
    *held = TRK_MAX(*held, ordinal);
    if (ordinal == *held)
        r->ws->failed |= !trk_vec_push(calls, *call);
}

void trk_replay_leave_construct(trk_replay *r, const trk_call *call)
{
    membership *in = innermost(r, call->location);

    if (!in || !in->team)
        return;

    team *t = team_at(r, in->team);
    if (call->kind != TRK_REGION_IS_PARALLEL) {
        leave_barrier(r, t, in->barriers++, call);
        return;
    }
    if (in->depth == TRK_NONE || trk_stack_depth(&r->threads[call->location].stack) >= in->depth)
        return;
    in->depth = TRK_NONE;
    if (call->location != t->master) {
        if (!r->threads[t->master].last_team)
            r->first_teams = TRK_MAX(r->first_teams, call->enter);
        r->threads[t->master].last_team = call->leave;
    }
    if (t->implied && !t->joined)
        join_team(r, t->master, false);
    else if (!t->implied && t->joined)
        offer_region(r, t, *call);
    else if (!t->implied)
        r->ws->failed |= !trk_vec_push(&t->regions, *call);
    if (!in->by_event)
        end_team(r, call->location);
}

static void take(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    const uint64_t *fields = trk_fields(batch, ev);
    uint32_t location = trk_location(ev);

    switch (trk_kind(ev)) {
    case TRK_EV_OMP_FORK:
    case TRK_EV_THREAD_FORK:
        fork_team(r, location, false);
        break;
    case TRK_EV_OMP_JOIN:
    case TRK_EV_THREAD_JOIN:
        join_team(r, location, true);
        break;
    case TRK_EV_THREAD_TEAM_BEGIN:
        begin_team(r, location, (uint32_t)fields[0], true);
        break;
    case TRK_EV_THREAD_TEAM_END:
        end_team(r, location);
        break;
    default:
        break;
    }
}

static void finish(trk_replay *r)
{
    for (size_t i = 0; i < r->locations.count; i++) {
        uint32_t l = r->locations.items[i];
        while (r->teams->members[l].memberships.count)
            end_team(r, l);
        while (r->teams->members[l].forks.count)
            join_team(r, l, false);
    }
}

static void begin(trk_replay *r, void *zeroed, void *by_location)
{
    state *s = r->teams = zeroed;

    s->members = by_location;
    s->unlimited.room = SIZE_MAX / 2;
    s->pool = TRK_POOL(&s->unlimited, team);
}

static void end(trk_replay *r)
{
    state *s = r->teams;

    for (size_t i = 0; i < r->locations.count; i++) {
        uint32_t l = r->locations.items[i];
        trk_vec_free(&s->members[l].forks);
        trk_vec_free(&s->members[l].memberships);
    }
    for (uint32_t number = 1; number <= s->pool.highest; number++) {
        team *t = team_at(r, number);
        trk_vec_free(&t->regions);
        trk_vec_free(&t->barriers[0].calls);
        trk_vec_free(&t->barriers[1].calls);
    }
    trk_pool_free(&s->pool);
}

const trk_replay_part trk_replay_teams = {
    TRK_CLASS_THREAD, sizeof(state), sizeof(member), begin, take, finish, end
};
