#include "lib/analysis/view/scene.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "lib/model/plain.h"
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

static bool name_counters(trk_scene *scene)
{
    scene->name_of_counter = trk_nones(scene->facts->counter_count);
    for (size_t i = 0; scene->name_of_counter && i < scene->facts->counter_count; i++) {
        const trk_view_counter *counter = &scene->facts->counters[i];
        trk_name_room room;
        const char *name = trk_plain_name(scene->defs, TRK_METRIC_MEMBERS, counter->member, &room);
        if (scene->chosen && !scene->chosen[counter->location])
            continue;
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
    scene->costs = trk_zeroed(scene->region_count, sizeof *scene->costs);
    return scene->costs && make_rows(scene) && name_counters(scene) ? TRK_OK : trk_fail_memory(err);
}

void trk_scene_close(trk_scene *scene)
{
    trk_view_close(scene->view);
    free(scene->rows);
    free(scene->row_of);
    trk_intern_free(&scene->counter_names);
    free(scene->name_of_counter);
    free(scene->chosen);
    trk_arena_free(&scene->arena);
    free(scene->costs);
    trk_vec_free(&scene->stack);
    trk_vec_free(&scene->messages);
    trk_vec_free(&scene->runs);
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

trk_status trk_scene_tile(trk_scene *scene, trk_viewport part, uint32_t step, uint32_t pixels,
                          trk_tile *tile, trk_error *err)
{
    *tile = (trk_tile){ .bins = trk_view_bins(part.from, part.to, pixels),
                        .lanes = part.rows / step + (part.rows % step != 0) };

    uint32_t *locations = trk_arena_alloc(&scene->arena, tile->lanes * sizeof *locations);
    trk_view_cell *cell =
        trk_arena_alloc(&scene->arena, sizeof *cell * tile->lanes * tile->bins.count);
    if (!locations || !cell)
        return trk_fail_memory(err);
    for (uint32_t lane = 0; lane < tile->lanes; lane++)
        locations[lane] = scene->rows[part.row + lane * step].location;
    TRK_TRY(trk_view_timeline(scene->view, tile->bins, locations, tile->lanes, cell, err));
    scene->runs.count = 0;
    for (uint32_t lane = 0; lane < tile->lanes; lane++) {
        for (uint32_t bin = 0; bin < tile->bins.count; bin++, cell++) {
            trk_tile_run run = { cell->region, lane, bin, 1, opacity_percent(cell->busy) };
            trk_tile_run *last = bin ? &scene->runs.items[scene->runs.count - 1] : NULL;
            if (last && last->region == run.region && last->opacity == run.opacity)
                last->bins++;
            else if (!trk_vec_push(&scene->runs, run))
                return trk_fail_memory(err);
        }
    }
    return TRK_OK;
}

trk_status trk_scene_arrows(trk_scene *scene, trk_viewport part, trk_arrows *arrows, trk_error *err)
{
    bool *shown = trk_arena_alloc(&scene->arena, trk_defs_count(scene->defs, TRK_LOCATIONS));
    trk_view_messages *messages = &scene->messages;
    size_t kept = 0;

    if (!shown)
        return trk_fail_memory(err);
    for (uint32_t i = 0; i < part.rows; i++)
        shown[scene->rows[part.row + i].location] = true;
    TRK_TRY(trk_view_arrows(scene->view, part.from, part.to, shown, MOST_ARROWS, messages,
                            &arrows->total, err));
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
    return TRK_OK;
}

uint32_t *trk_scene_counters(trk_scene *scene, trk_viewport part, uint32_t name, size_t *count)
{
    const trk_ranks *ranks = scene->defs->ranks;
    bool *hidden = trk_arena_alloc(&scene->arena, ranks->process_count);
    uint32_t *found = trk_arena_alloc(&scene->arena, scene->facts->counter_count * sizeof *found);

    if (!hidden || !found)
        return NULL;
    for (uint32_t row = 0; row < scene->row_count; row++)
        hidden[scene->rows[row].process] = true;
    for (uint32_t i = 0; i < part.rows; i++)
        hidden[scene->rows[part.row + i].process] = false;
    *count = 0;
    for (uint32_t i = 0; i < scene->facts->counter_count; i++)
        if (scene->name_of_counter[i] == name &&
            !hidden[ranks->process_of[scene->facts->counters[i].location]])
            found[(*count)++] = i;
    return found;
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

    if (!group_of)
        return trk_fail_memory(err);
    matrix->groups = 0;
    matrix->first_row[0] = part.row;
    group_processes(scene, part, group_of, matrix);

    trk_status st = trk_view_matrix(scene->view, part.from, part.to, group_of, matrix->groups,
                                    matrix->cells, err);
    free(group_of);
    return st;
}
