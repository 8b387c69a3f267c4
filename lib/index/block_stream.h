/* The streams of an input that offers blocks to a view. They hold the buffers for reading one. */
#ifndef TRK_INDEX_BLOCK_STREAM_H
#define TRK_INDEX_BLOCK_STREAM_H

#include "lib/stream/input.h"

/* About how many events a block has. */
enum { TRK_BLOCK_EVENTS = 1 << 14 };

typedef struct {
    trk_stream stream;
    trk_input *input;
    trk_batch part, all; /* one batch of a block, and all its events so far */
} trk_block_stream;

/* Puts one over a stream, whose events it passes on. */
trk_status trk_add_block_stream(trk_input *input, trk_stream **stream, trk_error *err);

/* Moves the events of a block from `all` to a batch, location by location. */
trk_status trk_deliver_block(trk_block_stream *s, const trk_block *block, trk_batch *batch,
                             trk_error *err);

#endif
