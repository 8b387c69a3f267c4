/* The counters that a profile charges to calls: running totals and amounts per interval. What one
 * gains between two readings is divided by time among the rows that ran in between. Amounts are
 * fixed-point numbers, so that their sum does not depend on their order. */
#ifndef TRK_ANALYSIS_PROFILE_COUNTERS_H
#define TRK_ANALYSIS_PROFILE_COUNTERS_H

#include "lib/analysis/profile/tally.h"
#include "lib/base/map.h"
#include "lib/calls/metrics.h"

/* Members with the same name and scale share a column, and so do all instances of a metric. */
typedef struct {
    double scale;
    bool read, charged, fractional; /* lanes set these */
} trk_counter_column;

/* A zeroed one has no columns. */
typedef struct {
    trk_intern names; /* of the columns; the bytes of the scale follow each terminator */
    TRK_VEC(trk_counter_column) columns;
    size_t first_sum; /* where the counters start in a row of the tally */
    uint32_t members, *column_of;
    bool passed_over; /* a lane has seen a counter that has no column */
} trk_counter_columns;

/* False if memory runs out. */
bool trk_find_counter_columns(trk_counter_columns *counters, const trk_defs *defs,
                              size_t first_sum);

void trk_counter_columns_free(trk_counter_columns *counters);

/* The last readings of one location, sorted by counter. A zeroed one has none. */
typedef TRK_VEC(struct trk_reading) trk_readings;

/* Says that a row has run for some ticks; TRK_NONE stands for no call. Failures show in the tally.
 */
void trk_readings_run(trk_readings *readings, trk_tally *tally, uint32_t row, uint64_t ticks);

/* Takes a metric event. What a counter gains in no time goes to `row`, which runs now. */
void trk_readings_take(trk_readings *readings, trk_tally *tally, uint32_t row,
                       trk_counter_columns *counters, const trk_defs *defs, trk_payload metric);

void trk_readings_free(trk_readings *readings);

/* Whether the trace has counters that the table does not show. */
bool trk_counters_left_out(const trk_counter_columns *counters);

/* These add a column or a cell for each counter that was charged. */
void trk_counter_headings(const trk_counter_columns *counters, trk_rows *table);
void trk_counter_cells(const trk_counter_columns *counters, const trk_u128 *amounts,
                       trk_rows *table);

#endif
