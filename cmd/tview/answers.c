/* The answers that the page draws or lists. Each prints what one query of the scene has found. */
#include <inttypes.h>
#include <math.h>

#include "cmd/tview/site.h"

static void add_colour(trk_json *json, const char *key, uint32_t colour)
{
    trk_buf_printf(trk_json_item(json, key), "\"#%06x\"", colour);
}

/* Ends an object whose last member is an array. */
static trk_status end_list(trk_json *json)
{
    trk_json_close(json, ']');
    trk_json_close(json, '}');
    return TRK_OK;
}

static void add_array(trk_json *json, const uint64_t *numbers, size_t count)
{
    trk_json_open(json, NULL, '[');
    for (size_t i = 0; i < count; i++)
        trk_json_u64(json, NULL, numbers[i]);
    trk_json_close(json, ']');
}

static void add_regions(trk_json *json, const tview_site *site)
{
    trk_json_open(json, "hues", '[');
    for (unsigned class = 0; class < TRK_VIEW_CLASSES; class ++)
        add_colour(json, NULL, tview_class_colour(class));
    trk_json_close(json, ']');
    trk_json_open(json, "regions", '[');
    for (uint32_t region = 0; region < site->scene.region_count; region++) {
        const tview_paint *paint = &site->paints[region];
        trk_json_open(json, NULL, '{');
        trk_json_text(json, "name", trk_scene_region_name(&site->scene, region));
        trk_json_text(json, "brief", paint->brief);
        trk_json_text(json, "group", paint->group);
        trk_json_u64(json, "hue", site->scene.facts->class_of[region]);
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
        trk_json_text(json, "process", scene->process_labels[row->process]);
        trk_json_text(json, "label", scene->labels[row->location]);
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
}

static void add_first_view(trk_json *json, const tview_question *first)
{
    static const char *const suffixes[] = { "", [TRK_READ_VALUE] = "v", [TRK_READ_RATE] = "r" };
    trk_buf tracks = { 0 };

    for (size_t i = 0; i < first->track_count; i++)
        trk_buf_printf(&tracks, "%s%" PRIu32 "%s", i ? "," : "", first->tracks[i].name,
                       suffixes[first->tracks[i].reading]);
    trk_json_open(json, "first", '{');
    TVIEW_NUMBERS(json, { "from", first->part.from }, { "to", first->part.to });
    trk_json_text(json, "ranks", first->ranks ? first->ranks : "");
    trk_json_text(json, "search", first->search ? first->search : "");
    tview_add_text(json, "counters", &tracks);
    trk_json_text(json, "messages", first->messages ? "on" : "off");
    trk_json_text(json, "critical", first->critical ? "on" : "off");
    trk_json_close(json, '}');
}

trk_status tview_answer_trace(tview_site *site, const tview_question *q, trk_json *json,
                              trk_error *err)
{
    const trk_scene *scene = &site->scene;
    const trk_view_facts *facts = scene->facts;

    (void)err;
    trk_json_open(json, NULL, '{');
    trk_json_text(json, "path", site->path);
    trk_json_text(json, "ranks", q->ranks ? q->ranks : "");
    TVIEW_NUMBERS(json, { "resolution", scene->defs->clock.resolution }, { "end", facts->length },
                  { "events", facts->profile->events }, { "messages", facts->messages },
                  { "launches", facts->launches });
    trk_json_bool(json, "sketch", !facts->summarised);
    trk_json_bool(json, "analysed", site->analysis);
    add_first_view(json, &site->first);
    add_regions(json, site);
    add_rows(json, scene);
    trk_json_open(json, "counters", '[');
    for (size_t i = 0; i < scene->counter_names.keys.count; i++)
        trk_json_text(json, NULL, scene->counter_names.keys.items[i].bytes);
    return end_list(json);
}

static void begin_with_bins(trk_json *json, trk_bins bins)
{
    trk_json_open(json, NULL, '{');
    TVIEW_NUMBERS(json, { "from", bins.first << bins.level }, { "bin", (uint64_t)1 << bins.level },
                  { "bins", bins.count });
}

/* Regions and rows have 1 added, so that none is 0. */
static trk_status add_tile(trk_json *json, const trk_scene *scene, const tview_question *q,
                           trk_tile tile)
{
    begin_with_bins(json, tile.bins);
    TVIEW_NUMBERS(json, { "row", q->part.row }, { "rows", q->part.rows }, { "step", q->step });
    trk_json_open(json, "lanes", '[');
    for (size_t i = 0; i < scene->runs.count; i++) {
        const trk_tile_run *run = &scene->runs.items[i];
        const uint64_t numbers[] = { run->region + 1u, run->bins, run->opacity, run->mix,
                                     run->row + 1u };
        if (run->first == 0)
            trk_json_open(json, NULL, '[');
        for (size_t k = 0; k < TRK_COUNT(numbers); k++)
            trk_json_u64(json, NULL, numbers[k]);
        if (run->first + run->bins == tile.bins.count)
            trk_json_close(json, ']');
    }
    return end_list(json);
}

trk_status tview_answer_timeline(tview_site *site, const tview_question *q, trk_json *json,
                                 trk_error *err)
{
    trk_tile tile;

    TRK_TRY(trk_scene_tile(&site->scene, q->part, q->step, q->pixels, q->sought, &tile, err));
    return add_tile(json, &site->scene, q, tile);
}

static trk_status add_marks(trk_json *json, trk_scene *scene, const tview_question *q,
                            trk_view_mark mark, trk_error *err)
{
    trk_tile tile;

    TRK_TRY(trk_scene_marks(scene, q->part, q->step, q->pixels, q->sought, mark, &tile, err));
    return add_tile(json, scene, q, tile);
}

trk_status tview_answer_waits(tview_site *site, const tview_question *q, trk_json *json,
                              trk_error *err)
{
    return add_marks(json, &site->scene, q, TRK_VIEW_WAITS, err);
}

trk_status tview_answer_critical(tview_site *site, const tview_question *q, trk_json *json,
                                 trk_error *err)
{
    return add_marks(json, &site->scene, q, TRK_VIEW_CRITICAL_PATH, err);
}

trk_status tview_answer_overview(tview_site *site, const tview_question *q, trk_json *json,
                                 trk_error *err)
{
    trk_shares shares;

    TRK_TRY(trk_scene_shares(&site->scene, q->part, q->pixels, &shares, err));
    begin_with_bins(json, shares.bins);
    trk_json_u64(json, "whole", (uint64_t)q->part.rows * UINT8_MAX);
    trk_json_open(json, "sums", '[');
    for (uint32_t bin = 0; bin < shares.bins.count; bin++)
        add_array(json, shares.sums[bin], TRK_VIEW_CLASSES);
    return end_list(json);
}

trk_status tview_answer_profile(tview_site *site, const tview_question *q, trk_json *json,
                                trk_error *err)
{
    TRK_TRY(trk_scene_profile(&site->scene, q->part, err));
    trk_json_open(json, NULL, '[');
    for (uint32_t region = 0; region < site->scene.region_count; region++) {
        const trk_view_cost *cost = &site->scene.costs[region];
        if (!cost->calls && !cost->inclusive)
            continue;
        trk_json_open(json, NULL, '{');
        TVIEW_NUMBERS(json, { "region", region }, { "calls", cost->calls });
        trk_json_double(json, "inclusive", (double)cost->inclusive);
        trk_json_double(json, "exclusive", (double)cost->exclusive);
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    return TRK_OK;
}

trk_status tview_answer_search(tview_site *site, const tview_question *q, trk_json *json,
                               trk_error *err)
{
    (void)err;
    trk_json_open(json, NULL, '[');
    for (uint32_t region = 0; region < site->scene.region_count; region++)
        trk_json_u64(json, NULL, q->sought[region]);
    trk_json_close(json, ']');
    return TRK_OK;
}

/* Without a call, the total is 0. */
trk_status tview_answer_find(tview_site *site, const tview_question *q, trk_json *json,
                             trk_error *err)
{
    trk_scene *scene = &site->scene;
    trk_found_call call;
    trk_status st = trk_scene_find_call(scene, q->part, q->sought, q->offset, &call, err);

    if (st == TRK_OK)
        st = trk_view_stack(scene->view, call.start, &scene->stack, err);
    if (st == TRK_OK && scene->stack.count)
        TVIEW_RECORD(json, { "number", call.number }, { "total", call.total },
                     { "row", scene->row_of[call.start.location] }, { "nth", call.start.nth },
                     { "start", call.start.time },
                     { "end", scene->stack.items[scene->stack.count - 1].end });
    else
        TVIEW_RECORD(json, { "total", 0 });
    return st == TRK_ERROR ? st : TRK_OK;
}

trk_status tview_answer_messages(tview_site *site, const tview_question *q, trk_json *json,
                                 trk_error *err)
{
    const trk_view_messages *messages = &site->scene.messages;
    trk_arrows arrows;

    TRK_TRY(trk_scene_arrows(&site->scene, q->part, &arrows, err));
    trk_json_open(json, NULL, '{');
    trk_buf_printf(trk_json_item(json, "opacity"), "%.2f", arrows.opacity);
    trk_json_u64(json, "total", arrows.total);
    trk_json_bool(json, "thinned", arrows.thinned);
    trk_json_open(json, "messages", '[');
    for (size_t i = 0; i < messages->count; i++) {
        const trk_view_message *m = &messages->items[i];
        TVIEW_RECORD(json, { "sender", m->sender }, { "receiver", m->receiver },
                     { "sent", m->sent }, { "received", m->received }, { "bytes", m->bytes },
                     { "tag", m->tag }, { "launch", m->link == TRK_VIEW_LAUNCH });
    }
    return end_list(json);
}

trk_status tview_answer_matrix(tview_site *site, const tview_question *q, trk_json *json,
                               trk_error *err)
{
    trk_scene_matrix matrix;

    TRK_TRY(trk_scene_traffic(&site->scene, q->part, &matrix, err));
    trk_json_open(json, NULL, '{');
    trk_json_open(json, "blocks", '[');
    for (uint32_t i = 0; i < matrix.groups; i++)
        add_array(json, (uint64_t[]){ matrix.first_row[i], matrix.first_row[i + 1] - 1 }, 2);
    trk_json_close(json, ']');
    trk_json_open(json, "cells", '[');
    for (uint32_t i = 0; i < matrix.groups * matrix.groups; i++)
        if (matrix.cells[i].messages)
            TVIEW_RECORD(json, { "sender", i / matrix.groups }, { "receiver", i % matrix.groups },
                         { "messages", matrix.cells[i].messages },
                         { "bytes", matrix.cells[i].bytes });
    return end_list(json);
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

/* The chart of the first track. */
trk_status tview_answer_counter(tview_site *site, const tview_question *q, trk_json *json,
                                trk_error *err)
{
    trk_scene *scene = &site->scene;
    trk_bins bins = trk_view_bins(q->part.from, q->part.to, q->pixels);
    trk_view_range *ranges;
    trk_buf unit = { 0 };
    trk_chart chart;

    TRK_TRY(trk_scene_chart(scene, q->tracked, *q->tracks, &chart, err));
    TRK_TRY(trk_scene_ranges(scene, &chart, bins, &ranges, err));
    begin_with_bins(json, bins);
    trk_json_u64(json, "total", chart.total);
    trk_json_bool(json, "accumulates", chart.accumulates);
    trk_json_bool(json, "rate", chart.rate);
    trk_scene_unit(scene, &chart, &unit);
    tview_add_text(json, "unit", &unit);
    trk_json_open(json, "lines", '[');
    for (size_t line = 0; line < chart.lines; line++) {
        trk_json_open(json, NULL, '{');
        add_colour(json, "colour", tview_line_colour(line));
        trk_json_text(json, "label",
                      scene->labels[scene->facts->counters[chart.counters[line]].location]);
        add_ranges(json, ranges + line * bins.count, bins.count);
        trk_json_close(json, '}');
    }
    return end_list(json);
}
