#include "lib/analysis/waits/cells.h"

typedef struct trk_listed_page {
    struct trk_listed_page *next;
    uint32_t number, count; /* the count is that of the list from here on */
    uint64_t *cells;
} listed_page;

static uint64_t *find_page(trk_cells cells, uint32_t number)
{
    if (cells.pages)
        return cells.pages[number];
    for (const listed_page *page = cells.list; page; page = page->next)
        if (page->number == number)
            return page->cells;
    return NULL;
}

static bool add_page(trk_arena *arena, uint32_t all, trk_cells *cells, uint32_t number,
                     uint64_t *page)
{
    uint32_t table_size = (all - 1) / TRK_PAGE_CELLS + 1;
    uint32_t count = cells->list ? cells->list->count + 1 : 1;

    if (!cells->pages && count * TRK_PAGE_CELLS < table_size) {
        listed_page *entry = trk_arena_alloc(arena, sizeof *entry);
        if (!entry)
            return false;
        *entry = (listed_page){ cells->list, number, count, page };
        cells->list = entry;
        return true;
    }
    if (!cells->pages && !(cells->pages = trk_arena_alloc(arena, table_size * sizeof page)))
        return false;
    for (; cells->list; cells->list = cells->list->next)
        cells->pages[cells->list->number] = cells->list->cells;
    cells->pages[number] = page;
    return true;
}

/* A page that is not in the table may be in the list already. */
uint64_t *trk_cells_new_page(trk_arena *arena, uint32_t count, trk_cells *cells, uint32_t index)
{
    uint32_t number = index / TRK_PAGE_CELLS;
    size_t size = TRK_MIN(TRK_PAGE_CELLS, count - number * TRK_PAGE_CELLS);
    uint64_t *page = find_page(*cells, number);

    if (page || ((page = trk_arena_alloc(arena, size * sizeof *page)) &&
                 add_page(arena, count, cells, number, page)))
        return page;
    return NULL;
}

static trk_cells fetched(trk_cells cells)
{
    if (cells.remote && !cells.remote->present)
        cells.remote->fetch(cells.remote);
    return cells.remote ? cells.remote->copy : cells;
}

uint64_t trk_cell(trk_cells cells, uint32_t location)
{
    const uint64_t *page = find_page(fetched(cells), location / TRK_PAGE_CELLS);

    return page ? page[location % TRK_PAGE_CELLS] : 0;
}

/* The first location of the next page that may exist, or TRK_NONE. */
static uint32_t skip_page(trk_cells cells, uint32_t number)
{
    uint32_t next = cells.pages ? (number + 1) * TRK_PAGE_CELLS : TRK_NONE;

    for (const listed_page *page = cells.list; page; page = page->next)
        if (page->number > number)
            next = TRK_MIN(next, page->number * TRK_PAGE_CELLS);
    return next;
}

uint32_t trk_next_cell(trk_cells cells, uint32_t count, uint32_t index)
{
    cells = fetched(cells);
    while (index < count) {
        uint32_t number = index / TRK_PAGE_CELLS;
        uint32_t end = TRK_MIN(count, (number + 1) * TRK_PAGE_CELLS);
        for (const uint64_t *page = find_page(cells, number); page && index < end; index++)
            if (page[index % TRK_PAGE_CELLS])
                return index;
        index = skip_page(cells, number);
    }
    return TRK_NONE;
}
