/* Totals by property and by call path, and the findings. */
#include <inttypes.h>

#include "cmd/tanalyze/report.h"
#include "lib/base/json.h"
#include "lib/model/ranks.h"

static void add_text(trk_buf *out, const char *before, const char *text)
{
    trk_buf_text(out, before);
    trk_json_string(out, text);
}

static void add_number(trk_buf *out, const char *before, double value)
{
    trk_buf_text(out, before);
    trk_json_double(out, value);
}

static void add_index(trk_buf *out, const char *before, uint32_t index)
{
    trk_buf_text(out, before);
    if (index == TRK_NONE)
        trk_buf_text(out, "null");
    else
        trk_buf_u64(out, index);
}

static void add_source(trk_buf *out, const trk_waits_region *region)
{
    bool known = region && region->file && *region->file && region->begin;

    add_text(out, ", \"file\": ", known ? region->file : NULL);
    add_index(out, ", \"line\": ", known ? region->begin : TRK_NONE);
}

static void add_location(report *r, const char *before, uint32_t location, double seconds)
{
    add_index(&r->out, before, r->w->rank[location]);
    add_index(&r->out, ", \"thread\": ", r->w->defs->ranks->thread_of[location]);
    add_number(&r->out, ", \"time_s\": ", seconds);
}

static const char *property_name(const report *r, uint32_t property)
{
    return property == TRK_NONE ? NULL : r->w->properties.items[property].name;
}

static void add_finding(report *r, const finding *f)
{
    trk_buf *out = &r->out;

    add_text(out, "{\"property\": ", property_name(r, f->property));
    add_text(out, ", \"mostly\": ", property_name(r, f->detail));
    add_number(out, ", \"time_s\": ", f->seconds);
    add_number(out, ", \"percent\": ", report_percent(r, f->seconds));
    trk_buf_text(out, ", \"call_path\": [");
    trk_waits_spell_path(r->w, f->path, ", ", trk_json_string, out);
    add_index(out, "], \"call_path_id\": ", f->path);
    add_source(out, f->source);
    add_text(out, ", \"ranks\": ", f->ranks);
    trk_buf_text(out, ", \"rank_groups\": [");
    for (const rank_group *g = f->groups; g < f->groups + RANK_GROUPS && g->count; g++) {
        add_text(out, g > f->groups ? ", {\"ranks\": " : "{\"ranks\": ", g->list);
        add_number(out, ", \"mean_s\": ", g->mean);
        trk_buf_char(out, '}');
    }
    trk_buf_text(out, "], \"waited_for\": ");
    if (f->cause != TRK_NONE)
        add_location(r, "{\"rank\": ", f->cause, f->cause_seconds);
    trk_buf_text(out, f->cause != TRK_NONE ? "}" : "null");
    add_location(r, ", \"worst\": {\"rank\": ", f->worst.location,
                 report_seconds(r, f->worst.amount));
    add_text(out, ", \"window\": ", f->window);
    add_text(out, "}, \"advice\": ", f->advice);
    trk_buf_char(out, '}');
}

static void add_ranking(report *r, const char *name, const ranking *list)
{
    trk_buf_printf(&r->out, ",\n  \"%s\": [", name);
    for (size_t i = 0; i < list->shown.count; i++) {
        trk_buf_text(&r->out, i ? ",\n    " : "\n    ");
        add_finding(r, &list->shown.items[i]);
    }
    trk_buf_text(&r->out, "\n  ]");
}

static void add_properties(report *r)
{
    trk_buf_text(&r->out, ",\n  \"properties\": {");
    for (size_t i = 0; i < r->w->order.count; i++) {
        const trk_property *p = &r->w->properties.items[r->w->order.items[i]];
        add_text(&r->out, i ? ",\n    " : "\n    ", p->name);
        add_text(&r->out, ": {\"title\": ", p->title);
        add_text(&r->out, ", \"parent\": ", property_name(r, p->parent));
        add_text(&r->out, ", \"unit\": ", report_unit(p));
        add_number(&r->out, ", \"total\": ", r->totals[r->w->order.items[i]]);
        trk_buf_char(&r->out, '}');
    }
    trk_buf_text(&r->out, "\n  }");
}

static void add_call_paths(report *r)
{
    const trk_waits *w = r->w;

    trk_buf_text(&r->out, ",\n  \"call_paths\": [");
    for (uint32_t path = 0; path < w->paths.count; path++) {
        const char *before = "";
        add_index(&r->out, path ? ",\n    {\"id\": " : "\n    {\"id\": ", path);
        add_index(&r->out, ", \"parent\": ", w->paths.items[path].parent);
        add_text(&r->out, ", \"region\": ", trk_path_region(w, path)->name);
        add_source(&r->out, trk_path_region(w, path));
        trk_buf_text(&r->out, ", \"totals\": {");
        for (size_t i = 0; i < w->order.count; i++)
            if (trk_row_load(&r->row, w, w->order.items[i], path)) {
                add_text(&r->out, before, property_name(r, w->order.items[i]));
                add_number(&r->out, ": ", r->row.sum);
                before = ", ";
            }
        trk_buf_text(&r->out, "}}");
    }
    trk_buf_text(&r->out, "\n  ]");
}

void report_add_json_summary(report *r)
{
    const trk_waits *w = r->w;

    add_text(&r->out, "\n  \"trace\": ", r->name);
    add_index(&r->out, ",\n  \"processes\": ", w->defs->ranks->process_count);
    add_index(&r->out, ",\n  \"locations\": ", w->locations);
    add_number(&r->out, ",\n  \"duration_s\": ", report_seconds(r, w->last - w->start));
    trk_buf_text(&r->out, ",\n  \"warnings\": {");
    for (size_t i = 0; i < TRK_DOUBT_COUNT; i++)
        trk_buf_printf(&r->out, "%s\n    \"%s\": %" PRIu64, i ? "," : "", trk_doubt_texts[i].name,
                       w->doubts[i]);
    trk_buf_text(&r->out, "\n  }");
    add_ranking(r, "findings", &r->findings);
    add_ranking(r, "imbalances", &r->imbalances);
    add_properties(r);
    add_call_paths(r);
}

trk_status report_json(report *r, trk_error *err)
{
    trk_buf_char(&r->out, '{');
    report_add_json_summary(r);
    trk_buf_text(&r->out, "\n}\n");
    return report_flush(r, err);
}
