/* The pass that finds the entries, for an index or for one window.
 *
 * A stage follows the call stacks and the samples of each stream, and passes on only the grouped
 * events. The consumer follows their groups in each process, and counts the operations of each
 * series. The shuffle then brings the counts of a series together, which shows the messages,
 * collectives and thread teams that have partners in other slabs. */
#ifndef TRK_INDEX_SCAN_H
#define TRK_INDEX_SCAN_H

#include "lib/index/excerpt.h"
#include "lib/match/key.h"
#include "lib/pipeline/pipeline.h"

/* The slab of the window, in a pass for one. */
enum { TRK_WINDOW_SLAB = 1 };

typedef struct {
    /* The caller sets these, and zeroes the rest. */
    trk_excerpt_input *input;
    trk_slabs slabs;
    /* Where the pass stops, or UINT64_MAX. If it stops early, the entries say whether it has read
     * all that the window needs. */
    uint64_t horizon;
    const bool *reads;    /* by stream: whether to read it; NULL for all */
    trk_profile *profile; /* to add to, or NULL */
    bool all_checkpoints; /* false in a pass for one window */

    trk_shuffle entries; /* the result */
    struct trk_scan_findings {
        bool *has_lifetime[2]; /* by communicator, by window: an event creates or destroys it */
    } found;

    trk_shuffle operations;
    bool *reads_process;
} trk_scan;

/* Call trk_scan_free whatever the result. */
trk_status trk_scan_run(trk_scan *scan, const char *name, trk_error *err);
void trk_scan_free(trk_scan *scan);

/* The rest is for its parts. */

/* scan_streams.c */
trk_status trk_add_stream_scan(trk_pipeline *pipeline, trk_scan *scan, trk_error *err);

/* scan_groups.c */
extern const trk_stage_ops trk_group_scan;

/* series.c */

void trk_operations_init(trk_scan *scan);

/* One end of a message, or one location's part in a collective or a thread team. */
typedef struct {
    uint32_t location;
    uint32_t kind;        /* of the event that stands in for it */
    uint32_t comm, peer;  /* as that event has them */
    uint32_t first, last; /* the slabs of its first and its last event */
} trk_part_of_series;

/* Counts the operations of one lane. The caller sets `scan` and `spill`, which gets failures. */
typedef struct {
    trk_scan *scan;
    trk_spill *spill;
    TRK_VEC(struct trk_open_tags) open;
    trk_map position_of;
    uint16_t recent[256]; /* the position that a hash had last */
} trk_operation_counter;

void trk_count_operation(trk_operation_counter *counter, const trk_part_of_series *part,
                         uint32_t tag);
void trk_flush_operations(trk_operation_counter *counter);
void trk_operation_counter_free(trk_operation_counter *counter);

/* After the pass: adds the stand-ins to the entries. */
trk_status trk_resolve_series(trk_scan *scan, trk_error *err);

#endif
