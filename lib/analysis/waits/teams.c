/* From OpenMP's teams and barriers to instances. */
#include "lib/analysis/waits/replay.h"
#include "lib/calls/forks.h"

typedef TRK_VEC(trk_call) call_vec;

/* What is measured of a trk_team, whose user word is its number in the pool. */
typedef struct {
    uint32_t master, path;
    uint32_t holders; /* the fork until its join, and the members */
    uint64_t fork, join;
    uint64_t first_enter; /* of its parallel region, or UINT64_MAX */
    uint64_t own_at_fork; /* of the master's frame */
    uint64_t master_time; /* that the join took from that frame */
    bool joined;
    call_vec regions; /* the parallel regions that were left before the join */
    /* Once a thread has left a barrier, all have left the one before it. */
    struct {
        uint64_t ordinal;
        call_vec calls;
    } barriers[2];
} team;

/* The user word of a membership counts the barriers that the thread has left. */
typedef struct trk_replay_teams {
    trk_spill unlimited; /* teams hold vectors, and are only as many as are nested */
    trk_pool pool;
    trk_forks forks;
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

static uint32_t fork_team(trk_replay *r, uint32_t location, uint32_t path)
{
    const trk_thread *thread = &r->threads[location];
    const trk_frame *top = trk_stack_top(&thread->stack);
    uint32_t number = trk_pool_take(&r->teams->pool);

    r->ws->failed |= !number;
    if (!number)
        return 0;

    team *t = team_at(r, number);
    *t = (team){ .master = location,
                 .path = path,
                 .holders = 1,
                 .fork = thread->now,
                 .first_enter = UINT64_MAX,
                 .own_at_fork = top ? top->user[TRK_FRAME_OWN] : 0,
                 .regions = t->regions,
                 .barriers = { { 0, t->barriers[0].calls }, { 0, t->barriers[1].calls } } };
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

static void join_team(trk_replay *r, uint32_t number, bool recorded)
{
    team *t = team_at(r, number);

    t->joined = true;
    if (recorded) {
        t->join = r->threads[t->master].now;
        take_master_time(r, t);
    }
    for (size_t i = 0; i < t->regions.count; i++)
        offer_region(r, t, t->regions.items[i]);
    t->regions.count = 0;
    release(r, number);
}

static void begin_team(trk_replay *r, uint32_t location, team *t)
{
    uint32_t *leader = r->leader;

    t->holders++;
    if (t->master != location && leader[location] == TRK_NONE)
        leader[location] = leader[t->master] == TRK_NONE ? t->master : leader[t->master];
}

static uint32_t path_of(void *self, uint32_t slot)
{
    const trk_replay *r = self;

    return trk_thread_path(&r->threads[r->locations.items[slot]]);
}

static void take_change(void *self, trk_team_change change, uint32_t slot, trk_team *changed)
{
    trk_replay *r = self;
    uint32_t location = r->locations.items[slot];

    r->threads[location].base = trk_forks_base(&r->teams->forks, slot);
    if (change == TRK_TEAM_FORKED && changed->path == TRK_NONE)
        trk_replay_end_gap(r, location);
    if (change == TRK_TEAM_FORKED)
        changed->user = fork_team(r, location, changed->path);
    else if (changed->user && change == TRK_MEMBER_BEGAN)
        begin_team(r, location, team_at(r, changed->user));
    else if (changed->user && change == TRK_MEMBER_ENDED)
        release(r, changed->user);
    else if (changed->user)
        join_team(r, changed->user, change == TRK_TEAM_JOINED);
}

/* The time since the fork belongs to the parallel region. */
static void note_fork(trk_replay *r, const trk_team *forked, uint32_t location, uint32_t region)
{
    team *t = team_at(r, forked->user);
    uint64_t now = r->threads[location].now, fork = forked->implied ? now : TRK_MIN(t->fork, now);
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
    const trk_thread *thread = &r->threads[location];
    trk_forks *forks = &r->teams->forks;
    size_t depth = trk_stack_depth(&thread->stack);

    trk_forks_enter(forks, thread->slot, depth);
    r->ws->failed |= forks->failed;

    const trk_membership *in = trk_forks_membership(forks, thread->slot);
    if (in && in->depth == depth + 1 && in->team.user)
        note_fork(r, &in->team, location, region);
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

static void leave_region(trk_replay *r, const trk_team *left, const trk_call *call)
{
    team *t = team_at(r, left->user);

    if (call->location != t->master) {
        if (!r->threads[t->master].last_team)
            r->first_teams = TRK_MAX(r->first_teams, call->enter);
        r->threads[t->master].last_team = call->leave;
    }
    if (!left->implied && t->joined)
        offer_region(r, t, *call);
    else if (!left->implied)
        r->ws->failed |= !trk_vec_push(&t->regions, *call);
}

void trk_replay_leave_construct(trk_replay *r, const trk_call *call)
{
    const trk_thread *thread = &r->threads[call->location];
    trk_membership *in = trk_forks_membership(&r->teams->forks, thread->slot);
    size_t depth = trk_stack_depth(&thread->stack);

    if (!in || !in->team.user)
        return;
    if (call->kind != TRK_REGION_IS_PARALLEL) {
        leave_barrier(r, team_at(r, in->team.user), in->user++, call);
    } else if (trk_leaves_team_region(in, depth)) {
        leave_region(r, &in->team, call);
        trk_forks_leave(&r->teams->forks, thread->slot, depth);
    }
}

static void take(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    trk_forks_take(&r->teams->forks, batch, ev);
    r->ws->failed |= r->teams->forks.failed;
}

static void finish(trk_replay *r)
{
    for (uint32_t slot = 0; slot < r->locations.count; slot++)
        trk_forks_finish(&r->teams->forks, slot);
}

static void begin(trk_replay *r, void *zeroed, void *by_location)
{
    state *s = r->teams = zeroed;
    uint32_t *slot_of = by_location, count = (uint32_t)r->locations.count;

    for (uint32_t slot = 0; slot < count; slot++)
        slot_of[r->locations.items[slot]] = slot;
    s->forks = (trk_forks){ r->defs, count, r->locations.items,    slot_of,
                            path_of, r,     .changed = take_change };
    s->unlimited.room = SIZE_MAX / 2;
    s->pool = TRK_POOL(&s->unlimited, team);
}

static void end(trk_replay *r)
{
    state *s = r->teams;

    trk_forks_free(&s->forks);
    for (uint32_t number = 1; number <= s->pool.highest; number++) {
        team *t = team_at(r, number);
        trk_vec_free(&t->regions);
        trk_vec_free(&t->barriers[0].calls);
        trk_vec_free(&t->barriers[1].calls);
    }
    trk_pool_free(&s->pool);
}

const trk_replay_part trk_replay_teams = {
    TRK_CLASS_THREAD, sizeof(state), sizeof(uint32_t), begin, take, finish, end
};
