/* Delay costs, after Böhme, Geimer, Wolf and Arnold: "Identifying the root causes of wait states in
 * large-scale parallel applications".
 *
 * A wait is explained by what its cause did, and the waiting location did not, since the two were
 * last in step. Where the cause spent that time waiting too, the cost is passed to those waits.
 * That is the job of sweep.c, and all else is done location by location. */
#include <float.h>

#include "lib/analysis/waits/causes.h"
#include "lib/model/ranks.h"

/* About so many waits make a slab of time. */
enum { SLAB_WAITS = 2048 };

/* The record that tells a cause of a wait. The profile of the waiting location follows it. Its key
 * is that of a trk_timed_wait. */
typedef struct {
    uint64_t before_end, location, index;
    uint64_t at, wait;
    uint32_t path, cause_path, partner;
    uint32_t property, path_switch, partners;
} sent_wait;

/* The record of a delay, followed by its profile. Its key is 2 * number + 1. The sweep sends the
 * costs of the same wait with the key 2 * number, so those come first. */
typedef struct {
    uint64_t key, total;
    double own;
    uint32_t property, path;
    uint64_t cause_path;
} sent_delay;

/* The short-term cost that a path of the location at hand has in the waits of one property on one
 * path. */
typedef struct {
    uint32_t cause_path, property, path;
    double ticks;
} effect;

/* Drops the paths without time from a profile, and returns its size in a record. That is a word for
 * each path, or two if its ticks need over 32 bits. */
static size_t trim_profile(trk_path_times *times)
{
    uint32_t kept = 0;
    size_t longs = 0;

    for (uint32_t i = 0, count = times->count; i < count; i++) {
        double ticks = times->ticks[times->paths[kept] = times->paths[i]];
        kept += ticks > 0;
        longs += ticks > UINT32_MAX;
    }
    times->count = kept;
    return kept + longs;
}

static void put_profile(uint64_t *words, const trk_path_times *times)
{
    for (uint32_t i = 0; words && i < times->count; i++) {
        double ticks = times->ticks[times->paths[i]];
        *words++ = (uint64_t)times->paths[i] << 32 | (ticks > UINT32_MAX ? 0 : (uint32_t)ticks);
        if (TRK_UNLIKELY(ticks > UINT32_MAX))
            memcpy(words++, &ticks, sizeof ticks);
    }
}

/* Reads one path of such a profile, and returns its ticks. */
static inline double get_ticks(const uint64_t **words, uint32_t *path)
{
    uint64_t head = *(*words)++;
    double ticks = (uint32_t)head;

    *path = (uint32_t)(head >> 32);
    if (TRK_UNLIKELY(!(uint32_t)head))
        memcpy(&ticks, (*words)++, sizeof ticks);
    return ticks;
}

static uint32_t cost_property(const trk_waits *w, size_t kind, bool long_term)
{
    uint32_t i = 0;

    while (w->properties.items[i].cost_of != kind || w->properties.items[i].long_term != long_term)
        i++;
    return i;
}

/* The number of points, up to and including this one, that belong to one call that causes waits.
 * For any other point it is 1. */
static uint32_t points_of_call(const trk_point *p)
{
    return 1 + (p->role == TRK_POINT_CAUSES ? p->earlier_of_call : 0);
}

/* The one among those for a process, or another if there is none. */
static const trk_point *point_for(trk_workspace *ws, uint64_t last, uint32_t count,
                                  uint32_t process)
{
    uint64_t low = last + 1 - count;

    TRK_BISECT(low, last, i, trk_point_at(ws, i)->partner < process);
    return trk_point_at(ws, low);
}

static bool is_in_step(const trk_workspace *ws, const trk_point *p, const trk_point *wait,
                       uint32_t other)
{
    const trk_ranks *ranks = ws->w->defs->ranks;

    if (wait->partners == TRK_WITH_TEAM)
        return p->partners == TRK_WITH_TEAM || p->partners == TRK_WITH_FORK;
    if (p->partners == TRK_WITH_PROCESS)
        return p->partner == ranks->process_of[other];
    if (p->partners == TRK_WITH_COMM)
        return (wait->partners == TRK_WITH_COMM && wait->partner == p->partner) ||
               trk_location_rank(ranks, p->partner, p->location, other) != TRK_NONE;
    return p->partners == TRK_WITH_ALL;
}

/* Finds the start of an interval whose end is set: the last point at which this location was in
 * step with `other`. Returns that point, or a zeroed one. */
static trk_point find_start(trk_workspace *ws, trk_interval *in, const trk_point *wait,
                            uint32_t other)
{
    bool in_step = wait->partners != TRK_WITH_NOBODY;
    uint32_t step;

    in->from = in_step ? 0 : wait->at;
    for (in->first = in->end; in->first; in->first -= step) {
        const trk_point *p = trk_point_at(ws, in->first - 1);
        if ((step = points_of_call(p)) > 1)
            p = point_for(ws, in->first - 1, step, ws->w->defs->ranks->process_of[other]);
        if (!in_step && p->at + p->wait <= in->from)
            break;
        if (in_step && is_in_step(ws, p, wait, other)) {
            in->from = p->at;
            return *p;
        }
    }
    return (trk_point){ 0 };
}

/* Finds the profile of an interval without its waits. A wait whose cause comes after `cause_at` is
 * out of order because the clocks disagree, and counts as work. */
static void measure(trk_workspace *ws, trk_interval *in, const trk_point *start, uint64_t cause_at,
                    trk_path_times *times)
{
    trk_timeline_profile(&ws->timeline, in->from, in->to, times);
    trk_path_times_take(times, start->path, (double)start->before);
    for (uint64_t i = in->end, step; i > in->first; i -= step) {
        const trk_point *p = trk_point_at(ws, i - 1);
        step = points_of_call(p);
        if (p->wait && p->cause_at <= cause_at) {
            uint64_t ticks = trk_ticks_inside(p->at, p->wait, in);
            trk_path_times_take(times, p->path, (double)ticks);
            in->waits += ticks;
        }
    }
}

void trk_divide_time(trk_search *s)
{
    s->slabs = (uint32_t)TRK_CLAMP(s->timed_waits / SLAB_WAITS, 1, TRK_SHARED_BUCKETS);
    s->slab_ticks = (s->w->last - s->w->first) / s->slabs;
    s->slab_ticks += s->slab_ticks < UINT64_MAX;
}

static void send_timed(trk_workspace *ws, const trk_timed_wait *wait)
{
    const trk_search *s = ws->search;
    uint64_t slab = trk_excess(ws->w->last, ~wait->before_end) / s->slab_ticks;

    trk_send(ws, TRK_TIMED_WAITS, (uint32_t)TRK_MIN(slab, s->slabs - 1), wait, sizeof *wait, 0);
}

static trk_path_switch path_switch_at(const trk_workspace *ws, const trk_point *p)
{
    if (p->partners == TRK_WITH_FORK)
        return p->cause != p->location ? TRK_PATH_LEAVES_AT_FORK : TRK_PATH_STAYS;
    if (ws->w->only_scalasca && ws->paths.items[p->path].kind == TRK_REGION_IS_INIT)
        return TRK_PATH_ENDS;
    return p->wait && !p->overlapped ? TRK_PATH_LEAVES_AT_WAIT : TRK_PATH_STAYS;
}

static void send_wait(trk_workspace *ws, const trk_point *wait, uint64_t index,
                      trk_path_times *times)
{
    trk_interval in = { .end = index, .to = wait->at };
    sent_wait sent = {
        ~wait->cause_at, wait->location,   index,         wait->at,       wait->wait,
        wait->path,      wait->cause_path, wait->partner, wait->property, path_switch_at(ws, wait),
        wait->partners
    };

    if (wait->partners != TRK_WITH_NOBODY) {
        trk_point start = find_start(ws, &in, wait, wait->cause);
        measure(ws, &in, &start, wait->cause_at, times);
    }
    put_profile(trk_send(ws, TRK_PROFILES, wait->cause, &sent, sizeof sent, trim_profile(times)),
                times);
    trk_path_times_clear(times);
}

/* While a master waits outside parallel regions its workers idle. The cause of the wait pays for
 * that, so it is taken off what trk_charge_serial_time has charged to the master. */
void trk_profile_waiters(trk_workspace *ws, uint32_t location)
{
    uint32_t workers = ws->search->workers[location];
    uint64_t count = trk_load_points(ws, location);
    trk_path_times *times = trk_workspace_times(ws, 2);

    if (!times)
        return;
    trk_timeline_open(&ws->timeline, ws->search->tracks[location]);
    for (uint64_t index = count; index-- > 0 && !trk_workspace_failed(ws);) {
        trk_point p = *trk_point_at(ws, index);
        trk_path_switch path_switch = path_switch_at(ws, &p);
        if (ws->w->taker && p.wait && trk_delay_of(ws->w, p.property))
            ws->w->take_wait(ws->w->taker, (trk_segment){ p.at, p.at + p.wait, location });
        if (p.wait)
            send_wait(ws, &p, index, times);
        else if (path_switch != TRK_PATH_STAYS)
            send_timed(ws, &(trk_timed_wait){ ~p.cause_at, location, index, p.at, .path = p.path,
                                              .cause = p.cause, .path_switch = path_switch });
        if (workers && !ws->w->paths.items[p.path].in_parallel && trk_point_reported(ws->w, &p))
            trk_path_times_add(&times[1], p.path, (double)trk_point_reported(ws->w, &p));
    }
    if (ws->w->taker)
        ws->w->take_wait(ws->w->taker, (trk_segment){ .location = location });
    if (workers)
        trk_deliver_times(ws, cost_property(ws->w, TRK_DELAY_IDLE, false), location, &times[1],
                          -(double)workers);
}

/* Scalasca drops what the interval of a message cannot explain. The waits of a GPU's stream only
 * pass costs on. */
double trk_own_cost(const trk_waits *w, const trk_timed_wait *wait)
{
    trk_delay kind = trk_delay_of(w, wait->property);
    double own = (double)trk_reported(w, (uint32_t)wait->location, wait->at, wait->wait);

    if (kind == TRK_DELAY_NONE)
        return 0;
    if (w->only_scalasca && (kind == TRK_DELAY_LATE_SENDER || kind == TRK_DELAY_LATE_RECEIVER))
        own *= TRK_MIN(1, (double)wait->total / (double)wait->wait);
    return own;
}

/* A location as the cause of waits, which come from the last to the first. */
typedef struct {
    trk_workspace *ws;
    uint32_t location;
    uint64_t end;    /* its first point that is not before the time at hand */
    uint64_t number; /* of the waits so far */
    /* The members of a collective mostly have one cause, so its last interval is kept. */
    trk_interval kept_for;
    trk_point kept_start;
    trk_path_times *kept, *delay;
} cause;

/* Leaves in c->kept what the cause did since it was last in step with the location that waits. */
static trk_interval measure_cause(cause *c, const sent_wait *sent)
{
    trk_point wait = { .at = sent->at,
                       .partner = sent->partner,
                       .partners = (uint8_t)sent->partners };
    uint64_t time = ~sent->before_end;

    for (; c->end; c->end--) {
        const trk_point *p = trk_point_at(c->ws, c->end - 1);
        if (p->at < time || (p->at == time && p->role == TRK_POINT_PASSES))
            break;
    }

    trk_interval in = { .end = c->end, .to = time };
    trk_point start = find_start(c->ws, &in, &wait, (uint32_t)sent->location);
    if (!c->number || in.to != c->kept_for.to || in.from != c->kept_for.from ||
        in.first != c->kept_for.first || start.path != c->kept_start.path ||
        start.before != c->kept_start.before) {
        measure(c->ws, &in, &start, time, c->kept);
        c->kept_for = in;
        c->kept_start = start;
    }
    return c->kept_for;
}

/* A thread takes the lock only for a cost that is among the largest that it has seen. */
static void note_cost(trk_workspace *ws, const trk_timed_wait *wait, uint32_t path, double ticks)
{
    uint64_t amount = (uint64_t)ticks, end = wait->at + wait->wait;

    if (amount == 0 || amount < ws->largest_costs[path])
        return;
    ws->largest_costs[path] = amount;

    trk_worst worst = { amount,      wait->at, end, (uint32_t)wait->location,
                        wait->cause, end,      end, TRK_MIN(wait->interval.from, wait->at),
                        end };
    pthread_mutex_lock(&ws->search->lock);
    if (trk_is_worse(&worst, &ws->w->paths.items[path].costliest))
        ws->w->paths.items[path].costliest = worst;
    pthread_mutex_unlock(&ws->search->lock);
}

/* The delay is what the cause did more than the location that waits. */
static void explain(cause *c, const uint64_t *record)
{
    const uint64_t *end = record + trk_record_words(record);
    sent_wait sent;
    double sum = 0;

    memcpy(&sent, record, sizeof sent);

    trk_interval in = measure_cause(c, &sent);
    trk_path_times_copy(c->delay, c->kept);
    for (record += sizeof sent / sizeof *record; record < end;) {
        uint32_t path;
        double ticks = get_ticks(&record, &path);
        trk_path_times_take(c->delay, path, ticks);
    }

    size_t words = trim_profile(c->delay);
    for (uint32_t i = 0; i < c->delay->count; i++)
        sum += c->delay->ticks[c->delay->paths[i]];

    trk_timed_wait timed = { sent.before_end,  sent.location, sent.index,  sent.at,
                             sent.wait,        sent.path,     c->location, sent.property,
                             sent.path_switch, c->number++,   in.waits,    in };
    timed.total += (uint64_t)TRK_MIN(sum, 0x1p63);
    send_timed(c->ws, &timed);

    sent_delay delay = { 2 * timed.number + 1, timed.total, trk_own_cost(c->ws->w, &timed),
                         sent.property,        sent.path,   sent.cause_path };
    for (uint32_t i = 0; timed.total && i < c->delay->count; i++)
        note_cost(c->ws, &timed, c->delay->paths[i],
                  c->delay->ticks[c->delay->paths[i]] * delay.own / (double)timed.total);
    if (!timed.total)
        note_cost(c->ws, &timed, (uint32_t)sent.cause_path, delay.own);
    put_profile(trk_send(c->ws, TRK_COSTS, c->location, &delay, sizeof delay, words), c->delay);
}

void trk_explain_waits(trk_workspace *ws, uint32_t location)
{
    if (!trk_has_records(ws->search, TRK_PROFILES, location))
        return;

    cause c = { ws, location, .end = trk_load_points(ws, location) };
    trk_path_times *times = trk_workspace_times(ws, 2);
    if (!ws->largest_costs)
        ws->largest_costs = trk_zeroed(ws->w->paths.count, sizeof *ws->largest_costs);
    ws->failed |= !ws->largest_costs;
    if (!times || ws->failed || !trk_receive(ws, TRK_PROFILES, location, TRK_TIMED_KEY_WORDS))
        return;
    c.kept = &times[0];
    c.delay = &times[1];
    trk_timeline_open(&ws->timeline, ws->search->tracks[location]);
    for (const uint64_t *record; (record = trk_next_record(ws));)
        explain(&c, record);
    trk_path_times_clear(c.kept);
    trk_path_times_clear(c.delay);
}

/* The record has its key, a bit for each of the two sets of costs that is not 0, and those. */
void trk_send_costs(trk_workspace *ws, const trk_timed_wait *wait, const trk_costs *passed,
                    const trk_costs *circular)
{
    uint64_t record[2 + 2 * TRK_DELAY_COUNT];
    size_t words = 2;

    record[0] = 2 * wait->number;
    record[1] = 0;
    for (size_t i = 0; i < (circular ? 2 : 1) * (size_t)TRK_DELAY_COUNT; i++) {
        double ticks =
            i < TRK_DELAY_COUNT ? passed->ticks[i] : circular->ticks[i - TRK_DELAY_COUNT];
        if (ticks > 0) {
            record[1] |= (uint64_t)1 << i;
            memcpy(&record[words++], &ticks, sizeof ticks);
        }
    }
    if (record[1])
        trk_send(ws, TRK_COSTS, wait->cause, record, words * sizeof *record, 0);
}

/* The costs of the location at hand. */
typedef struct {
    trk_workspace *ws;
    trk_path_times *long_term; /* by kind */
    TRK_VEC(effect) effects;
    trk_map wait_numbers; /* from 1, by property << 32 | path */
    trk_map effect_of;    /* the position + 1, by the number of the waits << 32 | cause_path */
    uint64_t passed[2 + 2 * TRK_DELAY_COUNT]; /* the record from the sweep for the wait at hand */
} cost_sums;

/* Spreads the cost that a wait has by itself over the paths of a profile. */
static void add_effects(cost_sums *a, const sent_delay *delay, const uint64_t *profile,
                        const uint64_t *end, double per_tick)
{
    uint64_t *number =
        trk_map_slot_for(&a->wait_numbers, (uint64_t)delay->property << 32 | delay->path);

    if (number && !*number)
        *number = a->wait_numbers.count;
    while (profile < end) {
        effect e = { .property = delay->property, .path = delay->path };
        double ticks = get_ticks(&profile, &e.cause_path) * per_tick;
        uint64_t *position =
            number ? trk_map_slot_for(&a->effect_of, *number << 32 | e.cause_path) : NULL;
        if (position && !*position && trk_vec_push(&a->effects, e))
            *position = a->effects.count;
        if (!position || !*position) {
            a->ws->failed = true;
            return;
        }
        a->effects.items[*position - 1].ticks += ticks;
    }
}

/* A wait that nothing explains is charged to the call that ends it, and so are circular costs. */
static void spread(cost_sums *a, const uint64_t *record)
{
    const uint64_t *end = record + trk_record_words(record), *costs = a->passed + 2;
    sent_delay delay;
    uint32_t path;

    memcpy(&delay, record, sizeof delay);
    record += sizeof delay / sizeof *record;

    const uint64_t whole[] = { delay.cause_path << 32 | 1 };
    double total = (double)TRK_MAX(delay.total, 1);
    if (!delay.total) {
        record = whole;
        end = whole + !a->ws->w->only_scalasca;
    }
    if (delay.own > 0)
        add_effects(a, &delay, record, end, delay.own / total);
    for (uint64_t kinds = a->passed[1]; kinds; kinds &= kinds - 1) {
        size_t kind = (size_t)__builtin_ctzll(kinds);
        trk_path_times *times = &a->long_term[kind % TRK_DELAY_COUNT];
        double cost;
        memcpy(&cost, costs++, sizeof cost);
        if (kind >= TRK_DELAY_COUNT)
            trk_path_times_add(times, (uint32_t)delay.cause_path, cost);
        else if ((cost /= total) >= DBL_MIN)
            for (const uint64_t *at = record; at < end;) {
                double ticks = get_ticks(&at, &path) * cost;
                trk_path_times_add(times, path, ticks);
            }
    }
    a->passed[1] = 0;
}

/* One wait for a GPU may be for kernels and for copies, and each goes with its own property. */
static const trk_found *wait_of(const trk_waits *w, const effect *e)
{
    if (trk_delay_of(w, e->property) != TRK_DELAY_GPU)
        return trk_waits_found(w, e->property, e->path);

    bool copies = trk_path_region(w, e->cause_path)->work == TRK_WORK_COPIES;
    const trk_found *kernels = trk_waits_found(w, w->gpu_properties[TRK_GPU_WAIT_KERNEL], e->path);
    const trk_found *copy = trk_waits_found(w, w->gpu_properties[TRK_GPU_WAIT_COPY], e->path);
    return (copies && copy) || !kernels ? copy : kernels;
}

/* With the lock. */
static void deliver_effect(trk_waits *w, uint32_t location, const effect *e)
{
    uint32_t property = cost_property(w, trk_delay_of(w, e->property), false);

    trk_add_amount(w, property, e->cause_path, location, e->ticks);
    trk_add_consequence(w, e->cause_path, wait_of(w, e),
                        (trk_u128)(TRK_MIN(e->ticks, 0x1p63) * 0x1p64));
}

static void deliver(cost_sums *a, uint32_t location)
{
    trk_workspace *ws = a->ws;

    pthread_mutex_lock(&ws->search->lock);
    for (size_t i = a->effects.count; i-- > 0;)
        deliver_effect(ws->w, location, &a->effects.items[i]);
    pthread_mutex_unlock(&ws->search->lock);
    for (size_t kind = 1; kind < TRK_DELAY_COUNT; kind++)
        if (a->long_term[kind].count)
            trk_deliver_times(ws, cost_property(ws->w, kind, true), location, &a->long_term[kind],
                              1);
}

void trk_charge_delays(trk_workspace *ws, uint32_t location)
{
    if (!trk_receive(ws, TRK_COSTS, location, 1))
        return;

    cost_sums a = { ws, .long_term = trk_workspace_times(ws, TRK_DELAY_COUNT) };
    if (!a.long_term)
        return;
    for (const uint64_t *record; (record = trk_next_record(ws));)
        if (*record % 2)
            spread(&a, record);
        else
            memcpy(a.passed, record, trk_record_words(record) * sizeof *record);
    deliver(&a, location);
    trk_vec_free(&a.effects);
    trk_map_free(&a.wait_numbers);
    trk_map_free(&a.effect_of);
}

/* All that a master does outside parallel regions keeps its workers idle. trk_profile_waiters takes
 * the master's waits off again. Scalasca finds no cause for those in MPI_Finalize, so in its mode
 * they are left out here. */
void trk_charge_serial_time(trk_search *s)
{
    trk_waits *w = s->w;
    uint32_t finalize = trk_waits_property(w, "mpi_finalize_wait");
    uint32_t idle = cost_property(w, TRK_DELAY_IDLE, false);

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
                trk_add_amount(w, idle, path, l,
                               (double)trk_excess(trk_cell(own, l), trk_cell(waits, l)) *
                                   s->workers[l]);
    }
}

void trk_renumber_profile(uint64_t *record, size_t words, const trk_u32_vec *numbers)
{
    trk_renumber_path(record, words, offsetof(sent_wait, path), numbers);
    trk_renumber_path(record, words, offsetof(sent_wait, cause_path), numbers);
    for (size_t i = sizeof(sent_wait) / sizeof *record; i < words; i += (uint32_t)record[i] ? 1 : 2)
        record[i] = (uint64_t)trk_path_number(numbers, (uint32_t)(record[i] >> 32)) << 32 |
                    (uint32_t)record[i];
}

void trk_renumber_timed_wait(uint64_t *record, size_t words, const trk_u32_vec *numbers)
{
    trk_renumber_path(record, words, offsetof(trk_timed_wait, path), numbers);
}
