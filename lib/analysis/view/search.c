/* Finding regions by name, and their calls. */
#include <fnmatch.h>
#include <strings.h>

#include "lib/analysis/view/scene.h"

static bool name_matches(const char *name, const char *text)
{
    size_t len = strlen(text);

    if (len >= 2 && text[0] == '"' && text[len - 1] == '"')
        return strlen(name) == len - 2 && memcmp(name, text + 1, len - 2) == 0;
    if (fnmatch(text, name, 0) == 0)
        return true;
    do {
        if (strncasecmp(name, text, len) == 0)
            return true;
    } while (*name++);
    return false;
}

bool *trk_scene_match(trk_scene *scene, const char *text)
{
    bool *sought = trk_arena_alloc(&scene->arena, scene->region_count);

    for (uint32_t region = 0; sought && region < scene->region_count; region++)
        sought[region] = name_matches(trk_scene_region_name(scene, region), text);
    return sought;
}

/* A time, and the number of sought calls that start before it. */
typedef struct {
    uint64_t time, before;
} bound;

/* Narrows two bounds down to the tick at which a call starts. Calls mostly come at an even pace, so
 * every other guess goes by their numbers. */
static trk_status find_tick(trk_scene *scene, const bool *shown, const bool *sought,
                            uint64_t number, bound *low, bound high, trk_error *err)
{
    for (unsigned turn = 0; high.time - low->time > 1; turn++) {
        uint64_t span = high.time - low->time, calls = high.before - low->before;
        uint64_t guess = turn % 2 || calls < 4
                             ? span / 2
                             : trk_rescale(number - low->before + turn / 2 % 2, calls, span);
        bound middle = { .time = low->time + TRK_CLAMP(guess, 1, span - 1) };
        TRK_TRY(trk_view_count(scene->view, middle.time, shown, sought, &middle.before, err));
        *(middle.before > number ? &high : low) = middle;
    }
    return TRK_OK;
}

/* For moments whose locations are rows. */
static int by_row_and_order(const void *left, const void *right)
{
    const trk_view_moment *a = left, *b = right;

    TRK_ORDER_BY(a->location, b->location);
    return (a->nth > b->nth) - (a->nth < b->nth);
}

trk_status trk_scene_find_call(trk_scene *scene, trk_viewport part, const bool *sought,
                               int64_t offset, trk_found_call *found, trk_error *err)
{
    const bool *shown = trk_scene_shown(scene, part);
    trk_view_moments *starts = &scene->starts;
    bound low = { 0, 0 }, high = { scene->facts->length, 0 }, from = { part.from, 0 };

    if (!shown)
        return trk_fail_memory(err);
    TRK_TRY(trk_view_count(scene->view, high.time, shown, sought, &high.before, err));
    TRK_TRY(trk_view_count(scene->view, from.time, shown, sought, &from.before, err));
    if ((found->total = high.before) == 0)
        return TRK_END;
    offset %= (int64_t)found->total;
    found->number = (from.before + found->total + (uint64_t)offset) % found->total;
    *(from.before > found->number ? &high : &low) = from;
    TRK_TRY(find_tick(scene, shown, sought, found->number, &low, high, err));
    TRK_TRY(trk_view_starts(scene->view, low.time, shown, sought, starts, err));
    if (found->number - low.before >= starts->count)
        return TRK_END;
    for (size_t i = 0; i < starts->count; i++)
        starts->items[i].location = scene->row_of[starts->items[i].location];
    trk_vec_sort(starts, by_row_and_order);
    found->start = starts->items[found->number - low.before];
    found->start.location = scene->rows[found->start.location].location;
    return TRK_OK;
}
