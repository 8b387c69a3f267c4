/* The reports that people read: the default one, and warnings for an editor. */
#include <inttypes.h>

#include "cmd/cli/shell.h"
#include "cmd/tanalyze/report.h"
#include "lib/base/utf8.h"
#include "lib/model/ranks.h"

enum { ROOM_FOR_RANKS = 28, LONGEST_PATH = 72, BAR_WIDTH = 20, MOST_DEVICES = 8 };

static void add_share(report *r, int width, double percent)
{
    if (percent > 0 && percent < 0.05)
        trk_buf_printf(&r->out, "%*s%%", width, "<0.1");
    else
        trk_buf_printf(&r->out, "%*.1f%%", width, percent);
}

static void add_percent(report *r, int width, double seconds)
{
    add_share(r, width, trk_waits_percent(&r->summary, seconds));
}

static void add_duration(trk_buf *out, double seconds)
{
    static const char *const units[] = { "s", "ms", "us", "ns" };
    size_t unit = 0;

    for (; seconds < 0.9995 && unit + 1 < TRK_COUNT(units); unit++)
        seconds *= 1000;
    trk_buf_printf(out, "%.*f%s", seconds < 9.995 ? 2 : seconds < 99.95, seconds, units[unit]);
}

/* The name of a kernel from a C++ template can fill several lines. */
static void add_region(report *r, const trk_waits_region *region)
{
    char start[LONGEST_PATH + 1];
    size_t len = LONGEST_PATH;

    if (!region->work || strlen(region->name) <= LONGEST_PATH + 3) {
        trk_buf_tame(&r->out, region->name);
        return;
    }
    while (len && (region->name[len] & 0xc0) == 0x80)
        len--;
    memcpy(start, region->name, len);
    start[len] = 0;
    trk_buf_tame(&r->out, start);
    trk_buf_text(&r->out, "...");
}

/* Leaves out the outermost callers of a long path, which say the least. */
static void add_path(report *r, uint32_t path, size_t room)
{
    uint32_t parent = trk_path_parent(r->w, path);
    const char *name = trk_path_region(r->w, path)->name;
    size_t used = strlen(name) + 1;

    if (parent != TRK_NONE) {
        if (used + strlen(trk_path_region(r->w, parent)->name) <= room || room == LONGEST_PATH)
            add_path(r, parent, room - TRK_MIN(room, used));
        else
            trk_buf_text(&r->out, "...");
        trk_buf_char(&r->out, '/');
    }
    add_region(r, trk_path_region(r->w, path));
}

/* Outside OpenMP, a master goes by its rank alone. */
static void add_location(report *r, const trk_waits_finding *f, uint32_t location)
{
    const trk_ranks *ranks = r->w->defs->ranks;

    trk_buf_printf(&r->out, "rank %" PRIu64, r->w->rank[location]);
    if (trk_is_stream(&r->w->gpus, location)) {
        trk_buf_char(&r->out, ' ');
        trk_buf_tame(&r->out, trk_name_or_empty(r->w->defs, TRK_LOCATIONS, location));
    } else if (ranks->thread_of[location] || trk_path_region(r->w, f->path)->openmp) {
        trk_buf_printf(&r->out, " thread %" PRIu32, ranks->thread_of[location]);
    }
}

/* The groups share the room, and one whose list is cut short says how many ranks it has. */
static void add_ranks(report *r, const trk_waits_finding *f)
{
    size_t room = ROOM_FOR_RANKS;

    for (const trk_rank_group *g = f->groups; g < f->groups + TRK_RANK_GROUPS && g->count; g++) {
        size_t len = strlen(g->list);
        bool cut = len > room && g->count > 1;
        for (len = cut ? room : len; cut && len && g->list[len - 1] != ',';)
            len--;
        room -= cut ? room : TRK_MIN(len, room);
        trk_buf_printf(&r->out, "%s%.*s", g > f->groups ? ", " : "", (int)len, g->list);
        if (cut)
            trk_buf_printf(&r->out, "%s%" PRIu32 "%s", len ? "... (" : "", g->count,
                           len ? " ranks, " : " more (");
        else
            trk_buf_text(&r->out, " (");
        add_duration(&r->out, g->mean);
        trk_buf_text(&r->out, g->count > 1 ? " each)" : ")");
    }
}

static void add_cause(report *r, const trk_waits_finding *f)
{
    if (f->cause == TRK_NONE)
        return;
    trk_buf_text(&r->out, "; most waited for: ");
    add_location(r, f, f->cause);
    trk_buf_printf(&r->out, " (%.0f%%)", 100 * f->cause_seconds / f->seconds);
}

static void add_amount(report *r, const trk_waits_finding *f)
{
    add_duration(&r->out, f->seconds);
    if (f->instances)
        trk_buf_printf(&r->out, " in %" PRIu64 " call%s", f->instances,
                       f->instances > 1 ? "s" : "");
    if (f->detail != TRK_NONE)
        trk_buf_printf(&r->out, "; %.0f%% of it: %s", 100 * f->detail_seconds / f->seconds,
                       r->w->properties.items[f->detail].title);
}

void report_add_command(const report *r, const trk_waits_finding *f, trk_buf *out)
{
    cli_add_command(out, "tfilter", r->input, &r->driver->ctx.settings);
    trk_buf_printf(out, " --time %s", f->window);
}

void report_add_view(const report *r, const trk_waits_finding *f, trk_buf *out)
{
    enum { LEGIBLE_ROWS = 40 };
    const trk_ranks *ranks = r->w->defs->ranks;
    uint32_t cause = f->worst.cause == TRK_NONE ? f->worst.location : f->worst.cause;
    uint32_t a = ranks->processes[ranks->process_of[f->worst.location]].rank;
    uint32_t b = ranks->processes[ranks->process_of[cause]].rank;

    cli_add_command(out, "tview", r->input, &r->driver->ctx.settings);
    trk_buf_printf(out, " --analyze --time %s", f->moment);
    if (r->w->locations <= LEGIBLE_ROWS || a == TRK_NONE || b == TRK_NONE)
        return;
    trk_buf_text(out, " --ranks ");
    trk_buf_ranges(out, (uint64_t[]){ TRK_MIN(a, b), TRK_MAX(a, b) }, 2, sizeof(uint64_t), 2);
}

static void add_view(report *r, const trk_waits_finding *f)
{
    if (!f->moment)
        return;
    trk_buf_text(&r->out, "\n    view   ");
    report_add_view(r, f, &r->out);
}

uint32_t report_ranks(const report *r)
{
    const trk_def *world = r->w->defs->ranks->worlds[TRK_PARADIGM_MPI];

    return world ? trk_group_size(world) : 0;
}

static void add_worst(report *r, const trk_waits_finding *f)
{
    add_duration(&r->out, trk_waits_seconds(r->w, f->worst.amount));
    trk_buf_text(&r->out, " on ");
    add_location(r, f, f->worst.location);
    trk_buf_text(&r->out, ": ");
    report_add_command(r, f, &r->out);
}

static void add_path_and_source(report *r, const trk_waits_finding *f)
{
    add_path(r, f->path, LONGEST_PATH);
    if (f->source) {
        const char *slash = strrchr(f->source->file, '/');
        trk_buf_text(&r->out, "  (");
        trk_buf_tame(&r->out, slash ? slash + 1 : f->source->file);
        trk_buf_printf(&r->out, ":%" PRIu32 ", the %s%s", f->source->begin, f->line_is,
                       f->source->openmp ? "" : " of ");
        if (!f->source->openmp)
            trk_buf_tame(&r->out, f->source->name);
        trk_buf_char(&r->out, ')');
    }
}

static void add_awaited_work(report *r, const trk_waits_finding *f, const char *first,
                             const char *further)
{
    for (const trk_waits_effect *e = f->effects;
         e < f->effects + TRK_EFFECTS && e->seconds > (e == f->effects ? 0 : f->seconds / 100);
         e++) {
        trk_buf_text(&r->out, e == f->effects ? first : further);
        add_region(r, trk_path_region(r->w, e->path));
        trk_buf_printf(&r->out, " (%.0f%%)", 100 * e->seconds / f->seconds);
    }
}

static void add_finding(report *r, const trk_waits_finding *f, size_t number)
{
    const trk_property *property = &r->w->properties.items[f->property];
    trk_buf *out = &r->out;

    trk_buf_printf(out, "\n%2zu. ", number);
    add_percent(r, 0, f->seconds);
    trk_buf_printf(out, "  %s (%s): ", property->title, property->name);
    add_amount(r, f);
    trk_buf_text(out, "\n    in     ");
    add_path_and_source(r, f);
    add_awaited_work(r, f, "\n    for    ", "\n           ");
    trk_buf_text(out, "\n    ranks  ");
    add_ranks(r, f);
    add_cause(r, f);
    trk_buf_text(out, "\n    worst  ");
    add_worst(r, f);
    add_view(r, f);
    trk_buf_printf(out, "\n    %s\n", f->advice);
}

static void add_effects(report *r, const trk_waits_finding *f)
{
    const char *label = "\n    causes ";

    for (const trk_waits_effect *e = f->effects;
         e < f->effects + TRK_EFFECTS && e->seconds > (e == f->effects ? 0 : f->seconds / 100);
         e++) {
        trk_buf_text(&r->out, label);
        add_duration(&r->out, e->seconds);
        trk_buf_printf(&r->out, " of %s in ", r->w->properties.items[e->property].title);
        add_path(r, e->path, LONGEST_PATH / 2);
        label = "\n           ";
    }
    if (f->indirect_seconds > f->seconds / 100) {
        trk_buf_text(&r->out, label);
        add_duration(&r->out, f->indirect_seconds);
        trk_buf_text(&r->out, " of further waits, for those that it holds up");
    }
}

static void add_root_cause(report *r, const trk_waits_finding *f, size_t number)
{
    trk_buf *out = &r->out;

    trk_buf_printf(out, "\n%2zu. ", number);
    add_percent(r, 0, f->seconds);
    trk_buf_text(out, "  ");
    add_path_and_source(r, f);
    trk_buf_text(out, " costs ");
    add_duration(out, f->seconds);
    trk_buf_text(out, " of waiting\n    ranks  ");
    add_ranks(r, f);
    add_effects(r, f);
    add_view(r, f);
    trk_buf_char(out, '\n');
    if (f->advice)
        trk_buf_printf(out, "    %s\n", f->advice);
}

static void add_count(trk_buf *out, uint32_t count, const char *one, const char *many)
{
    trk_buf_printf(out, "%" PRIu32 " %s, ", count, count == 1 ? one : many);
}

static void add_efficiency(trk_buf *out, const char *title, trk_efficiency e)
{
    trk_buf_printf(out, "%s %.0f%% = load balance %.0f%% x communication efficiency %.0f%%\n",
                   title, 100 * e.parallel, 100 * e.load_balance, 100 * e.communication);
}

static void add_efficiencies(report *r)
{
    if (r->summary.overall.parallel > 0)
        add_efficiency(&r->out, "Parallel efficiency", r->summary.overall);
    if (r->summary.hybrid) {
        add_efficiency(&r->out, "  of MPI", r->summary.mpi);
        add_efficiency(&r->out, "  of OpenMP", r->summary.openmp);
    }
    if (r->summary.offloads && r->summary.overall.parallel > 0)
        trk_buf_printf(&r->out, "  of offloading %.0f%%: the threads spend the rest in GPU calls\n",
                       100 * r->summary.offloading);
}

static void add_heading(report *r)
{
    const trk_waits *w = r->w;

    trk_buf_tame(&r->out, r->driver->pipeline.name);
    trk_buf_text(&r->out, ": ");
    if (report_ranks(r))
        add_count(&r->out, report_ranks(r), "rank", "ranks");
    else
        add_count(&r->out, w->defs->ranks->process_count, "process", "processes");
    add_count(&r->out, w->locations, "location", "locations");
    add_duration(&r->out, trk_waits_seconds(w, trk_waits_duration(w)));
    trk_buf_text(&r->out, "; 100% is ");
    add_duration(&r->out, r->summary.totals[0]);
    trk_buf_text(&r->out, trk_has_part(w)       ? " in the chosen part\n"
                          : w->gpus.has_streams ? " on all threads together\n"
                                                : " on all locations together\n");
    for (trk_warning warning = 0; warning < TRK_WARNING_COUNT; warning++)
        if (w->warnings[warning]) {
            trk_buf_text(&r->out, "warning: ");
            trk_waits_describe_warning(w, warning, &r->out);
            trk_buf_char(&r->out, '\n');
        }
}

static void add_tree(report *r)
{
    const trk_waits *w = r->w;
    uint32_t root = 0;

    trk_buf_text(&r->out, "\nWhere the time goes:\n");
    for (size_t i = 0; i < w->order.count; i++) {
        const trk_property *p = &w->properties.items[w->order.items[i]];
        double percent = trk_waits_percent(&r->summary, r->summary.totals[w->order.items[i]]);
        root = p->depth ? root : w->order.items[i];
        if (p->unit != TRK_UNIT_SECONDS || (!p->added && (percent <= r->summary.threshold || root)))
            continue;
        add_percent(r, 5, r->summary.totals[w->order.items[i]]);
        trk_buf_printf(&r->out, "  %-*.*s  %*s%s\n", BAR_WIDTH,
                       (int)(percent * BAR_WIDTH / 100 + 0.5), "####################",
                       2 * (int)p->depth, "", p->name);
    }
}

static void add_rest(report *r, const trk_ranking *list)
{
    if (list->count > list->shown.count)
        trk_buf_printf(&r->out, "\n%zu more above %g%%; --top %zu shows all.\n",
                       list->count - list->shown.count, r->summary.threshold, list->count);
}

typedef void finding_writer(report *r, const trk_waits_finding *f, size_t number);

static trk_status add_ranking(report *r, const char *title, const trk_ranking *list,
                              finding_writer *add, trk_error *err)
{
    if (list->count)
        trk_buf_printf(&r->out, "\n%s\n", title);
    for (size_t i = 0; i < list->shown.count; i++) {
        add(r, &list->shown.items[i], i + 1);
        TRK_TRY(report_flush(r, err));
    }
    add_rest(r, list);
    return TRK_OK;
}

static void add_line(report *r, const trk_waits_finding *f, size_t number)
{
    trk_waits_finding largest = *f;

    (void)number;
    largest.groups[1].count = 0;
    add_share(r, 7, trk_finding_percent(&r->summary, f));
    trk_buf_text(&r->out, "  ");
    add_path(r, f->path, LONGEST_PATH);
    trk_buf_printf(&r->out, ", most on rank%s ", f->groups[0].count > 1 ? "s" : "");
    add_ranks(r, &largest);
    trk_buf_char(&r->out, '\n');
}

static void add_critical(report *r, const trk_waits_finding *f, size_t number)
{
    (void)number;
    trk_buf_text(&r->out, "    ");
    add_duration(&r->out, f->seconds);
    trk_buf_text(&r->out, "  ");
    add_path(r, f->path, LONGEST_PATH);
    trk_buf_char(&r->out, '\n');
}

static void add_device(report *r, const trk_device_time *d)
{
    const double columns[] = { d->seconds[TRK_GPU_COMPUTE],       d->seconds[TRK_GPU_COPIES],
                               d->seconds[TRK_GPU_COMMUNICATION], d->idle,
                               d->seconds[TRK_GPU_IDLE_HOST],     d->seconds[TRK_GPU_IDLE_LATENCY],
                               d->seconds[TRK_GPU_IDLE_OTHER] };

    for (size_t i = 0; i < TRK_COUNT(columns); i++)
        add_share(r, 8, 100 * columns[i] / (d->busy + d->idle));
    if (d->name) {
        trk_buf_printf(&r->out, "  rank %" PRIu64 " ", d->rank);
        trk_buf_tame(&r->out, d->name);
    } else {
        trk_buf_printf(&r->out, "  all %zu", r->summary.devices.count);
    }
    trk_buf_char(&r->out, '\n');
}

/* Of many devices, the one that idles least and the one that idles most. */
static void add_devices(report *r)
{
    const trk_waits_summary *s = &r->summary;
    const trk_device_time *all = s->devices.items, *least = all, *most = all;

    trk_buf_text(&r->out, "\nGPUs, in percent of their own time:\n"
                          "  compute   copies    comm.     idle =   host +latency +  other\n");
    for (const trk_device_time *d = all; d < all + s->devices.count; d++) {
        least = d->idle < least->idle ? d : least;
        most = d->idle >= most->idle ? d : most;
    }
    for (const trk_device_time *d = all; d < all + s->devices.count; d++)
        if (s->devices.count <= MOST_DEVICES || d == least || d == most)
            add_device(r, d);
    if (s->devices.count > 1)
        add_device(r, &s->all_devices);
    if (trk_overlap(&s->all_devices) >= 0)
        trk_buf_printf(&r->out,
                       "Computing overlaps %.0f%% of the communication; comm. is the rest.\n",
                       100 * trk_overlap(&s->all_devices));
    trk_buf_printf(&r->out, "The critical path spends %.0f%% of the duration on GPUs.\n",
                   100 * s->critical_on_gpus / trk_waits_seconds(r->w, trk_waits_duration(r->w)));
}

static void add_lack_of_findings(report *r)
{
    const trk_waits_summary *s = &r->summary;

    if (s->findings.largest_left_out > 0)
        trk_buf_printf(&r->out,
                       "\nNo finding is above %g%% of the time. The largest has %.2g%%; "
                       "--threshold 0 shows it.\n",
                       s->threshold, trk_waits_percent(s, s->findings.largest_left_out));
    else if (s->totals[trk_waits_property(r->w, "unexplained")] > 0)
        trk_buf_printf(&r->out,
                       "\nNo pattern finds a wait in the %.3g%% of the time that MPI and "
                       "synchronization take.\n",
                       trk_waits_percent(s, s->totals[trk_waits_property(r->w, "unexplained")]));
    else
        trk_buf_printf(&r->out, "\nNo wait was found in MPI, OpenMP%s.\n",
                       s->devices.count ? ", POSIX threads or GPU calls" : " or POSIX threads");
}

trk_status report_text(report *r, trk_error *err)
{
    const trk_waits_summary *s = &r->summary;

    add_heading(r);
    add_efficiencies(r);
    TRK_TRY(
        add_ranking(r, "Causes, by the waiting that they cost:", &s->causes, add_root_cause, err));
    TRK_TRY(add_ranking(r, "Waits:", &s->findings, add_finding, err));
    if (!s->findings.count)
        add_lack_of_findings(r);
    if (s->devices.count)
        add_devices(r);
    TRK_TRY(
        add_ranking(r, "What the host does while a GPU waits for it, in percent of the GPUs' time:",
                    &s->idle_gpus, add_line, err));
    TRK_TRY(add_ranking(
        r, "Time in MPI and synchronization that no wait explains, such as moving data:",
        &s->unexplained, add_line, err));
    TRK_TRY(add_ranking(r, "On the critical path, above the time of the average location:",
                        &s->critical, add_critical, err));
    add_tree(r);
    return TRK_OK;
}

static void begin_warning(report *r, const trk_waits_finding *f)
{
    trk_buf_tame(&r->out, f->source ? f->source->file : r->driver->pipeline.name);
    if (f->source)
        trk_buf_printf(&r->out, ":%" PRIu32, f->source->begin);
    trk_buf_text(&r->out, ": warning: ");
}

trk_status report_gcc(report *r, trk_error *err)
{
    for (size_t i = 0; i < r->summary.causes.shown.count; i++) {
        const trk_waits_finding *f = &r->summary.causes.shown.items[i];
        begin_warning(r, f);
        add_path(r, f->path, LONGEST_PATH);
        trk_buf_text(&r->out, " costs ");
        add_percent(r, 0, f->seconds);
        trk_buf_text(&r->out, " of the time in waits; ranks ");
        add_ranks(r, f);
        trk_buf_printf(&r->out, ". %s%s[delay]\n", f->advice ? f->advice : "",
                       f->advice ? " " : "");
        TRK_TRY(report_flush(r, err));
    }
    for (size_t i = 0; i < r->summary.findings.shown.count; i++) {
        const trk_waits_finding *f = &r->summary.findings.shown.items[i];
        const trk_property *property = &r->w->properties.items[f->property];
        begin_warning(r, f);
        trk_buf_printf(&r->out, "%s takes ", property->title);
        add_percent(r, 0, f->seconds);
        trk_buf_text(&r->out, " of the time in ");
        add_path(r, f->path, LONGEST_PATH);
        add_awaited_work(r, f, ", for ", ", ");
        trk_buf_text(&r->out, "; ranks ");
        add_ranks(r, f);
        add_cause(r, f);
        trk_buf_text(&r->out, "; worst ");
        add_worst(r, f);
        trk_buf_printf(&r->out, ". %s [%s]\n", f->advice, property->name);
        TRK_TRY(report_flush(r, err));
    }
    return TRK_OK;
}
