/* From what is stored to the cells of every property. */
#include "lib/analysis/waits/derive.h"

static bool add_cells(const trk_waits *w, trk_cells cells, double *values)
{
    for (uint32_t first = 0; cells.pages && first < w->locations; first += TRK_PAGE_CELLS) {
        const uint64_t *page = cells.pages[first / TRK_PAGE_CELLS];
        for (uint32_t i = 0; page && i < TRK_MIN(TRK_PAGE_CELLS, w->locations - first); i++)
            values[first + i] += (double)page[i];
    }
    return cells.pages;
}

bool trk_derive_time(const trk_waits *w, uint32_t path, double *values)
{
    bool idle = trk_derive_idle_threads(w, path, values);

    return add_cells(w, w->paths.items[path].own, values) || idle;
}

bool trk_derive_visits(const trk_waits *w, uint32_t path, double *values)
{
    return add_cells(w, w->paths.items[path].visits, values);
}

static uint64_t own_time(const trk_call_path *paths, uint32_t count, uint32_t location)
{
    uint64_t sum = 0;

    while (count--)
        sum += trk_cell(paths[count].own, location);
    return sum;
}

/* How much less time each worker spends on some paths than its master. */
static bool add_absence(const trk_waits *w, const trk_call_path *paths, uint32_t count,
                        double *values)
{
    bool any = false;

    for (uint32_t l = 0; l < w->locations; l++) {
        if (w->leader[l] == TRK_NONE || w->leader[l] == l)
            continue;
        uint64_t master = own_time(paths, count, w->leader[l]), own = own_time(paths, count, l);
        values[l] += (double)(master - TRK_MIN(master, own));
        any |= master > own;
    }
    return any;
}

bool trk_derive_limited_parallelism(const trk_waits *w, uint32_t path, double *values)
{
    const trk_call_path *p = &w->paths.items[path];

    return trk_path_region(w, path)->openmp && !p->in_openmp &&
           add_absence(w, p, 1 + p->descendants, values);
}

bool trk_derive_idle_threads(const trk_waits *w, uint32_t path, double *values)
{
    const trk_call_path *p = &w->paths.items[path];

    if (trk_path_region(w, path)->openmp)
        return trk_derive_limited_parallelism(w, path, values);
    return w->has_openmp && !p->in_openmp && add_absence(w, p, 1, values);
}

/* How the computation on a path is spread over those who could share it. */
typedef struct {
    const trk_waits *w;
    const trk_call_path *path;
    trk_cells management;
    uint32_t sharers, visitors;
    double mean;
} spread;

static bool shares(const spread *s, uint32_t location)
{
    uint32_t leader = s->w->leader[location];

    return s->path->in_parallel ? leader != TRK_NONE : leader == location;
}

static double computation(const spread *s, uint32_t location)
{
    return (double)(trk_cell(s->path->own, location) - trk_cell(s->management, location));
}

static spread spread_of(const trk_waits *w, uint32_t path)
{
    const trk_found *management = trk_waits_found(w, w->management, path);
    spread s = { .w = w, .path = &w->paths.items[path] };
    double sum = 0;

    if (trk_path_region(w, path)->category != w->execution)
        return s;
    if (management)
        s.management = management->amounts;
    for (uint32_t l = 0; l < w->locations; l++)
        if (shares(&s, l)) {
            s.sharers++;
            s.visitors += trk_cell(s.path->visits, l) > 0;
            sum += computation(&s, l);
        }
    s.mean = s.sharers ? sum / s.sharers : 0;
    return s;
}

static bool add_deviation(spread s, double sign, double *values)
{
    for (uint32_t l = 0; s.mean > 0 && l < s.w->locations; l++)
        if (shares(&s, l))
            values[l] += TRK_MAX(sign * (computation(&s, l) - s.mean), 0);
    return s.mean > 0;
}

bool trk_derive_overload(const trk_waits *w, uint32_t path, double *values)
{
    return add_deviation(spread_of(w, path), 1, values);
}

bool trk_derive_underload(const trk_waits *w, uint32_t path, double *values)
{
    return add_deviation(spread_of(w, path), -1, values);
}

/* Adds an amount to those who visit a path that others bypass, or to those others. */
static bool add_by_visit(spread s, bool visited, double amount, double *values)
{
    if (s.mean <= 0 || s.visitors == s.sharers || (s.w->has_openmp && !s.path->in_parallel))
        return false;
    for (uint32_t l = 0; l < s.w->locations; l++)
        if (shares(&s, l) && (trk_cell(s.path->visits, l) > 0) == visited)
            values[l] += amount;
    return true;
}

bool trk_derive_bypass(const trk_waits *w, uint32_t path, double *values)
{
    spread s = spread_of(w, path);

    return add_by_visit(s, false, s.mean, values);
}

bool trk_derive_singularity(const trk_waits *w, uint32_t path, double *values)
{
    spread s = spread_of(w, path);

    return s.visitors == 1 && add_by_visit(s, false, s.mean, values);
}

bool trk_derive_single_participant(const trk_waits *w, uint32_t path, double *values)
{
    spread s = spread_of(w, path);

    return s.visitors == 1 && add_by_visit(s, true, s.mean * (s.sharers - 1), values);
}

bool trk_waits_add_row(const trk_waits *w, uint32_t property, uint32_t path, double *values)
{
    const trk_property *all = w->properties.items, *p = &all[property];
    const trk_waits_region *region = trk_path_region(w, path);
    bool any = false;

    if (p->derive)
        return p->derive(w, path, values);
    if (p->pattern) {
        const trk_found *found = trk_waits_found(w, property, path);
        return found && add_cells(w, found->amounts, values);
    }
    if (p->members ? region->ref < trk_defs_count(w->defs, TRK_REGIONS) && p->members[region->ref]
                   : trk_property_holds(w, property, region->category))
        return add_cells(w, w->paths.items[path].own, values);
    if (property == region->counter)
        return trk_derive_visits(w, path, values);
    for (uint32_t child = p->first_child; child != TRK_NONE; child = all[child].next_sibling)
        any |= !all[child].added && trk_waits_add_row(w, child, path, values);
    return any;
}

bool trk_row_init(trk_row *row, const trk_waits *w)
{
    *row = (trk_row){ .values = trk_zeroed(w->locations, sizeof *row->values) };
    return row->values;
}

bool trk_row_load(trk_row *row, const trk_waits *w, uint32_t property, uint32_t path)
{
    bool seconds = w->properties.items[property].unit == TRK_UNIT_SECONDS;
    double divisor = seconds ? (double)w->defs->clock.resolution : 1;

    if (row->used)
        memset(row->values, 0, w->locations * sizeof *row->values);
    row->used = path != TRK_NONE && trk_waits_add_row(w, property, path, row->values);
    for (uint32_t each = 0; path == TRK_NONE && each < w->paths.count; each++)
        row->used |= trk_waits_add_row(w, property, each, row->values);
    row->sum = 0;
    for (uint32_t l = 0; row->used && l < w->locations; l++) {
        row->sum += row->values[l];
        row->values[l] /= divisor;
    }
    row->sum /= divisor;
    return row->sum > 0;
}
