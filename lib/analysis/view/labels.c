/* The names of processes and locations, with what tells them apart: a thread has its rank, and a
 * stream its GPU. */
#include <ctype.h>
#include <inttypes.h>

#include "lib/analysis/view/scene.h"
#include "lib/model/ranks.h"

static void add_own_name(trk_buf *out, const trk_defs *defs, uint32_t location)
{
    const char *name = trk_name_or_empty(defs, TRK_LOCATIONS, location);

    if (*name)
        trk_buf_text(out, name);
    else
        trk_buf_printf(out, "location %" PRIu64, trk_location_id(defs, location));
}

/* Whether the last number in a name is this one. */
static bool tells_rank(const char *name, uint32_t rank)
{
    const char *number = NULL;

    for (const char *at = name; *at; at++)
        if (isdigit((unsigned char)*at) && (at == name || !isdigit((unsigned char)at[-1])))
            number = at;
    return number && strtoull(number, NULL, 10) == rank;
}

static void add_process(trk_buf *out, const trk_scene *scene, uint32_t number)
{
    const trk_ranks *ranks = scene->defs->ranks;
    const trk_process *process = &ranks->processes[number];
    const char *name = trk_name_or_empty(scene->defs, TRK_LOCATION_GROUPS, process->group);

    if (ranks->worlds[TRK_PARADIGM_MPI] && process->rank != TRK_NONE &&
        !tells_rank(name, process->rank))
        trk_buf_printf(out, "rank %" PRIu32, process->rank);
    else if (*name || !process->count)
        trk_buf_text(out, name);
    else
        add_own_name(out, scene->defs, process->locations[0]);
}

/* The master of one process among others goes by the name of that process. */
static void add_location(trk_buf *out, const trk_scene *scene, uint32_t location)
{
    const trk_ranks *ranks = scene->defs->ranks;
    uint32_t process = ranks->process_of[location];
    uint64_t group = trk_defs_word(scene->defs, TRK_LOCATIONS, location, TRK_LOCATION_GROUP);
    const char *device = trk_name_or_empty(scene->defs, TRK_LOCATION_GROUPS, group);

    if (ranks->process_count > 1) {
        trk_buf_text(out, scene->process_labels[process]);
        if (ranks->thread_of[location] == 0 && group == ranks->processes[process].group)
            return;
        trk_buf_text(out, ", ");
    }
    if (group != ranks->processes[process].group && *device)
        trk_buf_printf(out, "%s, ", device);
    add_own_name(out, scene->defs, location);
}

static void add_rank(trk_buf *out, const trk_scene *scene, uint32_t process)
{
    uint32_t rank = scene->defs->ranks->processes[process].rank;

    trk_buf_printf(out, rank == TRK_NONE ? " (process %u)" : " (rank %u)",
                   rank == TRK_NONE ? process : rank);
}

static void add_id(trk_buf *out, const trk_scene *scene, uint32_t location)
{
    trk_buf_printf(out, " #%" PRIu64, trk_location_id(scene->defs, location));
}

typedef void speller(trk_buf *out, const trk_scene *scene, uint32_t number);

/* Those that would share a label get a suffix. */
static const char **make_labels(trk_scene *scene, uint32_t count, speller *name, speller *suffix)
{
    const char **labels = trk_arena_alloc(&scene->label_texts, count * sizeof *labels);
    uint32_t *uses = trk_zeroed(count, sizeof *uses);
    bool sound = labels && uses;
    trk_intern seen = { 0 };
    trk_buf text = { 0 };

    for (uint32_t i = 0; sound && i < 2 * count; i++) {
        text.len = 0;
        name(&text, scene, i % count);

        uint32_t number = trk_intern_add(&seen, trk_buf_string(&text), text.len);
        if (number != TRK_NONE && i < count) {
            uses[number]++;
            continue;
        }
        if (number != TRK_NONE && uses[number] > 1)
            suffix(&text, scene, i % count);
        labels[i % count] = trk_arena_string(&scene->label_texts, trk_buf_string(&text));
        sound = number != TRK_NONE && labels[i % count] && !text.failed;
    }
    free(uses);
    trk_intern_free(&seen);
    trk_buf_free(&text);
    return sound ? labels : NULL;
}

bool trk_scene_label(trk_scene *scene)
{
    scene->process_labels =
        make_labels(scene, scene->defs->ranks->process_count, add_process, add_rank);
    if (scene->process_labels)
        scene->labels = make_labels(scene, scene->location_count, add_location, add_id);
    return scene->labels;
}
