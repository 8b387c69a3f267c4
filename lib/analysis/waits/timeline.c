#include "lib/analysis/waits/timeline.h"

enum { HEAD = sizeof(trk_track) / sizeof(trk_stretch), TICKS = (1 << TRK_STRETCH_BITS) - 1 };

#define LONGEST ((uint64_t)TICKS << 32 | UINT32_MAX)

void trk_timeline_free(trk_timeline *timeline)
{
    trk_vec_free(&timeline->loaded);
    trk_vec_free(&timeline->older);
}

void trk_timeline_flush(trk_timeline *timeline, trk_track_writer *track)
{
    size_t size = track->block.count * sizeof(trk_stretch);

    if (!size)
        return;
    memcpy(track->block.items, &track->stored, sizeof track->stored);
    track->stored =
        (trk_track){ { trk_scratch_reserve(&timeline->store->scratch, size), size }, track->end };
    TRK_SPILL_TRY(timeline->spill,
                  trk_block_store_write(timeline->store, track->stored.newest, track->block.items,
                                        &timeline->spill->error));
    track->block.count = 0;
}

/* A long stretch is never divided between two blocks. */
void trk_timeline_add_slowly(trk_timeline *timeline, trk_track_writer *track, uint32_t path,
                             uint64_t until)
{
    trk_stretches *block = &track->block;

    while (track->end < until) {
        uint64_t ticks = TRK_MIN(until - track->end, LONGEST);
        if (block->count + 3 > track->block_size)
            trk_timeline_flush(timeline, track);
        if (!trk_spill_expect(timeline->spill, trk_vec_reserve(block, block->count ? 3 : HEAD + 3)))
            return;
        block->count = TRK_MAX(block->count, HEAD);
        block->items[block->count++] = path;
        block->items[block->count++] = (uint32_t)ticks;
        block->items[block->count++] =
            (uint32_t)TRK_LONG_STRETCH << TRK_STRETCH_BITS | (uint32_t)(ticks >> 32);
        track->end += ticks;
    }
}

/* Steps back over a stretch, whose duration it returns. */
static inline uint64_t step_back(const trk_stretch *items, size_t *position, uint32_t *path)
{
    uint64_t ticks = items[--*position] & TICKS;

    *path = items[*position] >> TRK_STRETCH_BITS;
    if (TRK_UNLIKELY(*path == TRK_LONG_STRETCH)) {
        ticks = ticks << 32 | items[--*position];
        *path = items[--*position];
    }
    return ticks;
}

void trk_timeline_open(trk_timeline *timeline, trk_track track)
{
    timeline->before = track;
    timeline->position = 0;
    timeline->time = track.end;
}

/* Loads the newest block of a track into `older`, and leaves the track without it. */
static bool load(trk_timeline *timeline, trk_track *track)
{
    trk_stretches *block = &timeline->older;
    size_t count = (size_t)track->newest.size / sizeof(trk_stretch);

    if (!count)
        return false;
    if (timeline->older_offset != track->newest.offset) {
        block->count = 0;
        trk_spill_expect(timeline->spill, trk_vec_reserve(block, count));
        TRK_SPILL_TRY(timeline->spill, trk_block_store_read(timeline->store, track->newest,
                                                            block->items, &timeline->spill->error));
        block->count = count;
        timeline->older_offset = track->newest.offset;
    }
    if (!timeline->spill->failed)
        memcpy(track, block->items, sizeof *track);
    return !timeline->spill->failed;
}

/* Passes over the stretches that begin at a time or later. */
static void seek(trk_timeline *t, uint64_t time)
{
    while (t->time > time) {
        if (t->before.end < time) {
            size_t position = t->position, before = position;
            uint64_t end = t->time, ticks;
            uint32_t path;
            for (; position > HEAD &&
                   (ticks = step_back(t->loaded.items, &before, &path)) <= end - time;
                 position = before)
                end -= ticks;
            t->position = position;
            t->time = end;
            if (position > HEAD)
                return;
        }
        t->time = t->before.end;
        t->position = 0;
        if (!load(t, &t->before))
            return;

        trk_stretches spare = t->loaded;
        t->loaded = t->older;
        t->older = spare;
        t->older_offset = 0;
        t->position = t->loaded.count;
    }
}

void trk_path_times_copy(trk_path_times *to, const trk_path_times *from)
{
    trk_path_times_clear(to);
    for (uint32_t i = 0; i < from->count; i++) {
        uint32_t path = to->paths[i] = from->paths[i];
        to->ticks[path] = from->ticks[path];
    }
    to->count = from->count;
}

void trk_timeline_profile(trk_timeline *timeline, uint64_t from, uint64_t to, trk_path_times *times)
{
    trk_path_times_clear(times);
    if (from >= to)
        return;
    seek(timeline, to);

    const trk_stretch *items = timeline->loaded.items;
    trk_track before = timeline->before;
    trk_path_times sums = *times;
    uint64_t end = timeline->time;
    for (size_t position = timeline->position;; position = timeline->older.count) {
        for (uint64_t start; end > from && position > HEAD; end = start) {
            uint32_t path;
            uint64_t ticks = step_back(items, &position, &path);
            start = end - ticks;
            if (TRK_UNLIKELY(end > to || start < from))
                ticks = TRK_MIN(end, to) - TRK_MAX(start, from);
            if (path != TRK_NONE)
                trk_path_times_add(&sums, path, (double)(int64_t)ticks);
        }
        if (end <= from || !load(timeline, &before))
            break;
        items = timeline->older.items;
    }
    times->count = sums.count;
}
