/* Which call path each location was in, and when. The pass writes it forwards, and the search for
 * causes reads it backwards. All but the newest block of each location is in the scratch store. */
#ifndef TRK_ANALYSIS_WAITS_TIMELINE_H
#define TRK_ANALYSIS_WAITS_TIMELINE_H

#include "lib/base/vec.h"
#include "lib/io/spill.h"

/* A stretch of time on one call path. A duration that needs more bits is a TRK_LONG_STRETCH with
 * the upper ones, followed by a stretch with the rest. */
typedef struct {
    uint32_t path, ticks;
} trk_stretch;

#define TRK_LONG_STRETCH (TRK_NONE - 1)

/* The first item of a block stands for the offset of the block before it, or 0. */
typedef TRK_VEC(trk_stretch) trk_stretches;

typedef struct {
    trk_stretches newest, loaded;
    uint64_t end; /* of the last stretch */
    /* Where reading has come to: in which of the two blocks, at which item, and at what time. */
    bool in_loaded;
    size_t position;
    uint64_t time;
} trk_track;

/* The caller sets the first three members, with zeroed tracks. Failures show in `spill`. */
typedef struct {
    trk_track *tracks; /* by location */
    size_t block_size; /* in items */
    trk_spill *spill;
    trk_scratch scratch;
    trk_stretches older;
} trk_timeline;

void trk_timeline_free(trk_timeline *timeline, uint32_t locations);

void trk_timeline_add_slowly(trk_timeline *timeline, trk_track *track, uint32_t path,
                             uint64_t ticks);

/* Says where a location has been from the end of its last stretch, if that is before `until`. The
 * path is TRK_NONE outside all calls. */
static inline void trk_timeline_add(trk_timeline *timeline, uint32_t location, uint32_t path,
                                    uint64_t until)
{
    trk_track *track = &timeline->tracks[location];
    uint64_t ticks = until - track->end;

    if (until <= track->end)
        return;
    track->end = until;
    if (TRK_LIKELY(ticks <= UINT32_MAX && track->newest.count < track->newest.capacity &&
                   track->newest.count < timeline->block_size))
        track->newest.items[track->newest.count++] = (trk_stretch){ path, (uint32_t)ticks };
    else
        trk_timeline_add_slowly(timeline, track, path, ticks);
}

/* Starts reading a location at its end. */
void trk_timeline_rewind(trk_timeline *timeline, uint32_t location);

/* Passes over what comes after a time, which cannot be read again before the next rewind. */
void trk_timeline_seek(trk_timeline *timeline, uint32_t location, uint64_t time);

/* Ticks by call path. Both arrays have room for all paths, and start as zeros. */
typedef struct {
    double *ticks;
    uint32_t *paths, count; /* those that have been added to */
} trk_path_times;

/* Takes an amount off a path, down to 0. */
static inline void trk_path_times_take(trk_path_times *times, uint32_t path, double ticks)
{
    times->ticks[path] -= TRK_MIN(times->ticks[path], ticks);
}

static inline void trk_path_times_clear(trk_path_times *times)
{
    while (times->count)
        times->ticks[times->paths[--times->count]] = 0;
}

void trk_path_times_copy(trk_path_times *to, const trk_path_times *from);

/* Replaces the content of *times by a location's own times in an interval. */
void trk_timeline_profile(trk_timeline *timeline, uint32_t location, uint64_t from, uint64_t to,
                          trk_path_times *times);

#endif
