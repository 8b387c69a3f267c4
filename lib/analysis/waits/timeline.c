#include "lib/analysis/waits/timeline.h"

void trk_timeline_free(trk_timeline *timeline, uint32_t locations)
{
    for (uint32_t l = 0; timeline->tracks && l < locations; l++) {
        trk_vec_free(&timeline->tracks[l].newest);
        trk_vec_free(&timeline->tracks[l].loaded);
    }
    trk_vec_free(&timeline->older);
    trk_scratch_free(&timeline->scratch);
}

/* Only full blocks are written, and a long stretch is never divided between two. */
void trk_timeline_add_slowly(trk_timeline *timeline, trk_track *track, uint32_t path,
                             uint64_t ticks)
{
    trk_stretches *block = &track->newest;
    size_t size = timeline->block_size, needed = 1 + (ticks > UINT32_MAX);
    uint64_t offset = 0;

    if (block->count + needed > size) {
        if (block->count < size &&
            !trk_spill_expect(timeline->spill, trk_vec_push(block, (trk_stretch){ TRK_NONE, 0 })))
            return;
        offset = trk_scratch_reserve(&timeline->scratch, size * sizeof(trk_stretch));
        TRK_SPILL_TRY(timeline->spill,
                      trk_scratch_write(&timeline->scratch, offset, block->items,
                                        size * sizeof(trk_stretch), &timeline->spill->error));
        block->count = 0;
    }
    if (!trk_spill_expect(timeline->spill, trk_vec_reserve(block, needed + !block->count)))
        return;
    if (!block->count)
        memcpy(&block->items[block->count++], &offset, sizeof offset);
    if (needed > 1)
        block->items[block->count++] = (trk_stretch){ TRK_LONG_STRETCH, (uint32_t)(ticks >> 32) };
    block->items[block->count++] = (trk_stretch){ path, (uint32_t)ticks };
}

/* Steps back over a stretch, whose duration it returns. */
static inline uint64_t step_back(const trk_stretch *items, size_t *position, uint32_t *path)
{
    uint64_t ticks = items[--*position].ticks;

    *path = items[*position].path;
    if (TRK_UNLIKELY(items[*position - 1].path == TRK_LONG_STRETCH) && *position > 1)
        ticks |= (uint64_t)items[--*position].ticks << 32;
    return ticks;
}

void trk_timeline_rewind(trk_timeline *timeline, uint32_t location)
{
    trk_track *track = &timeline->tracks[location];

    track->in_loaded = false;
    track->position = track->newest.count;
    track->time = track->end;
}

/* Loads the block before another, which may be in the same vector. False if there is none. */
static bool load_before(trk_timeline *timeline, const trk_stretches *block, trk_stretches *into)
{
    size_t size = timeline->block_size;
    uint64_t offset = 0;

    if (block->count)
        memcpy(&offset, block->items, sizeof offset);
    if (!offset)
        return false;
    into->count = 0;
    trk_spill_expect(timeline->spill, trk_vec_reserve(into, size));
    TRK_SPILL_TRY(timeline->spill,
                  trk_scratch_read(&timeline->scratch, offset, into->items,
                                   size * sizeof(trk_stretch), &timeline->spill->error));
    into->count = timeline->spill->failed ? 0 : size;
    return into->count;
}

void trk_timeline_seek(trk_timeline *timeline, uint32_t location, uint64_t time)
{
    trk_track *track = &timeline->tracks[location];

    while (track->time > time && !timeline->spill->failed) {
        const trk_stretches *block = track->in_loaded ? &track->loaded : &track->newest;
        size_t position = track->position, before = position;
        uint64_t end = track->time, ticks;
        uint32_t path;
        for (; position > 1 && (ticks = step_back(block->items, &before, &path)) <= end - time;
             position = before)
            end -= ticks;
        track->position = position;
        track->time = end;
        if (position > 1 || !load_before(timeline, block, &track->loaded))
            return;
        track->in_loaded = true;
        track->position = track->loaded.count;
    }
}

void trk_path_times_copy(trk_path_times *to, const trk_path_times *from)
{
    trk_path_times_clear(to);
    for (; to->count < from->count; to->count++) {
        uint32_t path = to->paths[to->count] = from->paths[to->count];
        to->ticks[path] = from->ticks[path];
    }
}

void trk_timeline_profile(trk_timeline *timeline, uint32_t location, uint64_t from, uint64_t to,
                          trk_path_times *times)
{
    const trk_track *track = &timeline->tracks[location];
    const trk_stretches *block = track->in_loaded ? &track->loaded : &track->newest;
    size_t position = track->position;
    uint64_t end = track->time;
    double *ticks = times->ticks;

    trk_path_times_clear(times);
    while (from < to && !timeline->spill->failed) {
        const trk_stretch *items = block->items;
        for (uint64_t start; end > from && position > 1; end = start) {
            uint32_t path;
            start = end - step_back(items, &position, &path);
            if (path == TRK_NONE || start >= to)
                continue;
            if (ticks[path] == 0)
                times->paths[times->count++] = path;
            ticks[path] += (double)(TRK_MIN(end, to) - TRK_MAX(start, from));
        }
        if (end <= from || !load_before(timeline, block, &timeline->older))
            return;
        block = &timeline->older;
        position = block->count;
    }
}
