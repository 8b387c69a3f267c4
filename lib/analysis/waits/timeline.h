/* Which call path each location was in, and when. The pass writes it forwards, and the search for
 * causes reads it backwards. */
#ifndef TRK_ANALYSIS_WAITS_TIMELINE_H
#define TRK_ANALYSIS_WAITS_TIMELINE_H

#include "lib/base/vec.h"
#include "lib/io/block_store.h"
#include "lib/io/spill.h"

/* A stretch of time on one call path. Most are one item, with the path above the ticks. The others
 * are three: the path, the lower half of the ticks, and TRK_LONG_STRETCH above the rest of them. */
typedef uint32_t trk_stretch;

enum { TRK_STRETCH_BITS = 18, TRK_LONG_STRETCH = (1 << (32 - TRK_STRETCH_BITS)) - 1 };

/* The first items of a block stand for the trk_track as it was before that block. */
typedef TRK_VEC(trk_stretch) trk_stretches;

/* The stored blocks of a location. */
typedef struct {
    trk_block_place newest;
    uint64_t end; /* of its last stretch */
} trk_track;

/* A track that is being written. The caller sets `block_size`, and zeroes the rest. */
typedef struct {
    trk_stretches block;
    uint64_t end;
    size_t block_size; /* in items */
    trk_track stored;
} trk_track_writer;

/* What one thread needs to write tracks and to read one. The caller sets the first two members. */
typedef struct {
    trk_block_store *store;
    trk_spill *spill; /* has the failures */
    /* Where reading has come to: in which block, at which item, and at what time. */
    trk_stretches loaded;
    trk_track before;
    size_t position;
    uint64_t time;
    trk_stretches older;
    uint64_t older_offset;
} trk_timeline;

void trk_timeline_free(trk_timeline *timeline);

void trk_timeline_add_slowly(trk_timeline *timeline, trk_track_writer *track, uint32_t path,
                             uint64_t until);

/* Says where a location has been from the end of its last stretch, if that is before `until`. The
 * path is TRK_NONE outside all calls. */
static inline void trk_timeline_add(trk_timeline *timeline, trk_track_writer *track, uint32_t path,
                                    uint64_t until)
{
    uint64_t ticks = until - track->end;

    if (until <= track->end)
        return;
    if (TRK_LIKELY(!(ticks >> TRK_STRETCH_BITS) && path < TRK_LONG_STRETCH &&
                   track->block.count < track->block.capacity)) {
        track->block.items[track->block.count++] = path << TRK_STRETCH_BITS | (uint32_t)ticks;
        track->end = until;
    } else {
        trk_timeline_add_slowly(timeline, track, path, until);
    }
}

/* Stores the stretches so far, so that track->stored has them all. */
void trk_timeline_flush(trk_timeline *timeline, trk_track_writer *track);

/* Starts reading a track at its end. */
void trk_timeline_open(trk_timeline *timeline, trk_track track);

/* Ticks by call path. Both arrays have room for all paths, `paths` for one more, and start as
 * zeros. */
typedef struct {
    double *ticks;
    uint32_t *paths, count; /* those that have been added to */
} trk_path_times;

/* The amount is above 0, and nothing has been taken off since the profile was empty. */
static inline void trk_path_times_add(trk_path_times *times, uint32_t path, double ticks)
{
    double before = times->ticks[path];

    times->paths[times->count] = path;
    times->count += before <= 0;
    times->ticks[path] = before + ticks;
}

/* Takes an amount off a path, down to 0. */
static inline void trk_path_times_take(trk_path_times *times, uint32_t path, double ticks)
{
    times->ticks[path] -= TRK_MIN(times->ticks[path], ticks);
}

static inline void trk_path_times_clear(trk_path_times *times)
{
    for (uint32_t i = 0; i < times->count; i++)
        times->ticks[times->paths[i]] = 0;
    times->count = 0;
}

void trk_path_times_copy(trk_path_times *to, const trk_path_times *from);

/* Replaces the content of *times by the own times in an interval of the open track. What comes
 * after the interval cannot be read again until the track is opened again. */
void trk_timeline_profile(trk_timeline *timeline, uint64_t from, uint64_t to,
                          trk_path_times *times);

#endif
