/* The tfilter command that cuts out what the page shows. */
#include "cmd/cli/shell.h"
#include "cmd/tview/site.h"
#include "lib/model/ranks.h"

/* Adds an option with the ascending list of these numbers, and frees them. */
static void add_list(trk_buf *out, const char *option, trk_u64_vec *numbers)
{
    trk_vec_sort(numbers, trk_compare_u64);
    trk_buf_printf(out, " --%s ", option);
    trk_buf_ranges(out, numbers->items, numbers->count, sizeof *numbers->items, SIZE_MAX);
    trk_vec_free(numbers);
}

/* Whether --ranks keeps these locations, and no other that has calls. It stores their ranks. */
static bool are_whole_ranks(const trk_scene *scene, const bool *kept, trk_u64_vec *ranks,
                            trk_buf *out)
{
    for (uint32_t number = 0; number < scene->defs->ranks->process_count; number++) {
        const trk_process *process = &scene->defs->ranks->processes[number];
        bool any = false, all = process->rank != TRK_NONE;
        for (uint32_t i = 0; i < process->count; i++) {
            any |= kept[process->locations[i]];
            all &=
                kept[process->locations[i]] || !trk_scene_has_calls(scene, process->locations[i]);
        }
        if (any && !all)
            return false;
        out->failed |= any && !trk_vec_push(ranks, process->rank);
    }
    return true;
}

static void add_locations(trk_buf *out, const trk_scene *scene, const bool *kept)
{
    trk_u64_vec numbers = { 0 };
    bool all = true;

    for (uint32_t location = 0; location < scene->location_count; location++)
        all &= kept[location] || !trk_scene_has_calls(scene, location);
    if (all)
        return;
    if (are_whole_ranks(scene, kept, &numbers, out)) {
        add_list(out, "ranks", &numbers);
        return;
    }
    numbers.count = 0;
    for (uint32_t location = 0; location < scene->location_count; location++)
        out->failed |=
            kept[location] && !trk_vec_push(&numbers, trk_location_id(scene->defs, location));
    add_list(out, "locations", &numbers);
}

static void add_window(trk_buf *out, const trk_scene *scene, trk_viewport part, char between)
{
    tview_add_seconds(out, scene, part.from);
    trk_buf_printf(out, "s%c", between);
    tview_add_seconds(out, scene, part.to);
    trk_buf_char(out, 's');
}

trk_status tview_answer_command(tview_site *site, const tview_question *q, trk_json *json,
                                trk_error *err)
{
    trk_scene *scene = &site->scene;
    bool *kept = trk_scene_shown(scene, q->part);
    trk_buf command = { 0 };

    if (!kept)
        return trk_fail_memory(err);
    for (size_t i = 0; i < q->track_count; i++)
        command.failed |= !trk_scene_track_locations(scene, q->tracked, q->tracks[i], kept);
    cli_add_command(&command, "tfilter", site->path, &site->pipeline.ctx->settings);
    if (q->part.to - q->part.from < scene->facts->length) {
        trk_buf_text(&command, " --time ");
        add_window(&command, scene, q->part, ':');
    }
    if (q->part.rows)
        add_locations(&command, scene, kept);
    trk_buf_text(&command, " -o cut-");
    add_window(&command, scene, q->part, '-');
    trk_buf_text(&command, "/traces.otf2");
    tview_add_text(json, NULL, &command);
    return TRK_OK;
}
