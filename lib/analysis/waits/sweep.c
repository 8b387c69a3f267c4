/* The one step that needs the waits in order of time. It sees a few numbers for each wait, and no
 * call paths. From one slab of time to the next it carries only the costs that are still to be
 * passed on, and the place of the critical path. */
#include "lib/analysis/waits/causes.h"
#include "lib/base/thread_pool.h"

/* Costs that are still to be passed to the waits in an interval. `interval.waits` has the ticks of
 * the waits that the sweep has not reached yet. */
typedef struct {
    uint32_t next;
    trk_interval interval;
    trk_costs per_tick;
} pending;

#define CHARGED UINT32_MAX

static const trk_costs no_costs;

typedef struct {
    trk_workspace *ws;
    trk_pool pool;
    uint32_t *first_pending; /* by location */
    trk_simultaneous group;
    /* Beside the first wait of each location in the group: how many of the group have yet to pass
     * costs to that location, or CHARGED. */
    trk_u32_vec dependents;
    trk_u32_vec ready;
    trk_critical_walk walk;
    struct slab_reader *readers; /* two */
} sweep;

static uint64_t ticks_in(const trk_timed_wait *wait, const trk_interval *in)
{
    return wait->index >= in->first && wait->index < in->end
               ? trk_ticks_inside(wait->at, wait->wait, in)
               : 0;
}

static void add_costs(trk_costs *restrict to, const trk_costs *restrict from, double factor)
{
    for (size_t kind = 0; kind < TRK_DELAY_COUNT; kind++)
        to->ticks[kind] += from->ticks[kind] * factor;
}

static void collect(sweep *s, const trk_timed_wait *wait, trk_costs *passed)
{
    uint32_t before = 0;

    for (uint32_t number = s->first_pending[wait->location], next; number; number = next) {
        pending *p = trk_pool_at(&s->pool, number);
        uint64_t ticks = ticks_in(wait, &p->interval);
        next = p->next;
        add_costs(passed, &p->per_tick, (double)ticks);
        p->interval.waits = trk_excess(p->interval.waits, ticks);
        if (p->interval.waits) {
            before = number;
            continue;
        }
        trk_pool_give(&s->pool, number);
        *(before ? &((pending *)trk_pool_at(&s->pool, before))->next
                 : &s->first_pending[wait->location]) = next;
    }
}

/* The members of a collective mostly have one cause and one interval, so they share an entry. */
static void pass_on(sweep *s, uint32_t cause, const trk_interval *in, const trk_costs *costs,
                    uint64_t total)
{
    uint32_t *first = &s->first_pending[cause];
    pending *p = trk_pool_at(&s->pool, *first);

    if (!*first || memcmp(&p->interval, in, sizeof *in) != 0) {
        uint32_t number = trk_pool_take(&s->pool);
        p = trk_pool_at(&s->pool, number);
        p->next = *first;
        p->interval = *in;
        p->per_tick = no_costs;
        *first = number;
    }
    add_costs(&p->per_tick, costs, 1 / (double)total);
}

/* Where waits form a circle, the ticks in a wait's interval that have been charged before it. */
static uint64_t charged_ticks(const sweep *s, const trk_timed_wait *wait)
{
    const trk_timed_wait *all = s->group.waits.items;
    uint32_t first = s->group.first_of[wait->cause];
    uint64_t ticks = 0;

    if (first == TRK_NONE || s->dependents.items[first] != CHARGED)
        return 0;
    for (size_t i = first; i < s->group.waits.count && all[i].location == wait->cause; i++)
        ticks += ticks_in(&all[i], &wait->interval);
    return TRK_MIN(ticks, wait->interval.waits);
}

/* While a master waits outside parallel regions, its workers are idle too. */
static void charge(sweep *s, const trk_timed_wait *wait, trk_costs passed)
{
    const trk_waits *w = s->ws->w;
    uint32_t location = (uint32_t)wait->location, workers = s->ws->search->workers[location];
    trk_costs circular;

    if (workers && !w->paths.items[wait->path].in_parallel)
        passed.ticks[TRK_DELAY_IDLE] +=
            (double)trk_reported(w, location, wait->at, wait->wait) * workers;

    trk_costs all = passed;
    trk_interval in = wait->interval;
    uint64_t charged = charged_ticks(s, wait);
    all.ticks[trk_delay_of(w, wait->property)] += trk_own_cost(w, wait);
    for (size_t kind = 0; charged && kind < TRK_DELAY_COUNT; kind++)
        circular.ticks[kind] = all.ticks[kind] * ((double)charged / (double)wait->total);
    if ((in.waits -= charged))
        pass_on(s, wait->cause, &in, &all, wait->total);
    trk_send_costs(s->ws, wait, &passed, charged ? &circular : NULL);
}

/* The counter of the location that a point passes costs to, if that has yet to be charged. */
static uint32_t *dependents_of_cause(const sweep *s, const trk_timed_wait *wait)
{
    uint32_t first = wait->wait ? s->group.first_of[wait->cause] : TRK_NONE;

    return first == TRK_NONE || wait->cause == wait->location ||
                   s->dependents.items[first] == CHARGED
               ? NULL
               : &s->dependents.items[first];
}

static void charge_location(sweep *s, uint32_t first)
{
    const trk_timed_wait *all = s->group.waits.items;

    s->dependents.items[first] = CHARGED;
    for (size_t i = first; i < s->group.waits.count && all[i].location == all[first].location;
         i++) {
        trk_costs passed = no_costs;
        uint32_t *dependents = dependents_of_cause(s, &all[i]);
        if (!all[i].wait)
            continue;
        collect(s, &all[i], &passed);
        charge(s, &all[i], passed);
        if (dependents && !--*dependents)
            s->ready.items[s->ready.count++] = s->group.first_of[all[i].cause];
    }
}

static void charge_chain(sweep *s, uint32_t first)
{
    charge_location(s, first);
    while (s->ready.count)
        charge_location(s, s->ready.items[--s->ready.count]);
}

/* With a coarse clock, a whole chain of waits can end at once. Its last wait is charged first, so
 * that it can pass its costs on. The waits that remain after all such chains form circles. */
static void take_group(sweep *s)
{
    const trk_timed_wait *all = s->group.waits.items;
    uint32_t count = (uint32_t)s->group.waits.count, *first_of = s->group.first_of, *dependents;

    if (!trk_vec_reserve(&s->dependents, count) || !trk_vec_reserve(&s->ready, count)) {
        s->ws->failed = true;
        return;
    }
    for (uint32_t i = count; i-- > 0;) {
        first_of[all[i].location] = i;
        s->dependents.items[i] = 0;
    }
    for (uint32_t i = 0; i < count; i++)
        if ((dependents = dependents_of_cause(s, &all[i])))
            ++*dependents;
    for (int circles = 0; circles < 2; circles++)
        for (uint32_t i = 0; i < count; i++)
            if (first_of[all[i].location] == i &&
                (circles ? s->dependents.items[i] != CHARGED : !s->dependents.items[i]))
                charge_chain(s, i);
    trk_critical_walk_step(&s->walk, &s->group);
    for (uint32_t i = 0; i < count; i++)
        first_of[all[i].location] = TRK_NONE;
    s->group.waits.count = 0;
}

/* The sorting of a slab, in a workspace of its own. */
typedef struct slab_reader {
    trk_job job;
    trk_workspace *ws;
    uint32_t slab;
    bool has_records;
} slab_reader;

static void sort_slab(trk_job *job, bool by_owner)
{
    slab_reader *r = (slab_reader *)job;

    (void)by_owner;
    r->has_records = trk_receive(r->ws, TRK_TIMED_WAITS, r->slab, TRK_TIMED_KEY_WORDS);
}

static void take_slab(sweep *s, trk_workspace *from)
{
    for (const uint64_t *record; (record = trk_next_record(from));) {
        if (s->group.waits.count && s->group.waits.items->before_end != *record)
            take_group(s);
        if (!trk_spill_expect(&s->ws->spill, trk_vec_reserve(&s->group.waits, 1)) ||
            s->ws->spill.failed)
            return;
        memcpy(&s->group.waits.items[s->group.waits.count++], record, sizeof(trk_timed_wait));
    }
    take_group(s);
}

/* Another thread sorts each slab while this one takes the one before. */
static trk_status take_slabs(void *self, trk_error *err)
{
    sweep *s = self;
    slab_reader *readers = s->readers;

    for (uint32_t slab = 0, count = s->ws->search->slabs; slab <= count; slab++) {
        slab_reader *next = &readers[slab % 2], *due = &readers[(slab + 1) % 2];
        if (slab)
            trk_job_finish(&due->job);
        if (trk_workspace_failed(s->ws) || trk_workspace_failed(due->ws))
            break;
        next->slab = slab;
        if (slab < count)
            trk_job_offer(&next->job);
        if (slab && due->has_records)
            take_slab(s, due->ws);
    }
    return trk_workspace_check(s->ws, err);
}

/* Each location's costs keep their order, and end with an entry whose `next` is 0. */
static void transfer_pending(sweep *s, uint32_t location, trk_reduce_buffer *buffer)
{
    pending p = { .next = (uint32_t)trk_transfer_word(buffer, s->first_pending[location]) };

    for (uint32_t last = 0; p.next && !buffer->exhausted && !buffer->failed;) {
        if (buffer->use == TRK_PACKING)
            p = *(pending *)trk_pool_at(&s->pool, p.next);
        if (trk_transfer(buffer, &p, sizeof p)) {
            uint32_t number = trk_pool_take(&s->pool);
            *(pending *)trk_pool_at(&s->pool, number) = p;
            *(last ? &((pending *)trk_pool_at(&s->pool, last))->next
                   : &s->first_pending[location]) = number;
            last = number;
        }
        buffer->failed |= s->ws->spill.failed;
    }
}

static void transfer(void *self, trk_reduce_buffer *buffer)
{
    sweep *s = self;

    trk_critical_walk_transfer(&s->walk, buffer);
    for (uint32_t location = 0; location < s->ws->w->locations; location++)
        transfer_pending(s, location, buffer);
}

void trk_sweep_backwards(trk_workspace *ws, uint32_t task)
{
    sweep s = { .ws = ws,
                .pool = TRK_POOL(&ws->spill, pending),
                .first_pending = trk_zeroed(ws->w->locations, sizeof *s.first_pending),
                .group.first_of = trk_nones(ws->w->locations) };
    slab_reader readers[] = { { .job.run = sort_slab, .ws = trk_workspace_take(ws->search) },
                              { .job.run = sort_slab, .ws = trk_workspace_take(ws->search) } };

    (void)task;
    trk_critical_walk_begin(&s.walk, ws);
    s.readers = readers;
    if (s.first_pending && s.group.first_of && s.walk.locations && readers[0].ws && readers[1].ws)
        TRK_SPILL_TRY(&ws->spill,
                      trk_relay(ws->search->ctx, take_slabs, transfer, &s, &ws->spill.error));
    else
        ws->failed = true;
    for (size_t i = 0; i < TRK_COUNT(readers); i++)
        if (readers[i].ws)
            trk_workspace_give_back(readers[i].ws);
    trk_critical_walk_end(&s.walk);
    trk_pool_free(&s.pool);
    free(s.first_pending);
    free(s.group.first_of);
    trk_vec_free(&s.group.waits);
    trk_vec_free(&s.dependents);
    trk_vec_free(&s.ready);
}
