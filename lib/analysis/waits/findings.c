#include "lib/analysis/waits/findings.h"

#include <inttypes.h>

#include "lib/model/ranks.h"

typedef struct {
    uint64_t rank;
    uint32_t process, location, group;
    double seconds;
} rank_amount;

static const char *keep(trk_waits_summary *s, trk_buf *text)
{
    const char *copy = trk_arena_string(&s->arena, trk_buf_string(text));

    s->failed |= !copy || text->failed;
    trk_buf_free(text);
    return copy;
}

static const char *list_ranks(trk_waits_summary *s, const rank_amount *amounts, size_t count)
{
    trk_buf text = { 0 };

    trk_buf_ranges(&text, amounts, count, sizeof *amounts, SIZE_MAX);
    return keep(s, &text);
}

static int by_group_and_rank(const void *left, const void *right)
{
    const rank_amount *a = left, *b = right;

    TRK_ORDER_BY(a->group, b->group);
    TRK_ORDER_BY(a->rank, b->rank);
    return (a->location > b->location) - (a->location < b->location);
}

/* Each group takes the remaining ranks that have over half of the largest remaining amount. The
 * last group takes all the rest. */
static void group_ranks(trk_waits_summary *s, trk_waits_finding *f, rank_amount *left, size_t count)
{
    for (uint32_t g = 0; g < TRK_RANK_GROUPS && count; g++) {
        trk_rank_group *group = &f->groups[g];
        double largest = 0, sum = 0;
        for (size_t i = 0; i < count; i++)
            largest = TRK_MAX(largest, left[i].seconds);
        for (size_t i = 0; i < count; i++)
            if (left[i].seconds > largest / 2 || g == TRK_RANK_GROUPS - 1) {
                left[i].group = g;
                group->count++;
                sum += left[i].seconds;
            }
        qsort(left, count, sizeof *left, by_group_and_rank);
        group->mean = sum / group->count;
        group->list = list_ranks(s, left, group->count);
        left += group->count;
        count -= group->count;
    }
}

/* Fills in an amount for each process that has one in the row, by rank, and returns how many. */
static size_t add_up_processes(const trk_waits_summary *s, rank_amount *amounts)
{
    const trk_sparse *cells = &s->row.cells;
    size_t count = 0;

    for (uint32_t i = 0; i < cells->count; i++) {
        uint32_t l = cells->locations[i];
        amounts[i] = (rank_amount){ s->w->rank[l], s->w->defs->ranks->process_of[l], l, TRK_NONE,
                                    cells->values[l] };
    }
    qsort(amounts, cells->count, sizeof *amounts, by_group_and_rank);
    for (uint32_t i = 0; i < cells->count; i++)
        if (count && amounts[count - 1].process == amounts[i].process)
            amounts[count - 1].seconds += amounts[i].seconds;
        else if (amounts[i].seconds > 0)
            amounts[count++] = amounts[i];
    return count;
}

/* From the row. Returns the largest amount of a process. */
static rank_amount describe_ranks(trk_waits_summary *s, trk_waits_finding *f)
{
    rank_amount *amounts = trk_zeroed(s->row.cells.count, sizeof *amounts), top = { 0 };

    if (!amounts) {
        s->failed = true;
        return top;
    }

    size_t count = add_up_processes(s, amounts);
    for (size_t i = 0; i < count; i++)
        if (amounts[i].seconds > top.seconds)
            top = amounts[i];
    f->ranks = list_ranks(s, amounts, count);
    group_ranks(s, f, amounts, count);
    free(amounts);
    return top;
}

static void find_cause(const trk_waits *w, trk_waits_finding *f, trk_cells blame)
{
    uint64_t most = 0;

    for (uint32_t l = 0; (l = trk_cells_next(w, blame, l)) != TRK_NONE; l++)
        if (trk_cell(blame, l) > most) {
            most = trk_cell(blame, l);
            f->cause = l;
        }
    f->cause_seconds = trk_waits_seconds(w, most);
}

static void add_microseconds(trk_buf *out, trk_u128 microseconds)
{
    trk_buf_printf(out, "%" PRIu64 ".%06us", (uint64_t)(microseconds / 1000000),
                   (unsigned)(microseconds % 1000000));
}

/* A range for --time. It is rounded outwards and ends after the leave, because a window excludes
 * its end. */
static const char *window_of(trk_waits_summary *s, trk_worst worst)
{
    uint64_t start = TRK_MIN(s->w->start, worst.from), resolution = s->w->defs->clock.resolution;
    trk_buf text = { 0 };

    add_microseconds(&text, (trk_u128)(worst.from - start) * 1000000 / resolution);
    trk_buf_char(&text, ':');
    add_microseconds(
        &text, (((trk_u128)TRK_MAX(worst.to, start) - start + 1) * 1000000 - 1) / resolution + 1);
    return keep(s, &text);
}

/* A cut shows idle workers only if it has a parallel region, so this widens the window to reach
 * one. */
static trk_worst reach_team(const trk_waits *w, uint32_t path)
{
    trk_worst worst = w->paths.items[path].longest;

    if (w->paths.items[path].team_before)
        worst.from = TRK_MIN(worst.from, w->paths.items[path].team_before - 1);
    else
        worst.to = TRK_MAX(worst.to, w->first_teams);
    return worst;
}

/* The line of a library's function says nothing of where the program calls it. */
static void find_source(trk_waits_summary *s, trk_waits_finding *f)
{
    const trk_waits *w = s->w;

    for (uint32_t path = f->path; path != TRK_NONE && !f->source; path = trk_path_parent(w, path)) {
        const trk_waits_region *region = trk_path_region(w, path);
        trk_buf file = { 0 };
        uint32_t line = trk_call_site_line(w->defs, w->paths.items[path].site, &file);
        trk_waits_region call = { region->name, keep(s, &file), .begin = line };

        if (!region->mpi && region->file && *region->file && region->begin) {
            f->source = region;
            f->line_is = region->openmp ? "construct" : "start";
        } else if (line && call.file) {
            trk_waits_region *kept = trk_arena_alloc(&s->arena, sizeof *kept);
            s->failed |= !kept;
            if (kept)
                *kept = call;
            f->source = kept;
            f->line_is = "call";
        }
    }
}

static void find_detail(trk_waits_summary *s, trk_waits_finding *f)
{
    const trk_property *all = s->w->properties.items;

    for (uint32_t i = all[f->property].first_child; i != TRK_NONE; i = all[i].next_sibling)
        if (all[i].advice && trk_row_load(&s->row, i, f->path) && s->row.sum > f->seconds / 2) {
            f->detail = i;
            f->detail_seconds = s->row.sum;
            f->advice = all[i].advice;
        }
}

static bool is_larger(trk_waits_effect a, trk_waits_effect b)
{
    if (a.seconds != b.seconds)
        return a.seconds > b.seconds;
    return a.property != b.property ? a.property < b.property : a.path < b.path;
}

static void add_effect(trk_waits_finding *f, trk_waits_effect effect)
{
    for (trk_waits_effect *e = f->effects; e < f->effects + TRK_EFFECTS; e++)
        if (is_larger(effect, *e)) {
            trk_waits_effect smaller = *e;
            *e = effect;
            effect = smaller;
        }
}

/* The advice depends on the kind of waits that the path mostly causes directly. It may be NULL. */
static const char *advice_for_cause(const trk_waits_summary *s, const trk_waits_finding *f,
                                    trk_delay kind)
{
    const trk_waits *w = s->w;
    const trk_waits_region *region = trk_path_region(w, f->path);
    uint32_t ranks = f->groups[0].count, all = w->defs->ranks->process_count;

    if (kind == TRK_DELAY_GPU)
        return region->work == TRK_WORK_COPIES
                   ? "The host waits for this copy: move less data, or overlap it with kernels."
               : region->work == TRK_WORK_COMMUNICATES
                   ? "The host waits for this: balance the ranks before it, or overlap it with "
                     "kernels."
                   : "The host waits for this: make it faster, or give the host other work "
                     "meanwhile.";
    if (region->category != w->execution)
        return w->properties.items[region->category].advice;
    if (region->synchronises || kind == TRK_DELAY_NONE)
        return NULL;
    if (kind == TRK_DELAY_IDLE)
        return w->paths.items[f->path].in_parallel
                   ? NULL
                   : w->properties.items[trk_waits_property(w, "omp_idle_threads")].advice;
    if (kind == TRK_DELAY_THREAD)
        return "Other threads wait for this to end: shorten it, or move it out of the lock.";
    if (kind == TRK_DELAY_OMP_BARRIER)
        return "The threads get unequal shares of this: divide it more evenly or more finely.";
    return ranks <= all / 2
               ? "These ranks spend longer here than those that wait: share it out, or overlap it."
               : "The ranks take turns at being late here: even it out, or synchronize less often.";
}

static void describe_cause(trk_waits_summary *s, trk_waits_finding *f)
{
    const trk_waits *w = s->w;
    double by_kind[TRK_DELAY_COUNT] = { 0 };
    trk_delay most = TRK_DELAY_NONE;

    for (const trk_consequence *c = w->paths.items[f->path].effects; c; c = c->next)
        add_effect(
            f, (trk_waits_effect){ c->wait->property, c->wait->path,
                                   trk_consequence_ticks(c) / (double)w->defs->clock.resolution });
    for (uint32_t i = 0; i < w->properties.count; i++) {
        const trk_property *p = &w->properties.items[i];
        if (!p->cost_of || !trk_row_load(&s->row, i, f->path))
            continue;
        if (p->long_term)
            f->indirect_seconds += s->row.sum;
        else if (p->cost_of == TRK_DELAY_IDLE)
            add_effect(f, (trk_waits_effect){ trk_waits_property(w, "omp_idle_threads"), f->path,
                                              s->row.sum });
        if (!p->long_term)
            by_kind[p->cost_of] += s->row.sum;
        most = by_kind[p->cost_of] > by_kind[most] ? (trk_delay)p->cost_of : most;
    }
    f->advice = advice_for_cause(s, f, most);
}

/* The kernels and copies that a wait's costs were charged to. */
static void find_awaited_work(const trk_waits *w, trk_waits_finding *f, const trk_found *wait)
{
    for (uint32_t path = 0; path < w->paths.count; path++)
        for (const trk_consequence *c = w->paths.items[path].effects; c; c = c->next)
            if (c->wait == wait && trk_path_region(w, path)->work)
                add_effect(f, (trk_waits_effect){ f->property, path,
                                                  trk_consequence_ticks(c) /
                                                      (double)w->defs->clock.resolution });
}

static void describe(trk_waits_summary *s, trk_waits_finding *f)
{
    const trk_waits *w = s->w;
    const trk_property *property = &w->properties.items[f->property];
    const trk_found *found = trk_waits_found(w, f->property, f->path);

    f->detail = f->cause = TRK_NONE;
    f->advice = property->advice;
    find_source(s, f);
    trk_row_load(&s->row, f->property, f->path);

    rank_amount top = describe_ranks(s, f);
    f->most = top.location;
    if (f->property == trk_waits_property(w, "delay")) {
        describe_cause(s, f);
        f->worst = w->paths.items[f->path].costliest;
        if (!f->worst.amount)
            f->worst = w->paths.items[f->path].longest;
        f->moment = f->worst.amount ? window_of(s, f->worst) : NULL;
        return;
    }
    if (property->real)
        return;
    f->worst = found ? found->worst : w->paths.items[f->path].longest;
    f->window = f->moment = window_of(s, f->worst);
    if (found) {
        f->instances = found->instances;
        find_cause(w, f, found->blame);
    }
    if (property->delay == TRK_DELAY_GPU)
        find_awaited_work(w, f, found);
    if (f->property == trk_waits_property(w, "omp_idle_threads")) {
        f->cause = w->defs->ranks->processes[top.process].master;
        f->cause_seconds = top.seconds;
        f->window = window_of(s, reach_team(w, f->path));
        if (trk_path_region(w, f->path)->category != w->execution)
            f->advice = "Workers idle for as long as their master is in this call: shorten it.";
    }
    find_detail(s, f);
}

static int by_size(const void *left, const void *right)
{
    const trk_waits_finding *a = left, *b = right;

    TRK_ORDER_BY(b->seconds, a->seconds);
    TRK_ORDER_BY(a->property, b->property);
    return (a->path > b->path) - (a->path < b->path);
}

static void rank_findings(trk_waits_summary *s, trk_ranking *list)
{
    list->count = list->shown.count;
    trk_vec_sort(&list->shown, by_size);
    list->shown.count = (size_t)TRK_MIN(list->count, s->top);
    for (size_t i = 0; i < list->shown.count; i++)
        describe(s, &list->shown.items[i]);
}

/* Imbalance is a likely cause of the waits and not one more of them, so it is ranked apart. */
static trk_ranking *ranking_for(trk_waits_summary *s, const trk_property *property)
{
    if (strcmp(property->name, "imbalance_above") == 0)
        return &s->imbalances;
    if (strcmp(property->name, "critical_path_imbalance") == 0)
        return &s->critical;
    if (strcmp(property->name, "delay") == 0)
        return &s->causes;
    if (strcmp(property->name, "unexplained") == 0)
        return &s->unexplained;
    if (property->gpu == TRK_GPU_IDLE_HOST)
        return &s->idle_gpus;
    return property->advice && !s->w->properties.items[property->parent].advice ? &s->findings
                                                                                : NULL;
}

/* A program cannot change the time of MPI_Init and MPI_Finalize, so they make no findings. The
 * exception is the wait for the last rank in MPI_Finalize. */
static bool is_beyond_the_program(const trk_waits *w, uint32_t property, uint32_t path)
{
    uint32_t category = trk_waits_property(w, "mpi_init_exit");

    if (w->properties.items[property].delay == TRK_DELAY_FINALIZE)
        return false;
    while (path != TRK_NONE && trk_path_region(w, path)->category != category)
        path = trk_path_parent(w, path);
    return path != TRK_NONE;
}

static void add_up_properties(trk_waits_summary *s)
{
    const trk_waits *w = s->w;

    for (uint32_t property = 0; property < w->properties.count; property++) {
        trk_ranking *list = ranking_for(s, &w->properties.items[property]);
        for (uint32_t path = 0; path < w->paths.count; path++) {
            if (!trk_row_load(&s->row, property, path))
                continue;
            s->rows++;
            s->bypassed += s->row.bypassers;
            s->totals[property] += s->row.sum;
            if (!list || (list != &s->unexplained && list != &s->idle_gpus &&
                          is_beyond_the_program(w, property, path)))
                continue;
            trk_waits_finding f = { property, path, .seconds = s->row.sum };
            double whole = list == &s->critical    ? trk_waits_seconds(w, trk_waits_duration(w))
                           : list == &s->idle_gpus ? s->all_devices.busy + s->all_devices.idle
                                                   : s->totals[0];
            if (100 * f.seconds > s->threshold * whole)
                s->failed |= !trk_vec_push(&list->shown, f);
            else
                list->largest_left_out = TRK_MAX(list->largest_left_out, f.seconds);
        }
    }
}

static int by_node(const void *left, const void *right)
{
    const trk_process_on_node *a = left, *b = right;

    TRK_ORDER_BY(a->node, b->node);
    TRK_ORDER_BY(a->rank, b->rank);
    return (a->process > b->process) - (a->process < b->process);
}

static void order_processes(trk_waits_summary *s)
{
    const trk_defs *defs = s->w->defs;

    for (uint32_t i = 0; i < defs->ranks->process_count; i++) {
        const trk_process *p = &defs->ranks->processes[i];
        const trk_def *group = trk_defs_get(defs, TRK_LOCATION_GROUPS, p->group);
        s->processes[i] =
            (trk_process_on_node){ group ? (uint32_t)group->words[TRK_LOCATION_GROUP_NODE]
                                         : TRK_NONE,
                                   i, p->count ? s->w->rank[p->locations[0]] : TRK_NONE };
    }
    qsort(s->processes, defs->ranks->process_count, sizeof *s->processes, by_node);
}

trk_status trk_waits_summarize(trk_waits_summary *s, trk_error *err)
{
    size_t processes = s->w->defs->ranks->process_count;

    s->totals = trk_arena_alloc(&s->arena, s->w->properties.count * sizeof *s->totals);
    s->processes = trk_arena_alloc(&s->arena, processes * sizeof *s->processes);
    if (!s->totals || !s->processes || !trk_row_init(&s->row, s->w, &s->arena))
        return trk_fail_memory(err);
    order_processes(s);
    s->failed |= !trk_add_up_devices(s);
    add_up_properties(s);
    s->failed |= !trk_find_efficiencies(s);
    rank_findings(s, &s->causes);
    rank_findings(s, &s->critical);
    rank_findings(s, &s->unexplained);
    rank_findings(s, &s->findings);
    rank_findings(s, &s->imbalances);
    rank_findings(s, &s->idle_gpus);
    return s->failed ? trk_fail_memory(err) : TRK_OK;
}

void trk_waits_summary_free(trk_waits_summary *s)
{
    trk_arena_free(&s->arena);
    trk_vec_free(&s->causes.shown);
    trk_vec_free(&s->critical.shown);
    trk_vec_free(&s->unexplained.shown);
    trk_vec_free(&s->findings.shown);
    trk_vec_free(&s->imbalances.shown);
    trk_vec_free(&s->idle_gpus.shown);
    trk_vec_free(&s->devices);
}
