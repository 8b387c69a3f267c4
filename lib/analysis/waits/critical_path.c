/* The critical path: back from the end of the run, and at each wait over to its cause.
 *
 * Scalasca's runs from MPI_Init to MPI_Finalize, and takes each wait off the time of its call. Ours
 * covers the whole trace, and changes location at the very time at which a wait ends. */
#include "lib/analysis/waits/points.h"

typedef struct {
    trk_waits *w;
    trk_path_times *times;
    uint32_t property;
    uint32_t location;
    uint64_t time;
    uint64_t *reached; /* by location: the first of its points that the path has passed */
} walk;

static bool is_start(const walk *k, const trk_point *p)
{
    return k->w->only_scalasca && k->w->paths.items[p->path].kind == TRK_REGION_IS_INIT;
}

/* Finds the point at which the path comes to its location. False if it begins there. */
static bool find_arrival(walk *k, trk_point *p)
{
    trk_points *points = k->w->points;

    for (uint64_t *index = &k->reached[k->location]; *index > points->first[k->location];) {
        *p = *trk_point_at(points, --*index);
        if (p->partners == TRK_WITH_FORK
                ? p->at <= k->time && p->cause != k->location
                : p->at < k->time && ((p->wait && !p->overlapped) || is_start(k, p)))
            return !is_start(k, p) && !points->spill.failed;
    }
    *p = (trk_point){ .at = k->w->first };
    return false;
}

static void add_segment(walk *k, uint64_t from, const trk_point *wait)
{
    trk_waits *w = k->w;
    trk_segment segment = { TRK_MAX(wait ? wait->at + wait->wait : from, w->part.from),
                            TRK_MIN(k->time, w->part.to), k->location };

    trk_timeline_seek(&w->points->timeline, k->location, k->time);
    trk_timeline_profile(&w->points->timeline, k->location, TRK_MAX(from, w->part.from), segment.to,
                         k->times);
    if (wait)
        trk_path_times_take(k->times, wait->path, (double)trk_point_reported(w, wait));
    if (!trk_reports_on(w, k->location))
        return;
    for (uint32_t i = 0; i < k->times->count; i++)
        trk_add_amount(w, k->property, k->times->paths[i], k->location,
                       k->times->ticks[k->times->paths[i]]);
    if (segment.from < segment.to)
        *(trk_segment *)trk_spill_at(&w->segments, w->segment_count++) = segment;
}

static void follow(walk *k)
{
    for (bool goes_on = true; goes_on;) {
        trk_point p;
        goes_on = find_arrival(k, &p);

        uint64_t handover = TRK_MIN(goes_on ? p.cause_at : p.at, k->time);
        if (k->w->only_scalasca)
            add_segment(k, p.at, &p);
        else
            add_segment(k, handover, NULL);
        k->location = p.cause;
        k->time = handover;
    }
}

/* A path's time on a location without its waits, added up over all locations. */
static double activity(const trk_waits *w, uint32_t path)
{
    const trk_call_path *p = &w->paths.items[path];
    double ticks = (double)trk_cells_sum(w, p->own);

    for (const trk_found *found = p->found; found; found = found->next)
        if (w->properties.items[found->property].delay || found->property == w->management)
            ticks -= (double)trk_cells_sum(w, found->amounts);
    return TRK_MAX(ticks, 0);
}

/* How much longer each call path is on the critical path than on the average location. */
static void add_imbalance(trk_waits *w, uint32_t critical)
{
    uint32_t imbalance = trk_waits_property(w, "critical_path_imbalance"), active = 0;

    for (uint32_t l = 0; l < w->locations; l++)
        active += w->leader[l] != TRK_NONE && trk_reports_on(w, l);
    for (uint32_t path = 0; active && path < w->paths.count; path++) {
        const trk_found *found = trk_waits_found(w, critical, path);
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

void trk_find_critical_path(trk_waits *w, trk_path_times *times)
{
    walk k = { .w = w,
               .times = times,
               .property = trk_waits_property(w, "critical_path"),
               .location = w->critical_end.location,
               .time = w->critical_end.to,
               .reached = trk_zeroed(w->locations, sizeof *k.reached) };

    w->failed |= !k.reached;
    if (k.reached && k.location != TRK_NONE) {
        for (uint32_t l = 0; l < w->locations; l++) {
            k.reached[l] = w->points->first[l + 1];
            trk_timeline_rewind(&w->points->timeline, l);
        }
        follow(&k);
        add_imbalance(w, k.property);
    }
    free(k.reached);
}
