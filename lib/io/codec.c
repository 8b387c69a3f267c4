#include "lib/io/codec.h"

#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "lib/base/thread_pool.h"
#include "lib/io/path.h"

/* At the default level a thread of zstd takes about 8 MiB. */
enum { MOST_ZSTD_THREADS = 8 };

static const char *zstd_outcome(size_t result, const ZSTD_inBuffer *in, const ZSTD_outBuffer *out,
                                trk_codec_step *step)
{
    trk_codec_advance(step, in->pos, out->pos);
    step->complete = result == 0;
    step->needs_memory = ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

static void *unzstd_open(int level)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    int most = ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound;

    if (context)
        ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, TRK_MIN(level, most));
    return context;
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

static const struct {
    const char *name, *suffix, *magic;
} others[] = {
    { "xz", ".xz", NULL },
    { "bzip2", ".bz2", "BZh?1AY&SY" },
    { "lz4", ".lz4", "\x04\x22\x4d\x18" },
    { "lzip", ".lz", "LZIP\x01" },
    { "lzop", ".lzo", "\x89LZO" },
    { "lzma", ".lzma", "]????\xff\xff\xff\xff\xff\xff\xff\xff" },
    { "7-Zip", ".7z", "7z\xbc\xaf\x27\x1c" },
    { "RAR", ".rar", "Rar!\x1a\x07" },
    { "compress", NULL, "\x1f\x9d" },
};

const char *trk_other_compression(const uint8_t *head, size_t len)
{
    for (size_t i = 0; i < TRK_COUNT(others); i++) {
        const char *magic = others[i].magic;
        size_t at = 0;
        while (magic && magic[at] && at < len &&
               (magic[at] == '?' || (uint8_t)magic[at] == head[at]))
            at++;
        if (magic && !magic[at])
            return others[i].name;
    }
    return NULL;
}

const char *trk_other_compression_by_name(const char *name)
{
    for (size_t i = 0; i < TRK_COUNT(others); i++)
        if (others[i].suffix && trk_has_suffix(name, others[i].suffix))
            return others[i].name;
    return NULL;
}

trk_status trk_fail_compression(trk_error *err, const char *file, const char *compression)
{
    return trk_fail_at(err, TRK_E_UNSUPPORTED, file, 0,
                       "this is compressed with %s; decompress it first, or use gzip or zstd",
                       compression);
}
