/* Which call path each location was in, and when. The pass writes it forwards, and the search for
 * causes reads it backwards. All but the newest block of each location is in the scratch store. */
#ifndef TRK_ANALYSIS_WAITS_TIMELINE_H
#define TRK_ANALYSIS_WAITS_TIMELINE_H

#include "lib/base/buf.h"
#include "lib/io/spill.h"

/* A block has the place and the size of the one before it, and then a duration and a path for each
 * stretch of time. */
typedef struct {
    trk_buf newest, loaded;
    uint64_t end; /* of the last stretch */
    /* Where reading has come to: in which of the two blocks, at which byte, and at what time. */
    bool in_loaded;
    size_t position;
    uint64_t time;
} trk_track;

/* The caller sets the first three members, with zeroed tracks. Failures show in `spill`. */
typedef struct {
    trk_track *tracks; /* by location */
    size_t block_size;
    trk_spill *spill;
    trk_scratch scratch;
    trk_buf older;
} trk_timeline;

void trk_timeline_free(trk_timeline *timeline, uint32_t locations);

/* Says where a location has been from the end of its last stretch, if that is before `until`. The
 * path is TRK_NONE outside all calls. */
void trk_timeline_add(trk_timeline *timeline, uint32_t location, uint32_t path, uint64_t until);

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

/* Replaces the content of *times by a location's own times in an interval. */
void trk_timeline_profile(trk_timeline *timeline, uint32_t location, uint64_t from, uint64_t to,
                          trk_path_times *times);

#endif
