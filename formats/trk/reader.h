/* A file has a stream for each band, which finds its blocks in the index. A pipe has one stream,
 * which takes the frames as they come. For a cluster the bands are divided further, so that each
 * rank can have a stream. Such a stream reads all of its band, and drops the other locations. */
#ifndef TRK_TRK_READER_H
#define TRK_TRK_READER_H

#include "formats/trk/index.h"
#include "formats/trk/trk.h"

typedef struct {
    trk_input input;
    trk_source source;
    uint64_t first_frame; /* the offset after the definitions */
    bool indexed;
    uint32_t bands, *band_of; /* by location */
    trkf_index index;
    trk_map late;
    trk_buf room; /* for the content of a section that is no part of a block */

    trk_index offered;
    /* What the streams give: these events, those of these entries, and these events. */
    trk_batch before;
    size_t first_entry, end_entry;
    trk_batch after;
} trkf_reader;

/* The band of a stream. */
static inline uint32_t trkf_band(const trkf_reader *reader, uint32_t stream)
{
    return reader->input.stream_count == reader->bands
               ? stream
               : reader->band_of[*trk_input_lane(&reader->input, stream, 0).locations];
}

trk_status trk_trk_open_stream(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                               trk_error *err);

trk_status trk_trk_read_block(trk_stream *stream, const trk_block *block, trk_batch *batch,
                              trk_error *err);

trk_status trk_trk_narrow(trk_input *input, uint64_t from, uint64_t to, trk_error *err);

trk_status trk_trk_read_placeholders(trkf_reader *reader, trkf_frame *frame, trk_error *err);

#endif
