/* The reports that people read: the default one, and warnings for an editor. */
#include <inttypes.h>

#include "cmd/tanalyze/report.h"
#include "lib/base/utf8.h"
#include "lib/model/ranks.h"

enum { ROOM_FOR_RANKS = 28, LONGEST_PATH = 72, IMBALANCES_SHOWN = 3, BAR_WIDTH = 20 };

static void add_percent(report *r, int width, double seconds)
{
    double percent = trk_waits_percent(&r->summary, seconds);

    if (percent > 0 && percent < 0.05)
        trk_buf_printf(&r->out, "%*s%%", width, "<0.1");
    else
        trk_buf_printf(&r->out, "%*.1f%%", width, percent);
}

static void add_duration(trk_buf *out, double seconds)
{
    static const char *const units[] = { "s", "ms", "us", "ns" };
    size_t unit = 0;

    for (; seconds < 0.9995 && unit + 1 < TRK_COUNT(units); unit++)
        seconds *= 1000;
    trk_buf_printf(out, "%.*f%s", seconds < 9.995 ? 2 : seconds < 99.95, seconds, units[unit]);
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
    trk_buf_tame(&r->out, name);
}

/* Outside OpenMP, a master goes by its rank alone. */
static void add_location(report *r, const trk_waits_finding *f, uint32_t location)
{
    const trk_ranks *ranks = r->w->defs->ranks;

    trk_buf_printf(&r->out, "rank %" PRIu64, r->w->rank[location]);
    if (ranks->thread_of[location] || trk_path_region(r->w, f->path)->openmp)
        trk_buf_printf(&r->out, " thread %" PRIu32, ranks->thread_of[location]);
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

static void add_worst(report *r, const trk_waits_finding *f)
{
    add_duration(&r->out, trk_waits_seconds(r->w, f->worst.amount));
    trk_buf_text(&r->out, " on ");
    add_location(r, f, f->worst.location);
    trk_buf_printf(&r->out, ": tfilter --time %s", f->window);
}

static void add_path_and_source(report *r, const trk_waits_finding *f)
{
    add_path(r, f->path, LONGEST_PATH);
    if (f->source) {
        const char *slash = strrchr(f->source->file, '/');
        trk_buf_text(&r->out, "  (");
        trk_buf_tame(&r->out, slash ? slash + 1 : f->source->file);
        trk_buf_printf(&r->out, ":%" PRIu32 ")", f->source->begin);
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
    trk_buf_text(out, "\n    ranks  ");
    add_ranks(r, f);
    add_cause(r, f);
    trk_buf_text(out, "\n    worst  ");
    add_worst(r, f);
    trk_buf_printf(out, "\n    %s\n", f->advice);
}

static void add_heading(report *r)
{
    const trk_waits *w = r->w;
    uint32_t ranks = w->defs->ranks->process_count;

    trk_buf_tame(&r->out, r->driver->pipeline.name);
    trk_buf_printf(&r->out, ": %" PRIu32 " rank%s, %" PRIu32 " location%s, ", ranks,
                   ranks == 1 ? "" : "s", w->locations, w->locations == 1 ? "" : "s");
    add_duration(&r->out, trk_waits_seconds(r->w, w->last - w->start));
    trk_buf_text(&r->out, "; 100% is ");
    add_duration(&r->out, r->summary.totals[0]);
    trk_buf_text(&r->out, " on all locations together\n");
    for (size_t i = 0; i < TRK_DOUBT_COUNT; i++)
        if (w->doubts[i])
            trk_buf_printf(&r->out, "warning: %s: %" PRIu64 "\n", trk_doubt_texts[i].meaning,
                           w->doubts[i]);
}

static void add_tree(report *r)
{
    const trk_waits *w = r->w;

    trk_buf_char(&r->out, '\n');
    for (size_t i = 0; i < w->order.count; i++) {
        const trk_property *p = &w->properties.items[w->order.items[i]];
        double percent = trk_waits_percent(&r->summary, r->summary.totals[w->order.items[i]]);
        bool repeats = strncmp(p->name, "imbalance_", 10) == 0;
        if (p->unit != TRK_UNIT_SECONDS ||
            (!p->added && (percent <= r->summary.threshold || repeats)))
            continue;
        add_percent(r, 5, r->summary.totals[w->order.items[i]]);
        trk_buf_printf(&r->out, "  %-*.*s  %*s%s\n", BAR_WIDTH,
                       (int)(TRK_MIN(percent, 100) * BAR_WIDTH / 100 + 0.5), "####################",
                       2 * (int)p->depth, "", p->name);
    }
}

static void add_imbalances(report *r)
{
    size_t count = TRK_MIN(r->summary.imbalances.shown.count, IMBALANCES_SHOWN);

    if (count)
        trk_buf_text(&r->out, "\nComputation above the average, a likely cause of waits:\n");
    for (size_t i = 0; i < count; i++) {
        trk_waits_finding f = r->summary.imbalances.shown.items[i];
        f.groups[1].count = 0;
        add_percent(r, 7, f.seconds);
        trk_buf_text(&r->out, "  ");
        add_path_and_source(r, &f);
        trk_buf_printf(&r->out, ", most on rank%s ", f.groups[0].count > 1 ? "s" : "");
        add_ranks(r, &f);
        trk_buf_char(&r->out, '\n');
    }
}

trk_status report_text(report *r, trk_error *err)
{
    const trk_ranking *list = &r->summary.findings;

    add_heading(r);
    add_tree(r);
    for (size_t i = 0; i < list->shown.count; i++) {
        add_finding(r, &list->shown.items[i], i + 1);
        TRK_TRY(report_flush(r, err));
    }
    if (list->count == 0 && list->largest_left_out > 0)
        trk_buf_printf(&r->out,
                       "\nNo finding is above %g%% of the time. The largest has %.2g%%; "
                       "--threshold 0 shows it.\n",
                       r->summary.threshold,
                       trk_waits_percent(&r->summary, list->largest_left_out));
    else if (list->count == 0)
        trk_buf_text(&r->out, "\nNo wait was found.\n");
    if (list->count > list->shown.count)
        trk_buf_printf(&r->out, "\n%zu more above %g%%; --top %zu shows all.\n",
                       list->count - list->shown.count, r->summary.threshold, list->count);
    add_imbalances(r);
    return TRK_OK;
}

trk_status report_gcc(report *r, trk_error *err)
{
    for (size_t i = 0; i < r->summary.findings.shown.count; i++) {
        const trk_waits_finding *f = &r->summary.findings.shown.items[i];
        const trk_property *property = &r->w->properties.items[f->property];
        trk_buf_tame(&r->out, f->source ? f->source->file : r->driver->pipeline.name);
        if (f->source)
            trk_buf_printf(&r->out, ":%" PRIu32, f->source->begin);
        trk_buf_printf(&r->out, ": warning: %s takes ", property->title);
        add_percent(r, 0, f->seconds);
        trk_buf_text(&r->out, " of the time in ");
        add_path(r, f->path, LONGEST_PATH);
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
