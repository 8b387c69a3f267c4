#include "lib/analysis/waits/timeline.h"

typedef struct {
    uint64_t offset, size; /* of the block before; the size is 0 if there is none */
} header;

enum { LONGEST_STRETCH = 15 }; /* in bytes */

void trk_timeline_free(trk_timeline *timeline, uint32_t locations)
{
    for (uint32_t l = 0; timeline->tracks && l < locations; l++) {
        trk_buf_free(&timeline->tracks[l].newest);
        trk_buf_free(&timeline->tracks[l].loaded);
    }
    trk_buf_free(&timeline->older);
    trk_scratch_free(&timeline->scratch);
}

/* A number is read from its last byte, so the bit that ends it is on the first. */
static char *put_number(char *at, uint64_t number)
{
    *at++ = (char)(number | 0x80);
    while (number >>= 7)
        *at++ = (char)(number & 0x7f);
    return at;
}

static inline uint64_t number_before(const trk_buf *block, size_t *position)
{
    uint64_t number = 0;
    uint8_t byte;

    do {
        byte = (uint8_t)block->data[--*position];
        number = number << 7 | (byte & 0x7f);
    } while (byte < 0x80);
    return number;
}

static void begin_block(trk_timeline *timeline, trk_buf *block)
{
    header before = { trk_scratch_reserve(&timeline->scratch, block->len), block->len };

    if (block->len)
        TRK_SPILL_TRY(timeline->spill,
                      trk_scratch_write(&timeline->scratch, before.offset, block->data, block->len,
                                        &timeline->spill->error));
    block->len = 0;
    trk_buf_add(block, &before, sizeof before);
}

void trk_timeline_add(trk_timeline *timeline, uint32_t location, uint32_t path, uint64_t until)
{
    trk_track *track = &timeline->tracks[location];
    trk_buf *block = &track->newest;

    if (until <= track->end)
        return;
    if (!block->len || block->len + 2 * (size_t)LONGEST_STRETCH > timeline->block_size)
        begin_block(timeline, block);

    char *at = trk_buf_room(block, LONGEST_STRETCH);
    if (!at) {
        trk_spill_expect(timeline->spill, false);
        return;
    }
    block->len += (size_t)(put_number(put_number(at, until - track->end), path + 1) - at);
    track->end = until;
}

void trk_timeline_rewind(trk_timeline *timeline, uint32_t location)
{
    trk_track *track = &timeline->tracks[location];

    track->in_loaded = false;
    track->position = track->newest.len;
    track->time = track->end;
}

/* Loads the block before another, which may be in the same buffer. False if there is none. */
static bool load_before(trk_timeline *timeline, const trk_buf *block, trk_buf *into)
{
    header before = { 0 };

    if (block->len)
        memcpy(&before, block->data, sizeof before);
    if (!before.size || timeline->spill->failed)
        return false;
    into->len = 0;

    char *bytes = trk_buf_room(into, before.size);
    trk_spill_expect(timeline->spill, bytes);
    TRK_SPILL_TRY(timeline->spill, trk_scratch_read(&timeline->scratch, before.offset, bytes,
                                                    before.size, &timeline->spill->error));
    into->len = timeline->spill->failed ? 0 : before.size;
    return into->len;
}

void trk_timeline_seek(trk_timeline *timeline, uint32_t location, uint64_t time)
{
    trk_track *track = &timeline->tracks[location];

    while (track->time > time && !timeline->spill->failed) {
        const trk_buf *block = track->in_loaded ? &track->loaded : &track->newest;
        size_t position = track->position;
        if (position <= sizeof(header)) {
            if (!load_before(timeline, block, &track->loaded))
                return;
            track->in_loaded = true;
            track->position = track->loaded.len;
            continue;
        }
        number_before(block, &position);

        uint64_t start = track->time - number_before(block, &position);
        if (start < time)
            return;
        track->position = position;
        track->time = start;
    }
}

void trk_timeline_profile(trk_timeline *timeline, uint32_t location, uint64_t from, uint64_t to,
                          trk_path_times *times)
{
    const trk_track *track = &timeline->tracks[location];
    const trk_buf *block = track->in_loaded ? &track->loaded : &track->newest;
    size_t position = track->position;

    trk_path_times_clear(times);
    for (uint64_t end = track->time; end > from && from < to && !timeline->spill->failed;) {
        if (position <= sizeof(header)) {
            if (!load_before(timeline, block, &timeline->older))
                return;
            block = &timeline->older;
            position = block->len;
        }

        uint32_t path = (uint32_t)number_before(block, &position) - 1;
        uint64_t start = end - number_before(block, &position);
        if (path != TRK_NONE && start < to) {
            if (times->ticks[path] == 0)
                times->paths[times->count++] = path;
            times->ticks[path] += (double)(TRK_MIN(end, to) - TRK_MAX(start, from));
        }
        end = start;
    }
}
