/* For a reader whose slices need not nest: lays those of one track out on levels, so that they nest
 * on each. Each level becomes a location. The slices come in the order of their starts, and of
 * those that start together the longest comes first. */
#ifndef TRK_CALLS_LEVELS_H
#define TRK_CALLS_LEVELS_H

#include "lib/base/map.h"
#include "lib/base/vec.h"

typedef struct {
    uint64_t start, end;
    uint64_t family; /* a slice nests only in one of the same family */
    uint32_t region;
} trk_open_slice;

typedef struct {
    TRK_VEC(trk_open_slice) open; /* the outermost first */
    uint64_t family;              /* of its latest slice */
} trk_level;

/* Set the first three. Running out of memory sticks. */
typedef struct {
    void (*leave)(void *self, uint32_t level, const trk_open_slice *slice);
    void *self;
    /* A slice that outlasts its caller by at most this many ticks is shortened to fit. */
    uint64_t tolerance;

    uint64_t shortened;
    uint32_t used; /* by this track */
    bool failed;

    TRK_VEC(trk_level) levels;
    /* For the levels that are too many to search one by one. */
    TRK_VEC(trk_sort_key) ends; /* a heap of them, by the end of their outermost slice */
    trk_map level_of;           /* by family: the last that it was given */
} trk_levels;

/* Opens a slice on a level where it nests, and returns that. */
uint32_t trk_levels_enter(trk_levels *levels, trk_open_slice slice);

/* Leave the slices of a level that end at this time or before, or only those that end before. */
void trk_levels_leave_until(trk_levels *levels, uint32_t level, uint64_t time);

static inline void trk_levels_leave_before(trk_levels *levels, uint32_t level, uint64_t time)
{
    if (time > 0)
        trk_levels_leave_until(levels, level, time - 1);
}

/* Of the slices that are open at this time, the level of the one that has started last; or 0. */
uint32_t trk_levels_innermost(trk_levels *levels, uint64_t time);

/* Leaves all slices, so that another track can follow. Returns how many levels this one used. */
uint32_t trk_levels_finish(trk_levels *levels);

void trk_levels_free(trk_levels *levels);

#endif
