/* A file has a stream for each band, which finds its blocks in the index. A pipe has one stream,
 * which takes the frames as they come. */
#ifndef TRK_TRK_READER_H
#define TRK_TRK_READER_H

#include "formats/trk/index.h"
#include "formats/trk/trk.h"

typedef struct {
    trk_input input;
    trk_source source;
    uint64_t first_frame; /* the offset after the definitions */
    bool indexed;
    trkf_index index;
    trk_map late;
} trkf_reader;

trk_status trk_trk_open_stream(trk_input *input, uint32_t band, size_t memory, trk_stream **out,
                               trk_error *err);

trk_status trk_trk_read_placeholders(trkf_reader *reader, trkf_frame *frame, trk_error *err);

#endif
