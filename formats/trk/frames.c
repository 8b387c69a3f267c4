#include "formats/trk/frames.h"

#include <zlib.h>

enum { AT_SIZE = 4, AT_PAYLOAD_SUM = 8, AT_HEADER_SUM = 12 };

static void set_word(char *at, uint32_t value)
{
    char bytes[8];

    trk_store(bytes, value, 4);
    memcpy(at, bytes, 4);
}

static uint32_t checksum(const void *bytes, size_t size)
{
    return (uint32_t)crc32_z(0, bytes, size);
}

/* It covers the offset, so a frame that is lost, repeated or moved shows too. */
static uint32_t header_checksum(const uint8_t *header, uint64_t offset)
{
    char covered[AT_HEADER_SUM + 8];

    memcpy(covered, header, AT_HEADER_SUM);
    trk_store(covered + AT_HEADER_SUM, offset, 8);
    return checksum(covered, sizeof covered);
}

size_t trk_trk_begin_frame(trk_buf *buf, unsigned type, unsigned band)
{
    char header[TRKF_HEADER_SIZE] = { 0 };
    size_t start = buf->len;

    set_word(header, type | band << 16);
    trk_buf_add(buf, header, sizeof header);
    return start;
}

void trk_trk_end_frame(trk_buf *buf, size_t start)
{
    size_t size = buf->len - start - TRKF_HEADER_SIZE;

    /* A cursor over the payload needs eight bytes after it. */
    buf->failed |= !trk_buf_room(buf, 8) || size > UINT32_MAX;
    if (buf->failed)
        return;
    set_word(buf->data + start + AT_SIZE, (uint32_t)size);
    set_word(buf->data + start + AT_PAYLOAD_SUM, checksum(buf->data + buf->len - size, size));
}

static trkf_frame frame_at(const uint8_t *header, uint64_t offset)
{
    trk_cursor payload = { header + TRKF_HEADER_SIZE, 0, trk_load(header + AT_SIZE, 4, false),
                           false, false };

    return (trkf_frame){ (unsigned)trk_load(header, 2, false),
                         (unsigned)trk_load(header + 2, 2, false), offset, payload };
}

trkf_frame trk_trk_place_frame(trk_buf *buf, size_t start, uint64_t offset)
{
    const uint8_t *header = (const uint8_t *)buf->data + start;

    set_word(buf->data + start + AT_HEADER_SUM, header_checksum(header, offset));
    return frame_at(header, offset);
}

static trk_status need(trk_source *source, size_t size, trk_error *err)
{
    TRK_TRY(trk_source_need(source, size, err));
    if (trk_source_left(source) >= size)
        return TRK_OK;
    return trk_fail_at(
        err, TRK_E_TRUNCATED, source->file.name, source->base + source->len,
        "the trace ends before its end marker; it is truncated, or its writer failed");
}

trk_status trk_trk_read_frame(trk_source *source, trkf_frame *frame, trk_error *err)
{
    uint64_t offset = trk_source_offset(source);

    TRK_TRY(need(source, TRKF_HEADER_SIZE, err));

    const uint8_t *header = source->data + source->pos;
    if (trk_load(header + AT_HEADER_SUM, 4, false) != header_checksum(header, offset))
        return trk_fail_at(err, TRK_E_CORRUPT, source->file.name, offset,
                           "a frame's header does not match its checksum; the file is damaged");
    TRK_TRY(need(source, TRKF_HEADER_SIZE + frame_at(header, offset).payload.len, err));

    header = source->data + source->pos;
    *frame = frame_at(header, offset);
    if (trk_load(header + AT_PAYLOAD_SUM, 4, false) !=
        checksum(frame->payload.data, frame->payload.len))
        return trk_fail_at(err, TRK_E_CORRUPT, source->file.name, offset,
                           "a frame of %zu bytes does not match its checksum; the file is damaged",
                           frame->payload.len);
    source->pos += TRKF_HEADER_SIZE + frame->payload.len;
    return TRK_OK;
}

trk_status trk_trk_find_frame(trk_source *source, trk_error *err)
{
    for (;; source->pos++) {
        TRK_TRY(need(source, TRKF_HEADER_SIZE, err));

        const uint8_t *header = source->data + source->pos;
        if (header[0] && trk_load(header + AT_HEADER_SUM, 4, false) ==
                             header_checksum(header, trk_source_offset(source)))
            return TRK_OK;
    }
}

trk_status trk_trk_bad_frame(const trk_source *source, const trkf_frame *frame,
                             const char *expected, trk_error *err)
{
    return trk_fail_at(err, TRK_E_CORRUPT, source->file.name, frame->offset,
                       "this frame does not hold %s", expected);
}
