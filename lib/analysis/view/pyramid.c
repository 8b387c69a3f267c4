/* The timeline: cells from the pyramid, and from the events where that is too coarse.
 *
 * The pyramid's finest level follows the density of the events, block by block, so a query below it
 * covers few blocks wherever it is. The start of a block counts as a change on every location. So
 * each sheet begins with a cell that says what goes on, however long that has lasted. */
#include "lib/analysis/view/binner.h"

/* A block has about a bin for each event of a location, within these bounds. Its neighbours are at
 * most so many levels finer, so a bin that reaches into one of them ends there. */
enum { FEWEST_BINS = 16, MOST_BINS = 8192, STEEPEST_SLOPE = 3 };

/* A level's cells wait until they have this size for each location. */
enum { SHEET_BYTES = 128 };

/* A cell is how far its bin is from the one before, its region plus 1 with these flags, and what
 * they announce. Shares are `busy`, a bit for each class that has one, and those. */
enum { HAS_SHARES = 1, HAS_AFTER = 2, FLAG_BITS = 2 };
enum { LONGEST_CELL = 3 * TRK_LONGEST_NUM + 2 + TRK_VIEW_CLASSES };

/* So many locations of a band are drawn at a time. */
enum { MOST_ROWS = 1024 };

/* A sketch reads this share of a band's blocks, but at least one, and replays so many events of a
 * location in each. */
enum {
    SKETCH_ONE_IN = 128,
    MOST_SKETCHED = 64,
    SKETCHED_EVENTS = 4096,
    FEWEST_BLOCKS_TO_SKETCH = 8
};

typedef struct {
    trk_buf bytes;
    uint64_t last_bin;
} cell_row;

struct trk_pyramid {
    const trk_view *view;
    trk_view_band *band;
    trk_binner binner;
    cell_row *rows[TRK_VIEW_LEVELS]; /* by slot, once the level has a cell */
    size_t waiting[TRK_VIEW_LEVELS]; /* the bytes in those */
    uint32_t slot;
    trk_buf sheet;
    trk_history histories[]; /* by slot */
};

static char *put_shares(char *at, const trk_view_cell *cell)
{
    char *bits = at + 1;
    unsigned present = 0;

    *at = (char)cell->busy;
    at += 2;
    for (unsigned class = 0; class < TRK_VIEW_CLASSES; class ++) {
        *at = (char)cell->shares[class];
        at += cell->shares[class] > 0;
        present |= (unsigned)(cell->shares[class] > 0) << class;
    }
    *bits = (char)present;
    return at;
}

static void get_shares(trk_cursor *c, trk_view_cell *cell)
{
    cell->busy = trk_get_u8(c);
    for (unsigned class = 0, present = trk_get_u8(c); class < TRK_VIEW_CLASSES; class ++)
        cell->shares[class] = present >> class & 1 ? trk_get_u8(c) : 0;
}

static void keep_cell(void *self, unsigned level, uint64_t bin, const trk_view_cell *cell,
                      uint32_t after)
{
    trk_pyramid *p = self;

    if (!p->rows[level])
        p->rows[level] = trk_zeroed(p->band->lane.count, sizeof(cell_row));

    cell_row *row = p->rows[level] ? &p->rows[level][p->slot] : NULL;
    char *start = row ? trk_buf_room(&row->bytes, LONGEST_CELL) : NULL;
    if (!start) {
        p->binner.failed = true;
        return;
    }

    bool whole =
        cell->region == TRK_NONE || cell->shares[p->view->class_of[cell->region]] == UINT8_MAX;
    unsigned flags = (whole ? 0 : HAS_SHARES) | (after != cell->region ? HAS_AFTER : 0);
    char *at = trk_put_num(start, bin - row->last_bin);
    at = trk_put_num(at, (uint64_t)(uint32_t)(cell->region + 1) << FLAG_BITS | flags);
    if (flags & HAS_SHARES)
        at = put_shares(at, cell);
    if (flags & HAS_AFTER)
        at = trk_put_num(at, (uint32_t)(after + 1));
    trk_buf_commit(&row->bytes, at);
    row->last_bin = bin;
    p->waiting[level] += (size_t)(at - start);
}

static void choose_levels(trk_view_band *band)
{
    trk_view_block *blocks = band->blocks.items;

    for (size_t i = 0; i < band->blocks.count; i++) {
        uint64_t bins = blocks[i].source->events / TRK_MAX(band->lane.count, 1);
        unsigned most = i ? blocks[i - 1].finest + STEEPEST_SLOPE : TRK_VIEW_LEVELS;
        while (blocks[i].finest < most && (blocks[i].end - blocks[i].start) >> blocks[i].finest >
                                              TRK_CLAMP(bins, FEWEST_BINS, MOST_BINS))
            blocks[i].finest++;
    }
    for (size_t i = band->blocks.count; i > 1; i--)
        blocks[i - 2].finest = TRK_MIN(blocks[i - 2].finest, blocks[i - 1].finest + STEEPEST_SLOPE);
}

trk_pyramid *trk_pyramid_new(const trk_view *view, trk_view_band *band)
{
    trk_pyramid *p = calloc(1, sizeof *p + band->lane.count * sizeof *p->histories);

    if (!p)
        return NULL;
    choose_levels(band);
    p->view = view;
    p->band = band;
    p->binner = (trk_binner){ .coarsest = TRK_VIEW_LEVELS - 1, .put = keep_cell, .self = p };
    trk_binner_init(&p->binner, view);
    if (!p->binner.failed)
        return p;
    trk_pyramid_free(p);
    return NULL;
}

static bool is_last(const trk_view_band *band, const trk_view_block *block)
{
    return block + 1 == band->blocks.items + band->blocks.count;
}

void trk_pyramid_take(trk_pyramid *p, trk_view_worker *w, const trk_view_block *block,
                      uint32_t slot)
{
    p->slot = slot;
    p->binner.finest = block->finest;
    trk_binner_replay(&p->binner, &p->histories[slot], w, block->end);
    if (is_last(p->band, block)) {
        trk_binner_replay(&p->binner, &p->histories[slot], NULL, 2 * TRK_VIEW_LONGEST);
        trk_history_free(&p->histories[slot]);
    }
}

static trk_status store_level(trk_pyramid *p, trk_view *view, unsigned level, uint64_t end,
                              trk_error *err)
{
    trk_cell_sheet sheet = { .end = end };

    trk_sheet_begin(&p->sheet, p->band->lane.count);
    for (uint32_t slot = 0; slot < p->band->lane.count; slot++) {
        cell_row *row = &p->rows[level][slot];
        trk_buf_add(&p->sheet, row->bytes.data, row->bytes.len);
        trk_sheet_end_part(&p->sheet, slot);
        row->bytes.len = row->last_bin = 0;
    }
    p->waiting[level] = 0;
    TRK_TRY(trk_view_store(view, &p->sheet, &sheet.cells, err));
    return trk_vec_push(&p->band->levels[level], sheet) ? TRK_OK : trk_fail_memory(err);
}

trk_status trk_pyramid_end_block(trk_pyramid *p, trk_view *view, const trk_view_block *block,
                                 trk_error *err)
{
    bool last = is_last(p->band, block);
    size_t enough = last ? 0 : (size_t)p->band->lane.count * SHEET_BYTES;

    if (p->binner.failed)
        return trk_fail_memory(err);
    for (unsigned level = 0; level < TRK_VIEW_LEVELS; level++)
        if (p->waiting[level] > enough)
            TRK_TRY(store_level(p, view, level, last ? UINT64_MAX : block->end >> level, err));
    return TRK_OK;
}

void trk_pyramid_free(trk_pyramid *p)
{
    if (!p)
        return;
    for (unsigned level = 0; level < TRK_VIEW_LEVELS; level++) {
        for (uint32_t slot = 0; p->rows[level] && slot < p->band->lane.count; slot++)
            trk_buf_free(&p->rows[level][slot].bytes);
        free(p->rows[level]);
    }
    for (uint32_t slot = 0; slot < p->band->lane.count; slot++)
        trk_history_free(&p->histories[slot]);
    trk_binner_free(&p->binner);
    trk_buf_free(&p->sheet);
    free(p);
}

/* Fills one row of a query from the bin `next` up to `end`, with cells that come in order. */
typedef struct {
    const trk_view *view;
    uint32_t location;
    trk_view_cell *cells; /* from the query's first bin */
    uint64_t first, next, end;
    uint32_t region; /* since the last cell */
    trk_history history;
} painter;

static void paint_up_to(painter *p, uint64_t bin)
{
    trk_view_cell whole = trk_whole_cell(p->view, p->region);

    for (bin = TRK_MIN(bin, p->end); p->next < bin; p->next++)
        p->cells[p->next - p->first] = whole;
}

static void paint(void *self, unsigned level, uint64_t bin, const trk_view_cell *cell,
                  uint32_t after)
{
    painter *p = self;

    (void)level;
    paint_up_to(p, bin);
    if (bin == p->next && bin < p->end)
        p->cells[p->next++ - p->first] = *cell;
    p->region = after;
}

/* The rows of a query that one band has. */
typedef struct {
    trk_bins bins;
    const trk_view_band *band;
    TRK_VEC(painter) rows;
    trk_binner binner;
} canvas;

static void begin_rows(canvas *c, uint64_t next, uint64_t end)
{
    for (size_t i = 0; i < c->rows.count; i++) {
        painter *p = &c->rows.items[i];
        p->next = next;
        p->end = end;
        p->region = TRK_NONE;
    }
}

static void paint_kept_cells(painter *p, trk_cursor *c)
{
    for (uint64_t bin = 0; trk_cursor_left(c) && p->next < p->end;) {
        bin += trk_get_num(c);

        uint64_t word = trk_get_num(c);
        trk_view_cell cell = trk_whole_cell(p->view, (uint32_t)(word >> FLAG_BITS) - 1);
        if (word & HAS_SHARES)
            get_shares(c, &cell);
        paint(p, 0, bin, &cell, word & HAS_AFTER ? (uint32_t)trk_get_num(c) - 1 : cell.region);
    }
}

static trk_status paint_from_pyramid(trk_view_worker *w, canvas *c, uint64_t end, trk_error *err)
{
    const trk_cell_sheet *sheets = c->band->levels[c->bins.level].items;
    size_t count = c->band->levels[c->bins.level].count;
    trk_cursor cells;

    begin_rows(c, c->bins.first, end);
    for (size_t k = 0; k < count && (k == 0 || sheets[k - 1].end < end); k++) {
        for (size_t i = 0; sheets[k].end > c->bins.first && i < c->rows.count; i++) {
            painter *p = &c->rows.items[i];
            TRK_TRY(trk_sheet_load(w, sheets[k].cells, c->band->lane.slot_of[p->location], &cells,
                                   err));
            paint_kept_cells(p, &cells);
        }
    }
    for (size_t i = 0; i < c->rows.count; i++)
        paint_up_to(&c->rows.items[i], end);
    return TRK_OK;
}

static trk_status paint_from_events(trk_view_worker *w, canvas *c, uint64_t first, uint64_t end,
                                    trk_error *err)
{
    uint64_t from = first << c->bins.level, to = end << c->bins.level;

    begin_rows(c, first, end);
    for (size_t i = 0; i < c->rows.count; i++) {
        trk_history_free(&c->rows.items[i].history);
        c->rows.items[i].history.now = from;
    }
    for (size_t block = trk_view_find_block(c->band, from + 1);
         block < c->band->blocks.count && c->band->blocks.items[block].start < to; block++) {
        const trk_view_block *own = &c->band->blocks.items[block];
        TRK_TRY(trk_view_read(w, own->source, err));
        for (size_t i = 0; i < c->rows.count; i++) {
            painter *p = c->binner.self = &c->rows.items[i];
            TRK_TRY(trk_replay_begin(w, c->band, block, p->location, err));
            trk_binner_replay(&c->binner, &p->history, w, TRK_MIN(own->end, to));
            TRK_TRY(trk_replay_end(w, 0, err));
        }
    }
    for (size_t i = 0; i < c->rows.count; i++) {
        painter *p = c->binner.self = &c->rows.items[i];
        trk_binner_replay(&c->binner, &p->history, NULL, to);
        paint_up_to(p, end);
    }
    return c->binner.failed ? trk_fail_memory(err) : TRK_OK;
}

/* The bins past the band's last block stay as they are. */
static trk_status paint_band(trk_view_worker *w, canvas *c, trk_error *err)
{
    const trk_view_block *blocks = c->band->blocks.items;
    size_t count = c->band->blocks.count;
    unsigned level = c->bins.level;
    uint64_t end = TRK_MIN(c->bins.first + c->bins.count, (blocks[count - 1].end >> level) + 1);

    TRK_TRY(paint_from_pyramid(w, c, end, err));
    for (size_t i = trk_view_find_block(c->band, c->bins.first << level);
         i < count && blocks[i].start >> level < end; i++) {
        uint64_t first = TRK_MAX(blocks[i].start >> level, c->bins.first);
        if (blocks[i].finest <= level)
            continue;
        while (i + 1 < count && blocks[i + 1].finest > level && blocks[i].end >> level < end)
            i++;
        TRK_TRY(paint_from_events(w, c, first, TRK_MIN((blocks[i].end >> level) + 1, end), err));
    }
    return TRK_OK;
}

/* The cell for so many ticks, from the profile that their replay has made. */
static trk_view_cell mean_cell(const trk_view_worker *w, uint64_t ticks)
{
    uint64_t by_class[TRK_VIEW_CLASSES] = { 0 }, most = 0, busy = 0;
    trk_view_cell cell = { .region = TRK_NONE };

    for (uint32_t region = 0; region < w->view->regions; region++) {
        uint64_t own = (uint64_t)w->profiler.profile.rows.items[region].exclusive;
        by_class[w->view->class_of[region]] += own;
        busy += own;
        cell.region = own > most ? region : cell.region;
        most = TRK_MAX(most, own);
    }
    for (unsigned class = 0; busy && class < TRK_VIEW_CLASSES; class ++)
        cell.shares[class] = (uint8_t)trk_rescale(by_class[class], ticks, UINT8_MAX);
    cell.busy = busy ? (uint8_t)TRK_MAX(trk_rescale(busy, ticks, UINT8_MAX), 1) : 0;
    return cell;
}

/* The middle one of the blocks from `low` up to `high` stands for them all. */
static trk_status sketch_blocks(trk_view_worker *w, canvas *c, size_t low, size_t high,
                                trk_error *err)
{
    size_t middle = (low + high) / 2;
    const trk_view_block *blocks = c->band->blocks.items, *own = &blocks[middle];

    /* A reader may stop at that limit if the block has one location. */
    w->batch.limit = SKETCHED_EVENTS;

    trk_status st = trk_view_read(w, own->source, err);
    w->batch.limit = 0;
    TRK_TRY(st);
    for (painter *p = c->rows.items; p < c->rows.items + c->rows.count; p++) {
        uint64_t last = TRK_MIN(blocks[high - 1].end, trk_view_end_of(w->view, p->location));
        trk_view_clear_costs(w);
        TRK_TRY(trk_replay_begin(w, c->band, middle, p->location, err));
        for (int left = SKETCHED_EVENTS; left && trk_replay_step(w, UINT64_MAX);)
            left--;

        bool whole = w->next == w->last && w->batch.count == own->source->events;
        uint64_t end = whole ? own->end : trk_replay_now(w);
        TRK_TRY(trk_replay_end(w, end, err));

        trk_view_cell cell = mean_cell(w, end - own->start);
        for (; p->next < p->end && p->next <= last >> c->bins.level; p->next++)
            p->cells[p->next - p->first] = cell;
    }
    return TRK_OK;
}

static trk_status sketch_band(trk_view_worker *w, canvas *c, trk_error *err)
{
    uint64_t end = c->bins.first + c->bins.count;
    size_t low = trk_view_find_block(c->band, c->bins.first << c->bins.level);
    size_t high = trk_view_find_block(c->band, end << c->bins.level);
    size_t count = TRK_MIN(high + 1, c->band->blocks.count) - low;
    size_t samples = TRK_CLAMP(c->band->blocks.count / SKETCH_ONE_IN, 1, MOST_SKETCHED);

    if (count <= samples + 1)
        return paint_from_events(w, c, c->bins.first, end, err);
    begin_rows(c, c->bins.first, end);
    for (size_t i = 0; i < samples; i++)
        TRK_TRY(
            sketch_blocks(w, c, low + i * count / samples, low + (i + 1) * count / samples, err));
    return TRK_OK;
}

typedef struct {
    trk_status (*paint)(trk_view_worker *w, canvas *c, trk_error *err);
    trk_bins bins;
    const bool *shown;
    trk_view_row *take;
    void *self;
} timeline;

/* Hands out the rows of a canvas, and empties it. */
static trk_status draw_rows(trk_view_worker *w, const timeline *q, canvas *c, trk_error *err)
{
    size_t count = c->rows.count * q->bins.count;
    trk_view_cell *cells = trk_zeroed(count, sizeof *cells);

    if (!cells)
        return trk_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        cells[i].region = TRK_NONE;
    for (size_t i = 0; i < c->rows.count; i++)
        c->rows.items[i].cells = cells + i * q->bins.count;

    trk_status st = c->band->blocks.count ? q->paint(w, c, err) : TRK_OK;
    pthread_mutex_lock(&w->view->lock);
    for (painter *p = c->rows.items; p < c->rows.items + c->rows.count; p++) {
        if (st == TRK_OK)
            q->take(q->self, p->location, p->cells);
        trk_history_free(&p->history);
    }
    pthread_mutex_unlock(&w->view->lock);
    c->rows.count = 0;
    free(cells);
    return st;
}

static trk_status draw_band(trk_view_worker *w, uint32_t number, void *task, trk_error *err)
{
    const timeline *q = task;
    const trk_lane *lane = &w->view->bands[number].lane;
    canvas c = { q->bins, &w->view->bands[number],
                 .binner = { .finest = q->bins.level, .coarsest = q->bins.level, .put = paint } };

    if (!trk_shows_band(q->shown, c.band))
        return TRK_OK;
    trk_binner_init(&c.binner, w->view);

    trk_status st = c.binner.failed ? trk_fail_memory(err) : TRK_OK;
    for (uint32_t slot = 0; slot < lane->count && st == TRK_OK; slot++) {
        painter p = { w->view, lane->locations[slot], .first = q->bins.first };
        if (q->shown[p.location] && !trk_vec_push(&c.rows, p))
            st = trk_fail_memory(err);
        else if (c.rows.count == MOST_ROWS || (c.rows.count && slot + 1 == lane->count))
            st = draw_rows(w, q, &c, err);
    }
    trk_vec_free(&c.rows);
    trk_binner_free(&c.binner);
    return st;
}

trk_status trk_view_timeline(trk_view *view, trk_bins bins, const bool *shown, trk_view_row *take,
                             void *self, trk_error *err)
{
    timeline q = { paint_band, bins, shown, take, self };

    return bins.count ? trk_view_run(view, view->input->stream_count, draw_band, &q, err) : TRK_OK;
}

trk_status trk_view_sketch(trk_view *view, trk_bins bins, const bool *shown, trk_view_row *take,
                           void *self, trk_error *err)
{
    timeline q = { sketch_band, bins, shown, take, self };

    pthread_mutex_lock(&view->sketching);

    trk_status st =
        trk_view_run(view, bins.count ? view->input->stream_count : 0, draw_band, &q, err);
    pthread_mutex_unlock(&view->sketching);
    return st;
}

void trk_view_yield_to(trk_view *view, trk_view *other)
{
    view->yields_to = &other->sketching;
}

bool trk_view_can_sketch(const trk_view *view)
{
    return !view->ctx->cluster &&
           view->input->index->blocks.count / FEWEST_BLOCKS_TO_SKETCH >= view->input->stream_count;
}
