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

/* Lists the regions of both, and returns how many there are. */
static size_t join(const trk_profile profiles[2], region *regions)
{
    size_t count = 0;

    for (int s = 0; s < 2; s++) {
        for (size_t i = 0; i < profiles[s].rows.count; i++) {
            const trk_profile_row *row = &profiles[s].rows.items[i];
            uint32_t in_a = trk_intern_find(&profiles[0].names, row->name, strlen(row->name));
            region *r = &regions[s && in_a != TRK_NONE ? in_a : count++];
            r->name = row->name;
            r->sides[s] = *row;
            r->change += (s ? 1 : -1) * trk_profile_seconds(&profiles[s], row->exclusive);
        }
    }
    return count;
}

static trk_status compare(const trk_profile profiles[2], const trk_diff_options *options,
                          trk_diff *diff, trk_error *err)
{
    trk_diff_ruler ruler =
        trk_diff_make_ruler(profiles[0].resolution, profiles[1].resolution, options->tolerance);
    region *regions = trk_zeroed(profiles[0].rows.count + profiles[1].rows.count, sizeof *regions);
    uint64_t listed = 0;

    if (!regions)
        return trk_fail_memory(err);
    diff->compared = join(profiles, regions);
    qsort(regions, diff->compared, sizeof *regions, greatest_change_first);
    for (const region *r = regions; r < regions + diff->compared; r++) {
        bool equal = r->sides[0].calls == r->sides[1].calls &&
                     trk_diff_agree(&ruler, r->sides[0].inclusive, r->sides[1].inclusive) &&
                     trk_diff_agree(&ruler, r->sides[0].exclusive, r->sides[1].exclusive);
        diff->differing += !equal;
        if ((equal && options->hide_equal) || listed == options->limit)
            continue;
        if (listed++ == 0)
            trk_buf_printf(&diff->report, "%10s %10s %12s %12s %12s %12s %12s %9s  %s\n", "CALLS_A",
                           "CALLS_B", "INCLUSIVE_A", "INCLUSIVE_B", "EXCLUSIVE_A", "EXCLUSIVE_B",
                           "CHANGE", "PERCENT", "REGION");
        put_row(&diff->report, profiles, r);
    }
    free(regions);
    return diff->report.failed ? trk_fail_memory(err) : TRK_OK;
}

trk_status trk_diff_profiles(trk_pipeline pipelines[2], const trk_diff_options *options,
                             trk_diff *diff, trk_error *err)
{
    trk_profile profiles[2] = { 0 };
    trk_status st = TRK_OK;

    for (int s = 0; s < 2 && st == TRK_OK; s++)
        st = trk_profile_run(&pipelines[s], &profiles[s], err);
    if (st == TRK_OK)
        st = compare(profiles, options, diff, err);
    trk_profile_free(&profiles[0]);
    trk_profile_free(&profiles[1]);
    return st;
}
