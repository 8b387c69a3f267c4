/* A ".z" file is a zlib stream that never ends: libotf loses the tail of one that does. It consists
 * of pieces that each inflate on their own and end with a full flush, which libotf seeks by. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "formats/otf1/files.h"

enum { PIECE_SIZE = 32768, DEFAULT_LEVEL = 4, RAW_WINDOW_BITS = -15, MEMORY_LEVEL = 8 };

/* The end of a full flush: the lengths of an empty stored block. */
#define FLUSH_MARK 0x0000ffffu

static int run(z_stream *z, int (*work)(z_stream *, int), int flush, trk_codec_step *step)
{
    z->next_out = step->out;
    z->avail_out = (uInt)TRK_MIN(step->out_left, UINT_MAX);

    int result = work(z, flush);
    step->out_left -= (size_t)(z->next_out - step->out);
    step->out = z->next_out;
    return result;
}

typedef struct {
    z_stream z;
    uint32_t tail; /* the last four bytes that were consumed */
} unpacker;

static void *open_unpacker(int window_bits)
{
    unpacker *u = calloc(1, sizeof *u);

    if (u && inflateInit2(&u->z, window_bits) == Z_OK)
        return u;
    free(u);
    return NULL;
}

static void *unpack_open(int level)
{
    (void)level;
    return open_unpacker(MAX_WBITS);
}

static void *unpack_resume(void)
{
    return open_unpacker(RAW_WINDOW_BITS);
}

static const char *unpack_step(void *state, trk_codec_step *step)
{
    enum { BETWEEN_BLOCKS = 128 }; /* in z_stream.data_type */
    unpacker *u = state;

    u->z.next_in = step->in;
    u->z.avail_in = (uInt)TRK_MIN(step->in_left, UINT_MAX);

    int result = run(&u->z, inflate, Z_BLOCK, step);
    size_t taken = (size_t)(u->z.next_in - step->in);
    for (size_t i = taken - TRK_MIN(taken, 4); i < taken; i++)
        u->tail = u->tail << 8 | step->in[i];
    step->in += taken;
    step->in_left -= taken;
    step->restarts = u->z.data_type & BETWEEN_BLOCKS && u->tail == FLUSH_MARK;
    step->complete = result == Z_STREAM_END || step->restarts;
    if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR)
        return NULL;
    return u->z.msg ? u->z.msg : zError(result);
}

static void unpack_close(void *state)
{
    inflateEnd(&((unpacker *)state)->z);
    free(state);
}

/* It holds no zlib state between pieces, since thousands of files may be open at once. */
typedef struct {
    int level;
    bool seekable, started;
    size_t len;
    uint8_t piece[PIECE_SIZE];
} packer;

static void *pack_open(int level)
{
    packer *p = calloc(1, sizeof *p);

    if (p)
        p->level = level ? level : DEFAULT_LEVEL;
    return p;
}

static void *pack_open_seekable(int level)
{
    packer *p = pack_open(level);

    if (p)
        p->seekable = true;
    return p;
}

static void put(trk_codec_step *step, const char *bytes, size_t len, int times)
{
    for (; times > 0; times--) {
        memcpy(step->out, bytes, len);
        step->out += len;
        step->out_left -= len;
    }
}

/* From zlib 1.2.12 on, libotf reads a file as raw deflate once it has seeked in it, header and all.
 * These 1123 bytes are valid either way: a header and six empty lines, or one stored block of junk
 * lines, which libotf skips on its way to the first time. otfaux needs those lines short. */
static void put_dual_header(trk_codec_step *step)
{
    put(step, "\x78\x5e\x04\xa1\xfb\x88\x3e\x00\x00\xc0\xe0\x0f\xbd\x6d\xb5\x00\x02", 17, 1);
    put(step, "\x00\x00\x00\xff\xff", 5, 1);
    for (int i = 0; i < 3; i++) {
        put(step, "\x00\x00\x00\xff\xff", 5, 71);
        put(step, "\x00\x01\x00\xfe\xff\n", 6, 2);
    }
}

static const char *pack_piece(packer *p, trk_codec_step *step)
{
    z_stream z = { .next_in = p->piece, .avail_in = (uInt)p->len };
    int result =
        deflateInit2(&z, p->level, Z_DEFLATED, RAW_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

    if (result == Z_OK)
        result = run(&z, deflate, Z_FULL_FLUSH, step);
    deflateEnd(&z);
    p->len = 0;
    return result == Z_OK ? NULL : zError(result);
}

static const char *pack_step(void *state, trk_codec_step *step)
{
    packer *p = state;
    size_t taken = TRK_MIN(step->in_left, PIECE_SIZE - p->len);

    if (step->out_left < PIECE_SIZE * 3 / 2)
        return "no room for a whole piece";
    if (!p->started && p->seekable)
        put_dual_header(step);
    else if (!p->started)
        put(step, "\x78\x5e", 2, 1);
    p->started = true;

    memcpy(p->piece + p->len, step->in, taken);
    p->len += taken;
    step->in += taken;
    step->in_left -= taken;
    step->complete = step->last && !step->in_left;
    return p->len == PIECE_SIZE || (step->complete && p->len) ? pack_piece(p, step) : NULL;
}

#define CODEC(open)                                                          \
    {                                                                        \
        .name = "zlib", .suffix = ".z", .highest_level = Z_BEST_COMPRESSION, \
        .decoder = { unpack_open, unpack_step, unpack_close },               \
        .encoder = { open, pack_step, free }, .resume = unpack_resume,       \
    }

const trk_codec trk_otf1_codec = CODEC(pack_open);
const trk_codec trk_otf1_seekable_codec = CODEC(pack_open_seekable);
