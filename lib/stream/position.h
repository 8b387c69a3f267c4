/* Parts of a reader's state, for the positions of trk_seeking. The functions that read one return
 * false if memory runs out, and leave it to the caller to test the cursor. */
#ifndef TRK_STREAM_POSITION_H
#define TRK_STREAM_POSITION_H

#include "lib/base/map.h"
#include "lib/base/varint.h"
#include "lib/calls/stack.h"
#include "lib/io/source.h"

/* The offset of a source, and where its decoder can start before that. */
void trk_add_source_position(trk_buf *out, const trk_source *source);
trk_status trk_seek_source_position(trk_source *source, trk_cursor *c, trk_error *err);

/* The regions on a stack that has only had trk_stack_enter and trk_stack_leave. */
void trk_add_regions(trk_buf *out, const trk_stack *stack);
bool trk_get_regions(trk_cursor *c, trk_stack *stack);

void trk_add_map(trk_buf *out, const trk_map *map);
bool trk_get_map(trk_cursor *c, trk_map *map);

#endif
