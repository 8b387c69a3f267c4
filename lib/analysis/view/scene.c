#include "lib/analysis/view/scene.h"

#include "lib/model/plain.h"
#include "lib/model/ranks.h"

static int by_rank_and_thread(const void *left, const void *right)
{
    const trk_scene_row *a = left, *b = right;

    TRK_ORDER_BY(a->rank, b->rank);
    TRK_ORDER_BY(a->process, b->process);
    return (a->thread > b->thread) - (a->thread < b->thread);
}

bool trk_scene_has_calls(const trk_scene *scene, uint32_t location)
{
    uint64_t type = trk_defs_word(scene->defs, TRK_LOCATIONS, location, TRK_LOCATION_TYPE);

    return type == TRK_LOCATION_IS_METRIC ? scene->facts->has_calls[location]
                                          : scene->facts->events[location] > 0;
}

void trk_scene_list(trk_scene *scene, const bool *chosen)
{
    const trk_ranks *ranks = scene->defs->ranks;

    scene->row_count = 0;
    for (uint32_t location = 0; location < scene->location_count; location++) {
        uint32_t process = ranks->process_of[location];
        scene->row_of[location] = TRK_NONE;
        scene->listed[location] =
            (!chosen || chosen[location]) && trk_scene_has_calls(scene, location);
        if (scene->listed[location])
            scene->rows[scene->row_count++] =
                (trk_scene_row){ location, process, ranks->processes[process].rank,
                                 ranks->thread_of[location], true };
    }
    qsort(scene->rows, scene->row_count, sizeof *scene->rows, by_rank_and_thread);
    for (uint32_t row = 0; row < scene->row_count; row++) {
        scene->row_of[scene->rows[row].location] = row;
        scene->rows[row].leads = !row || scene->rows[row - 1].process != scene->rows[row].process;
    }
}

static bool name_counters(trk_scene *scene)
{
    scene->name_of_counter = trk_nones(scene->facts->counter_count);
    for (size_t i = 0; scene->name_of_counter && i < scene->facts->counter_count; i++) {
        const trk_view_counter *counter = &scene->facts->counters[i];
        trk_name_room room;
        const char *name = trk_plain_name(scene->defs, TRK_METRIC_MEMBERS, counter->member, &room);
        scene->name_of_counter[i] = trk_intern_add(&scene->counter_names, name, strlen(name));
        if (scene->name_of_counter[i] == TRK_NONE)
            return false;
    }
    return scene->name_of_counter;
}

trk_status trk_scene_open(trk_scene *scene, trk_pipeline *pipeline, trk_error *err)
{
    TRK_TRY(trk_view_open(pipeline, &scene->view, err));
    scene->ctx = pipeline->ctx;
    scene->facts = trk_view_about(scene->view);
    scene->defs = scene->facts->defs;
    scene->location_count = trk_defs_count(scene->defs, TRK_LOCATIONS);
    scene->region_count = (uint32_t)scene->facts->profile->rows.count;
    scene->costs = trk_zeroed(scene->region_count, sizeof *scene->costs);
    scene->rows = trk_zeroed(scene->location_count, sizeof *scene->rows);
    scene->row_of = trk_nones(scene->location_count);
    scene->listed = trk_zeroed(scene->location_count, sizeof *scene->listed);
    if (!scene->costs || !scene->rows || !scene->row_of || !scene->listed ||
        !trk_scene_label(scene))
        return trk_fail_memory(err);
    trk_scene_list(scene, NULL);
    return TRK_OK;
}

trk_status trk_scene_summarise(trk_scene *scene, trk_error *err)
{
    TRK_TRY(trk_view_summarise(scene->view, err));
    trk_scene_list(scene, NULL);
    return name_counters(scene) ? TRK_OK : trk_fail_memory(err);
}

void trk_scene_close(trk_scene *scene)
{
    trk_view_close(scene->view);
    trk_arena_free(&scene->label_texts);
    trk_intern_free(&scene->counter_names);
    free(scene->name_of_counter);
    free(scene->rows);
    free(scene->row_of);
    free(scene->listed);
    trk_arena_free(&scene->arena);
    free(scene->costs);
    trk_vec_free(&scene->stack);
    trk_vec_free(&scene->starts);
    trk_vec_free(&scene->messages);
    trk_batch_free(&scene->events);
    trk_vec_free(&scene->runs);
}

trk_viewport trk_scene_window(const trk_scene *scene, uint64_t from, uint64_t to)
{
    uint64_t start = scene->defs->clock.start;

    return (trk_viewport){ from - TRK_MIN(start, from),
                           TRK_MIN(to - TRK_MIN(start, to), scene->facts->length), 0,
                           scene->row_count };
}

bool *trk_scene_shown(trk_scene *scene, trk_viewport part)
{
    bool *shown = trk_arena_alloc(&scene->arena, scene->location_count);

    for (uint32_t i = 0; shown && i < part.rows; i++)
        shown[scene->rows[part.row + i].location] = true;
    return shown;
}

trk_status trk_scene_profile(trk_scene *scene, trk_viewport part, trk_error *err)
{
    const bool *shown = trk_scene_shown(scene, part);

    return shown ? trk_view_profile(scene->view, part.from, part.to, shown, scene->costs, err)
                 : trk_fail_memory(err);
}
