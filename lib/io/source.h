/* A window that moves over the bytes of a file or a pipe, decompressed if need be.
 *
 * A decoder looks at data[pos..len) and moves pos. Any call below may move the bytes. */
#ifndef TRK_IO_SOURCE_H
#define TRK_IO_SOURCE_H

#include "lib/io/codec.h"
#include "lib/io/file.h"

/* This many zero bytes follow data[len], so a decoder may load whole words near the end. */
#define TRK_SOURCE_PADDING 32

/* The longest line that trk_source_line returns. */
#define TRK_MAX_LINE (256 * TRK_MIB)

/* Packed input may grow to this size, and beyond it to this many times its own. */
#define TRK_FREE_EXPANSION (512 * TRK_MIB)
#define TRK_MAX_EXPANSION 10000

/* A zeroed source is closed. An open one may be moved by assignment. */
typedef struct trk_source {
    uint8_t *data;
    size_t pos, len, capacity;
    uint64_t base; /* the offset of data[0] */
    bool ended;    /* nothing follows data[len] */
    trk_file file; /* file.name is the name for messages */
    struct trk_decoding *decoding;
    size_t memory; /* if set before decoding starts: the most that the window of zstd may take */
} trk_source;

/* Reads in pieces of the given size. path and missing are as for trk_file_open. */
trk_status trk_source_open(trk_source *source, const char *path, size_t piece, bool *missing,
                           trk_error *err);

/* A window of its own on a seekable file that is open, and that has to outlive it. */
trk_status trk_source_view(trk_source *source, const trk_file *file, size_t piece, trk_error *err);

void trk_source_close(trk_source *source);

/* From here on the source gives what codec makes of its bytes, and offsets count those. Nothing
 * may have been consumed yet. */
trk_status trk_source_decode(trk_source *source, const trk_codec *codec, trk_error *err);

/* The same if the content starts as gzip or zstd does. */
trk_status trk_source_decompress(trk_source *source, trk_error *err);

/* Fails if that many bytes are too many to have come of the file up to the source's position. */
trk_status trk_source_check_expansion(const trk_source *source, uint64_t size, trk_error *err);

static inline size_t trk_source_left(const trk_source *source)
{
    return source->len - source->pos;
}

static inline uint64_t trk_source_offset(const trk_source *source)
{
    return source->base + source->pos;
}

/* Reads once more, and so waits for no more than a pipe has to give. Makes the window larger if it
 * is full. Sets `ended` if there is nothing more. */
trk_status trk_source_more(trk_source *source, trk_error *err);

/* Reads until size bytes are left in the window, or the source has ended. The window grows only
 * as bytes arrive, so size may come straight from a file. */
static inline trk_status trk_source_need(trk_source *source, size_t size, trk_error *err)
{
    while (trk_source_left(source) < size && !source->ended)
        TRK_TRY(trk_source_more(source, err));
    return TRK_OK;
}

/* Goes to an offset, or to the end if that comes first. Going back needs file.seekable. */
trk_status trk_source_seek(trk_source *source, uint64_t offset, trk_error *err);

/* A place in compressed data at which decoding can start. A zeroed one is the start of the file. */
typedef struct {
    uint64_t packed, offset;
} trk_restart;

/* The last such place before the position. */
trk_restart trk_source_restart(const trk_source *source);

/* For a source that was just opened: goes to such a place of the same file. */
trk_status trk_source_resume(trk_source *source, trk_restart restart, trk_error *err);

/* Makes a pipe seekable, by copying it to a scratch file. What has been consumed is lost, but
 * offsets stay the same. The position is then 0. */
trk_status trk_source_retain(trk_source *source, trk_error *err);

/* Consumes a line and stores it in *line, in place. *len counts its line feed, which only the last
 * line can lack. Returns TRK_END after that one. */
trk_status trk_source_line(trk_source *source, const char **line, size_t *len, trk_error *err);

/* Whether trk_source_line might have to wait for a pipe. A reader hands on its events first. */
bool trk_source_line_pending(const trk_source *source);

#endif
