#include "formats/trk/coding.h"

#include <zstd.h>

/* A code table takes up to a hundred bytes, which a shorter column does not earn back. */
#define LONG_COLUMN (2 * TRK_KIB)
#define SHORT_SECTION (32 * TRK_KIB) /* gets one code for all */

/* In a long section of measured values, a deep search takes six times as long and finds 1% more. */
#define LONG_SECTION (256 * TRK_KIB)
enum { NOISY_RATIO = 8, QUICK_HASH_LOG = 17, QUICK_WINDOW_LOG = 21, QUICK_MATCH = 4 };

/* Returns the packed size, which is the content's own if packing does not pay, or zstd's error. */
static size_t pack(ZSTD_CCtx *zstd, char *room, const trk_buf *content, const trk_u64_vec *ends)
{
    ZSTD_outBuffer out = { room, content->len, 0 };
    ZSTD_inBuffer in = { content->data, 0, 0 };
    size_t left = ZSTD_CCtx_setPledgedSrcSize(zstd, content->len);

    for (size_t i = 0; i < ends->count && left == 0 && content->len >= SHORT_SECTION; i++) {
        size_t end = (size_t)ends->items[i], start = i ? (size_t)ends->items[i - 1] : 0;
        size_t next = i + 1 < ends->count ? (size_t)ends->items[i + 1] : content->len;
        if (TRK_MAX(end - start, next - end) < LONG_COLUMN || end - in.size < LONG_COLUMN / 2 ||
            end == content->len)
            continue;
        in.size = end;
        left = ZSTD_compressStream2(zstd, &out, &in, ZSTD_e_flush);
    }
    in.size = content->len;
    if (left == 0)
        left = ZSTD_compressStream2(zstd, &out, &in, ZSTD_e_end);
    return ZSTD_isError(left) ? left : left ? content->len : out.pos;
}

static size_t pack_at_level(ZSTD_CCtx *zstd, char *room, const trk_buf *content,
                            const trk_u64_vec *ends, int level)
{
    if (content->len >= LONG_SECTION && level > 1 && level <= TRKF_DEFAULT_LEVEL) {
        ZSTD_CCtx_reset(zstd, ZSTD_reset_session_and_parameters);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, QUICK_WINDOW_LOG);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, QUICK_HASH_LOG);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, QUICK_MATCH);

        size_t packed = pack(zstd, room, content, ends);
        if (packed > content->len / NOISY_RATIO)
            return packed;
    }
    ZSTD_CCtx_reset(zstd, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, level);
    return pack(zstd, room, content, ends);
}

void trk_trk_add_columns(trk_buf *out, trk_buf *content, const trk_u64_vec *ends, int level,
                         trkf_packer *packer)
{
    size_t size = content->len, packed = size;
    char *at = trk_buf_room(out, 2 * (size_t)TRK_LONGEST_NUM + size);

    out->failed |= content->failed || size > TRKF_LARGEST_SECTION;
    out->failed |= !packer->zstd && !(packer->zstd = ZSTD_createCCtx());
    if (at && !out->failed) {
        char *room = at + 2 * (size_t)TRK_LONGEST_NUM;
        if (size && level != TRKF_STORE)
            packed = pack_at_level(packer->zstd, room, content, ends, level);
        out->failed = ZSTD_isError(packed);
        packed = TRK_MIN(packed, size);
        at = trk_put_num(trk_put_num(at, size), packed);
        if (size)
            memmove(at, packed < size ? room : content->data, packed);
        trk_buf_commit(out, at + packed);
    }
    trk_buf_free(content);
}

void trk_trk_free_packer(trkf_packer *packer)
{
    ZSTD_freeCCtx(packer->zstd);
}

void trk_trk_add_section(trk_buf *out, trk_buf *content, int level)
{
    trkf_packer packer = { 0 };

    trk_trk_add_columns(out, content, &(trk_u64_vec){ 0 }, level, &packer);
    trk_trk_free_packer(&packer);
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
