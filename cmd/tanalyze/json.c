/* Totals by property and by call path, and the findings. */
#include "cmd/tanalyze/report.h"
#include "lib/model/ranks.h"

static void add_source(trk_json *json, const trk_waits_region *region)
{
    bool known = region && region->file && *region->file && region->begin;

    trk_json_text(json, "file", known ? region->file : NULL);
    trk_json_index(json, "line", known ? region->begin : TRK_NONE);
}

/* Leaves the object open. */
static void open_location(trk_json *json, const char *key, const trk_waits *w, uint32_t location,
                          double seconds)
{
    trk_json_open(json, key, '{');
    trk_json_u64(json, "rank", w->rank[location]);
    trk_json_index(json, "thread", w->defs->ranks->thread_of[location]);
    trk_json_double(json, "time_s", seconds);
}

static const char *property_name(const trk_waits *w, uint32_t property)
{
    return property == TRK_NONE ? NULL : w->properties.items[property].name;
}

static void add_names(trk_json *json, const trk_waits *w, uint32_t path)
{
    if (trk_path_parent(w, path) != TRK_NONE)
        add_names(json, w, trk_path_parent(w, path));
    trk_json_text(json, NULL, trk_path_region(w, path)->name);
}

static void add_finding(const report *r, trk_json *json, const trk_waits_finding *f)
{
    const trk_waits *w = r->w;

    trk_json_open(json, NULL, '{');
    trk_json_text(json, "property", property_name(w, f->property));
    trk_json_text(json, "mostly", property_name(w, f->detail));
    trk_json_double(json, "time_s", f->seconds);
    trk_json_double(json, "percent", trk_waits_percent(&r->summary, f->seconds));
    trk_json_open(json, "call_path", '[');
    add_names(json, w, f->path);
    trk_json_close(json, ']');
    trk_json_index(json, "call_path_id", f->path);
    add_source(json, f->source);
    trk_json_text(json, "ranks", f->ranks);
    trk_json_open(json, "rank_groups", '[');
    for (const trk_rank_group *g = f->groups; g < f->groups + TRK_RANK_GROUPS && g->count; g++) {
        trk_json_open(json, NULL, '{');
        trk_json_text(json, "ranks", g->list);
        trk_json_double(json, "mean_s", g->mean);
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    if (f->cause == TRK_NONE) {
        trk_json_text(json, "waited_for", NULL);
    } else {
        open_location(json, "waited_for", w, f->cause, f->cause_seconds);
        trk_json_close(json, '}');
    }
    open_location(json, "worst", w, f->worst.location, trk_waits_seconds(w, f->worst.amount));
    trk_json_text(json, "window", f->window);
    trk_json_close(json, '}');
    trk_json_text(json, "advice", f->advice);
    trk_json_close(json, '}');
}

static void add_ranking(const report *r, trk_json *json, const char *key, const trk_ranking *list)
{
    trk_json_open(json, key, '[');
    for (size_t i = 0; i < list->shown.count; i++)
        add_finding(r, json, &list->shown.items[i]);
    trk_json_close(json, ']');
}

static void add_properties(const report *r, trk_json *json)
{
    trk_json_open(json, "properties", '{');
    for (size_t i = 0; i < r->w->order.count; i++) {
        const trk_property *p = &r->w->properties.items[r->w->order.items[i]];
        trk_json_open(json, p->name, '{');
        trk_json_text(json, "title", p->title);
        trk_json_text(json, "parent", property_name(r->w, p->parent));
        trk_json_text(json, "unit",
                      p->unit == TRK_UNIT_SECONDS ? "s"
                      : p->unit == TRK_UNIT_BYTES ? "bytes"
                                                  : "count");
        trk_json_double(json, "total", r->summary.totals[r->w->order.items[i]]);
        trk_json_close(json, '}');
    }
    trk_json_close(json, '}');
}

static void add_call_paths(report *r, trk_json *json)
{
    const trk_waits *w = r->w;

    trk_json_open(json, "call_paths", '[');
    for (uint32_t path = 0; path < w->paths.count; path++) {
        trk_json_open(json, NULL, '{');
        trk_json_index(json, "id", path);
        trk_json_index(json, "parent", trk_path_parent(w, path));
        trk_json_text(json, "region", trk_path_region(w, path)->name);
        add_source(json, trk_path_region(w, path));
        trk_json_open(json, "totals", '{');
        for (size_t i = 0; i < w->order.count; i++)
            if (trk_row_load(&r->summary.row, w->order.items[i], path))
                trk_json_double(json, property_name(w, w->order.items[i]), r->summary.row.sum);
        trk_json_close(json, '}');
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
}

void report_add_json_summary(report *r, trk_json *json)
{
    const trk_waits *w = r->w;

    trk_json_text(json, "trace", r->driver->pipeline.name);
    trk_json_u64(json, "processes", w->defs->ranks->process_count);
    trk_json_u64(json, "locations", w->locations);
    trk_json_double(json, "duration_s", trk_waits_seconds(w, w->last - w->start));
    trk_json_open(json, "warnings", '{');
    for (size_t i = 0; i < TRK_DOUBT_COUNT; i++)
        trk_json_u64(json, trk_doubt_texts[i].name, w->doubts[i]);
    trk_json_close(json, '}');
    add_ranking(r, json, "findings", &r->summary.findings);
    add_ranking(r, json, "imbalances", &r->summary.imbalances);
    add_properties(r, json);
    add_call_paths(r, json);
}

trk_status report_json(report *r, trk_error *err)
{
    trk_json json = { .out = &r->out, .line_levels = 2 };

    trk_json_open(&json, NULL, '{');
    report_add_json_summary(r, &json);
    trk_json_close(&json, '}');
    trk_buf_char(&r->out, '\n');
    return report_flush(r, err);
}
