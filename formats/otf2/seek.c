#include "formats/otf2/seek.h"

#include "lib/base/varint.h"

static bool tell(trk_stream *stream, trk_buf *position)
{
    otf2_stream_state s = trk_otf2_stream_state(stream);

    if (!s.between_events || s.chunks->chunk_end == 0)
        return false;
    trk_add_num(position, trk_source_offset(&s.chunks->source));
    trk_add_num(position, s.chunks->events);
    trk_add_num(position, s.chunks->last_event - s.chunks->events);
    trk_add_num(position, *s.time);
    trk_add_num(position, s.local->interval << 1 | s.chunks->big_endian);
    return true;
}

static trk_status seek(trk_stream *stream, trk_cursor *position, trk_error *err)
{
    otf2_stream_state s = trk_otf2_stream_state(stream);
    uint64_t offset = trk_get_num(position);

    s.chunks->chunk_end = offset - offset % s.chunks->chunk_size + s.chunks->chunk_size;
    s.chunks->events = trk_get_num(position);
    s.chunks->last_event = s.chunks->events + trk_get_num(position);
    *s.time = trk_get_num(position);

    uint64_t rest = trk_get_num(position), interval = rest >> 1;
    s.chunks->big_endian = rest & 1;
    if (interval && interval < s.local->offsets.count)
        trk_otf2_correct(s.local, s.local->offsets.items[interval].time + 1);
    return trk_source_seek(&s.chunks->source, offset, err);
}

/* The corrected time at which a chunk starts, or UINT64_MAX if it does not say. */
static trk_status first_time(otf2_stream_state s, uint64_t chunk, uint64_t *time, trk_error *err)
{
    uint8_t head[OTF2_CHUNK_HEADER_SIZE + 1 + 8] = { 0 };
    otf2_local clock = *s.local; /* whose line must not move on */
    size_t got;

    TRK_TRY(trk_file_read(&s.chunks->source.file, chunk * s.chunks->chunk_size, head, sizeof head,
                          &got, err));
    *time = UINT64_MAX;
    if (got == sizeof head && head[0] == OTF2_CHUNK_HEADER &&
        head[OTF2_CHUNK_HEADER_SIZE] == OTF2_TIMESTAMP)
        *time = trk_otf2_correct(
            &clock, trk_load(head + OTF2_CHUNK_HEADER_SIZE + 1, 8, head[1] == OTF2_BIG_ENDIAN));
    return TRK_OK;
}

/* Goes to the last chunk that starts before the time. */
static trk_status skip_to(trk_stream *stream, uint64_t time, trk_error *err)
{
    otf2_stream_state s = trk_otf2_stream_state(stream);
    uint64_t low = 0, high = s.chunks->source.file.length / TRK_MAX(s.chunks->chunk_size, 1);

    while (low < high) {
        uint64_t middle = high - (high - low) / 2, first;
        TRK_TRY(first_time(s, middle, &first, err));
        if (first < time)
            low = middle;
        else
            high = middle - 1;
    }
    return trk_otf2_skip_to_chunk(s.chunks, low, err);
}

const trk_seeking trk_otf2_seeking = { tell, seek, skip_to };
