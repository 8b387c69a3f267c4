/* The messages of a viewport, as arrows and as a matrix. */
#include <math.h>

#include "lib/analysis/view/scene.h"
#include "lib/model/ranks.h"

/* More would hide the calls. A viewport with more than that gets the smaller sample. */
enum { MOST_ARROWS = 600, SAMPLE_OF_ARROWS = 200 };

trk_status trk_scene_arrows(trk_scene *scene, trk_viewport part, trk_arrows *arrows, trk_error *err)
{
    const bool *shown = trk_scene_shown(scene, part);
    trk_view_messages *messages = &scene->messages;

    if (!shown)
        return trk_fail_memory(err);
    TRK_TRY(trk_view_arrows(scene->view, part.from, part.to, shown, scene->listed, MOST_ARROWS,
                            messages, &arrows->total, err));
    arrows->thinned = arrows->total > messages->count;
    if (arrows->thinned)
        messages->count = SAMPLE_OF_ARROWS;
    for (size_t i = 0; i < messages->count; i++) {
        messages->items[i].sender = scene->row_of[messages->items[i].sender];
        messages->items[i].receiver = scene->row_of[messages->items[i].receiver];
    }
    arrows->opacity = TRK_CLAMP(6 / sqrt((double)arrows->total + 1), 0.35, 0.8);
    return TRK_OK;
}

trk_status trk_scene_find_messages(trk_scene *scene, trk_view_message like, trk_error *err)
{
    bool *ends = trk_arena_alloc(&scene->arena, scene->location_count);
    trk_view_messages *messages = &scene->messages;
    size_t kept = 0;
    uint64_t total;

    if (!ends)
        return trk_fail_memory(err);
    ends[like.sender] = ends[like.receiver] = true;
    TRK_TRY(trk_view_arrows(scene->view, like.sent, like.sent + 1, ends, ends, SIZE_MAX, messages,
                            &total, err));
    for (size_t i = 0; i < messages->count; i++) {
        const trk_view_message *m = &messages->items[i];
        if (m->sender == like.sender && m->receiver == like.receiver && m->sent == like.sent &&
            m->received == like.received)
            messages->items[kept++] = *m;
    }
    messages->count = kept;
    return TRK_OK;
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
            group_of[rows[row].location] = group_of[scene->location_count + rows[row].process] =
                matrix->groups;
    }
}

trk_status trk_scene_traffic(const trk_scene *scene, trk_viewport part, trk_scene_matrix *matrix,
                             trk_error *err)
{
    uint32_t *group_of =
        trk_nones((size_t)scene->location_count + scene->defs->ranks->process_count);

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
