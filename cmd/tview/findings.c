/* The findings of tanalyze, each with its worst moment. */
#include <inttypes.h>

#include "cmd/tview/site.h"
#include "lib/model/ranks.h"

static void add_path(trk_json *json, const trk_waits *w, uint32_t path)
{
    if (trk_path_parent(w, path) != TRK_NONE)
        add_path(json, w, trk_path_parent(w, path));
    trk_json_text(json, NULL, trk_path_region(w, path)->name);
}

static void add_location(trk_json *json, const trk_scene *scene, uint32_t location)
{
    const trk_ranks *ranks = scene->defs->ranks;

    trk_json_open(json, NULL, '{');
    trk_json_textf(json, "id", "%" PRIu64, trk_location_id(scene->defs, location));
    trk_json_text(json, "label", scene->labels[location]);
    trk_json_index(json, "rank", ranks->processes[ranks->process_of[location]].rank);
    trk_json_close(json, '}');
}

/* The location that waits comes first. */
static void add_worst(trk_json *json, const trk_scene *scene, const trk_worst *worst)
{
    trk_viewport around = trk_scene_window(scene, worst->from, worst->to);
    trk_viewport call = trk_scene_window(scene, worst->enter, worst->leave);

    trk_json_open(json, "worst", '{');
    TVIEW_NUMBERS(json, { "start", around.from }, { "end", around.to }, { "amount", worst->amount },
                  { "time", call.from + trk_excess(call.to, call.from) / 2 });
    trk_json_open(json, "locations", '[');
    add_location(json, scene, worst->location);
    if (worst->cause != TRK_NONE && worst->cause != worst->location)
        add_location(json, scene, worst->cause);
    trk_json_close(json, ']');
    trk_json_close(json, '}');
}

static void add_ranking(trk_json *json, const tview_site *site, const char *title,
                        const trk_ranking *list)
{
    const trk_waits *w = site->analysis->w;

    trk_json_open(json, NULL, '{');
    trk_json_text(json, "title", title);
    trk_json_u64(json, "count", list->count);
    trk_json_open(json, "findings", '[');
    for (size_t i = 0; i < list->shown.count; i++) {
        const trk_waits_finding *f = &list->shown.items[i];
        trk_json_open(json, NULL, '{');
        trk_json_text(json, "property",
                      list == &site->analysis->causes ? NULL
                                                      : w->properties.items[f->property].title);
        trk_json_double(json, "seconds", f->seconds);
        trk_json_double(json, "percent", trk_finding_percent(site->analysis, f));
        trk_json_text(json, "ranks", f->ranks);
        trk_json_text(json, "advice", f->advice);
        trk_json_open(json, "path", '[');
        add_path(json, w, f->path);
        trk_json_close(json, ']');
        if (f->moment)
            add_worst(json, &site->scene, &f->worst);
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    trk_json_close(json, '}');
}

trk_status tview_answer_findings(tview_site *site, const tview_question *q, trk_json *json,
                                 trk_error *err)
{
    const trk_waits_summary *s = site->analysis;

    (void)q, (void)err;
    trk_json_open(json, NULL, '{');
    trk_json_open(json, "rankings", '[');
    add_ranking(json, site, "Causes", &s->causes);
    add_ranking(json, site, "Waits", &s->findings);
    add_ranking(json, site, "Idle GPUs", &s->idle_gpus);
    add_ranking(json, site, "Unexplained", &s->unexplained);
    trk_json_close(json, ']');
    trk_json_open(json, "warnings", '[');
    for (trk_warning warning = 0; warning < TRK_WARNING_COUNT; warning++) {
        trk_buf text = { 0 };
        if (!s->w->warnings[warning])
            continue;
        trk_waits_describe_warning(s->w, warning, &text);
        tview_add_text(json, NULL, &text);
    }
    trk_json_close(json, ']');
    trk_json_close(json, '}');
    return TRK_OK;
}
