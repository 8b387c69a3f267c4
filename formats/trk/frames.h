/* A file is a signature and a row of frames, each with checksums of its header and its payload. */
#ifndef TRK_TRK_FRAMES_H
#define TRK_TRK_FRAMES_H

#include "formats/trk/coding.h"
#include "lib/io/source.h"

#define TRKF_SIGNATURE "\x89TRK\r\n\x1a\n"

enum { TRKF_VERSION = 1, TRKF_SIGNATURE_SIZE = 8, TRKF_START_SIZE = 12, TRKF_HEADER_SIZE = 16 };

enum {
    TRKF_DEFINITIONS = 'D',
    TRKF_PLACEHOLDERS = 'P',
    TRKF_EVENTS = 'E',
    TRKF_SLAB_END = 'S',
    TRKF_TOTALS = 'T',
    TRKF_INDEX = 'I',
    TRKF_END = 'Z' /* its payload is the offset of the index, in 8 bytes */
};

typedef struct {
    unsigned type, band;
    uint64_t offset;
    trk_cursor payload;
} trkf_frame;

/* Returns the frame's start in buf, for the call that follows its payload. */
size_t trk_trk_begin_frame(trk_buf *buf, unsigned type, unsigned band);
void trk_trk_end_frame(trk_buf *buf, size_t start);

/* Completes the header of the frame at this start of buf, once its offset in the file is known. */
trkf_frame trk_trk_place_frame(trk_buf *buf, size_t start, uint64_t offset);

/* Reads and checks the frame at the source's position. It is valid until the source next moves. */
trk_status trk_trk_read_frame(trk_source *source, trkf_frame *frame, trk_error *err);

/* Moves on to the next place that has a sound header. */
trk_status trk_trk_find_frame(trk_source *source, trk_error *err);

/* The error for a frame that has the right checksum and the wrong type or content. */
trk_status trk_trk_bad_frame(const trk_source *source, const trkf_frame *frame,
                             const char *expected, trk_error *err);

#endif
