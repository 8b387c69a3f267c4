/* zlib has no threads, so the pool deflates pieces of a fixed size, each by itself. They form one
 * gzip member, because browsers read no further than the first. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "lib/base/thread_pool.h"
#include "lib/io/codec.h"

enum { PIECE_SIZE = 1 << 19, PACKED_SIZE = PIECE_SIZE + PIECE_SIZE / 8, MOST_PIECES = 24 };
enum { GZIP_WINDOW_BITS = 15 + 16, RAW_WINDOW_BITS = -15, MEMORY_LEVEL = 8 };

typedef struct {
    trk_job job;
    int level, result;
    bool last;
    size_t size, packed_size;
    uLong crc;
    uint8_t bytes[PIECE_SIZE], packed[PACKED_SIZE];
} piece;

typedef struct {
    int level;
    unsigned count;
    uint64_t offered, finished; /* the piece after those that were offered is being filled */
    size_t filled;
    bool ended;
    uLong crc, size;
    const uint8_t *pending; /* output that is yet to be given */
    size_t pending_size;
    piece *pieces[MOST_PIECES];
} packer;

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
    trk_codec_advance(step, (size_t)(z->next_in - step->in), (size_t)(z->next_out - step->out));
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

static void deflate_piece(trk_job *job, bool by_owner)
{
    piece *p = (piece *)job;
    z_stream z = { .next_in = p->bytes,
                   .avail_in = (uInt)p->size,
                   .next_out = p->packed,
                   .avail_out = PACKED_SIZE };

    (void)by_owner;
    p->crc = crc32(0, p->bytes, (uInt)p->size);
    p->result =
        deflateInit2(&z, p->level, Z_DEFLATED, RAW_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    if (p->result == Z_OK)
        p->result = deflate(&z, p->last ? Z_FINISH : Z_SYNC_FLUSH);
    p->packed_size = z.total_out;
    deflateEnd(&z);
}

static void *gzip_open(int level)
{
    static const uint8_t header[] = { 0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3 };
    packer *g = malloc(sizeof *g);

    if (g)
        *g = (packer){ .level = level ? level : Z_DEFAULT_COMPRESSION,
                       .count = TRK_MIN(3 * trk_thread_count() - 2, MOST_PIECES),
                       .pending = header,
                       .pending_size = sizeof header };
    return g;
}

static const char *fill_piece(packer *g, trk_codec_step *step)
{
    piece **slot = &g->pieces[g->offered % g->count];
    size_t taken = TRK_MIN(step->in_left, PIECE_SIZE - g->filled);

    if (!*slot && !(*slot = calloc(1, sizeof **slot)))
        return zError(Z_MEM_ERROR);

    piece *p = *slot;
    memcpy(p->bytes + g->filled, step->in, taken);
    g->filled += taken;
    trk_codec_advance(step, taken, 0);
    if (g->filled < PIECE_SIZE && !step->last)
        return NULL;
    p->job.run = deflate_piece;
    p->level = g->level;
    p->size = g->filled;
    p->last = g->ended = g->filled < PIECE_SIZE;
    g->filled = 0;
    g->offered++;
    trk_job_offer(&p->job);
    return NULL;
}

static const char *finish_piece(packer *g)
{
    piece *p = g->pieces[g->finished++ % g->count];

    trk_job_finish(&p->job);
    if (p->result != (p->last ? Z_STREAM_END : Z_OK))
        return zError(p->result);
    g->crc = crc32_combine(g->crc, p->crc, (z_off_t)p->size);
    g->size += p->size;
    for (unsigned i = 0; p->last && i < 8; i++)
        p->packed[p->packed_size++] = (uint8_t)((i < 4 ? g->crc : g->size) >> i % 4 * 8);
    g->pending = p->packed;
    g->pending_size = p->packed_size;
    return NULL;
}

static const char *gzip_step(void *state, trk_codec_step *step)
{
    packer *g = state;
    size_t given = TRK_MIN(g->pending_size, step->out_left);

    if (!given)
        return g->ended || g->offered - g->finished == g->count ? finish_piece(g)
                                                                : fill_piece(g, step);
    memcpy(step->out, g->pending, given);
    trk_codec_advance(step, 0, given);
    g->pending += given;
    g->pending_size -= given;
    step->complete = g->ended && g->finished == g->offered && !g->pending_size;
    return NULL;
}

static void gzip_close(void *state)
{
    packer *g = state;

    for (unsigned i = 0; i < g->count; i++) {
        if (g->pieces[i])
            trk_job_withdraw(&g->pieces[i]->job);
        free(g->pieces[i]);
    }
    free(g);
}

const trk_codec trk_codec_gzip = {
    .name = "gzip",
    .suffix = ".gz",
    .magic = "\x1f\x8b",
    .highest_level = 9,
    .decoder = { gunzip_open, gunzip_step, gunzip_close },
    .encoder = { gzip_open, gzip_step, gzip_close },
};
