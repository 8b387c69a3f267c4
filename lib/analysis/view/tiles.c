/* The cells of any number of rows, reduced to the lanes of a picture. No row is skipped. */
#include "lib/analysis/view/scene.h"

/* A query makes its bins wider to stay within so many cells of rows, and of lanes that combine
 * them.
 */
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
    size_t first = (size_t)((row - t->part.row) / t->step) * bins;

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

    t->scene->runs.count = 0;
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
                 trk_zeroed(combined, sizeof *t.rows) };
    trk_status st = t.cells && t.combined && t.rows
                        ? draw(scene, part, tile->bins, take_row, &t, err)
                        : trk_fail_memory(err);
    if (st == TRK_OK && !((step == 1 || settle_lanes(&t)) && make_runs(&t)))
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
    return TRK_OK;
}

/* The sums, by bin, are 0 before and after. */
static trk_status mark_lane(const tiling *t, uint32_t lane, trk_view_mark mark, uint64_t *ticks,
                            trk_u128 *sums, trk_error *err)
{
    trk_bins bins = t->tile.bins;
    uint32_t first = t->part.row + lane * t->step, rows = rows_of_lane(t->part, t->step, lane);
    const uint32_t *single = t->rows + (size_t)lane * bins.count;

    for (uint32_t row = first; row < first + rows; row++) {
        TRK_TRY(
            trk_view_marks(t->scene->view, bins, mark, t->scene->rows[row].location, ticks, err));
        for (uint32_t bin = 0; bin < bins.count; bin++)
            sums[bin] += !single[bin] || single[bin] == row + 1 ? ticks[bin] : 0;
    }
    for (uint32_t bin = 0; bin < bins.count; sums[bin++] = 0) {
        unsigned parts = parts_of(sums[bin], single[bin] ? 1 : rows, bins.level, mark);
        if (!extend_runs(t->scene, (trk_tile_run){ lane, bin, 1, parts ? 0 : TRK_NONE, TRK_NONE,
                                                   100, parts }))
            return trk_fail_memory(err);
    }
    return TRK_OK;
}

trk_status trk_scene_marks(trk_scene *scene, trk_viewport part, uint32_t step, uint32_t pixels,
                           const bool *sought, trk_view_mark mark, trk_tile *tile, trk_error *err)
{
    *tile = tile_for(part, step, pixels);

    tiling t = {
        scene, part,   step,
        *tile, sought, .rows = trk_zeroed((size_t)tile->lanes * tile->bins.count, sizeof *t.rows)
    };
    uint64_t *ticks = trk_arena_alloc(&scene->arena, tile->bins.count * sizeof *ticks);
    trk_u128 *sums = trk_zeroed(tile->bins.count, sizeof *sums);
    trk_status st = t.rows && ticks && sums ? TRK_OK : trk_fail_memory(err);
    if (st == TRK_OK && step > 1 && mark == TRK_VIEW_WAITS)
        st = find_single_rows(&t, pixels, err);
    scene->runs.count = 0;
    for (uint32_t lane = 0; st == TRK_OK && lane < tile->lanes; lane++)
        st = mark_lane(&t, lane, mark, ticks, sums, err);
    free(t.rows);
    free(sums);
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
    shares->sums = trk_arena_alloc(&scene->arena, shares->bins.count * sizeof *shares->sums);
    return shares->sums ? draw(scene, part, shares->bins, add_shares, shares, err)
                        : trk_fail_memory(err);
}
