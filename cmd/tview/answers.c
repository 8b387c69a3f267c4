/* The answers about the trace, its calls, its messages and its counters. */
#include <inttypes.h>
#include <math.h>

#include "cmd/tview/site.h"
#include "lib/model/plain.h"

enum { MOST_LINES = 8 }; /* in the chart of a counter */

static void add_colour(trk_json *json, const char *key, uint32_t colour)
{
    trk_buf_printf(trk_json_item(json, key), "\"#%06x\"", colour);
}

static void add_names(trk_json *json, const trk_scene *scene, uint32_t location)
{
    trk_spare_name spare;

    trk_json_text(json, "process", trk_scene_process_name(scene, location, &spare));
    trk_json_text(json, "name", trk_scene_location_name(scene, location, &spare));
}

static void add_regions(trk_json *json, const tview_site *site)
{
    trk_json_open(json, "regions", '[');
    for (uint32_t region = 0; region < site->scene->region_count; region++) {
        const tview_paint *paint = &site->paints[region];
        trk_json_open(json, NULL, '{');
        trk_json_text(json, "name", trk_scene_region_name(site->scene, region));
        trk_json_text(json, "brief", paint->brief);
        trk_json_text(json, "group", paint->group);
        add_colour(json, "hue", paint->hue);
        add_colour(json, "fill", paint->fill);
        add_colour(json, "ink", paint->ink);
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
}

static void add_rows(trk_json *json, const trk_scene *scene)
{
    trk_json_open(json, "rows", '[');
    for (const trk_scene_row *row = scene->rows; row < scene->rows + scene->row_count; row++) {
        trk_json_open(json, NULL, '{');
        trk_json_textf(json, "id", "%" PRIu64, trk_location_id(scene->defs, row->location));
        trk_json_bool(json, "leads", row->leads);
        trk_json_index(json, "rank", row->rank);
        add_names(json, scene, row->location);
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
}

trk_status tview_answer_trace(const tview_site *site, const tview_question *question,
                              trk_json *json, trk_error *err)
{
    const trk_scene *scene = site->scene;

    (void)question, (void)err;
    trk_json_open(json, NULL, '{');
    trk_json_text(json, "path", site->path);
    trk_json_u64(json, "resolution", scene->defs->clock.resolution);
    trk_json_u64(json, "end", scene->facts->length);
    trk_json_u64(json, "from", site->first_view.from);
    trk_json_u64(json, "to", site->first_view.to);
    trk_json_u64(json, "events", scene->facts->profile->events);
    trk_json_u64(json, "messages", scene->facts->messages);
    trk_json_bool(json, "subset", scene->chosen);
    trk_json_open(json, "colours", '{');
    add_colour(json, "paper", TVIEW_PAPER);
    add_colour(json, "idle", TVIEW_IDLE);
    add_colour(json, "rule", TVIEW_RULE);
    add_colour(json, "faint", TVIEW_FAINT);
    add_colour(json, "ink", TVIEW_INK);
    add_colour(json, "heat", TVIEW_HEAT);
    trk_json_close(json, '}');
    add_regions(json, site);
    add_rows(json, scene);
    trk_json_open(json, "counters", '[');
    for (size_t i = 0; i < scene->counter_names.keys.count; i++)
        trk_json_text(json, NULL, scene->counter_names.keys.items[i].bytes);
    trk_json_close(json, ']');
    trk_json_close(json, '}');
    return TRK_OK;
}

static void add_bins(trk_json *json, trk_bins bins)
{
    trk_json_u64(json, "from", bins.first << bins.level);
    trk_json_u64(json, "bin", (uint64_t)1 << bins.level);
}

trk_status tview_answer_timeline(const tview_site *site, const tview_question *question,
                                 trk_json *json, trk_error *err)
{
    trk_tile tile;

    TRK_TRY(
        trk_scene_tile(site->scene, question->part, question->step, question->pixels, &tile, err));
    trk_json_open(json, NULL, '{');
    add_bins(json, tile.bins);
    trk_json_u64(json, "bins", tile.bins.count);
    trk_json_u64(json, "row", question->part.row);
    trk_json_u64(json, "step", question->step);
    trk_json_open(json, "lanes", '[');
    for (size_t i = 0; i < site->scene->runs.count; i++) {
        const trk_tile_run *run = &site->scene->runs.items[i];
        if (run->first == 0)
            trk_json_open(json, NULL, '[');
        trk_buf_i64(trk_json_item(json, NULL), run->region == TRK_NONE ? -1 : (int64_t)run->region);
        trk_json_u64(json, NULL, run->bins);
        trk_json_u64(json, NULL, run->opacity);
        if (run->first + run->bins == tile.bins.count)
            trk_json_close(json, ']');
    }
    trk_json_close(json, ']');
    trk_json_close(json, '}');
    return TRK_OK;
}

trk_status tview_answer_stack(const tview_site *site, const tview_question *question,
                              trk_json *json, trk_error *err)
{
    trk_scene *scene = site->scene;
    uint32_t location = scene->rows[question->part.row].location;

    TRK_TRY(trk_view_stack(scene->view, location, question->time, &scene->stack, err));
    trk_json_open(json, NULL, '[');
    for (size_t i = 0; i < scene->stack.count; i++) {
        trk_json_open(json, NULL, '{');
        trk_json_u64(json, "region", scene->stack.items[i].region);
        trk_json_u64(json, "start", scene->stack.items[i].start);
        trk_json_u64(json, "end", scene->stack.items[i].end);
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    return TRK_OK;
}

trk_status tview_answer_profile(const tview_site *site, const tview_question *question,
                                trk_json *json, trk_error *err)
{
    const trk_scene *scene = site->scene;

    TRK_TRY(
        trk_view_profile(scene->view, question->part.from, question->part.to, scene->costs, err));
    trk_json_open(json, NULL, '[');
    for (uint32_t region = 0; region < scene->region_count; region++) {
        const trk_view_cost *cost = &scene->costs[region];
        if (!cost->calls && !cost->inclusive)
            continue;
        trk_json_open(json, NULL, '{');
        trk_json_u64(json, "region", region);
        trk_json_u64(json, "calls", cost->calls);
        trk_buf_printf(trk_json_item(json, "inclusive"), "%.0f", (double)cost->inclusive);
        trk_buf_printf(trk_json_item(json, "exclusive"), "%.0f", (double)cost->exclusive);
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    return TRK_OK;
}

trk_status tview_answer_search(const tview_site *site, const tview_question *question,
                               trk_json *json, trk_error *err)
{
    (void)err;
    trk_json_open(json, NULL, '[');
    for (uint32_t region = 0; region < site->scene->region_count; region++)
        trk_json_u64(json, NULL,
                     trk_name_matches(trk_scene_region_name(site->scene, region), question->text));
    trk_json_close(json, ']');
    return TRK_OK;
}

trk_status tview_answer_next(const tview_site *site, const tview_question *question, trk_json *json,
                             trk_error *err)
{
    trk_found_call call;
    trk_status st = trk_scene_find_call(site->scene, question->text, question->time, &call, err);

    if (st != TRK_OK) {
        trk_json_text(json, NULL, NULL);
        return st == TRK_END ? TRK_OK : st;
    }
    trk_json_open(json, NULL, '{');
    trk_json_u64(json, "start", call.start);
    trk_json_u64(json, "end", call.end);
    trk_json_index(json, "row", call.row);
    trk_json_close(json, '}');
    return TRK_OK;
}

trk_status tview_answer_messages(const tview_site *site, const tview_question *question,
                                 trk_json *json, trk_error *err)
{
    trk_arrows arrows;

    TRK_TRY(trk_scene_arrows(site->scene, question->part, &arrows, err));
    trk_json_open(json, NULL, '{');
    trk_buf_printf(trk_json_item(json, "opacity"), "%.2f", arrows.opacity);
    trk_json_u64(json, "total", arrows.total);
    trk_json_bool(json, "thinned", arrows.thinned);
    trk_json_open(json, "messages", '[');
    for (size_t i = 0; i < site->scene->messages.count; i++) {
        const trk_view_message *m = &site->scene->messages.items[i];
        trk_json_open(json, NULL, '{');
        trk_json_u64(json, "sender", m->sender);
        trk_json_u64(json, "receiver", m->receiver);
        trk_json_u64(json, "sent", m->sent);
        trk_json_u64(json, "received", m->received);
        trk_json_u64(json, "bytes", m->bytes);
        trk_json_u64(json, "tag", m->tag);
        trk_json_text(json, "comm",
                      trk_plain_name(site->scene->defs, TRK_COMMS, m->comm, &(trk_name_room){ 0 }));
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    trk_json_close(json, '}');
    return TRK_OK;
}

trk_status tview_answer_matrix(const tview_site *site, const tview_question *question,
                               trk_json *json, trk_error *err)
{
    trk_scene_matrix matrix;

    TRK_TRY(trk_scene_traffic(site->scene, question->part, &matrix, err));
    trk_json_open(json, NULL, '{');
    trk_json_open(json, "blocks", '[');
    for (uint32_t i = 0; i < matrix.groups; i++) {
        trk_json_open(json, NULL, '[');
        trk_json_u64(json, NULL, matrix.first_row[i]);
        trk_json_u64(json, NULL, matrix.first_row[i + 1] - 1);
        trk_json_close(json, ']');
    }
    trk_json_close(json, ']');
    trk_json_open(json, "cells", '[');
    for (uint32_t i = 0; i < matrix.groups * matrix.groups; i++) {
        if (!matrix.cells[i].messages)
            continue;
        trk_json_open(json, NULL, '{');
        trk_json_u64(json, "sender", i / matrix.groups);
        trk_json_u64(json, "receiver", i % matrix.groups);
        trk_json_u64(json, "messages", matrix.cells[i].messages);
        trk_json_u64(json, "bytes", matrix.cells[i].bytes);
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    trk_json_close(json, '}');
    return TRK_OK;
}

/* counter may be NULL. */
static void add_unit(trk_json *json, const trk_defs *defs, const trk_view_counter *counter)
{
    const trk_def *member =
        counter ? trk_defs_get(defs, TRK_METRIC_MEMBERS, counter->member) : NULL;
    const char *unit = member ? trk_defs_string(defs, member->words[TRK_MEMBER_UNIT]) : NULL;

    trk_json_textf(json, "unit", "%s%s", unit ? unit : "", counter && counter->is_rate ? "/s" : "");
}

static void add_ranges(trk_json *json, const trk_view_range *ranges, uint32_t count)
{
    static const char *const keys[] = { "least", "mean", "greatest" };

    for (size_t key = 0; key < TRK_COUNT(keys); key++) {
        trk_json_open(json, keys[key], '[');
        for (const trk_view_range *range = ranges; range < ranges + count; range++) {
            const float values[] = { range->least, range->mean, range->greatest };
            if (isfinite(values[key]))
                trk_buf_printf(trk_json_item(json, NULL), "%.6g", (double)values[key]);
            else
                trk_json_text(json, NULL, NULL);
        }
        trk_json_close(json, ']');
    }
}

/* The lines of the counters that have one name. */
trk_status tview_answer_counter(const tview_site *site, const tview_question *question,
                                trk_json *json, trk_error *err)
{
    trk_scene *scene = site->scene;
    const trk_view_counter *counters = scene->facts->counters;
    trk_bins bins = trk_view_bins(question->part.from, question->part.to, question->pixels);
    trk_view_range *ranges = trk_arena_alloc(&scene->arena, bins.count * sizeof *ranges);
    size_t count = 0;
    const uint32_t *found = trk_scene_counters(scene, question->part, question->counter, &count);
    size_t lines = TRK_MIN(count, MOST_LINES);

    if (!ranges || !found)
        return trk_fail_memory(err);
    trk_json_open(json, NULL, '{');
    add_bins(json, bins);
    trk_json_u64(json, "total", count);
    add_unit(json, scene->defs, lines ? &counters[found[0]] : NULL);
    trk_json_open(json, "lines", '[');
    for (size_t line = 0; line < lines; line++) {
        uint32_t counter = found[line * count / lines];
        TRK_TRY(trk_view_track(scene->view, bins, counter, ranges, err));
        trk_json_open(json, NULL, '{');
        add_colour(json, "colour", tview_line_colour(line));
        add_names(json, scene, counters[counter].location);
        add_ranges(json, ranges, bins.count);
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    trk_json_close(json, '}');
    return TRK_OK;
}
