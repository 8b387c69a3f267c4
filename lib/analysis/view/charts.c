/* Which counters the chart of a track shows, and how. */
#include "lib/analysis/view/scene.h"
#include "lib/model/ranks.h"

/* The numbers of a track's counters. NULL if memory runs out. */
static uint32_t *find_counters(trk_scene *scene, trk_viewport part, trk_scene_track track,
                               size_t *count)
{
    const uint32_t *process_of = scene->defs->ranks->process_of;
    const bool *shown = trk_scene_shown(scene, part);
    bool *hidden = trk_arena_alloc(&scene->arena, scene->defs->ranks->process_count);
    uint32_t *found = trk_arena_alloc(&scene->arena, scene->facts->counter_count * sizeof *found);

    if (!shown || !hidden || !found)
        return NULL;
    for (uint32_t location = 0; location < scene->location_count; location++)
        hidden[process_of[location]] |= trk_scene_has_calls(scene, location);
    for (uint32_t i = 0; i < part.rows; i++)
        hidden[scene->rows[part.row + i].process] = false;
    *count = 0;
    for (uint32_t i = 0; i < scene->facts->counter_count; i++) {
        uint32_t location = scene->facts->counters[i].location;
        if (scene->name_of_counter[i] == track.name &&
            (trk_scene_has_calls(scene, location) ? shown[location]
                                                  : !hidden[process_of[location]]))
            found[(*count)++] = i;
    }
    return found;
}

bool trk_scene_track_locations(trk_scene *scene, trk_viewport part, trk_scene_track track,
                               bool *flags)
{
    size_t count = 0;
    const uint32_t *found = find_counters(scene, part, track, &count);

    for (size_t i = 0; i < count; i++)
        flags[scene->facts->counters[found[i]].location] = true;
    return found;
}

trk_status trk_scene_chart(trk_scene *scene, trk_viewport part, trk_scene_track track,
                           trk_chart *chart, trk_error *err)
{
    trk_view_trend trends = 0;

    *chart = (trk_chart){ 0 };

    const uint32_t *found = find_counters(scene, part, track, &chart->total);
    if (!found)
        return trk_fail_memory(err);
    chart->lines = TRK_MIN(chart->total, TRK_CHART_LINES);
    chart->accumulates = chart->lines > 0;
    for (size_t line = 0; line < chart->lines; line++) {
        uint32_t counter = chart->counters[line] = found[line * chart->total / chart->lines];
        chart->accumulates &= scene->facts->counters[counter].accumulates;
        TRK_TRY(trk_view_add_trend(scene->view, counter, &trends, err));
    }
    /* A "total" that falls or never grows is a gauge, whatever the trace declares. */
    chart->rate =
        chart->accumulates && (track.reading == TRK_READ_AS_FITS ? trends == TRK_VIEW_GROWS
                                                                 : track.reading == TRK_READ_RATE);
    return TRK_OK;
}

trk_status trk_scene_ranges(trk_scene *scene, const trk_chart *chart, trk_bins bins,
                            trk_view_range **ranges, trk_error *err)
{
    if (!(*ranges = trk_arena_alloc(&scene->arena, chart->lines * bins.count * sizeof **ranges)))
        return trk_fail_memory(err);
    for (size_t line = 0; line < chart->lines; line++)
        TRK_TRY(trk_view_track(scene->view, bins,
                               (trk_view_series){ chart->counters[line], chart->rate },
                               *ranges + line * bins.count, err));
    return TRK_OK;
}

void trk_scene_unit(const trk_scene *scene, const trk_chart *chart, trk_buf *out)
{
    uint32_t member = chart->lines ? scene->facts->counters[*chart->counters].member : TRK_NONE;
    const trk_def *def = trk_defs_get(scene->defs, TRK_METRIC_MEMBERS, member);
    const char *unit = def ? trk_defs_string(scene->defs, def->words[TRK_MEMBER_UNIT]) : NULL;

    trk_buf_printf(out, "%s%s", unit ? unit : "", chart->rate ? "/s" : "");
}
