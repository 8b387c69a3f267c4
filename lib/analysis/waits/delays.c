/* Delay costs, after Böhme, Geimer, Wolf and Arnold: "Identifying the root causes of wait states in
 * large-scale parallel applications".
 *
 * A wait is explained by what its cause did, and the waiting location did not, since the two were
 * last in step. Where the cause spent that time waiting too, the cost is passed to those waits. So
 * the waits are taken from the last to the first. */
#include "lib/analysis/waits/points.h"
#include "lib/model/ranks.h"

/* By the kind of the waits in which they were finally felt. */
typedef struct {
    double ticks[TRK_DELAY_COUNT];
} costs;

/* The time of a location from one point up to another. */
typedef struct {
    uint32_t location;
    uint64_t first, end; /* the indices of the points inside */
    uint64_t from, to;
    double waits;
} interval;

/* A wait, among those whose causes come at the same time. */
typedef struct {
    uint64_t index;
    uint32_t location, cause;
    uint32_t dependents; /* those of them that have yet to pass costs to it */
} simultaneous;

typedef struct {
    trk_waits *w;
    trk_points *points;
    trk_path_times *delay, *waiter;
    /* The members of a collective mostly have one cause, so its last profile is kept. */
    trk_path_times *kept;
    interval kept_for;
    trk_pool passed;    /* of costs */
    uint64_t *reached;  /* by location: its first point that is not before the time at hand */
    uint32_t *workers;  /* by location: how many idle while it is outside parallel regions */
    uint32_t *in_group; /* by location: the position of its wait in `group`, or TRK_NONE */
    TRK_VEC(simultaneous) group;
    const trk_found *found; /* where the wait at hand is charged */
    unsigned passed_kinds;  /* a bit for each kind of cost that has been passed to it */
    uint32_t short_term[TRK_DELAY_COUNT], long_term[TRK_DELAY_COUNT]; /* properties */
} search;

/* How many points end with this one and are of one call that causes waits, or else 1. */
static uint32_t points_of_call(const trk_point *p)
{
    return 1 + (p->role == TRK_POINT_CAUSES ? p->fellows : 0);
}

/* The one among those for a process, or another if there is none. */
static const trk_point *point_for(search *s, uint64_t last, uint32_t count, uint32_t process)
{
    uint64_t low = last + 1 - count;

    while (low < last) {
        uint64_t middle = low + (last - low) / 2;
        if (trk_point_at(s->points, middle)->partner < process)
            low = middle + 1;
        else
            last = middle;
    }
    return trk_point_at(s->points, low);
}

static bool is_in_step(const search *s, const trk_point *p, const trk_point *wait, uint32_t other)
{
    const trk_ranks *ranks = s->w->defs->ranks;

    if (wait->partners == TRK_WITH_TEAM)
        return p->partners == TRK_WITH_TEAM || p->partners == TRK_WITH_FORK;
    if (p->partners == TRK_WITH_PROCESS)
        return p->partner == ranks->process_of[other];
    if (p->partners == TRK_WITH_COMM)
        return (wait->partners == TRK_WITH_COMM && wait->partner == p->partner) ||
               trk_location_rank(ranks, p->partner, p->location, other) != TRK_NONE;
    return p->partners == TRK_WITH_ALL;
}

/* The ticks of a wait that count in an interval. A wait that has been charged already is one that
 * disagreeing clocks have put out of order, and counts as work. */
static double ticks_inside(const trk_point *p, const interval *in)
{
    if (p->charged)
        return 0;
    return (double)trk_excess(TRK_MIN(p->at + p->wait, in->to), TRK_MAX(p->at, in->from));
}

static void load_profile(search *s, const interval *in, const trk_point *wait,
                         trk_path_times *times)
{
    bool keeps = times == s->delay && s->group.count > 1;

    if (!keeps || in->location != s->kept_for.location || in->from != s->kept_for.from ||
        in->to != s->kept_for.to) {
        trk_timeline_seek(&s->points->timeline, in->location, wait->cause_at);
        trk_timeline_profile(&s->points->timeline, in->location, in->from, in->to,
                             keeps ? s->kept : times);
    }
    if (keeps) {
        s->kept_for = *in;
        trk_path_times_copy(times, s->kept);
    }
}

/* Completes an interval that has its location and its end, and finds its times less the waits. */
static void measure(search *s, interval *in, const trk_point *wait, uint32_t other,
                    trk_path_times *times)
{
    uint64_t lowest = s->points->first[in->location];
    trk_point start = { 0 };
    uint32_t step;

    in->from = wait->partners == TRK_WITH_NOBODY ? wait->at : 0;
    for (in->first = in->end; in->first > lowest; in->first -= step) {
        const trk_point *p = trk_point_at(s->points, in->first - 1);
        if ((step = points_of_call(p)) > 1)
            p = point_for(s, in->first - 1, step, s->w->defs->ranks->process_of[other]);
        if (wait->partners == TRK_WITH_NOBODY && p->at + p->wait <= in->from)
            break;
        if (wait->partners != TRK_WITH_NOBODY && is_in_step(s, p, wait, other)) {
            start = *p;
            in->from = p->at;
            break;
        }
    }
    load_profile(s, in, wait, times);
    trk_path_times_take(times, start.path, (double)start.before);
    for (uint64_t i = in->end; i > in->first; i -= step) {
        const trk_point *p = trk_point_at(s->points, i - 1);
        double ticks = ticks_inside(p, in);
        step = points_of_call(p);
        trk_path_times_take(times, p->path, ticks);
        in->waits += ticks;
    }
}

/* The index of the point at which a location causes a wait, or would have it. */
static uint64_t cause_index(search *s, uint32_t location, uint64_t time)
{
    uint64_t *index = &s->reached[location];

    for (; *index > s->points->first[location]; --*index) {
        const trk_point *p = trk_point_at(s->points, *index - 1);
        if (p->at < time || (p->at == time && p->role == TRK_POINT_PASSES))
            break;
    }
    return *index;
}

/* Leaves in s->delay what the cause did more than the location that waits, and returns its sum. */
static double find_delay(search *s, const trk_point *wait, uint64_t index, interval *cause)
{
    interval own = { .location = wait->location, .end = index, .to = wait->at };
    double sum = 0;

    *cause = (interval){ .location = wait->cause,
                         .end = cause_index(s, wait->cause, wait->cause_at),
                         .to = wait->cause_at };
    measure(s, cause, wait, wait->location, s->delay);
    trk_path_times_clear(s->waiter);
    if (wait->partners != TRK_WITH_NOBODY)
        measure(s, &own, wait, wait->cause, s->waiter);
    for (uint32_t i = 0; i < s->delay->count; i++) {
        uint32_t path = s->delay->paths[i];
        trk_path_times_take(s->delay, path, s->waiter->ticks[path]);
        sum += s->delay->ticks[path];
    }
    return sum;
}

static void note_effect(trk_waits *w, uint32_t path, const trk_found *wait, double ticks)
{
    trk_consequence **link = &w->paths.items[path].effects, *effect = *link;

    while (effect && effect->wait != wait)
        effect = effect->next;
    if (!effect && (effect = trk_arena_alloc(&w->arena, sizeof *effect))) {
        *effect = (trk_consequence){ .next = *link, .wait = wait };
        *link = effect;
    }
    w->failed |= !effect;
    if (effect)
        effect->ticks += ticks;
}

static void charge_path(search *s, const trk_point *wait, uint32_t path, double own,
                        const costs *passed, double share)
{
    if (own > 0) {
        trk_add_amount(s->w, s->short_term[trk_delay_of(s->w, wait->property)], path, wait->cause,
                       own * share);
        note_effect(s->w, path, s->found, own * share);
    }
    for (size_t kind = 0; s->passed_kinds >> kind; kind++)
        if (s->passed_kinds >> kind & 1)
            trk_add_amount(s->w, s->long_term[kind], path, wait->cause,
                           passed->ticks[kind] * share);
}

static void pass_on(search *s, const interval *cause, const costs *all, double total)
{
    for (uint64_t i = cause->end, step; i > cause->first; i -= step) {
        trk_point *p = trk_point_at(s->points, i - 1);
        double share = ticks_inside(p, cause) / total;
        step = points_of_call(p);
        if (share <= 0)
            continue;
        if (!p->passed) {
            p->passed = trk_pool_take(&s->passed);
            *(costs *)trk_pool_at(&s->passed, p->passed) = (costs){ 0 };
        }

        costs *to = trk_pool_at(&s->passed, p->passed);
        for (size_t kind = 1; kind < TRK_DELAY_COUNT; kind++)
            to->ticks[kind] += all->ticks[kind] * share;
    }
}

static void charge(search *s, uint64_t index)
{
    trk_waits *w = s->w;
    trk_point wait = *trk_point_at(s->points, index);
    trk_delay kind = trk_delay_of(w, wait.property);
    double own = (double)trk_point_reported(w, &wait);
    costs passed = { 0 };
    interval cause;

    trk_point_at(s->points, index)->charged = true;
    if (wait.passed) {
        passed = *(costs *)trk_pool_at(&s->passed, wait.passed);
        trk_pool_give(&s->passed, wait.passed);
    }
    if ((own == 0 && !wait.passed) || s->points->spill.failed)
        return;
    if (!w->paths.items[wait.path].in_parallel && s->workers[wait.location]) {
        passed.ticks[TRK_DELAY_IDLE] += own * s->workers[wait.location];
        trk_add_amount(w, s->short_term[TRK_DELAY_IDLE], wait.path, wait.location,
                       -own * s->workers[wait.location]);
    }
    s->found = trk_waits_found(w, wait.property, wait.path);
    s->passed_kinds = 0;
    for (size_t each = 1; each < TRK_DELAY_COUNT; each++)
        s->passed_kinds |= (unsigned)(passed.ticks[each] > 0) << each;

    double total = find_delay(s, &wait, index, &cause);
    total += cause.waits;
    /* Scalasca drops what the interval of a message cannot explain. */
    if (w->only_scalasca && (kind == TRK_DELAY_LATE_SENDER || kind == TRK_DELAY_LATE_RECEIVER))
        own *= TRK_MIN(1, total / (double)wait.wait);
    if (total <= 0) {
        if (!w->only_scalasca)
            charge_path(s, &wait, wait.cause_path, own, &passed, 1);
        return;
    }
    for (uint32_t i = 0; i < s->delay->count; i++) {
        uint32_t path = s->delay->paths[i];
        if (s->delay->ticks[path] > 0)
            charge_path(s, &wait, path, own, &passed, s->delay->ticks[path] / total);
    }
    passed.ticks[kind] += own;
    if (cause.waits > 0)
        pass_on(s, &cause, &passed, total);
}

static simultaneous *wait_of_cause(const search *s, const simultaneous *wait)
{
    uint32_t position = s->in_group[wait->cause];

    return position == TRK_NONE ? NULL : &s->group.items[position];
}

/* With a coarse clock, a whole chain of waits can end at once. Its last wait has to go first. */
static void charge_group(search *s)
{
    simultaneous *all = s->group.items, *next;

    for (uint32_t i = 0; i < s->group.count; i++)
        s->in_group[all[i].location] = i;
    for (uint32_t i = 0; i < s->group.count; i++)
        if ((next = wait_of_cause(s, &all[i])))
            next->dependents++;
    for (uint32_t i = 0; i < s->group.count; i++)
        for (simultaneous *wait = &all[i]; wait && !wait->dependents; wait = next) {
            charge(s, wait->index);
            wait->dependents = TRK_NONE;
            if ((next = wait_of_cause(s, wait)))
                next->dependents--;
        }
    /* What is left waits in a circle. */
    for (uint32_t i = 0; i < s->group.count; i++) {
        if (all[i].dependents != TRK_NONE)
            charge(s, all[i].index);
        s->in_group[all[i].location] = TRK_NONE;
    }
    s->group.count = 0;
}

static void charge_waits(search *s)
{
    trk_spill *spill = &s->points->spill;
    trk_sorted *sorted = NULL;
    const uint64_t *record = NULL;

    TRK_SPILL_TRY(spill, trk_sorted_open(&s->points->waits, &sorted, &spill->error));
    for (uint64_t time = 0; !s->w->failed; time = record[0]) {
        TRK_SPILL_TRY(spill, trk_sorted_next(sorted, &record, &spill->error));
        if (spill->failed || !record || record[0] != time)
            charge_group(s);
        if (spill->failed || !record)
            break;

        const trk_point *p = trk_point_at(s->points, record[1]);
        s->w->failed |=
            !trk_vec_push(&s->group, (simultaneous){ record[1], p->location, p->cause, 0 });
    }
    trk_sorted_close(sorted);
}

/* All that a master does outside parallel regions keeps its workers idle. Its waits there are taken
 * off again when they are charged, which Scalasca never does with those in MPI_Finalize. */
static void charge_serial_time(search *s)
{
    trk_waits *w = s->w;
    uint32_t finalize = trk_waits_property(w, "mpi_finalize_wait");

    for (uint32_t l = 0; w->has_openmp && l < w->locations; l++)
        if (w->leader[l] != TRK_NONE && w->leader[l] != l)
            s->workers[w->leader[l]]++;
    for (uint32_t path = 0; w->has_openmp && path < w->paths.count; path++) {
        trk_cells own = w->paths.items[path].own;
        const trk_found *ending = w->only_scalasca ? trk_waits_found(w, finalize, path) : NULL;
        trk_cells waits = ending ? ending->amounts : (trk_cells){ 0 };
        if (w->paths.items[path].in_parallel)
            continue;
        for (uint32_t l = 0; (l = trk_cells_next(w, own, l)) != TRK_NONE; l++)
            if (s->workers[l])
                trk_add_amount(w, s->short_term[TRK_DELAY_IDLE], path, l,
                               (double)trk_excess(trk_cell(own, l), trk_cell(waits, l)) *
                                   s->workers[l]);
    }
}

void trk_find_delay_costs(trk_waits *w, trk_path_times *times)
{
    search s = { .w = w,
                 .points = w->points,
                 .delay = &times[0],
                 .waiter = &times[1],
                 .kept = &times[2],
                 .passed = TRK_POOL(&w->points->spill, costs),
                 .reached = trk_zeroed(w->locations, sizeof *s.reached),
                 .workers = trk_zeroed(w->locations, sizeof *s.workers),
                 .in_group = trk_nones(w->locations) };

    for (uint32_t i = 0; i < w->properties.count; i++) {
        const trk_property *p = &w->properties.items[i];
        if (p->cost_of)
            (p->long_term ? s.long_term : s.short_term)[p->cost_of] = i;
    }
    if (s.reached && s.workers && s.in_group) {
        for (uint32_t l = 0; l < w->locations; l++) {
            s.reached[l] = w->points->first[l + 1];
            trk_timeline_rewind(&w->points->timeline, l);
        }
        charge_serial_time(&s);
        charge_waits(&s);
    } else {
        w->failed = true;
    }
    trk_pool_free(&s.passed);
    trk_vec_free(&s.group);
    free(s.reached);
    free(s.workers);
    free(s.in_group);
}
