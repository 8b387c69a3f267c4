/* Derives the cells of any property from the own times, the visits and what the patterns found. A
 * row takes time in proportion to the locations that have a value in it, not to all locations. */
#ifndef TRK_ANALYSIS_WAITS_DERIVE_H
#define TRK_ANALYSIS_WAITS_DERIVE_H

#include "lib/analysis/waits/waits.h"

/* A number for each location, which is 0 for those that are not listed. */
typedef struct {
    double *values;
    bool *is_listed;
    uint32_t *locations, count;
} trk_sparse;

/* The cells of one property on one call path, in seconds or as counts. */
struct trk_row {
    const trk_waits *w;
    uint32_t path;
    trk_sparse cells; /* listed in ascending order */
    /* A bypasser is a location that could share the path's work but never visits it. All bypassers
     * are equally underloaded. If they are many, `cells` leaves them out and `bypass` has the
     * amount of one. */
    double bypass;
    uint32_t bypassers;
    double sum;

    /* The rest is private. */
    uint32_t *sharers[2], sharer_count[2]; /* of a serial path, and of one in a parallel region */
    uint32_t *first_worker, *next_worker;  /* by location: the lists of those that each one leads */
    trk_sparse own;
};

/* After the run. The row lives as long as the arena. False if memory runs out. */
bool trk_row_init(trk_row *row, const trk_waits *w, trk_arena *arena);

/* Replaces the row's content by that of a path, or of all paths together for TRK_NONE. Returns
 * whether any cell is above 0. */
bool trk_row_load(trk_row *row, uint32_t property, uint32_t path);

/* Moves the amounts of the bypassers into `cells`. */
void trk_row_list_bypassers(trk_row *row);

/* The cell of any location. */
double trk_row_value(const trk_row *row, uint32_t location);

/* Sets of locations whose cells are added up. The caller sets `of` and `count`, and frees `items`.
 */
typedef struct {
    uint32_t *of; /* by location */
    uint32_t count;
    struct trk_row_column {
        double sum;
        uint32_t sharers[2], bypassers; /* private */
    } * items;
} trk_row_columns;

/* False if memory runs out. */
bool trk_row_columns_init(trk_row_columns *columns, const trk_waits *w);

/* Sets the sums of the columns to those of a row. */
void trk_row_add_up_columns(const trk_row *row, trk_row_columns *columns);

/* For the table of properties. Each adds its ticks or counts on row->path to the row. */
typedef void trk_derivation(trk_row *row);

trk_derivation trk_derive_time, trk_derive_visits, trk_derive_unexplained;
trk_derivation trk_derive_idle_threads, trk_derive_limited_parallelism;
trk_derivation trk_derive_overload, trk_derive_single_participant;
trk_derivation trk_derive_underload, trk_derive_bypass, trk_derive_singularity;

#endif
