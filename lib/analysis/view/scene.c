#include "lib/analysis/view/scene.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "lib/analysis/profile/profile.h"
#include "lib/model/ranks.h"

/* More would hide the calls. A viewport with more than that gets the smaller sample. */
enum { MOST_ARROWS = 600, SAMPLE_OF_ARROWS = 200 };

static int by_rank_and_thread(const void *left, const void *right)
{
    const trk_scene_row *a = left, *b = right;

    TRK_ORDER_BY(a->rank, b->rank);
    TRK_ORDER_BY(a->process, b->process);
    return (a->thread > b->thread) - (a->thread < b->thread);
}

static bool make_rows(trk_scene *scene)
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
                (trk_scene_row){ location, process, ranks->processes[process].rank,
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
    return trk_compare_exclusive(*(const void *const *)left, *(const void *const *)right);
}

static bool order_regions(trk_scene *scene)
{
    scene->by_time = trk_zeroed(scene->region_count, sizeof(const trk_profile_row *));
    if (!scene->by_time)
        return false;
    for (uint32_t i = 0; i < scene->region_count; i++)
        scene->by_time[i] = &scene->facts->profile->rows.items[i];
    qsort(scene->by_time, scene->region_count, sizeof(const trk_profile_row *), by_exclusive_time);
    return true;
}

static bool name_counters(trk_scene *scene)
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

trk_status trk_scene_open(trk_scene *scene, trk_pipeline *pipeline, trk_error *err)
{
    TRK_TRY(trk_view_open(pipeline, &scene->view, err));
    scene->facts = trk_view_about(scene->view);
    scene->defs = scene->facts->defs;
    scene->region_count = (uint32_t)scene->facts->profile->rows.count;
    return make_rows(scene) && order_regions(scene) && name_counters(scene) ? TRK_OK
                                                                            : trk_fail_memory(err);
}

void trk_scene_close(trk_scene *scene)
{
    trk_view_close(scene->view);
    free(scene->rows);
    free(scene->row_of);
    free(scene->by_time);
    trk_intern_free(&scene->counter_names);
    free(scene->name_of_counter);
    free(scene->chosen);
}

trk_viewport trk_scene_window(const trk_scene *scene, uint64_t from, uint64_t to)
{
    uint64_t start = scene->defs->clock.start;

    return (trk_viewport){ from - TRK_MIN(start, from),
                           TRK_MIN(to - TRK_MIN(start, to), scene->facts->length), 0,
                           scene->row_count };
}

const char *trk_scene_location_name(const trk_scene *scene, uint32_t location,
                                    trk_spare_name *spare)
{
    const char *name = trk_defs_name(scene->defs, TRK_LOCATIONS, location);

    if (name && *name)
        return name;
    snprintf(spare->text, sizeof spare->text, "location %" PRIu64,
             trk_location_id(scene->defs, location));
    return spare->text;
}

const char *trk_scene_process_name(const trk_scene *scene, uint32_t location, trk_spare_name *spare)
{
    const trk_ranks *ranks = scene->defs->ranks;
    const trk_process *process = &ranks->processes[ranks->process_of[location]];
    const char *name = trk_defs_name(scene->defs, TRK_LOCATION_GROUPS, process->group);

    return name && *name ? name : trk_scene_location_name(scene, process->locations[0], spare);
}

/* How strongly a bin shows its region, from the 255ths of it in which any call runs. There are few
 * steps, so that neighbours join, and the lowest still shows. */
static unsigned opacity_percent(uint8_t busy)
{
    return 40 + 20 * (busy / 64u);
}

static bool join_cells(trk_tile *tile, const trk_view_cell *cell)
{
    for (uint32_t lane = 0; lane < tile->lanes; lane++) {
        for (uint32_t bin = 0; bin < tile->bins.count; bin++, cell++) {
            trk_tile_run run = { cell->region, lane, bin, 1, opacity_percent(cell->busy) };
            trk_tile_run *last = bin ? &tile->runs.items[tile->runs.count - 1] : NULL;
            if (last && last->region == run.region && last->opacity == run.opacity)
                last->bins++;
            else if (!trk_vec_push(&tile->runs, run))
                return false;
        }
    }
    return true;
}

trk_status trk_scene_tile(const trk_scene *scene, trk_viewport part, uint32_t step, uint32_t pixels,
                          trk_tile *tile, trk_error *err)
{
    *tile = (trk_tile){ .bins = trk_view_bins(part.from, part.to, pixels),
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

trk_status trk_scene_arrows(const trk_scene *scene, trk_viewport part, trk_arrows *arrows,
                            trk_error *err)
{
    bool *shown = trk_zeroed(trk_defs_count(scene->defs, TRK_LOCATIONS), sizeof *shown);
    trk_view_messages *messages = &arrows->messages;
    size_t kept = 0;

    *arrows = (trk_arrows){ 0 };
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

bool trk_scene_counters(const trk_scene *scene, trk_viewport part, uint32_t name,
                        trk_u32_vec *found)
{
    const trk_ranks *ranks = scene->defs->ranks;
    bool *hidden = trk_zeroed(ranks->process_count, sizeof *hidden), ok = hidden;

    for (uint32_t row = 0; ok && row < scene->row_count; row++)
        hidden[scene->rows[row].process] = true;
    for (uint32_t i = 0; ok && i < part.rows; i++)
        hidden[scene->rows[part.row + i].process] = false;
    for (uint32_t i = 0; ok && i < scene->facts->counter_count; i++)
        if (scene->name_of_counter[i] == name &&
            !hidden[ranks->process_of[scene->facts->counters[i].location]])
            ok = trk_vec_push(found, i);
    free(hidden);
    return ok;
}

static void group_processes(const trk_scene *scene, trk_viewport part, uint32_t *group_of,
                            trk_scene_matrix *matrix)
{
    const trk_scene_row *rows = scene->rows;
    uint32_t end = part.row + part.rows, processes = 0;

    for (uint32_t row = part.row; row < end; row++)
        processes += row == part.row || rows[row].leads;
    for (uint32_t row = part.row; row < end; matrix->first_row[++matrix->groups] = row) {
        uint32_t first = row, room = (processes + TRK_MATRIX_SIDE - 1) / TRK_MATRIX_SIDE;
        for (; row < end && (row == first || !rows[row].leads || --room); row++)
            group_of[rows[row].process] = matrix->groups;
    }
}

trk_status trk_scene_traffic(const trk_scene *scene, trk_viewport part, trk_scene_matrix *matrix,
                             trk_error *err)
{
    uint32_t *group_of = trk_nones(scene->defs->ranks->process_count);

    *matrix = (trk_scene_matrix){ .first_row = { part.row } };
    matrix->cells = trk_zeroed((size_t)TRK_MATRIX_SIDE * TRK_MATRIX_SIDE, sizeof *matrix->cells);

    trk_status st = group_of && matrix->cells ? TRK_OK : trk_fail_memory(err);
    if (st == TRK_OK) {
        group_processes(scene, part, group_of, matrix);
        st = trk_view_matrix(scene->view, part.from, part.to, group_of, matrix->groups,
                             matrix->cells, err);
    }
    free(group_of);
    return st;
}
