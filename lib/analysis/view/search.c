/* Finding regions by name, and their calls. */
#include "lib/analysis/view/scene.h"

#include <strings.h>

bool trk_name_matches(const char *name, const char *text)
{
    size_t len = strlen(text);

    if (len >= 2 && text[0] == '"' && text[len - 1] == '"')
        return strlen(name) == len - 2 && memcmp(name, text + 1, len - 2) == 0;
    do {
        if (strncasecmp(name, text, len) == 0)
            return true;
    } while (*name++);
    return false;
}

/* TRK_OK if a sought call starts in the window, and TRK_END if none does. */
static trk_status probe(trk_scene *scene, const bool *sought, uint64_t from, uint64_t to,
                        trk_error *err)
{
    TRK_TRY(trk_view_profile(scene->view, from, to, scene->costs, err));
    for (uint32_t region = 0; region < scene->region_count; region++)
        if (sought[region] && scene->costs[region].calls)
            return TRK_OK;
    return TRK_END;
}

/* Profiles count calls exactly, so halving the window leads to the tick of the first. */
static trk_status find_start(trk_scene *scene, const bool *sought, uint64_t from, uint64_t *start,
                             trk_error *err)
{
    uint64_t to = scene->facts->length;
    trk_status st = probe(scene, sought, from, to, err);

    if (st != TRK_OK)
        return st;
    while (to - from > 1) {
        uint64_t middle = from + (to - from) / 2;
        TRK_TRY(st = probe(scene, sought, from, middle, err));
        *(st == TRK_OK ? &to : &from) = middle;
    }
    *start = from;
    return TRK_OK;
}

trk_status trk_scene_find_call(trk_scene *scene, const char *text, uint64_t time,
                               trk_found_call *found, trk_error *err)
{
    bool *sought = trk_arena_alloc(&scene->arena, scene->region_count);
    uint64_t start = 0;

    if (!sought)
        return trk_fail_memory(err);
    for (uint32_t region = 0; region < scene->region_count; region++)
        sought[region] = trk_name_matches(trk_scene_region_name(scene, region), text);

    trk_status st = find_start(scene, sought, time, &start, err);
    if (st == TRK_END)
        st = find_start(scene, sought, 0, &start, err);
    *found = (trk_found_call){ start, start, TRK_NONE };
    for (uint32_t row = 0; st == TRK_OK && row < scene->row_count; row++) {
        TRK_TRY(trk_view_stack(scene->view, scene->rows[row].location, start, &scene->stack, err));
        for (size_t i = 0; i < scene->stack.count; i++) {
            const trk_view_call *call = &scene->stack.items[i];
            if (call->start == start && sought[call->region]) {
                *found = (trk_found_call){ start, call->end, row };
                return TRK_OK;
            }
        }
    }
    return st;
}
