/* A profile as a table. Where it sums over the ranks, it also says how they differ. */
#include "lib/analysis/profile/breakdown.h"

/* Of the exclusive times that the ranks have in one row. */
typedef struct {
    trk_u128 least, most;
    uint32_t ranks, slowest;
} spread;

static bool find_spreads(trk_tally *summed, const trk_tally *by_rank, spread *spreads)
{
    for (uint32_t from = 0; from < trk_tally_count(by_rank); from++) {
        uint32_t to = trk_tally_row_like(summed, by_rank, from);
        if (to == TRK_NONE)
            return false;

        trk_u128 time = trk_tally_sums(by_rank, from)[TRK_SUM_EXCLUSIVE];
        uint32_t rank = trk_tally_values(by_rank, from).of[TRK_KEY_RANK];
        spread *s = &spreads[to];
        if (!s->ranks || time > s->most || (time == s->most && rank < s->slowest)) {
            s->most = time;
            s->slowest = rank;
        }
        s->least = s->ranks++ ? TRK_MIN(s->least, time) : time;
    }
    return true;
}

static void add_columns(const trk_breakdown *b, const trk_tally *t, bool spreads, trk_rows *table)
{
    trk_tally_columns(t, TRK_LEADING_KEYS, table);
    trk_rows_column(table, "calls", TRK_COLUMN_UNSIGNED, 0);
    trk_rows_column(table, "inclusive_s", TRK_COLUMN_SECONDS, 0);
    trk_rows_column(table, "exclusive_s", TRK_COLUMN_SECONDS, 0);
    trk_rows_column(table, "share", TRK_COLUMN_PERCENT, 0);
    if (spreads) {
        trk_rows_column(table, "min_s", TRK_COLUMN_SECONDS, 0);
        trk_rows_column(table, "mean_s", TRK_COLUMN_SECONDS, 0);
        trk_rows_column(table, "max_s", TRK_COLUMN_SECONDS, 0);
        trk_rows_column(table, "slowest_rank", TRK_COLUMN_UNSIGNED, 0);
    }
    trk_counter_headings(&b->counters, table);
    trk_tally_columns(t, TRK_TRAILING_KEYS, table);
}

/* s is NULL if the rank is a key. `total` is the exclusive time of all rows. */
static void add_row(const trk_breakdown *b, const trk_tally *t, uint32_t row, const spread *s,
                    trk_u128 total, trk_rows *table)
{
    const trk_u128 *sums = trk_tally_sums(t, row);
    uint64_t resolution = t->clock.resolution;
    double exclusive = (double)sums[TRK_SUM_EXCLUSIVE];

    trk_tally_cells(t, TRK_LEADING_KEYS, row, table);
    trk_rows_sum(table, sums[TRK_SUM_CALLS]);
    trk_rows_time(table, (trk_i128)sums[TRK_SUM_INCLUSIVE], resolution);
    trk_rows_time(table, (trk_i128)sums[TRK_SUM_EXCLUSIVE], resolution);
    trk_rows_real(table, total ? 100 * exclusive / (double)total : 0);
    if (s) {
        trk_rows_time(table, s->ranks < b->ranks.count ? 0 : (trk_i128)s->least, resolution);
        trk_rows_real(table, exclusive / (double)b->ranks.count / (double)resolution);
        trk_rows_time(table, (trk_i128)s->most, resolution);
        trk_rows_unsigned(table, s->slowest);
    }
    trk_counter_cells(&b->counters, sums + TRK_SUM_COUNTERS, table);
    trk_tally_cells(t, TRK_TRAILING_KEYS, row, table);
}

static bool fill_table(const trk_breakdown *b, const trk_tally *t, const spread *spreads,
                       uint64_t top, trk_rows *table)
{
    trk_listing listing = { 0 };
    trk_u128 total = 0;
    bool ok = trk_tally_list(t, TRK_SUM_EXCLUSIVE, top, &listing);

    for (uint32_t row = 0; row < trk_tally_count(t); row++)
        total += trk_tally_sums(t, row)[TRK_SUM_EXCLUSIVE];
    add_columns(b, t, spreads, table);
    for (size_t i = 0; ok && i < listing.count; i++) {
        uint32_t row = listing.items[i].row;
        add_row(b, t, row, spreads ? &spreads[row] : NULL, total, table);
    }
    trk_vec_free(&listing);
    return ok;
}

static bool sum_ranks(const trk_breakdown *b, uint64_t top, trk_rows *table)
{
    trk_tally summed = trk_tally_like(&b->tally);

    summed.keys = b->keys;

    spread *spreads = trk_tally_add(&summed, &b->tally)
                          ? trk_zeroed(trk_tally_count(&summed), sizeof *spreads)
                          : NULL;
    bool ok = spreads && find_spreads(&summed, &b->tally, spreads) &&
              fill_table(b, &summed, spreads, top, table);
    free(spreads);
    trk_tally_free(&summed);
    return ok;
}

trk_status trk_profile_table(trk_pipeline *pipeline, const trk_keys *keys, uint64_t top,
                             trk_rows *table, trk_error *err)
{
    trk_breakdown b;
    trk_status st = trk_breakdown_run(pipeline, keys, true, &b, err);

    if (st == TRK_OK &&
        !(trk_has_key(keys, TRK_KEY_RANK) ? fill_table(&b, &b.tally, NULL, top, table)
                                          : sum_ranks(&b, top, table)))
        st = trk_fail_memory(err);
    if (trk_counters_left_out(&b.counters))
        trk_note(pipeline->ctx, "some counters have no column, because they are gauges or have no "
                                "calls between their readings");
    trk_breakdown_free(&b);
    return st;
}
