/* Compression of a byte stream, behind one interface for sources and sinks. */
#ifndef TRK_IO_CODEC_H
#define TRK_IO_CODEC_H

#include "lib/base/error.h"

/* The state and the window of zlib's decoder. */
#define TRK_DECODER_SIZE (48 * TRK_KIB)

/* One step of a codec, which moves both windows past what it has used. */
typedef struct {
    const uint8_t *in;
    size_t in_left;
    uint8_t *out;
    size_t out_left;
    bool last;         /* to an encoder: no input follows this */
    bool complete;     /* from the codec: the compressed stream may end here */
    bool needs_memory; /* from a decoder that fails: the data is sound, but its window too large */
    bool restarts;     /* from a decoder: it has stopped where one from `resume` may start */
} trk_codec_step;

static inline void trk_codec_advance(trk_codec_step *step, size_t taken, size_t given)
{
    step->in += taken;
    step->in_left -= taken;
    step->out += given;
    step->out_left -= given;
}

typedef struct {
    /* NULL if memory runs out. A decoder's level is the logarithm of the largest window that it is
     * to accept. Level 0 is the codec's default. */
    void *(*open)(int level);
    const char *(*step)(void *state, trk_codec_step *step); /* NULL, or what is wrong */
    void (*close)(void *state);
} trk_coder;

typedef struct {
    const char *name, *suffix;
    const char *magic;
    int highest_level;
    trk_coder decoder, encoder;
    void *(*resume)(void); /* optional: opens a decoder for the middle of a stream */
} trk_codec;

extern const trk_codec trk_codec_gzip, trk_codec_zstd;

/* The codec whose streams start like this, or NULL. */
const trk_codec *trk_codec_by_content(const uint8_t *head, size_t len);

/* The codec whose suffix ends this name, or NULL. */
const trk_codec *trk_codec_by_name(const char *name);

/* The name of a compression that has no codec here, by the start of its data or by a suffix, or
 * NULL. The first does not know xz, which is read if it holds a bundle. */
const char *trk_other_compression(const uint8_t *head, size_t len);
const char *trk_other_compression_by_name(const char *name);

/* Fails with a message that the file has this compression, which cannot be read. */
trk_status trk_fail_compression(trk_error *err, const char *file, const char *compression);

#endif
