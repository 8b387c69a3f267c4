/* Where the frames of a file are, and what its blocks cover. The locations are divided into bands,
 * and the events, in time order, into slabs. A block is one band of one slab. */
#ifndef TRK_TRK_INDEX_H
#define TRK_TRK_INDEX_H

#include "formats/trk/block.h"
#include "formats/trk/checkpoint.h"
#include "formats/trk/frames.h"

enum { TRKF_MOST_BANDS = 1 << 16 };

typedef struct {
    unsigned type, band;
    uint64_t offset, size; /* the size of its payload */
    trkf_extent extent;    /* of a block */
    trkf_reach reach;      /* of a slab's end */
} trkf_entry;

/* The frames between the definitions and the index, in order. */
typedef TRK_VEC(trkf_entry) trkf_index;

/* False if memory runs out. */
bool trk_trk_index_frame(trkf_index *index, trkf_frame frame);

void trk_trk_add_index(trk_buf *out, const trkf_index *index);

/* Reads the index of a seekable source, whose first listed frame is at `first`. */
trk_status trk_trk_read_index(trk_source *source, uint64_t first, trkf_index *index,
                              trk_error *err);

/* Reads the frame that an entry lists. */
trk_status trk_trk_read_entry(trk_source *source, const trkf_entry *entry, trkf_frame *frame,
                              trk_error *err);

/* Reads the last frame, which the source is at, and stores the offset of the index that it names.
 */
trk_status trk_trk_read_end(trk_source *source, uint64_t *index_offset, trk_error *err);

#endif
