/* Lets threads decode the parts of one stream side by side, such as the chunks of a file.
 *
 * A part is decoded on the guess that it needs nothing from those before it. The reader checks the
 * guess afterwards. Where it was wrong, or the part is damaged, one thread reads on by itself, so
 * events and errors are always those of a plain reading. */
#ifndef TRK_ORDER_PARTS_H
#define TRK_ORDER_PARTS_H

#include "lib/stream/input.h"

typedef struct trk_parts {
    /* Makes an open stream give just one part, counted from 0. Part 0 takes a stream that was just
     * opened. Until `join` has accepted any other, reading it must leave no mark on the input. */
    trk_status (*enter)(trk_stream *stream, uint64_t part, trk_error *err);
    /* Takes a stream that has given all of its part, and that of the next part or NULL. Returns
     * whether `next` gives what `ended` would. If not, `ended` goes on through all the rest. */
    bool (*join)(trk_stream *ended, trk_stream *next);
} trk_parts;

/* The input's `open`, which uses its parts if it has them and the pool has more threads than there
 * are streams. */
trk_status trk_open_in_parts(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                             trk_error *err);

#endif
