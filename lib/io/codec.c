#include "lib/io/codec.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "lib/base/thread_pool.h"
#include "lib/io/gzip.h"
#include "lib/io/path.h"

enum { GZIP_WINDOW_BITS = 15 + 16 };

/* At the default level a thread of zstd takes about 8 MiB. */
enum { MOST_ZSTD_THREADS = 8 };

static void advance(trk_codec_step *step, size_t taken, size_t given)
{
    step->in += taken;
    step->in_left -= taken;
    step->out += given;
    step->out_left -= given;
}

static void *gunzip_open(int level)
{
    z_stream *z = calloc(1, sizeof *z);

    (void)level;
    if (z && inflateInit2(z, GZIP_WINDOW_BITS) == Z_OK)
        return z;
    free(z);
    return NULL;
}

static const char *gunzip_step(void *state, trk_codec_step *step)
{
    z_stream *z = state;

    z->next_in = step->in;
    z->avail_in = (uInt)TRK_MIN(step->in_left, UINT_MAX);
    z->next_out = step->out;
    z->avail_out = (uInt)TRK_MIN(step->out_left, UINT_MAX);

    int result = inflate(z, Z_NO_FLUSH);
    advance(step, (size_t)(z->next_in - step->in), (size_t)(z->next_out - step->out));
    step->complete = result == Z_STREAM_END;
    if (step->complete)
        result = inflateReset(z); /* another member may follow */
    if (result == Z_OK || result == Z_BUF_ERROR)
        return NULL;
    return z->msg ? z->msg : zError(result);
}

static void gunzip_close(void *state)
{
    inflateEnd(state);
    free(state);
}

static const char *zstd_outcome(size_t result, const ZSTD_inBuffer *in, const ZSTD_outBuffer *out,
                                trk_codec_step *step)
{
    advance(step, in->pos, out->pos);
    step->complete = result == 0;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

static void *unzstd_open(int level)
{
    (void)level;
    return ZSTD_createDCtx();
}

static const char *unzstd_step(void *state, trk_codec_step *step)
{
    ZSTD_inBuffer in = { step->in, step->in_left, 0 };
    ZSTD_outBuffer out = { step->out, step->out_left, 0 };

    return zstd_outcome(ZSTD_decompressStream(state, &out, &in), &in, &out, step);
}

static void unzstd_close(void *state)
{
    ZSTD_freeDCtx(state);
}

static void *zstd_open(int level)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();

    if (context) {
        ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
        /* The bytes are the same for any number of workers, but differ for none. */
        ZSTD_CCtx_setParameter(context, ZSTD_c_nbWorkers,
                               (int)TRK_MIN(trk_thread_count(), MOST_ZSTD_THREADS));
        ZSTD_CCtx_setParameter(context, ZSTD_c_jobSize, (int)(2 * TRK_MIB));
    }
    return context;
}

static const char *zstd_step(void *state, trk_codec_step *step)
{
    ZSTD_inBuffer in = { step->in, step->in_left, 0 };
    ZSTD_outBuffer out = { step->out, step->out_left, 0 };
    ZSTD_EndDirective mode = step->last ? ZSTD_e_end : ZSTD_e_continue;

    return zstd_outcome(ZSTD_compressStream2(state, &out, &in, mode), &in, &out, step);
}

static void zstd_close(void *state)
{
    ZSTD_freeCCtx(state);
}

const trk_codec trk_codec_gzip = {
    .name = "gzip",
    .suffix = ".gz",
    .magic = "\x1f\x8b",
    .highest_level = 9,
    .decoder = { gunzip_open, gunzip_step, gunzip_close },
    .encoder = { trk_gzip_open, trk_gzip_step, trk_gzip_close },
};

const trk_codec trk_codec_zstd = {
    .name = "zstd",
    .suffix = ".zst",
    .magic = "\x28\xb5\x2f\xfd",
    .highest_level = 19,
    .decoder = { unzstd_open, unzstd_step, unzstd_close },
    .encoder = { zstd_open, zstd_step, zstd_close },
};

static const trk_codec *const codecs[] = { &trk_codec_gzip, &trk_codec_zstd, NULL };

const trk_codec *trk_codec_by_content(const uint8_t *head, size_t len)
{
    /* pzstd starts with a skippable frame. */
    if (len >= 4 && (head[0] & 0xf0) == 0x50 && memcmp(head + 1, "\x2a\x4d\x18", 3) == 0)
        return &trk_codec_zstd;
    for (const trk_codec *const *codec = codecs; *codec; codec++) {
        size_t size = strlen((*codec)->magic);
        if (len >= size && memcmp(head, (*codec)->magic, size) == 0)
            return *codec;
    }
    return NULL;
}

const trk_codec *trk_codec_by_name(const char *name)
{
    for (const trk_codec *const *codec = codecs; *codec; codec++)
        if (trk_has_suffix(name, (*codec)->suffix))
            return *codec;
    return NULL;
}
