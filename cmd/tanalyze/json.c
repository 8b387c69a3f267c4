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
    if (trk_is_stream(&w->gpus, location))
        trk_json_text(json, "stream", trk_name_or_empty(w->defs, TRK_LOCATIONS, location));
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

static double since_start(const trk_waits *w, uint64_t time)
{
    return trk_waits_seconds(w, trk_excess(time, w->start));
}

static void add_times(trk_json *json, const trk_waits *w, uint64_t from, uint64_t to)
{
    trk_json_double(json, "from_s", since_start(w, from));
    trk_json_double(json, "to_s", since_start(w, to));
}

static void add_worst(const report *r, trk_json *json, const trk_waits_finding *f)
{
    const trk_waits *w = r->w;
    const trk_worst *worst = &f->worst;
    trk_buf command = { 0 };

    open_location(json, "worst", w, worst->location, trk_waits_seconds(w, worst->amount));
    add_times(json, w, worst->enter, worst->leave);
    trk_json_text(json, "window", f->window);
    report_add_command(r, f, &command);
    trk_json_text(json, "command", trk_buf_string(&command));
    if (worst->cause == TRK_NONE) {
        trk_json_text(json, "partner", NULL);
    } else {
        open_location(json, "partner", w, worst->cause,
                      trk_waits_seconds(w, worst->cause_leave - worst->cause_enter));
        add_times(json, w, worst->cause_enter, worst->cause_leave);
        trk_json_close(json, '}');
    }
    trk_json_close(json, '}');
    json->out->failed |= command.failed;
    trk_buf_free(&command);
}

static void add_effects(trk_json *json, const trk_waits *w, const trk_waits_finding *f)
{
    trk_json_open(json, "effects", '[');
    for (const trk_waits_effect *e = f->effects; e < f->effects + TRK_EFFECTS && e->seconds > 0;
         e++) {
        trk_json_open(json, NULL, '{');
        trk_json_text(json, "property", property_name(w, e->property));
        trk_json_index(json, "call_path_id", e->path);
        trk_json_double(json, "time_s", e->seconds);
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    trk_json_double(json, "indirect_s", f->indirect_seconds);
}

static void add_awaited_work(trk_json *json, const trk_waits *w, const trk_waits_finding *f)
{
    trk_json_open(json, "work", '[');
    for (const trk_waits_effect *e = f->effects; e < f->effects + TRK_EFFECTS && e->seconds > 0;
         e++) {
        trk_json_open(json, NULL, '{');
        trk_json_text(json, "name", trk_path_region(w, e->path)->name);
        trk_json_index(json, "call_path_id", e->path);
        trk_json_double(json, "time_s", e->seconds);
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
}

static void add_finding(const report *r, trk_json *json, const trk_waits_finding *f)
{
    const trk_waits *w = r->w;

    trk_json_open(json, NULL, '{');
    trk_json_text(json, "property", property_name(w, f->property));
    trk_json_text(json, "mostly", property_name(w, f->detail));
    trk_json_double(json, "time_s", f->seconds);
    trk_json_double(json, "percent", trk_finding_percent(&r->summary, f));
    trk_json_open(json, "call_path", '[');
    add_names(json, w, f->path);
    trk_json_close(json, ']');
    trk_json_index(json, "call_path_id", f->path);
    add_source(json, f->source);
    trk_json_text(json, "line_of", f->source ? f->source->name : NULL);
    trk_json_text(json, "line_is", f->line_is);
    trk_json_text(json, "ranks", f->ranks);
    trk_json_u64(json, "worst_rank", w->rank[f->most]);
    trk_json_open(json, "rank_groups", '[');
    for (const trk_rank_group *g = f->groups; g < f->groups + TRK_RANK_GROUPS && g->count; g++) {
        trk_json_open(json, NULL, '{');
        trk_json_text(json, "ranks", g->list);
        trk_json_u64(json, "count", g->count);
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
    if (w->properties.items[f->property].delay == TRK_DELAY_GPU)
        add_awaited_work(json, w, f);
    if (f->moment) {
        trk_buf command = { 0 };
        report_add_view(r, f, &command);
        trk_json_text(json, "view", trk_buf_string(&command));
        json->out->failed |= command.failed;
        trk_buf_free(&command);
    }
    if (f->window)
        add_worst(r, json, f);
    else if (f->property == trk_waits_property(w, "delay"))
        add_effects(json, w, f);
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

/* Leaves the object open. */
static void open_efficiency(trk_json *json, const char *key, trk_efficiency e)
{
    trk_json_open(json, key, '{');
    trk_json_double(json, "parallel", e.parallel);
    trk_json_double(json, "load_balance", e.load_balance);
    trk_json_double(json, "communication", e.communication);
}

static void add_efficiencies(const trk_waits_summary *s, trk_json *json)
{
    open_efficiency(json, "efficiency", s->overall);
    if (s->hybrid) {
        open_efficiency(json, "mpi", s->mpi);
        trk_json_close(json, '}');
        open_efficiency(json, "openmp", s->openmp);
        trk_json_close(json, '}');
    }
    if (s->offloads)
        trk_json_double(json, "offloading", s->offloading);
    trk_json_close(json, '}');
}

static void add_device_time(trk_json *json, const trk_device_time *d)
{
    static const char *const keys[TRK_GPU_PROPERTY_COUNT] = {
        [TRK_GPU_COMPUTE] = "compute_s",
        [TRK_GPU_OVERLAP] = "overlap_s",
        [TRK_GPU_COMMUNICATION] = "communication_s",
        [TRK_GPU_COPIES] = "copy_s",
        [TRK_GPU_IDLE_HOST] = "idle_host_s",
        [TRK_GPU_IDLE_LATENCY] = "idle_latency_s",
        [TRK_GPU_IDLE_OTHER] = "idle_other_s",
    };

    trk_json_double(json, "busy_s", d->busy);
    trk_json_double(json, "idle_s", d->idle);
    for (size_t i = TRK_GPU_COMPUTE; i < TRK_GPU_PROPERTY_COUNT; i++)
        trk_json_double(json, keys[i], d->seconds[i]);
}

static void add_gpus(const report *r, trk_json *json)
{
    const trk_waits_summary *s = &r->summary;

    trk_json_open(json, "gpus", '{');
    add_device_time(json, &s->all_devices);
    trk_json_double(json, "critical_path_s", s->critical_on_gpus);
    trk_json_open(json, "devices", '[');
    for (size_t i = 0; i < s->devices.count; i++) {
        trk_json_open(json, NULL, '{');
        trk_json_u64(json, "rank", s->devices.items[i].rank);
        trk_json_text(json, "name", s->devices.items[i].name);
        add_device_time(json, &s->devices.items[i]);
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    add_ranking(r, json, "waiting_for_host", &s->idle_gpus);
    trk_json_close(json, '}');
}

static trk_status add_critical_path(report *r, trk_json *json, trk_error *err)
{
    trk_waits *w = r->w;

    trk_json_open(json, "critical_path", '[');
    for (uint64_t i = w->segment_count; i-- > 0;) {
        const trk_segment *segment = trk_spill_at(&w->segments, i);
        trk_json_open(json, NULL, '{');
        trk_json_u64(json, "location", trk_location_id(w->defs, segment->location));
        trk_json_u64(json, "rank", w->rank[segment->location]);
        trk_json_index(json, "thread", w->defs->ranks->thread_of[segment->location]);
        add_times(json, w, segment->from, segment->to);
        trk_json_close(json, '}');
        TRK_TRY(trk_spill_check(&w->spill, err));
        TRK_TRY(report_flush(r, err));
    }
    trk_json_close(json, ']');
    return TRK_OK;
}

void report_add_json_summary(report *r, trk_json *json)
{
    const trk_waits *w = r->w;

    trk_json_text(json, "trace", r->driver->pipeline.name);
    trk_json_u64(json, "ranks", report_ranks(r));
    trk_json_u64(json, "processes", w->defs->ranks->process_count);
    trk_json_u64(json, "locations", w->locations);
    trk_json_double(json, "duration_s", trk_waits_seconds(w, trk_waits_duration(w)));
    trk_json_open(json, "warnings", '{');
    for (size_t i = 0; i < TRK_WARNING_COUNT; i++)
        trk_json_u64(json, trk_warning_texts[i].name, w->warnings[i]);
    trk_json_close(json, '}');
    add_efficiencies(&r->summary, json);
    add_ranking(r, json, "causes", &r->summary.causes);
    add_ranking(r, json, "findings", &r->summary.findings);
    add_ranking(r, json, "unexplained", &r->summary.unexplained);
    add_ranking(r, json, "critical_imbalances", &r->summary.critical);
    add_ranking(r, json, "imbalances", &r->summary.imbalances);
    if (r->summary.devices.count)
        add_gpus(r, json);
    add_properties(r, json);
    add_call_paths(r, json);
}

trk_status report_json(report *r, trk_error *err)
{
    trk_json json = { .out = &r->out, .line_levels = 2 };

    trk_json_open(&json, NULL, '{');
    report_add_json_summary(r, &json);
    TRK_TRY(add_critical_path(r, &json, err));
    trk_json_close(&json, '}');
    trk_buf_char(&r->out, '\n');
    return report_flush(r, err);
}
