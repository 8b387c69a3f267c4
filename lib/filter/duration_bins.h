/* Whether a call is long enough shows only at its end, which may be any number of events away. So a
 * survey sorts the calls into bins by their duration, and the stage then marks those in the low
 * bins without holding any event back. */
#ifndef TRK_FILTER_DURATION_BINS_H
#define TRK_FILTER_DURATION_BINS_H

#include "lib/filter/filter.h"
#include "lib/io/side_file.h"

/* A call that is too short or too deep is in the lowest bin, and one that has to stay in the
 * highest. For --max-size, any other is in TRK_BIN_SHORTEST plus the number of bounds that it
 * reaches. The bounds are 1ns, 1.5ns, 2ns, 3ns, 5ns, 7ns, 10ns and so on, up to 700000s. */
enum { TRK_BIN_GOES, TRK_BIN_SHORTEST, TRK_BIN_BOUNDS = 90, TRK_BIN_STAYS = 255 };

/* In seconds. */
trk_decimal trk_bin_bound(unsigned position);

typedef struct {
    /* The caller sets these, and zeroes the rest. */
    uint64_t min_ticks, max_depth;
    bool uses_bounds;

    uint64_t bounds[TRK_BIN_BOUNDS];    /* in ticks */
    uint8_t bounds_below[65];           /* by the bits in a duration: how many it surely reaches */
    trk_side_file file;                 /* a location's bins, in the order of its enters */
    uint64_t events[TRK_BIN_STAYS + 1]; /* by bin; those of other kinds count as the highest */
} trk_duration_bins;

/* The slot of a lane that writes or reads that file. */
typedef struct {
    trk_stack stack;
    trk_side_cursor cursor;
    /* For the reader: after a sample that lost frames, until the next calling context that stays,
     * one more than the frames that it has left. Otherwise 0. */
    size_t shown;
} trk_bins_slot;

void trk_end_bins_slot(void *slot);

/* Ends a lane that writes such a file: closes the calls that are still open at the time UINT64_MAX,
 * and finishes the rows. */
trk_status trk_close_calls(const trk_walker *closer, trk_lane *lane, trk_side_file *file);

/* Surveys the pipeline. Close the file whatever the result. */
trk_status trk_fill_bins(trk_pipeline *pipeline, trk_duration_bins *bins, trk_error *err);

/* Adds a stage that surveys for these bins, and marks the calls below *least_bin, which starts as
 * TRK_BIN_SHORTEST. Both results lie in the stage. */
trk_status trk_add_bin_cut(trk_filtering *filtering, trk_duration_bins settings,
                           const trk_duration_bins **bins, unsigned **least_bin, trk_error *err);

#endif
