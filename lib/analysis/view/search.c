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

typedef struct {
    const trk_scene *scene;
    bool *sought; /* by region */
    trk_view_cost *costs;
    trk_view_calls stack;
} search;

/* TRK_OK if a sought call starts in the window, and TRK_END if none does. */
static trk_status probe(search *s, uint64_t from, uint64_t to, trk_error *err)
{
    TRK_TRY(trk_view_profile(s->scene->view, from, to, s->costs, err));
    for (uint32_t region = 0; region < s->scene->region_count; region++)
        if (s->sought[region] && s->costs[region].calls)
            return TRK_OK;
    return TRK_END;
}

/* Profiles count calls exactly, so halving the window leads to the tick of the first. */
static trk_status find_start(search *s, uint64_t from, uint64_t *start, trk_error *err)
{
    uint64_t to = s->scene->facts->length;
    trk_status st = probe(s, from, to, err);

    if (st != TRK_OK)
        return st;
    while (to - from > 1) {
        uint64_t middle = from + (to - from) / 2;
        TRK_TRY(st = probe(s, from, middle, err));
        *(st == TRK_OK ? &to : &from) = middle;
    }
    *start = from;
    return TRK_OK;
}

static trk_status find_row(search *s, trk_found_call *found, trk_error *err)
{
    const trk_scene *scene = s->scene;

    for (uint32_t row = 0; row < scene->row_count; row++) {
        TRK_TRY(
            trk_view_stack(scene->view, scene->rows[row].location, found->start, &s->stack, err));
        for (size_t i = 0; i < s->stack.count; i++) {
            const trk_view_call *call = &s->stack.items[i];
            if (call->start == found->start && s->sought[call->region]) {
                *found = (trk_found_call){ call->start, call->end, row };
                return TRK_OK;
            }
        }
    }
    *found = (trk_found_call){ found->start, found->start, TRK_NONE };
    return TRK_OK;
}

trk_status trk_scene_find_call(const trk_scene *scene, const char *text, uint64_t time,
                               trk_found_call *found, trk_error *err)
{
    search s = { .scene = scene,
                 .sought = trk_zeroed(scene->region_count, sizeof *s.sought),
                 .costs = trk_zeroed(scene->region_count, sizeof *s.costs) };
    trk_status st = s.sought && s.costs ? TRK_OK : trk_fail_memory(err);

    for (uint32_t region = 0; st == TRK_OK && region < scene->region_count; region++)
        s.sought[region] = trk_name_matches(trk_scene_region_name(scene, region), text);
    if (st == TRK_OK)
        st = find_start(&s, time, &found->start, err);
    if (st == TRK_END)
        st = find_start(&s, 0, &found->start, err);
    if (st == TRK_OK)
        st = find_row(&s, found, err);
    free(s.sought);
    free(s.costs);
    trk_vec_free(&s.stack);
    return st;
}
