#include "lib/calls/levels.h"

/* A slice goes to the first of this many levels where it nests. Beyond them it goes to the level of
 * its family, or else to the one that has been idle longest. So the time for a slice stays short
 * however many are open. */
enum { SEARCHED_LEVELS = 256 };

static const trk_open_slice *innermost(const trk_level *level)
{
    return level->open.count ? &level->open.items[level->open.count - 1] : NULL;
}

static inline void leave_until(trk_levels *l, uint32_t index, uint64_t time)
{
    trk_level *level = &l->levels.items[index];

    for (; level->open.count && innermost(level)->end <= time; level->open.count--)
        l->leave(l->self, index, innermost(level));
}

void trk_levels_leave_until(trk_levels *l, uint32_t level, uint64_t time)
{
    if (level < l->used)
        leave_until(l, level, time);
}

/* Opens the slice on this level if it nests there. */
static inline bool try_level(trk_levels *l, uint32_t index, trk_open_slice slice)
{
    trk_level *level = &l->levels.items[index];

    leave_until(l, index, slice.start);

    const trk_open_slice *caller = innermost(level);
    if (caller && slice.family != caller->family)
        return false;
    if (caller && slice.end > caller->end) {
        if (slice.end - caller->end > l->tolerance || caller->end - slice.start <= l->tolerance)
            return false;
        slice.end = caller->end;
        l->shortened++;
    }
    level->family = slice.family;
    l->failed |= !trk_vec_push(&level->open, slice);
    return true;
}

static bool add_level(trk_levels *l)
{
    l->failed |= l->used == l->levels.count && !trk_vec_push(&l->levels, (trk_level){ 0 });
    l->used += !l->failed;
    return !l->failed;
}

static uint32_t enter_beyond(trk_levels *l, trk_open_slice slice)
{
    uint32_t index = (uint32_t)trk_map_get(&l->level_of, slice.family, TRK_NONE);
    size_t place = 0;

    /* An idle level is taken from the heap, which has to learn its new end. */
    if (index != TRK_NONE) {
        leave_until(l, index, slice.start);
        if (innermost(&l->levels.items[index]) && try_level(l, index, slice))
            return index;
    }
    if (l->ends.count && l->ends.items[0].key <= slice.start) {
        index = (uint32_t)l->ends.items[0].index;
        if (trk_map_get(&l->level_of, l->levels.items[index].family, TRK_NONE) == index)
            trk_map_remove(&l->level_of, l->levels.items[index].family);
    } else {
        l->failed |= !trk_vec_reserve(&l->ends, 1);
        if (!add_level(l))
            return 0;
        index = l->used - 1;
        place = l->ends.count++;
    }
    trk_heap_put(l->ends.items, l->ends.count, place, (trk_sort_key){ slice.end, index });
    try_level(l, index, slice);
    l->failed |= !trk_map_put(&l->level_of, slice.family, index);
    return index;
}

uint32_t trk_levels_enter(trk_levels *l, trk_open_slice slice)
{
    for (uint32_t index = 0; index < SEARCHED_LEVELS; index++) {
        if (index == l->used && !add_level(l))
            return 0;
        if (try_level(l, index, slice))
            return index;
    }
    return enter_beyond(l, slice);
}

uint32_t trk_levels_innermost(trk_levels *l, uint64_t time)
{
    uint32_t found = 0;
    uint64_t latest = 0;

    for (uint32_t index = 0; index < l->used; index++) {
        trk_levels_leave_before(l, index, time);

        const trk_open_slice *slice = innermost(&l->levels.items[index]);
        if (slice && slice->start >= latest) {
            latest = slice->start;
            found = index;
        }
    }
    return found;
}

uint32_t trk_levels_finish(trk_levels *l)
{
    uint32_t used = l->used;

    for (uint32_t index = 0; index < used; index++)
        leave_until(l, index, UINT64_MAX);
    l->used = 0;
    l->ends.count = 0;
    trk_map_free(&l->level_of);
    return used;
}

void trk_levels_free(trk_levels *l)
{
    for (size_t i = 0; i < l->levels.count; i++)
        trk_vec_free(&l->levels.items[i].open);
    trk_vec_free(&l->levels);
    trk_vec_free(&l->ends);
    trk_map_free(&l->level_of);
}
