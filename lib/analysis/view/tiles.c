/* The cells of any number of rows, reduced to the lanes of a picture. No row is skipped. */
#include "lib/analysis/view/scene.h"

/* A query makes its bins wider to stay within so many cells of rows, and of lanes that combine
 * them. */
enum { MOST_CELLS = 1 << 24, MOST_COMBINED = 1 << 19, FEWEST_PIXELS = 64 };

/* A row stands out if at most one lane in so many has a row like it. */
enum { RARE = 16 };

/* A cell with its row, as a number that orders cells by their share of the application and then by
 * region. So an unusual cell is the least or the greatest of its lane. */
typedef trk_u128 row_cell;

static row_cell pack(const trk_view_cell *cell, uint32_t row)
{
    uint64_t rest = cell->busy;

    for (unsigned class = 1; class < TRK_VIEW_CLASSES; class ++)
        rest |= (uint64_t)cell->shares[class] << 8 * class;
    return ((row_cell)((uint64_t)cell->shares[0] << 32 | cell->region) << 56 | rest) << 32 | row;
}

static trk_view_cell unpack(row_cell packed)
{
    trk_view_cell cell = { (uint32_t)(packed >> 88),
                           (uint8_t)(packed >> 32),
                           { (uint8_t)(packed >> 120) } };

    for (unsigned class = 1; class < TRK_VIEW_CLASSES; class ++)
        cell.shares[class] = (uint8_t)(packed >> (32 + 8 * class));
    return cell;
}

/* A bin of a lane: sums, and maxima. A zeroed one has no rows. */
typedef struct {
    row_cell inverted_least, greatest, sought;
    uint32_t busy, shares[TRK_VIEW_CLASSES];
} lane_cell;

typedef struct {
    trk_scene *scene;
    trk_viewport part;
    uint32_t step;
    trk_tile tile;
    const bool *sought;
    trk_view_cell *cells; /* by lane and bin */
    lane_cell *combined;  /* the same, with a step above 1 */
    uint32_t *rows;       /* the same: see trk_tile_run */
    trk_u128 *ticks;      /* the same: those that have a mark */
    bool *filled;         /* by lane: this rank has anything for it */
} tiling;

static trk_bins bins_for(trk_viewport part, uint32_t pixels)
{
    return trk_view_bins(
        part.from, part.to,
        TRK_MIN(pixels, TRK_MAX(MOST_CELLS / TRK_MAX(part.rows, 1), FEWEST_PIXELS)));
}

static trk_tile tile_for(trk_viewport part, uint32_t step, uint32_t pixels)
{
    uint32_t lanes = part.rows / step + (part.rows % step != 0);

    if (step > 1)
        pixels = TRK_MIN(pixels, MOST_COMBINED / TRK_MAX(lanes, 1));
    return (trk_tile){ bins_for(part, pixels), lanes };
}

static uint32_t rows_of_lane(trk_viewport part, uint32_t step, uint32_t lane)
{
    return TRK_MIN(step, part.rows - lane * step);
}

static trk_status draw(trk_scene *scene, trk_viewport part, trk_bins bins, trk_view_row *take,
                       void *self, trk_error *err)
{
    const bool *shown = trk_scene_shown(scene, part);

    if (!shown)
        return trk_fail_memory(err);
    return (scene->facts->summarised ? trk_view_timeline : trk_view_sketch)(scene->view, bins,
                                                                            shown, take, self, err);
}

static void take_row(void *self, uint32_t location, const trk_view_cell *cells)
{
    const tiling *t = self;
    uint32_t row = t->scene->row_of[location], bins = t->tile.bins.count;
    size_t lane = (row - t->part.row) / t->step, first = lane * bins;

    t->filled[lane] = true;
    if (t->step == 1)
        memcpy(t->cells + first, cells, bins * sizeof *cells);
    for (uint32_t bin = 0; t->step > 1 && bin < bins; bin++) {
        lane_cell *to = &t->combined[first + bin];
        row_cell own = pack(&cells[bin], row);
        to->inverted_least = TRK_MAX(to->inverted_least, ~own);
        to->greatest = TRK_MAX(to->greatest, own);
        if (t->sought && cells[bin].region != TRK_NONE && t->sought[cells[bin].region])
            to->sought = TRK_MAX(to->sought, own);
        to->busy += cells[bin].busy;
        for (unsigned class = 0; class < TRK_VIEW_CLASSES; class ++)
            to->shares[class] += cells[bin].shares[class];
    }
}

static void combine_cell(trk_reduce_buffer *buffer, lane_cell *to)
{
    lane_cell other = *to;

    if (!trk_transfer(buffer, &other, sizeof other))
        return;
    to->inverted_least = TRK_MAX(to->inverted_least, other.inverted_least);
    to->greatest = TRK_MAX(to->greatest, other.greatest);
    to->sought = TRK_MAX(to->sought, other.sought);
    to->busy += other.busy;
    for (unsigned class = 0; class < TRK_VIEW_CLASSES; class ++)
        to->shares[class] += other.shares[class];
}

/* A rank sends only the lanes that it has filled. */
static void combine_lanes(void *self, trk_reduce_buffer *buffer)
{
    const tiling *t = self;
    size_t bins = t->tile.bins.count;

    for (size_t lane = 0; lane < t->tile.lanes; lane++) {
        if (!trk_transfer_word(buffer, t->filled[lane]))
            continue;
        t->filled[lane] = true;
        if (t->ticks)
            for (size_t bin = 0; bin < bins; bin++)
                trk_combine_wide(buffer, &t->ticks[lane * bins + bin]);
        else if (t->step > 1)
            for (size_t bin = 0; bin < bins; bin++)
                combine_cell(buffer, &t->combined[lane * bins + bin]);
        else
            trk_transfer(buffer, &t->cells[lane * bins], bins * sizeof *t->cells);
    }
}

/* Cells of one look have the same region, and about the same share of the application. */
static size_t look_of(row_cell packed)
{
    return (size_t)((uint32_t)(packed >> 88) + 1u) * TRK_PARTS +
           (size_t)(packed >> 120) * TRK_PARTS / 256;
}

/* `lanes_with` says, by look, how many lanes have it in this bin. */
static void settle_cell(const tiling *t, size_t at, const uint32_t *lanes_with)
{
    const lane_cell *all = &t->combined[at];
    row_cell least = ~all->inverted_least;
    bool least_is_rarer = lanes_with[look_of(least)] < lanes_with[look_of(all->greatest)];
    row_cell rare = least_is_rarer ? least : all->greatest;
    trk_view_cell usual = unpack(least_is_rarer ? all->greatest : least), *cell = &t->cells[at];
    uint32_t rows = rows_of_lane(t->part, t->step, (uint32_t)(at / t->tile.bins.count));

    if (all->sought || (look_of(least) != look_of(all->greatest) &&
                        lanes_with[look_of(rare)] <= TRK_MAX(t->tile.lanes / RARE, 1))) {
        *cell = unpack(all->sought ? all->sought : rare);
        t->rows[at] = (uint32_t)(all->sought ? all->sought : rare);
        return;
    }
    t->rows[at] = TRK_NONE;
    cell->region = usual.region == TRK_NONE ? unpack(rare).region : usual.region;
    cell->busy = (uint8_t)(cell->region == TRK_NONE ? 0 : (all->busy + rows - 1) / rows);
    for (unsigned class = 0; class < TRK_VIEW_CLASSES; class ++)
        cell->shares[class] = (uint8_t)((all->shares[class] + rows / 2) / rows);
}

static void count_looks(const tiling *t, uint32_t bin, uint32_t *lanes_with, uint32_t change)
{
    for (size_t lane = 0; lane < t->tile.lanes; lane++) {
        const lane_cell *all = &t->combined[lane * t->tile.bins.count + bin];
        size_t least = look_of(~all->inverted_least), greatest = look_of(all->greatest);
        lanes_with[least] += change;
        lanes_with[greatest] += greatest == least ? 0 : change;
    }
}

static bool settle_lanes(const tiling *t)
{
    uint32_t *lanes_with =
        trk_zeroed(((size_t)t->scene->region_count + 1) * TRK_PARTS, sizeof *lanes_with);

    for (uint32_t bin = 0; lanes_with && bin < t->tile.bins.count; bin++) {
        count_looks(t, bin, lanes_with, 1);
        for (size_t lane = 0; lane < t->tile.lanes; lane++)
            settle_cell(t, lane * t->tile.bins.count + bin, lanes_with);
        count_looks(t, bin, lanes_with, UINT32_MAX);
    }

    bool sound = lanes_with;
    free(lanes_with);
    return sound;
}

/* The sums are rounded and not the shares, so that the parts make a whole. */
static uint64_t mix_of(const trk_scene *scene, const trk_view_cell *cell)
{
    unsigned total = 0, sum = 0, parts = 0;
    uint64_t mix = 0;

    for (unsigned class = 0; class < TRK_VIEW_CLASSES; class ++)
        total += cell->shares[class];
    if (cell->region == TRK_NONE || total == cell->shares[scene->facts->class_of[cell->region]])
        return 0;
    for (unsigned class = 0; class < TRK_VIEW_CLASSES; class ++) {
        unsigned up_to = ((sum += cell->shares[class]) * TRK_PARTS + total / 2) / total;
        mix |= (uint64_t)(up_to - parts) << class * TRK_PART_BITS;
        parts = up_to;
    }
    return trk_mix_parts(mix, scene->facts->class_of[cell->region]) == TRK_PARTS ? 0 : mix;
}

/* Adds one bin. */
static bool extend_runs(trk_scene *scene, trk_tile_run run)
{
    trk_tile_run *last = run.first ? &scene->runs.items[scene->runs.count - 1] : NULL;

    if (last && last->region == run.region && last->row == run.row &&
        last->opacity == run.opacity && last->mix == run.mix)
        return ++last->bins;
    return trk_vec_push(&scene->runs, run);
}

/* The opacity has few steps, so that neighbours join, and the lowest still shows. */
static bool make_runs(const tiling *t)
{
    size_t at = 0;

    for (uint32_t lane = 0; lane < t->tile.lanes; lane++) {
        for (uint32_t bin = 0; bin < t->tile.bins.count; bin++, at++) {
            const trk_view_cell *cell = &t->cells[at];
            if (!extend_runs(t->scene, (trk_tile_run){ lane, bin, 1, cell->region,
                                                       t->step > 1 ? t->rows[at] : TRK_NONE,
                                                       40 + 20 * (cell->busy / 64u),
                                                       mix_of(t->scene, cell) }))
                return false;
        }
    }
    return true;
}

trk_status trk_scene_tile(trk_scene *scene, trk_viewport part, uint32_t step, uint32_t pixels,
                          const bool *sought, trk_tile *tile, trk_error *err)
{
    *tile = tile_for(part, step, pixels);

    size_t count = (size_t)tile->lanes * tile->bins.count, combined = step > 1 ? count : 0;
    tiling t = { scene,
                 part,
                 step,
                 *tile,
                 sought,
                 trk_zeroed(count, sizeof *t.cells),
                 trk_zeroed(combined, sizeof *t.combined),
                 trk_zeroed(combined, sizeof *t.rows),
                 .filled = trk_arena_alloc(&scene->arena, tile->lanes) };
    trk_status st = t.cells && t.combined && t.rows && t.filled
                        ? draw(scene, part, tile->bins, take_row, &t, err)
                        : trk_fail_memory(err);
    if (st == TRK_OK)
        st = trk_reduce(scene->ctx, combine_lanes, &t, err);
    scene->runs.count = 0;
    if (st == TRK_OK && trk_is_root_rank(scene->ctx) &&
        !((step == 1 || settle_lanes(&t)) && make_runs(&t)))
        st = trk_fail_memory(err);
    free(t.cells);
    free(t.combined);
    free(t.rows);
    return st;
}

static unsigned parts_of(trk_u128 ticks, uint32_t rows, unsigned level, trk_view_mark mark)
{
    if (mark == TRK_VIEW_WAITS)
        return (unsigned)((ticks * 2 * TRK_PARTS / TRK_MAX(rows, 1) >> level) + 1) / 2;
    return (unsigned)TRK_MIN((ticks * TRK_PARTS + ((uint64_t)1 << level) - 1) >> level, TRK_PARTS);
}

/* Stores, by lane and bin, the one row that a lane shows there plus 1, or else 0. */
static trk_status find_single_rows(const tiling *t, uint32_t pixels, trk_error *err)
{
    trk_tile same;

    TRK_TRY(trk_scene_tile(t->scene, t->part, t->step, pixels, t->sought, &same, err));
    for (size_t i = 0; i < t->scene->runs.count; i++) {
        const trk_tile_run *run = &t->scene->runs.items[i];
        for (uint32_t bin = run->first; bin < run->first + run->bins; bin++)
            t->rows[(size_t)run->lane * t->tile.bins.count + bin] = run->row + 1;
    }
    return trk_allreduce_values(t->scene->ctx, TRK_UNION, t->rows,
                                sizeof *t->rows * t->tile.lanes * t->tile.bins.count, err);
}

/* Adds up the ticks of the rows whose marks this rank has. */
static trk_status add_marks(const tiling *t, trk_view_mark mark, trk_error *err)
{
    trk_bins bins = t->tile.bins;
    uint64_t *ticks = trk_arena_alloc(&t->scene->arena, bins.count * sizeof *ticks);

    if (!ticks)
        return trk_fail_memory(err);
    for (uint32_t row = t->part.row; row < t->part.row + t->part.rows; row++) {
        uint32_t location = t->scene->rows[row].location;
        size_t lane = (row - t->part.row) / t->step, at = lane * bins.count;
        if (!trk_view_has_marks(t->scene->view, mark, location))
            continue;
        TRK_TRY(trk_view_marks(t->scene->view, bins, mark, location, ticks, err));
        t->filled[lane] = true;
        for (uint32_t bin = 0; bin < bins.count; bin++, at++)
            t->ticks[at] += !t->rows[at] || t->rows[at] == row + 1 ? ticks[bin] : 0;
    }
    return TRK_OK;
}

static trk_status mark_lanes(tiling *t, uint32_t pixels, trk_view_mark mark, trk_error *err)
{
    size_t at = 0;

    if (t->step > 1 && mark == TRK_VIEW_WAITS)
        TRK_TRY(find_single_rows(t, pixels, err));
    TRK_TRY(add_marks(t, mark, err));
    TRK_TRY(trk_reduce(t->scene->ctx, combine_lanes, t, err));
    t->scene->runs.count = 0;
    for (uint32_t lane = 0; trk_is_root_rank(t->scene->ctx) && lane < t->tile.lanes; lane++) {
        for (uint32_t bin = 0; bin < t->tile.bins.count; bin++, at++) {
            uint32_t rows = t->rows[at] ? 1 : rows_of_lane(t->part, t->step, lane);
            unsigned parts = parts_of(t->ticks[at], rows, t->tile.bins.level, mark);
            if (!extend_runs(t->scene, (trk_tile_run){ lane, bin, 1, parts ? 0 : TRK_NONE, TRK_NONE,
                                                       100, parts }))
                return trk_fail_memory(err);
        }
    }
    return TRK_OK;
}

trk_status trk_scene_marks(trk_scene *scene, trk_viewport part, uint32_t step, uint32_t pixels,
                           const bool *sought, trk_view_mark mark, trk_tile *tile, trk_error *err)
{
    *tile = tile_for(part, step, pixels);

    size_t count = (size_t)tile->lanes * tile->bins.count;
    tiling t = { scene,
                 part,
                 step,
                 *tile,
                 sought,
                 .rows = trk_zeroed(count, sizeof *t.rows),
                 .ticks = trk_zeroed(count, sizeof *t.ticks),
                 .filled = trk_arena_alloc(&scene->arena, tile->lanes) };
    trk_status st =
        t.rows && t.ticks && t.filled ? mark_lanes(&t, pixels, mark, err) : trk_fail_memory(err);
    free(t.rows);
    free(t.ticks);
    return st;
}

static void add_shares(void *self, uint32_t location, const trk_view_cell *cells)
{
    const trk_shares *shares = self;

    (void)location;
    for (uint32_t bin = 0; bin < shares->bins.count; bin++)
        for (unsigned class = 0; class < TRK_VIEW_CLASSES; class ++)
            shares->sums[bin][class] += cells[bin].shares[class];
}

trk_status trk_scene_shares(trk_scene *scene, trk_viewport part, uint32_t pixels,
                            trk_shares *shares, trk_error *err)
{
    shares->bins = bins_for(part, pixels);

    size_t size = shares->bins.count * sizeof *shares->sums;
    if (!(shares->sums = trk_arena_alloc(&scene->arena, size)))
        return trk_fail_memory(err);
    TRK_TRY(draw(scene, part, shares->bins, add_shares, shares, err));
    return trk_allreduce_values(scene->ctx, TRK_SUM, shares->sums, size, err);
}
