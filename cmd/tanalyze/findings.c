/* Totals, and the call paths that lose the most. */
#include <inttypes.h>

#include "cmd/tanalyze/report.h"
#include "lib/model/ranks.h"

typedef struct {
    uint32_t rank, group;
    double seconds;
} rank_share;

static const char *keep(report *r, trk_buf *text)
{
    char *copy = trk_arena_alloc(&r->arena, text->len + 1);

    r->out.failed |= !copy || text->failed;
    if (copy && text->len)
        memcpy(copy, text->data, text->len);
    trk_buf_free(text);
    return copy ? copy : "";
}

/* The ranks of a group, or of all groups for TRK_NONE. */
static const char *list_ranks(report *r, const rank_share *shares, size_t count, uint32_t group)
{
    trk_buf text = { 0 };

    for (size_t first = 0, last; first < count; first = last + 1) {
        last = first;
        if (group != TRK_NONE && shares[first].group != group)
            continue;
        while (last + 1 < count && shares[last + 1].rank == shares[last].rank + 1 &&
               (group == TRK_NONE || shares[last + 1].group == group))
            last++;
        trk_buf_printf(&text, "%s%" PRIu32, text.len ? "," : "", shares[first].rank);
        if (last > first)
            trk_buf_printf(&text, "-%" PRIu32, shares[last].rank);
    }
    return keep(r, &text);
}

/* A group has the ranks within half of the largest that is left, and the last one has the rest. */
static void group_ranks(report *r, finding *f, rank_share *shares, size_t count)
{
    for (uint32_t g = 0; g < RANK_GROUPS; g++) {
        rank_group *group = &f->groups[g];
        double largest = 0, sum = 0;
        for (size_t i = 0; i < count; i++)
            if (shares[i].group == TRK_NONE)
                largest = TRK_MAX(largest, shares[i].seconds);
        for (size_t i = 0; i < count; i++)
            if (shares[i].group == TRK_NONE &&
                (shares[i].seconds > largest / 2 || g == RANK_GROUPS - 1)) {
                shares[i].group = g;
                group->count++;
                sum += shares[i].seconds;
            }
        group->mean = group->count ? sum / group->count : 0;
        group->list = list_ranks(r, shares, count, g);
    }
    f->ranks = list_ranks(r, shares, count, TRK_NONE);
}

static int by_rank(const void *left, const void *right)
{
    const rank_share *a = left, *b = right;

    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* From the row. Returns the process with the largest share. */
static const trk_process *describe_ranks(report *r, finding *f, double *largest)
{
    const trk_ranks *ranks = r->w->defs->ranks;
    rank_share *shares = trk_zeroed(ranks->process_count, sizeof *shares);
    const trk_process *top = ranks->processes;
    size_t count = 0;

    if (!shares) {
        r->out.failed = true;
        return top;
    }
    for (const trk_process *p = top; p < ranks->processes + ranks->process_count; p++) {
        double seconds = 0;
        for (uint32_t i = 0; i < p->count; i++)
            seconds += r->row.values[p->locations[i]];
        if (seconds > 0)
            shares[count++] = (rank_share){ r->w->rank[p->locations[0]], TRK_NONE, seconds };
        if (seconds > *largest) {
            *largest = seconds;
            top = p;
        }
    }
    qsort(shares, count, sizeof *shares, by_rank);
    group_ranks(r, f, shares, count);
    free(shares);
    return top;
}

static void find_cause(const report *r, finding *f, trk_cells blame)
{
    uint64_t most = 0;

    for (uint32_t l = 0; l < r->w->locations; l++)
        if (trk_cell(blame, l) > most) {
            most = trk_cell(blame, l);
            f->cause = l;
        }
    f->cause_seconds = report_seconds(r, most);
}

static void add_microseconds(trk_buf *out, trk_u128 microseconds)
{
    trk_buf_printf(out, "%" PRIu64 ".%06us", (uint64_t)(microseconds / 1000000),
                   (unsigned)(microseconds % 1000000));
}

/* Rounded outwards, and past the leave, which the end of a window excludes. */
static const char *window_of(report *r, trk_worst worst)
{
    uint64_t start = TRK_MIN(r->w->start, worst.enter), resolution = r->w->defs->clock.resolution;
    trk_buf text = { 0 };

    add_microseconds(&text, (trk_u128)(worst.enter - start) * 1000000 / resolution);
    trk_buf_char(&text, ':');
    add_microseconds(&text, (((trk_u128)worst.leave - start + 1) * 1000000 - 1) / resolution + 1);
    return keep(r, &text);
}

/* The line of a library's function says nothing of where the program calls it. */
static const trk_waits_region *source_of(const trk_waits *w, uint32_t path)
{
    for (; path != TRK_NONE; path = w->paths.items[path].parent) {
        const trk_waits_region *region = trk_path_region(w, path);
        if (!region->mpi && region->file && *region->file && region->begin)
            return region;
    }
    return NULL;
}

static void find_detail(report *r, finding *f)
{
    const trk_property *all = r->w->properties.items;

    for (uint32_t i = all[f->property].first_child; i != TRK_NONE; i = all[i].next_sibling)
        if (all[i].advice && trk_row_load(&r->row, r->w, i, f->path) &&
            r->row.sum > f->seconds / 2) {
            f->detail = i;
            f->detail_seconds = r->row.sum;
            f->advice = all[i].advice;
        }
}

static void describe(report *r, finding *f)
{
    const trk_waits *w = r->w;
    const trk_property *property = &w->properties.items[f->property];
    const trk_found *found = trk_waits_found(w, f->property, f->path);
    double largest = 0;

    f->detail = f->cause = TRK_NONE;
    f->advice = property->advice;
    f->source = source_of(w, f->path);
    f->worst = found ? found->worst : w->paths.items[f->path].longest;
    f->window = window_of(r, f->worst);
    trk_row_load(&r->row, w, f->property, f->path);

    const trk_process *top = describe_ranks(r, f, &largest);
    if (found) {
        f->instances = found->instances;
        find_cause(r, f, found->blame);
    }
    if (f->property == trk_waits_property(w, "omp_idle_threads")) {
        f->cause = top->master;
        f->cause_seconds = largest;
        if (trk_path_region(w, f->path)->category != w->execution)
            f->advice = "Workers idle for as long as their master is in this call: shorten it.";
    }
    find_detail(r, f);
}

static int by_size(const void *left, const void *right)
{
    const finding *a = left, *b = right;

    if (a->seconds != b->seconds)
        return a->seconds < b->seconds ? 1 : -1;
    if (a->property != b->property)
        return a->property < b->property ? -1 : 1;
    return (a->path > b->path) - (a->path < b->path);
}

static void rank_findings(report *r, ranking *list)
{
    list->count = list->shown.count;
    trk_vec_sort(&list->shown, by_size);
    list->shown.count = (size_t)TRK_MIN(list->count, r->top);
    for (size_t i = 0; i < list->shown.count; i++)
        describe(r, &list->shown.items[i]);
}

/* Imbalance is a likely cause of the waits and not one more of them, so it is ranked apart. */
static ranking *ranking_for(report *r, const trk_property *property)
{
    if (strcmp(property->name, "imbalance_above") == 0)
        return &r->imbalances;
    return property->advice && !r->w->properties.items[property->parent].advice ? &r->findings
                                                                                : NULL;
}

/* Nothing that the program does would change the time of MPI's start and end. */
static bool in_init_or_exit(const trk_waits *w, uint32_t path)
{
    uint32_t category = trk_waits_property(w, "mpi_init_exit");

    while (path != TRK_NONE && trk_path_region(w, path)->category != category)
        path = w->paths.items[path].parent;
    return path != TRK_NONE;
}

static void consider(report *r, ranking *list, finding f)
{
    if (report_percent(r, f.seconds) > r->threshold)
        r->out.failed |= !trk_vec_push(&list->shown, f);
    else
        list->largest_left_out = TRK_MAX(list->largest_left_out, f.seconds);
}

void report_summarize(report *r)
{
    const trk_waits *w = r->w;

    for (uint32_t property = 0; property < w->properties.count; property++) {
        ranking *list = ranking_for(r, &w->properties.items[property]);
        for (uint32_t path = 0; path < w->paths.count; path++) {
            if (!trk_row_load(&r->row, w, property, path))
                continue;
            r->rows++;
            r->totals[property] += r->row.sum;
            if (list && !in_init_or_exit(w, path))
                consider(r, list, (finding){ property, path, .seconds = r->row.sum });
        }
    }
    rank_findings(r, &r->findings);
    rank_findings(r, &r->imbalances);
}
