#include "cmd/tview/scene.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "lib/model/ranks.h"

/* More would hide the calls. A part with more than that gets the smaller sample. */
enum { MOST_ARROWS = 600, SAMPLE_OF_ARROWS = 200 };

static int by_rank_and_thread(const void *left, const void *right)
{
    const tview_row *a = left, *b = right;

    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    if (a->process != b->process)
        return a->process < b->process ? -1 : 1;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

static bool make_rows(tview_scene *scene)
{
    const trk_ranks *ranks = scene->defs->ranks;
    const trk_def_vec *locations = &scene->defs->tables[TRK_LOCATIONS];

    scene->rows = trk_zeroed(locations->count, sizeof *scene->rows);
    scene->row_of = trk_nones(locations->count);
    if (!scene->rows || !scene->row_of)
        return false;
    for (uint32_t location = 0; location < locations->count; location++) {
        uint32_t process = ranks->process_of[location];
        if (scene->facts->events[location] && (!scene->chosen || scene->chosen[location]) &&
            locations->items[location].words[TRK_LOCATION_TYPE] != TRK_LOCATION_IS_METRIC)
            scene->rows[scene->row_count++] =
                (tview_row){ location, process, ranks->processes[process].rank,
                             ranks->thread_of[location], true };
    }
    qsort(scene->rows, scene->row_count, sizeof *scene->rows, by_rank_and_thread);
    for (uint32_t row = 0; row < scene->row_count; row++) {
        scene->row_of[scene->rows[row].location] = row;
        scene->rows[row].leads = !row || scene->rows[row - 1].process != scene->rows[row].process;
    }
    return true;
}

static int by_exclusive_time(const void *left, const void *right)
{
    const trk_profile_row *a = *(const trk_profile_row *const *)left;
    const trk_profile_row *b = *(const trk_profile_row *const *)right;

    if (a->exclusive != b->exclusive)
        return a->exclusive < b->exclusive ? 1 : -1;
    return strcmp(a->name, b->name);
}

static bool paint_regions(tview_scene *scene)
{
    const trk_profile_row *regions = scene->facts->profile->rows.items;
    const trk_profile_row **order = trk_zeroed(scene->region_count, sizeof(trk_profile_row *));
    tview_palette palette = { 0 };

    scene->paints = order ? trk_zeroed(scene->region_count, sizeof *scene->paints) : NULL;
    if (scene->paints) {
        for (uint32_t i = 0; i < scene->region_count; i++)
            order[i] = &regions[i];
        qsort(order, scene->region_count, sizeof(trk_profile_row *), by_exclusive_time);
        for (uint32_t i = 0; i < scene->region_count; i++)
            scene->paints[order[i] - regions] =
                tview_next_paint(&palette, scene->defs, order[i]->region);
    }
    free(order);
    return scene->paints;
}

static bool name_counters(tview_scene *scene)
{
    scene->name_of_counter = trk_nones(scene->facts->counter_count);
    for (size_t i = 0; scene->name_of_counter && i < scene->facts->counter_count; i++) {
        const trk_view_counter *counter = &scene->facts->counters[i];
        const char *name = trk_defs_name(scene->defs, TRK_METRIC_MEMBERS, counter->member);
        if (scene->chosen && !scene->chosen[counter->location])
            continue;
        name = name && *name ? name : "unnamed";
        scene->name_of_counter[i] = trk_intern_add(&scene->counter_names, name, strlen(name));
        if (scene->name_of_counter[i] == TRK_NONE)
            return false;
    }
    return scene->name_of_counter;
}

trk_status tview_scene_open(tview_scene *scene, trk_pipeline *pipeline, trk_error *err)
{
    TRK_TRY(trk_view_open(pipeline, &scene->view, err));
    scene->facts = trk_view_about(scene->view);
    scene->defs = scene->facts->defs;
    scene->region_count = (uint32_t)scene->facts->profile->rows.count;
    return make_rows(scene) && paint_regions(scene) && name_counters(scene) ? TRK_OK
                                                                            : trk_fail_memory(err);
}

void tview_scene_close(tview_scene *scene)
{
    trk_view_close(scene->view);
    free(scene->rows);
    free(scene->row_of);
    free(scene->paints);
    trk_intern_free(&scene->counter_names);
    free(scene->name_of_counter);
    free(scene->chosen);
}

const char *tview_brief_name(const tview_scene *scene, uint32_t region)
{
    const char *brief = tview_region_name(scene, region);
    int depth = 0;

    for (const char *at = brief; *at && (depth || *at != '('); at++) {
        depth += (*at == '<') - (*at == '>');
        if (!depth && at[0] == ':' && at[1] == ':' && isalpha((unsigned char)at[2]))
            brief = at + 2;
    }
    return brief;
}

const char *tview_location_name(const tview_scene *scene, uint32_t location,
                                tview_spare_name *spare)
{
    const char *name = trk_defs_name(scene->defs, TRK_LOCATIONS, location);

    if (name && *name)
        return name;
    snprintf(spare->text, sizeof spare->text, "location %" PRIu64,
             trk_location_id(scene->defs, location));
    return spare->text;
}

const char *tview_process_name(const tview_scene *scene, uint32_t location, tview_spare_name *spare)
{
    const trk_ranks *ranks = scene->defs->ranks;
    const trk_process *process = &ranks->processes[ranks->process_of[location]];
    const char *name = trk_defs_name(scene->defs, TRK_LOCATION_GROUPS, process->group);

    return name && *name ? name : tview_location_name(scene, process->locations[0], spare);
}

static bool join_cells(tview_tile *tile, const trk_view_cell *cell)
{
    for (uint32_t lane = 0; lane < tile->lanes; lane++) {
        for (uint32_t bin = 0; bin < tile->bins.count; bin++, cell++) {
            tview_run run = { cell->region, lane, bin, 1, tview_opacity_percent(cell->busy) };
            tview_run *last = bin ? &tile->runs.items[tile->runs.count - 1] : NULL;
            if (last && last->region == run.region && last->opacity == run.opacity)
                last->bins++;
            else if (!trk_vec_push(&tile->runs, run))
                return false;
        }
    }
    return true;
}

trk_status tview_read_tile(const tview_scene *scene, tview_part part, uint32_t step,
                           uint32_t pixels, tview_tile *tile, trk_error *err)
{
    *tile = (tview_tile){ .bins = trk_view_bins(part.from, part.to, pixels),
                          .lanes = part.rows / step + (part.rows % step != 0) };

    uint32_t *locations = trk_zeroed(tile->lanes, sizeof *locations);
    trk_view_cell *cells = trk_zeroed((size_t)tile->lanes * tile->bins.count, sizeof *cells);
    trk_status st = locations && cells ? TRK_OK : trk_fail_memory(err);

    for (uint32_t lane = 0; st == TRK_OK && lane < tile->lanes; lane++)
        locations[lane] = scene->rows[part.row + lane * step].location;
    if (st == TRK_OK)
        st = trk_view_timeline(scene->view, tile->bins, locations, tile->lanes, cells, err);
    if (st == TRK_OK && !join_cells(tile, cells))
        st = trk_fail_memory(err);
    free(locations);
    free(cells);
    return st;
}

trk_status tview_read_arrows(const tview_scene *scene, tview_part part, tview_arrows *arrows,
                             trk_error *err)
{
    bool *shown = trk_zeroed(trk_defs_count(scene->defs, TRK_LOCATIONS), sizeof *shown);
    trk_view_messages *messages = &arrows->messages;
    size_t kept = 0;

    *arrows = (tview_arrows){ 0 };
    if (!shown)
        return trk_fail_memory(err);
    for (uint32_t i = 0; i < part.rows; i++)
        shown[scene->rows[part.row + i].location] = true;

    trk_status st = trk_view_arrows(scene->view, part.from, part.to, shown, MOST_ARROWS, messages,
                                    &arrows->total, err);
    free(shown);
    arrows->thinned = arrows->total > messages->count;
    for (size_t i = 0; i < messages->count && !(arrows->thinned && kept == SAMPLE_OF_ARROWS); i++) {
        trk_view_message m = messages->items[i];
        m.sender = scene->row_of[m.sender];
        m.receiver = scene->row_of[m.receiver];
        if (m.sender != TRK_NONE && m.receiver != TRK_NONE)
            messages->items[kept++] = m;
    }
    messages->count = kept;
    arrows->opacity = TRK_CLAMP(6 / sqrt((double)arrows->total + 1), 0.35, 0.8);
    return st;
}
