/* The critical path: back from the end of the run, and at each wait over to its cause.
 *
 * Scalasca's runs from MPI_Init to MPI_Finalize, and takes each wait off the time of its call. Ours
 * covers the whole trace, and changes location at the very time at which a wait ends. */
#include "lib/analysis/waits/causes.h"

/* A point at which the path would come to a location. */
typedef struct {
    uint64_t index, at, wait, cause_at;
    uint32_t path, cause, path_switch;
} arrival;

typedef struct trk_path_location {
    uint64_t reached; /* the first of its points that the path has passed */
    /* The earliest that the sweep has seen. If the clocks disagree, the path may yet need it. */
    arrival earliest;
} path_location;

/* The record of a segment, with the ticks of a wait that it does not count. */
typedef struct {
    uint64_t number, from, to, wait, wait_path;
} segment_record;

void trk_critical_walk_begin(trk_critical_walk *k, trk_workspace *ws)
{
    const trk_waits *w = ws->w;

    *k = (trk_critical_walk){ ws, w->critical_end.location, w->critical_end.to,
                              .locations = trk_zeroed(w->locations, sizeof *k->locations) };
    ws->failed |= !k->locations;
    for (uint32_t l = 0; k->locations && l < w->locations; l++)
        k->locations[l].reached = UINT64_MAX;
}

static void add_segment(trk_critical_walk *k, uint64_t from, uint64_t wait, uint32_t wait_path)
{
    trk_waits *w = k->ws->w;
    trk_segment segment = { TRK_MAX(from + wait, w->part.from), TRK_MIN(k->time, w->part.to),
                            k->location };
    segment_record record = { k->segments++, TRK_MAX(from, w->part.from), segment.to,
                              trk_reported(w, k->location, from, wait), wait_path };

    if (!trk_reports_on(w, k->location))
        return;
    trk_send(k->ws, TRK_SEGMENTS, k->location, &record, sizeof record, 0);
    if (segment.from >= segment.to)
        return;
    if (trk_is_root_rank(k->ws->search->ctx))
        *(trk_segment *)trk_spill_at(&w->segments, w->segment_count++) = segment;
    else
        trk_send(k->ws, TRK_WHOLE_PATH, 0,
                 (uint64_t[]){ record.number, segment.from, segment.to, segment.location },
                 4 * sizeof(uint64_t), 0);
}

void trk_collect_segments(trk_workspace *ws, uint32_t task)
{
    if (trk_receive(ws, TRK_WHOLE_PATH, task, 1))
        for (const uint64_t *record; (record = trk_next_record(ws));)
            *(trk_segment *)trk_spill_at(&ws->w->segments, ws->w->segment_count++) =
                (trk_segment){ record[1], record[2], (uint32_t)record[3] };
}

void trk_renumber_segment(uint64_t *record, size_t words, const trk_u32_vec *numbers)
{
    uint64_t *path = &record[offsetof(segment_record, wait_path) / sizeof *record];

    (void)words;
    *path = trk_path_number(numbers, (uint32_t)*path);
}

static void follow(trk_critical_walk *k, const arrival *a)
{
    bool goes_on = a->path_switch != TRK_PATH_ENDS;
    uint64_t handover = TRK_MIN(goes_on ? a->cause_at : a->at, k->time);

    if (k->ws->w->only_scalasca)
        add_segment(k, a->at, a->wait, a->path);
    else
        add_segment(k, handover, 0, 0);
    k->locations[k->location].reached = a->index;
    k->location = goes_on ? a->cause : TRK_NONE;
    k->time = handover;
}

static arrival arrival_at(const trk_timed_wait *p)
{
    return (arrival){ p->index, p->at, p->wait, ~p->before_end, p->path, p->cause, p->path_switch };
}

static bool is_ahead(const trk_critical_walk *k, const arrival *a)
{
    return a->path_switch != TRK_PATH_STAYS && a->index < k->locations[k->location].reached &&
           (a->path_switch == TRK_PATH_LEAVES_AT_FORK ? a->at <= k->time : a->at < k->time);
}

/* The latest point at which the path can have come to its location. False if it has yet to come. */
static bool find_arrival(const trk_critical_walk *k, const trk_simultaneous *group, arrival *latest)
{
    *latest = k->locations[k->location].earliest;

    bool found = is_ahead(k, latest);
    for (size_t i = group->first_of[k->location];
         i < group->waits.count && group->waits.items[i].location == k->location; i++) {
        arrival a = arrival_at(&group->waits.items[i]);
        if (is_ahead(k, &a) && (!found || a.index > latest->index)) {
            *latest = a;
            found = true;
        }
    }
    return found;
}

void trk_critical_walk_step(trk_critical_walk *k, const trk_simultaneous *group)
{
    for (arrival a; k->location != TRK_NONE && find_arrival(k, group, &a);)
        follow(k, &a);
    for (size_t i = 0; i < group->waits.count; i++) {
        const trk_timed_wait *p = &group->waits.items[i];
        arrival *earliest = &k->locations[p->location].earliest;
        if (p->path_switch != TRK_PATH_STAYS &&
            (earliest->path_switch == TRK_PATH_STAYS || p->index < earliest->index))
            *earliest = arrival_at(p);
    }
}

void trk_critical_walk_transfer(trk_critical_walk *k, trk_reduce_buffer *buffer)
{
    const trk_search *s = k->ws->search;

    trk_transfer(buffer, &k->location, sizeof k->location);
    trk_transfer(buffer, &k->time, sizeof k->time);
    trk_transfer(buffer, &k->segments, sizeof k->segments);
    for (path_location *at = k->locations; at < k->locations + s->w->locations; at++) {
        at->earliest.path = trk_path_number(&s->root_path, at->earliest.path);
        trk_transfer(buffer, at, sizeof *at);
        at->earliest.path = trk_path_number(&s->own_path, at->earliest.path);
    }
    if (buffer->use == TRK_PACKING)
        k->location = TRK_NONE;
}

void trk_critical_walk_end(trk_critical_walk *k)
{
    if (k->locations && k->location != TRK_NONE)
        follow(k, &(arrival){ .at = k->ws->w->first, .path_switch = TRK_PATH_ENDS });
    free(k->locations);
}

void trk_charge_critical_path(trk_workspace *ws, uint32_t location)
{
    trk_path_times *times =
        trk_receive(ws, TRK_SEGMENTS, location, 1) ? trk_workspace_times(ws, 2) : NULL;

    if (!times)
        return;
    trk_timeline_open(&ws->timeline, ws->search->tracks[location]);
    for (const uint64_t *record; (record = trk_next_record(ws));) {
        segment_record segment;
        memcpy(&segment, record, sizeof segment);
        trk_timeline_profile(&ws->timeline, segment.from, segment.to, times);
        if (segment.wait)
            trk_path_times_take(times, (uint32_t)segment.wait_path, (double)segment.wait);
        for (uint32_t i = 0; i < times->count; i++)
            if (times->ticks[times->paths[i]] > 0)
                trk_path_times_add(&times[1], times->paths[i], times->ticks[times->paths[i]]);
    }
    trk_path_times_clear(times);
    trk_deliver_times(ws, ws->w->critical, location, &times[1], 1);
}

/* A path's time on a location without its waits, added up over all locations. */
static double activity(const trk_waits *w, uint32_t path)
{
    const trk_call_path *p = &w->paths.items[path];
    double ticks = (double)trk_cells_sum(w, p->own) + (double)p->on_streams;

    for (const trk_found *found = p->found; found; found = found->next)
        if (w->properties.items[found->property].delay || found->property == w->management)
            ticks -= (double)trk_cells_sum(w, found->amounts);
    return TRK_MAX(ticks, 0);
}

void trk_add_critical_imbalance(trk_waits *w)
{
    uint32_t imbalance = trk_waits_property(w, "critical_path_imbalance"), active = 0;

    for (uint32_t l = 0; l < w->locations; l++)
        active += w->leader[l] != TRK_NONE && trk_reports_on(w, l);
    for (uint32_t path = 0; active && path < w->paths.count; path++) {
        const trk_found *found = trk_waits_found(w, w->critical, path);
        double sum = 0;
        if (!found)
            continue;
        for (uint32_t l = 0; (l = trk_cells_next(w, found->amounts, l)) != TRK_NONE; l++)
            sum += trk_real_cell(found->amounts, l);

        double excess = sum - activity(w, path) / active;
        for (uint32_t l = 0; excess > 0 && (l = trk_cells_next(w, found->amounts, l)) != TRK_NONE;
             l++)
            trk_add_amount(w, imbalance, path, l, trk_real_cell(found->amounts, l) * excess / sum);
    }
}
