#include "formats/trk/coding.h"

#include <zstd.h>

void trk_trk_add_section(trk_buf *out, trk_buf *content, int level)
{
    size_t size = content->len, bound = ZSTD_compressBound(size), packed = size;
    char *at = trk_buf_room(out, 2 * (size_t)TRK_LONGEST_NUM + bound);

    out->failed |= content->failed || size > TRKF_LARGEST_SECTION;
    if (at && !out->failed) {
        char *room = at + 2 * (size_t)TRK_LONGEST_NUM;
        if (size && level != TRKF_STORE)
            packed = ZSTD_compress(room, bound, content->data, size, level);
        out->failed = ZSTD_isError(packed);
        packed = TRK_MIN(packed, size);
        at = trk_put_num(trk_put_num(at, size), packed);
        if (size)
            memmove(at, packed < size ? room : content->data, packed);
        trk_buf_commit(out, at + packed);
    }
    trk_buf_free(content);
}

trk_cursor trk_trk_get_section(trk_cursor *c, trk_buf *room)
{
    size_t size = (size_t)trkf_get_up_to(c, TRKF_LARGEST_SECTION), packed = (size_t)trk_get_num(c);
    const trk_cursor nothing = { .data = c->data, .failed = true };
    const uint8_t *bytes = c->data + c->pos;

    c->failed |= packed > trk_cursor_left(c) || packed > size;
    if (c->failed)
        return nothing;
    c->pos += packed;
    if (packed == size)
        return (trk_cursor){ .data = bytes, .len = size };

    room->len = 0;
    c->failed = ZSTD_getFrameContentSize(bytes, packed) != size || !trk_buf_room(room, size + 8) ||
                ZSTD_decompress(room->data, size, bytes, packed) != size;
    if (c->failed)
        return nothing;
    memset(room->data + size, 0, 8);
    return (trk_cursor){ .data = (const uint8_t *)room->data, .len = size };
}
