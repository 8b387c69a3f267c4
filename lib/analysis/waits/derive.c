#include "lib/analysis/waits/derive.h"

/* Up to this many bypassers get cells of their own. */
enum { FEW_BYPASSERS = 256 };

static bool sparse_init(trk_sparse *s, uint32_t locations, trk_arena *arena)
{
    s->values = trk_arena_alloc(arena, locations * sizeof *s->values);
    s->is_listed = trk_arena_alloc(arena, locations * sizeof *s->is_listed);
    s->locations = trk_arena_alloc(arena, locations * sizeof *s->locations);
    return s->values && s->is_listed && s->locations;
}

static void sparse_add(trk_sparse *s, uint32_t location, double amount)
{
    if (!s->is_listed[location])
        s->locations[s->count++] = location;
    s->is_listed[location] = true;
    s->values[location] += amount;
}

static void sparse_clear(trk_sparse *s)
{
    while (s->count) {
        uint32_t location = s->locations[--s->count];
        s->values[location] = 0;
        s->is_listed[location] = false;
    }
}

static int compare_u32(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return (a > b) - (a < b);
}

/* Most rows are filled in order. */
static void sparse_sort(trk_sparse *s)
{
    for (uint32_t i = 1; i < s->count; i++)
        if (s->locations[i - 1] > s->locations[i])
            qsort(s->locations, s->count, sizeof *s->locations, compare_u32);
}

static void add_cells(const trk_waits *w, trk_cells cells, trk_sparse *to)
{
    for (uint32_t l = 0; (l = trk_cells_next(w, cells, l)) != TRK_NONE; l++)
        sparse_add(to, l, (double)trk_cell(cells, l));
}

static const trk_call_path *path_of(const trk_row *row)
{
    return &row->w->paths.items[row->path];
}

void trk_derive_time(trk_row *row)
{
    trk_derive_idle_threads(row);
    add_cells(row->w, path_of(row)->own, &row->cells);
}

void trk_derive_visits(trk_row *row)
{
    add_cells(row->w, path_of(row)->visits, &row->cells);
}

static void take_cells(const trk_waits *w, trk_cells cells, trk_sparse *from)
{
    for (uint32_t l = 0; (l = trk_cells_next(w, cells, l)) != TRK_NONE; l++)
        sparse_add(from, l, -TRK_MIN((double)trk_cell(cells, l), from->values[l]));
}

void trk_derive_unexplained(trk_row *row)
{
    const trk_property *all = row->w->properties.items;

    if (!trk_path_region(row->w, row->path)->synchronises || row->w->only_scalasca)
        return;
    add_cells(row->w, path_of(row)->own, &row->cells);
    for (const trk_found *found = path_of(row)->found; found; found = found->next) {
        const trk_property *p = &all[found->property];
        if (p->unit == TRK_UNIT_SECONDS && (p->pattern || p->delay) && !p->added &&
            !all[p->parent].pattern)
            take_cells(row->w, found->amounts, &row->cells);
    }
}

/* How much less time each worker spends than its master, on the path and so many that follow it. */
static void add_absence(trk_row *row, uint32_t following)
{
    trk_sparse *own = &row->own;

    for (uint32_t i = 0; i <= following; i++)
        add_cells(row->w, path_of(row)[i].own, own);
    for (uint32_t i = 0; i < own->count; i++) {
        uint32_t master = own->locations[i];
        for (uint32_t l = row->first_worker[master]; l != TRK_NONE; l = row->next_worker[l])
            sparse_add(&row->cells, l, TRK_MAX(own->values[master] - own->values[l], 0));
    }
    sparse_clear(own);
}

void trk_derive_limited_parallelism(trk_row *row)
{
    if (trk_path_region(row->w, row->path)->openmp && !path_of(row)->in_openmp)
        add_absence(row, row->w->tree.nodes.items[row->path].descendants);
}

void trk_derive_idle_threads(trk_row *row)
{
    if (trk_path_region(row->w, row->path)->openmp)
        trk_derive_limited_parallelism(row);
    else if (row->w->has_openmp && !path_of(row)->in_openmp)
        add_absence(row, 0);
}

/* Whether a location could share the work on a serial path, or on one in a parallel region. */
static bool could_share(const trk_waits *w, uint32_t location, bool in_parallel)
{
    return trk_reports_on(w, location) &&
           (in_parallel ? w->leader[location] != TRK_NONE : w->leader[location] == location);
}

/* The first location from this one on that shares the path's work and visits it, or TRK_NONE. */
static uint32_t next_visitor(const trk_row *row, uint32_t l)
{
    while ((l = trk_cells_next(row->w, path_of(row)->visits, l)) != TRK_NONE &&
           !could_share(row->w, l, path_of(row)->in_parallel))
        l++;
    return l;
}

static bool bypasses(const trk_row *row, uint32_t location)
{
    return could_share(row->w, location, path_of(row)->in_parallel) &&
           !trk_cell(path_of(row)->visits, location);
}

/* How the computation on a path is spread over those who could share it. */
typedef struct {
    trk_cells own, management;
    uint32_t visitors, bypassers;
    double mean;
} spread;

static double computation(const spread *s, uint32_t location)
{
    return (double)(trk_cell(s->own, location) - trk_cell(s->management, location));
}

static spread spread_of(const trk_row *row)
{
    const trk_found *management = trk_waits_found(row->w, row->w->management, row->path);
    uint32_t sharers = row->sharer_count[path_of(row)->in_parallel];
    spread s = { .own = path_of(row)->own };
    double sum = 0;

    if (trk_path_region(row->w, row->path)->category != row->w->execution)
        return s;
    if (management)
        s.management = management->amounts;
    for (uint32_t l = 0; (l = next_visitor(row, l)) != TRK_NONE; l++) {
        s.visitors++;
        sum += computation(&s, l);
    }
    s.bypassers = sharers - s.visitors;
    s.mean = sharers ? sum / sharers : 0;
    return s;
}

static void add_deviation(trk_row *row, spread s, double sign)
{
    for (uint32_t l = 0; s.mean > 0 && (l = next_visitor(row, l)) != TRK_NONE; l++)
        sparse_add(&row->cells, l, TRK_MAX(sign * (computation(&s, l) - s.mean), 0));
}

void trk_row_list_bypassers(trk_row *row)
{
    if (!row->bypassers)
        return;

    const uint32_t *sharers = row->sharers[path_of(row)->in_parallel];
    for (size_t i = 0; i < row->sharer_count[path_of(row)->in_parallel]; i++)
        if (bypasses(row, sharers[i]))
            sparse_add(&row->cells, sharers[i], row->bypass);
    sparse_sort(&row->cells);
    row->bypassers = 0;
}

static void add_bypassers(trk_row *row, spread s)
{
    row->bypass = s.mean;
    row->bypassers = s.mean > 0 ? s.bypassers : 0;
}

/* Beside OpenMP, it is no wonder that a serial path is bypassed. */
static bool is_bypassed(const trk_row *row, spread s)
{
    return s.mean > 0 && s.bypassers && (!row->w->has_openmp || path_of(row)->in_parallel);
}

void trk_derive_overload(trk_row *row)
{
    add_deviation(row, spread_of(row), 1);
}

void trk_derive_underload(trk_row *row)
{
    spread s = spread_of(row);

    add_deviation(row, s, -1);
    add_bypassers(row, s);
}

void trk_derive_bypass(trk_row *row)
{
    spread s = spread_of(row);

    if (is_bypassed(row, s))
        add_bypassers(row, s);
}

void trk_derive_singularity(trk_row *row)
{
    spread s = spread_of(row);

    if (s.visitors == 1 && is_bypassed(row, s))
        add_bypassers(row, s);
}

void trk_derive_single_participant(trk_row *row)
{
    spread s = spread_of(row);

    if (s.visitors == 1 && is_bypassed(row, s))
        sparse_add(&row->cells, next_visitor(row, 0), s.mean * s.bypassers);
}

static void add_property(trk_row *row, uint32_t property)
{
    const trk_waits *w = row->w;
    const trk_property *all = w->properties.items, *p = &all[property];
    const trk_waits_region *region = trk_path_region(w, row->path);

    if (p->derive) {
        p->derive(row);
    } else if (p->real) {
        const trk_found *found = trk_waits_found(w, property, row->path);
        for (uint32_t l = 0; found && (l = trk_cells_next(w, found->amounts, l)) != TRK_NONE; l++)
            sparse_add(&row->cells, l, trk_real_cell(found->amounts, l));
    } else if (p->pattern || p->gpu) {
        const trk_found *found = trk_waits_found(w, property, row->path);
        if (found)
            add_cells(w, found->amounts, &row->cells);
    } else if (p->members
                   ? region->ref < trk_defs_count(w->defs, TRK_REGIONS) && p->members[region->ref]
                   : trk_property_holds(w, property, region->category)) {
        const trk_found *collective = trk_waits_found(w, w->nonblocking, row->path);
        add_cells(w, path_of(row)->own, &row->cells);
        if (collective && property == w->point_to_point)
            take_cells(w, collective->amounts, &row->cells);
    } else if (property == region->counter) {
        trk_derive_visits(row);
    } else {
        for (uint32_t child = p->first_child; child != TRK_NONE; child = all[child].next_sibling)
            if (!all[child].added)
                add_property(row, child);
    }
}

bool trk_row_init(trk_row *row, const trk_waits *w, trk_arena *arena)
{
    size_t size = w->locations * sizeof(uint32_t);

    *row = (trk_row){ .w = w,
                      .sharers = { trk_arena_alloc(arena, size), trk_arena_alloc(arena, size) },
                      .first_worker = trk_arena_alloc(arena, size),
                      .next_worker = trk_arena_alloc(arena, size) };
    if (!row->sharers[0] || !row->sharers[1] || !row->first_worker || !row->next_worker ||
        !sparse_init(&row->cells, w->locations, arena) ||
        !sparse_init(&row->own, w->locations, arena))
        return false;
    memset(row->first_worker, 0xff, size);
    for (uint32_t l = 0; l < w->locations; l++) {
        uint32_t leader = w->leader[l];
        for (size_t in_parallel = 0; in_parallel < 2; in_parallel++)
            if (could_share(w, l, in_parallel))
                row->sharers[in_parallel][row->sharer_count[in_parallel]++] = l;
        if (leader != TRK_NONE && leader != l) {
            row->next_worker[l] = row->first_worker[leader];
            row->first_worker[leader] = l;
        }
    }
    return true;
}

bool trk_row_load(trk_row *row, uint32_t property, uint32_t path)
{
    const trk_waits *w = row->w;
    bool all = path == TRK_NONE, seconds = w->properties.items[property].unit == TRK_UNIT_SECONDS;
    double divisor = seconds ? (double)w->defs->clock.resolution : 1;

    sparse_clear(&row->cells);
    row->bypassers = 0;
    for (size_t each = all ? 0 : path; each < (all ? w->paths.count : path + 1); each++) {
        row->path = (uint32_t)each;
        add_property(row, property);
        if (all || row->bypassers <= FEW_BYPASSERS)
            trk_row_list_bypassers(row);
    }
    sparse_sort(&row->cells);
    row->sum = row->bypass * row->bypassers;
    for (uint32_t i = 0; i < row->cells.count; i++) {
        row->sum += row->cells.values[row->cells.locations[i]];
        row->cells.values[row->cells.locations[i]] /= divisor;
    }
    row->bypass /= divisor;
    row->sum /= divisor;
    return row->sum > 0;
}

double trk_row_value(const trk_row *row, uint32_t location)
{
    return row->bypassers && bypasses(row, location) ? row->bypass : row->cells.values[location];
}

bool trk_row_columns_init(trk_row_columns *columns, const trk_waits *w)
{
    columns->items = trk_zeroed(columns->count, sizeof *columns->items);
    for (uint32_t l = 0; columns->items && l < w->locations; l++)
        for (size_t in_parallel = 0; in_parallel < 2; in_parallel++)
            columns->items[columns->of[l]].sharers[in_parallel] += could_share(w, l, in_parallel);
    return columns->items;
}

void trk_row_add_up_columns(const trk_row *row, trk_row_columns *columns)
{
    struct trk_row_column *items = columns->items;

    for (uint32_t i = 0; i < columns->count; i++)
        items[i].bypassers = row->bypassers ? items[i].sharers[path_of(row)->in_parallel] : 0;
    for (uint32_t l = 0; row->bypassers && (l = next_visitor(row, l)) != TRK_NONE; l++)
        items[columns->of[l]].bypassers--;
    for (uint32_t i = 0; i < columns->count; i++)
        items[i].sum = row->bypass * items[i].bypassers;
    for (uint32_t i = 0; i < row->cells.count; i++)
        items[columns->of[row->cells.locations[i]]].sum +=
            row->cells.values[row->cells.locations[i]];
}
