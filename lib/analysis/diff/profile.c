/* Two profiles side by side. */
#include <inttypes.h>
#include <math.h>

#include "lib/analysis/diff/diff.h"
#include "lib/analysis/diff/match.h"
#include "lib/analysis/profile/profile.h"
#include "lib/base/utf8.h"

typedef struct {
    const char *name;
    trk_profile_row sides[2]; /* all zero where the region was not called */
    double change;            /* of the exclusive time, in seconds */
} region;

typedef TRK_VEC(region) region_vec;

/* Takes the next name from two sorted lists, of which at least one has a row left. */
static region next_region(const trk_profile profiles[2], size_t next[2])
{
    int order = next[0] == profiles[0].rows.count ? 1 : -1;
    region r = { 0 };

    if (next[0] < profiles[0].rows.count && next[1] < profiles[1].rows.count)
        order = strcmp(profiles[0].rows.items[next[0]].name, profiles[1].rows.items[next[1]].name);
    if (order <= 0)
        r.sides[0] = profiles[0].rows.items[next[0]++];
    if (order >= 0)
        r.sides[1] = profiles[1].rows.items[next[1]++];
    r.name = r.sides[order > 0].name;
    r.change = trk_profile_seconds(&profiles[1], r.sides[1].exclusive) -
               trk_profile_seconds(&profiles[0], r.sides[0].exclusive);
    return r;
}

static int greatest_change_first(const void *a, const void *b)
{
    const region *x = a, *y = b;

    TRK_ORDER_BY(fabs(y->change), fabs(x->change));
    return strcmp(x->name, y->name);
}

static void put_row(trk_buf *out, const trk_profile profiles[2], const region *r)
{
    const trk_profile_row *a = &r->sides[0], *b = &r->sides[1];
    double before = trk_profile_seconds(&profiles[0], a->exclusive);

    trk_buf_printf(out, "%10" PRIu64 " %10" PRIu64 " %12.6f %12.6f %12.6f %12.6f %+12.6f ",
                   a->calls, b->calls, trk_profile_seconds(&profiles[0], a->inclusive),
                   trk_profile_seconds(&profiles[1], b->inclusive), before,
                   trk_profile_seconds(&profiles[1], b->exclusive), r->change);
    if (a->exclusive)
        trk_buf_printf(out, "%+8.1f%%  ", 100 * r->change / before);
    else
        trk_buf_printf(out, "%9s  ", "-");
    trk_buf_escaped(out, r->name, "\\");
    trk_buf_char(out, '\n');
}

static trk_status compare(const trk_profile profiles[2], const trk_diff_options *options,
                          region_vec *listed, trk_diff *diff, trk_error *err)
{
    trk_diff_ruler ruler =
        trk_diff_make_ruler(profiles[0].resolution, profiles[1].resolution, options->tolerance);

    for (size_t next[2] = { 0, 0 };
         next[0] < profiles[0].rows.count || next[1] < profiles[1].rows.count;) {
        region r = next_region(profiles, next);
        bool equal = r.sides[0].calls == r.sides[1].calls &&
                     trk_diff_agree(&ruler, r.sides[0].inclusive, r.sides[1].inclusive) &&
                     trk_diff_agree(&ruler, r.sides[0].exclusive, r.sides[1].exclusive);
        diff->compared++;
        diff->differing += !equal;
        if (!(equal && options->hide_equal) && !trk_vec_push(listed, r))
            return trk_fail_memory(err);
    }
    if (listed->count == 0 || options->limit == 0)
        return TRK_OK;

    qsort(listed->items, listed->count, sizeof *listed->items, greatest_change_first);
    trk_buf_printf(&diff->report, "%10s %10s %12s %12s %12s %12s %12s %9s  %s\n", "CALLS_A",
                   "CALLS_B", "INCLUSIVE_A", "INCLUSIVE_B", "EXCLUSIVE_A", "EXCLUSIVE_B", "CHANGE",
                   "PERCENT", "REGION");
    for (size_t i = 0; i < TRK_MIN(listed->count, options->limit); i++)
        put_row(&diff->report, profiles, &listed->items[i]);
    return diff->report.failed ? trk_fail_memory(err) : TRK_OK;
}

trk_status trk_diff_profiles(trk_pipeline pipelines[2], const trk_diff_options *options,
                             trk_diff *diff, trk_error *err)
{
    trk_profile profiles[2] = { 0 };
    region_vec listed = { 0 };
    trk_status st = TRK_OK;

    for (int s = 0; s < 2 && st == TRK_OK; s++)
        st = trk_profile_run(&pipelines[s], &profiles[s], err);
    if (st == TRK_OK)
        st = compare(profiles, options, &listed, diff, err);
    trk_vec_free(&listed);
    trk_profile_free(&profiles[0]);
    trk_profile_free(&profiles[1]);
    return st;
}
