/* Two profiles side by side, and the gate that looks for what got slower. */
#include <inttypes.h>
#include <math.h>

#include "lib/analysis/diff/diff.h"
#include "lib/analysis/diff/match.h"
#include "lib/analysis/profile/breakdown.h"
#include "lib/analysis/profile/profile.h"
#include "lib/base/number.h"

/* A row has the sums of A, then those of B. */
enum { SIDE_WIDTH = TRK_SUM_COUNTERS };

typedef struct {
    const trk_diff_options *options;
    trk_tally tally;
    uint64_t resolutions[2];
    trk_map ranks[2];
    uint64_t divisors[2]; /* the numbers of ranks if means are compared, and otherwise 1 */
    bool means;
} comparison;

static trk_u128 *sums_of(const comparison *c, uint32_t row, int side)
{
    return trk_tally_sums(&c->tally, row) + (size_t)side * SIDE_WIDTH;
}

static double seconds_of(const comparison *c, uint32_t row, int side, size_t sum)
{
    return (double)sums_of(c, row, side)[sum] / (double)c->resolutions[side] /
           (double)c->divisors[side];
}

static double change_of(const comparison *c, uint32_t row)
{
    return seconds_of(c, row, 1, TRK_SUM_EXCLUSIVE) - seconds_of(c, row, 0, TRK_SUM_EXCLUSIVE);
}

/* The plain profile may come from an index, without a pass. */
static trk_status add_regions(comparison *c, trk_pipeline *pipeline, int side, trk_error *err)
{
    trk_profile profile;
    trk_status st = trk_profile_run(pipeline, &profile, err);

    for (size_t i = 0; st == TRK_OK && i < profile.rows.count; i++) {
        const trk_profile_row *from = &profile.rows.items[i];
        trk_key_values values = { { [TRK_KEY_REGION] = trk_tally_text(&c->tally, from->name) } };
        uint32_t row = trk_tally_row(&c->tally, &values);
        if (row == TRK_NONE)
            break;
        sums_of(c, row, side)[TRK_SUM_CALLS] = from->calls;
        sums_of(c, row, side)[TRK_SUM_INCLUSIVE] = from->inclusive;
        sums_of(c, row, side)[TRK_SUM_EXCLUSIVE] = from->exclusive;
    }
    trk_profile_free(&profile);
    return st;
}

static trk_status add_breakdown(comparison *c, trk_pipeline *pipeline, int side, trk_error *err)
{
    trk_breakdown b;
    trk_status st = trk_breakdown_run(pipeline, &c->tally.keys, false, &b, err);

    for (uint32_t from = 0; st == TRK_OK && from < trk_tally_count(&b.tally); from++) {
        uint32_t row = trk_tally_row_like(&c->tally, &b.tally, from);
        for (size_t sum = 0; row != TRK_NONE && sum < SIDE_WIDTH; sum++)
            sums_of(c, row, side)[sum] += trk_tally_sums(&b.tally, from)[sum];
    }
    c->ranks[side] = b.ranks;
    b.ranks = (trk_map){ 0 };
    trk_breakdown_free(&b);
    return st;
}

static bool differs(const comparison *c, const trk_diff_clocks *clocks, uint32_t row)
{
    const trk_u128 *a = sums_of(c, row, 0), *b = sums_of(c, row, 1);
    const uint64_t *n = c->divisors;

    return a[TRK_SUM_CALLS] * n[1] != b[TRK_SUM_CALLS] * n[0] ||
           !trk_diff_agree(clocks, a[TRK_SUM_INCLUSIVE] / n[0], b[TRK_SUM_INCLUSIVE] / n[1]) ||
           !trk_diff_agree(clocks, a[TRK_SUM_EXCLUSIVE] / n[0], b[TRK_SUM_EXCLUSIVE] / n[1]);
}

static double to_double(trk_decimal value)
{
    return (double)value.digits * pow(10, value.exponent);
}

static double noise_floor(const comparison *c)
{
    trk_time_value floor = c->options->noise_floor;
    trk_u128 ticks = 0;

    if (floor.unit != TRK_IN_PERCENT)
        return to_double(floor.amount);

    /* In ticks, since a sum of doubles would depend on the order of the rows. */
    for (uint32_t row = 0; row < trk_tally_count(&c->tally); row++)
        ticks += sums_of(c, row, 0)[TRK_SUM_EXCLUSIVE];

    double total = (double)ticks / (double)c->resolutions[0] / (double)c->divisors[0];

    /* A row of one rank or slice is measured against the mean time of one. */
    if (trk_has_key(&c->tally.keys, TRK_KEY_RANK))
        total /= (double)TRK_MAX(c->ranks[0].count, 1);
    return total / TRK_MAX(c->tally.keys.slices, 1) * to_double(floor.amount) / 100;
}

/* A rank that only B has did not get slower. */
static bool is_gated(const comparison *c, uint32_t row, double floor)
{
    uint32_t rank = trk_tally_values(&c->tally, row).of[TRK_KEY_RANK];

    if (trk_has_key(&c->tally.keys, TRK_KEY_RANK) && !trk_map_find(&c->ranks[0], rank))
        return false;
    return fmax(seconds_of(c, row, 0, TRK_SUM_EXCLUSIVE),
                seconds_of(c, row, 1, TRK_SUM_EXCLUSIVE)) > floor;
}

/* The margin keeps the rounding of doubles from failing a change of exactly the limit. */
static bool is_slower(const comparison *c, const trk_diff_clocks *clocks, uint32_t row)
{
    double factor = 1 + to_double(c->options->fail_above) / 100 + 1e-12;

    return seconds_of(c, row, 1, TRK_SUM_EXCLUSIVE) >
               seconds_of(c, row, 0, TRK_SUM_EXCLUSIVE) * factor &&
           !trk_diff_agree(clocks, sums_of(c, row, 0)[TRK_SUM_EXCLUSIVE] / c->divisors[0],
                           sums_of(c, row, 1)[TRK_SUM_EXCLUSIVE] / c->divisors[1]);
}

static void add_columns(const comparison *c, trk_rows *table)
{
    static const char *const times[] = { "inclusive_a_s", "inclusive_b_s", "exclusive_a_s",
                                         "exclusive_b_s", "change_s" };

    trk_tally_columns(&c->tally, TRK_LEADING_KEYS, table);
    trk_rows_column(table, "calls_a", c->means ? TRK_COLUMN_REAL : TRK_COLUMN_UNSIGNED, 0);
    trk_rows_column(table, "calls_b", c->means ? TRK_COLUMN_REAL : TRK_COLUMN_UNSIGNED, 0);
    for (size_t i = 0; i < TRK_COUNT(times); i++)
        trk_rows_column(table, times[i], TRK_COLUMN_SECONDS, 0);
    trk_rows_column(table, "percent", TRK_COLUMN_PERCENT, 0);
    trk_tally_columns(&c->tally, TRK_TRAILING_KEYS, table);
}

static void add_row(const comparison *c, uint32_t row, trk_rows *table)
{
    double before = seconds_of(c, row, 0, TRK_SUM_EXCLUSIVE);

    trk_tally_cells(&c->tally, TRK_LEADING_KEYS, row, table);
    for (int s = 0; s < 2; s++) {
        if (c->means)
            trk_rows_real(table,
                          (double)sums_of(c, row, s)[TRK_SUM_CALLS] / (double)c->divisors[s]);
        else
            trk_rows_sum(table, sums_of(c, row, s)[TRK_SUM_CALLS]);
    }
    for (size_t sum = TRK_SUM_INCLUSIVE; sum <= TRK_SUM_EXCLUSIVE; sum++)
        for (int s = 0; s < 2; s++)
            trk_rows_real(table, seconds_of(c, row, s, sum));
    trk_rows_real(table, change_of(c, row));
    trk_rows_real(table, before > 0 ? 100 * change_of(c, row) / before : NAN);
    trk_tally_cells(&c->tally, TRK_TRAILING_KEYS, row, table);
}

static void compare(const comparison *c, trk_diff *diff)
{
    const trk_diff_options *options = c->options;
    trk_diff_clocks clocks =
        trk_diff_clocks_of(c->resolutions[0], c->resolutions[1], options->tolerance);
    double floor = options->gate ? noise_floor(c) : 0;
    trk_listing listing = { 0 };

    for (uint32_t row = 0; row < trk_tally_count(&c->tally); row++) {
        if (options->gate && !is_gated(c, row, floor))
            continue;
        bool found = options->gate ? is_slower(c, &clocks, row) : differs(c, &clocks, row);
        diff->compared++;
        diff->differing += found;
        /* The bits of doubles that are not negative have the order of their values. */
        trk_listed_row listed = { &c->tally, row, trk_double_to_bits(fabs(change_of(c, row))) };
        if (found || !(options->hide_equal || options->gate))
            diff->table.failed |= !trk_vec_push(&listing, listed);
    }
    trk_listing_order(&listing, options->limit);
    add_columns(c, &diff->table);
    for (size_t i = 0; i < listing.count; i++)
        add_row(c, listing.items[i].row, &diff->table);
    trk_vec_free(&listing);
}

static void choose_means(comparison *c, trk_context *ctx)
{
    size_t a = c->ranks[0].count, b = c->ranks[1].count;

    c->means = a && b && a != b && !trk_has_key(&c->tally.keys, TRK_KEY_RANK);
    c->divisors[0] = c->means ? a : 1;
    c->divisors[1] = c->means ? b : 1;
    if (c->means)
        trk_note(ctx, "the runs have %zu and %zu ranks, so all figures are means per rank", a, b);
}

trk_status trk_diff_profiles(trk_pipeline pipelines[2], const trk_diff_options *options,
                             trk_diff *diff, trk_error *err)
{
    static const trk_keys by_region = { { TRK_KEY_REGION }, .count = 1 };
    bool plain = !options->keys.count && !options->gate;
    comparison c = { options, .tally = { options->keys.count ? options->keys : by_region,
                                         .width = 2 * (size_t)SIDE_WIDTH } };
    trk_status st = TRK_OK;

    for (int s = 0; s < 2 && st == TRK_OK; s++) {
        c.resolutions[s] = pipelines[s].input->defs->clock.resolution;
        st = (plain ? add_regions : add_breakdown)(&c, &pipelines[s], s, err);
        /* A run that has recorded nothing must not pass as one that got faster. */
        if (st == TRK_OK && options->gate && !c.ranks[s].count)
            st = trk_fail(err, TRK_E_USAGE, "%s: there are no calls for --fail-above to compare",
                          pipelines[s].name);
    }
    if (st == TRK_OK && !c.tally.failed) {
        choose_means(&c, pipelines->ctx);
        compare(&c, diff);
    }
    if (st == TRK_OK && (c.tally.failed || diff->table.failed))
        st = trk_fail_memory(err);
    trk_tally_free(&c.tally);
    trk_map_free(&c.ranks[0]);
    trk_map_free(&c.ranks[1]);
    return st;
}
