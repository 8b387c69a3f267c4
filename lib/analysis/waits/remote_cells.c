/* The cells stay with the ranks of their locations. The root rank reads them as if it had them all:
 * it asks for the cells of a few paths at a time, and forgets them when its memory is full. */
#include "lib/analysis/waits/sharing.h"

#define PAGE_BYTES (TRK_PAGE_CELLS * sizeof(uint64_t))
#define AMPLE_BATCH (4 * TRK_MIB)

/* A set of cells is named by its sort << 32 | its path on the root rank. A batch fetches sets in
 * the order of their names, so it gets those of one property together, as a report reads them. */
enum { OWN, VISITS, AMOUNTS, BLAME, SORTS_PER_PROPERTY = 2 };

typedef struct {
    uint64_t name, pages; /* that all ranks have of it together */
    trk_cells own;
    trk_remote_cells remote;
    struct trk_cell_source *source;
} entry;

typedef struct trk_cell_source {
    trk_waits *w;
    trk_context *ctx;
    trk_u32_vec own_path; /* see trk_search */
    TRK_VEC(entry) entries;
    trk_arena fetched;
    size_t used, room;
    trk_u64_vec asked; /* names */
    trk_u64_vec cells; /* two words each: the position in `asked` << 32 | location, and the value */
    trk_error failure;
} source;

/* NULL if the path has no such cells. */
static trk_cells *cells_named(const source *s, uint64_t name)
{
    uint32_t sort = (uint32_t)(name >> 32), path = trk_path_number(&s->own_path, (uint32_t)name);

    if (sort < AMOUNTS)
        return sort == OWN ? &s->w->paths.items[path].own : &s->w->paths.items[path].visits;

    trk_found *found = trk_waits_found(s->w, (sort - AMOUNTS) / SORTS_PER_PROPERTY, path);
    return !found ? NULL : (sort - AMOUNTS) % SORTS_PER_PROPERTY ? &found->blame : &found->amounts;
}

static bool list_cells(source *s, uint64_t position, trk_cells cells)
{
    for (uint32_t l = 0; (l = trk_cells_next(s->w, cells, l)) != TRK_NONE; l++)
        if (!trk_vec_push(&s->cells, position << 32 | l) ||
            !trk_vec_push(&s->cells, trk_cell(cells, l)))
            return false;
    return true;
}

static void forget(source *s)
{
    trk_arena_free(&s->fetched);
    s->fetched = (trk_arena){ 0 };
    s->used = 0;
    for (size_t i = 0; i < s->entries.count; i++)
        s->entries.items[i].remote.present = false;
}

/* Fetches an entry and some that follow it. */
static trk_status fetch_batch(source *s, entry *first, trk_error *err)
{
    const entry *end = s->entries.items + s->entries.count;
    size_t size = 0;

    if (s->used > s->room)
        forget(s);
    s->asked.count = s->cells.count = 0;
    for (entry *e = first;
         e < end && !e->remote.present && size < TRK_MIN(s->room / 8, AMPLE_BATCH); e++) {
        if (!list_cells(s, s->asked.count, e->own) || !trk_vec_push(&s->asked, e->name))
            return trk_fail_memory(err);
        size += e->pages * PAGE_BYTES + s->w->locations / TRK_PAGE_CELLS * sizeof(void *);
        e->remote.copy = (trk_cells){ 0 };
        e->remote.present = true;
    }
    s->used += size;
    TRK_TRY(trk_broadcast(s->ctx, trk_combine_items, TRK_ANY_VEC(&s->asked), err));
    TRK_TRY(trk_reduce(s->ctx, trk_combine_items, TRK_ANY_VEC(&s->cells), err));
    for (size_t i = 0; i < s->cells.count; i += 2) {
        uint64_t *cell =
            trk_cell_for(&s->fetched, s->w->locations, &first[s->cells.items[i] >> 32].remote.copy,
                         (uint32_t)s->cells.items[i]);
        if (!cell)
            return trk_fail_memory(err);
        *cell = s->cells.items[i + 1];
    }
    return TRK_OK;
}

/* After a failure the cells read as 0. */
static void fetch(trk_remote_cells *remote)
{
    entry *e = (entry *)((char *)remote - offsetof(entry, remote));
    source *s = e->source;

    if (s->failure.code != TRK_E_NONE || fetch_batch(s, e, &s->failure) != TRK_OK)
        *remote = (trk_remote_cells){ fetch, .present = true };
}

trk_status trk_waits_serve(trk_waits *w, trk_error *err)
{
    source *s = w->source;

    if (s && s->failure.code != TRK_E_NONE) {
        *err = s->failure;
        return TRK_ERROR;
    }
    while (s) {
        s->asked.count = s->cells.count = 0;
        TRK_TRY(trk_broadcast(s->ctx, trk_combine_items, TRK_ANY_VEC(&s->asked), err));
        if (!s->asked.count)
            break;
        for (size_t i = 0; i < s->asked.count; i++) {
            const trk_cells *cells = cells_named(s, s->asked.items[i]);
            if (cells && !list_cells(s, i, *cells))
                return trk_fail_memory(err);
        }
        TRK_TRY(trk_reduce(s->ctx, trk_combine_items, TRK_ANY_VEC(&s->cells), err));
    }
    return TRK_OK;
}

static bool count_pages(const trk_waits *w, trk_map *pages, uint64_t name, trk_cells cells)
{
    uint64_t count = 0;

    for (uint32_t l = 0; (l = trk_cells_next(w, cells, l)) != TRK_NONE; count++)
        l += TRK_PAGE_CELLS - l % TRK_PAGE_CELLS;
    return !count || trk_map_put(pages, name, count);
}

static bool count_all_pages(const trk_search *search, trk_map *pages)
{
    const trk_waits *w = search->w;
    bool ok = true;

    for (uint32_t i = 0; i < w->paths.count; i++) {
        const trk_call_path *p = &w->paths.items[i];
        uint64_t path = trk_path_number(&search->root_path, i);
        ok = ok && count_pages(w, pages, (uint64_t)OWN << 32 | path, p->own) &&
             count_pages(w, pages, (uint64_t)VISITS << 32 | path, p->visits);
        for (const trk_found *found = p->found; found; found = found->next) {
            uint64_t sorts = (uint64_t)found->property * SORTS_PER_PROPERTY;
            ok = ok && count_pages(w, pages, (sorts + AMOUNTS) << 32 | path, found->amounts) &&
                 count_pages(w, pages, (sorts + BLAME) << 32 | path, found->blame);
        }
    }
    return ok;
}

static void combine_pages(void *self, trk_reduce_buffer *buffer)
{
    trk_combine_map(buffer, TRK_SUM, self);
}

static bool make_entries(source *s, const trk_map *pages)
{
    for (const trk_map_slot *slot = pages->slots; slot < pages->slots + pages->capacity; slot++)
        if (slot->used && !trk_vec_push(&s->entries, (entry){ slot->key, slot->value,
                                                              .remote.fetch = fetch, .source = s }))
            return false;
    trk_vec_sort(&s->entries, trk_compare_u64);
    for (size_t i = 0; i < s->entries.count; i++) {
        trk_cells *cells = cells_named(s, s->entries.items[i].name);
        if (!cells)
            return false;
        s->entries.items[i].own = *cells;
        *cells = (trk_cells){ .remote = &s->entries.items[i].remote };
    }
    return true;
}

static void release(source *s)
{
    trk_vec_free(&s->own_path);
    trk_vec_free(&s->entries);
    trk_arena_free(&s->fetched);
    trk_vec_free(&s->asked);
    trk_vec_free(&s->cells);
}

trk_status trk_link_cells(trk_search *search, trk_error *err)
{
    trk_waits *w = search->w;
    trk_context *ctx = search->ctx;
    trk_map pages = { 0 };

    if (!ctx->cluster)
        return TRK_OK;
    if (!(w->source = trk_arena_alloc(&w->arena, sizeof *w->source)))
        return trk_fail_memory(err);
    /* A row may need a few sorts of cells in turn for each location, so those have to fit. */
    *w->source =
        (source){ w, ctx, search->own_path,
                  .room = TRK_MAX(ctx->memory / 4, 32 * (w->locations * sizeof(uint64_t) +
                                                         ctx->cluster->size * PAGE_BYTES)) };
    w->release_source = release;
    search->own_path = (trk_u32_vec){ 0 };

    trk_status st = count_all_pages(search, &pages) ? trk_reduce(ctx, combine_pages, &pages, err)
                                                    : trk_fail_memory(err);
    if (st == TRK_OK && trk_is_root_rank(ctx) && pages.count && !make_entries(w->source, &pages))
        st = trk_fail_memory(err);
    trk_map_free(&pages);
    return st;
}
