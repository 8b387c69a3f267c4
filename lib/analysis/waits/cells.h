/* A sparse array with a number for each location. */
#ifndef TRK_ANALYSIS_WAITS_CELLS_H
#define TRK_ANALYSIS_WAITS_CELLS_H

#include "lib/base/arena.h"
#include "lib/base/number.h"

enum { TRK_PAGE_CELLS = 64 };

/* A zeroed one has only zeros. A page is allocated when it is first written to. The pages are in a
 * list for as long as a table of them would take more memory than they do. */
typedef struct {
    uint64_t **pages; /* the table, by location / TRK_PAGE_CELLS, or NULL */
    struct trk_listed_page *list;
    struct trk_remote_cells *remote; /* in place of both, after the run of a cluster */
} trk_cells;

/* Cells that are spread over the ranks of a cluster, as its root rank reads them. */
typedef struct trk_remote_cells {
    void (*fetch)(struct trk_remote_cells *remote); /* may free the copies of other cells */
    bool present;
    trk_cells copy;
} trk_remote_cells;

uint64_t trk_cell(trk_cells cells, uint32_t location);

/* The slow path of trk_cell_for: finds or adds the page of a cell. */
uint64_t *trk_cells_new_page(trk_arena *arena, uint32_t count, trk_cells *cells, uint32_t index);

/* One of `count` cells, for adding to it. NULL if memory runs out. */
static inline uint64_t *trk_cell_for(trk_arena *arena, uint32_t count, trk_cells *cells,
                                     uint32_t index)
{
    uint64_t *page = cells->pages ? cells->pages[index / TRK_PAGE_CELLS] : NULL;

    if (TRK_LIKELY(page) || (page = trk_cells_new_page(arena, count, cells, index)))
        return page + index % TRK_PAGE_CELLS;
    return NULL;
}

/* A cell that holds the bits of a double. */
static inline double trk_real_cell(trk_cells cells, uint32_t location)
{
    return trk_bits_to_double(trk_cell(cells, location));
}

/* The first of `count` cells from this one on that is not 0, or TRK_NONE. */
uint32_t trk_next_cell(trk_cells cells, uint32_t count, uint32_t index);

#endif
