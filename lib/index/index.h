/* Reading a window without the rest of its trace, for a reader that can seek.
 *
 * The index that tindex writes says where the slabs of a trace start, and what a window needs of
 * the other slabs. A window skims the trace from the nearest checkpoint, or from the start if there
 * is no index, to find the same for its own edges. All later passes read the window alone. */
#ifndef TRK_INDEX_INDEX_H
#define TRK_INDEX_INDEX_H

#include "lib/open/format.h"

/* For a trace that was just opened. */
bool trk_can_have_index(const trk_pipeline *pipeline);

/* Where the index of a trace is, unless the setting "index" names another file. */
trk_path trk_index_path(const trk_pipeline *pipeline);

/* Reads such a trace, and writes its index to the output. There is a checkpoint for
 * about every `spacing` bytes of the trace; 0 leaves that to the size of the trace. In a cluster,
 * only the root rank needs an output. */
trk_status trk_index_write(trk_pipeline *pipeline, uint64_t spacing, trk_output *out,
                           trk_error *err);

/* Whether a file starts as an index does. */
bool trk_is_index_file(const char *path);

/* For a trace that was just opened. If it has an index that fits, pipeline->input->index is set
 * afterwards. One that does not fit makes a note. */
trk_status trk_index_use(trk_pipeline *pipeline, trk_error *err);

/* After that: appends an input whose index has blocks, as a view needs them, if that is possible.
 */
trk_status trk_index_add_blocks(trk_pipeline *pipeline, trk_error *err);

/* For any other trace: appends such an input too, by a final pass that copies the events to the
 * scratch store. In a cluster, a rank has only the blocks of its own streams. */
trk_status trk_index_copy_blocks(trk_pipeline *pipeline, trk_error *err);

/* What is known of a trace that the passes from now on read only a part of. */
typedef struct {
    bool known;
    uint64_t first, last; /* its first event; its last, or any that is not before the window */
    bool lacks_samples;   /* it has no metric event */
    bool lacks_groups;    /* it has no grouped event */
    bool lacks_late;      /* nothing in the window refers to a late placeholder */
    bool could_seek;      /* it has no index, but could have one */
} trk_narrowing;

/* Says that a window follows, and that no stage so far moves an event or depends on events outside
 * it. Only the first call for a pipeline has an effect. */
trk_status trk_narrow_to_window(trk_pipeline *pipeline, uint64_t from, uint64_t to,
                                trk_narrowing *result, trk_error *err);

#endif
