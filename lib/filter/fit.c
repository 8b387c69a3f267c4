/* --max-size: a search for the least --min-duration with which the output fits.
 *
 * The bins say how many events each duration leaves, but only the writer can tell how many bytes
 * those take. So each round estimates which duration is enough, and tries it in a dry run. */
#include <inttypes.h>

#include "lib/filter/duration_bins.h"
#include "lib/open/dry_run.h"

/* The estimate before the first dry run. */
enum { USUAL_EVENT_BYTES = 12 };
/* After this many rounds that followed an estimate, the search halves its range instead. */
enum { ESTIMATED_ROUNDS = 4 };

/* One for each different output, from the largest to the smallest. */
typedef struct {
    unsigned least_bin;
    uint64_t events;
    uint64_t bytes; /* once it is tried */
} candidate;

/* Returns their number. */
static unsigned list_candidates(const trk_duration_bins *bins, candidate *list)
{
    unsigned count = 1;

    *list = (candidate){ .least_bin = TRK_BIN_SHORTEST };
    for (unsigned bin = TRK_BIN_SHORTEST; bin <= TRK_BIN_STAYS; bin++)
        list->events += bins->events[bin];
    for (unsigned bin = TRK_BIN_SHORTEST; bin < TRK_BIN_SHORTEST + TRK_BIN_BOUNDS; bin++) {
        if (bins->events[bin]) {
            list[count] = (candidate){ bin + 1, list[count - 1].events - bins->events[bin], 0 };
            count++;
        }
    }
    return count;
}

/* The bytes of so many events, by the line through two candidates. */
static double estimate(candidate a, candidate b, uint64_t events)
{
    double run = (double)a.events - (double)b.events, rise = (double)a.bytes - (double)b.bytes;

    return (double)a.bytes + (run == 0 ? 0 : rise / run * ((double)events - (double)a.events));
}

/* Adds the filters that follow, and writes what they leave to nowhere. */
static trk_status measure(trk_filtering filtering, uint64_t *bytes, trk_error *err)
{
    trk_buf summary = { 0 };
    _Atomic uint64_t written = 0;
    trk_output counter = filtering.target->output;
    trk_dry_run run;

    TRK_TRY(trk_dry_run_begin(&run, filtering.pipeline, err));
    filtering.summary = &summary;
    counter.tally = &written;

    trk_status st = trk_add_filters(&filtering, TRK_SIZE_FILTER + 1, TRK_FILTER_COUNT, err);
    if (st == TRK_OK)
        st = filtering.target->format->write(filtering.pipeline, &counter, err);
    *bytes = written;
    if (st == TRK_OK)
        st = trk_allreduce_number(filtering.pipeline->ctx, TRK_SUM, bytes, err);
    trk_dry_run_end(&run);
    trk_buf_free(&summary);
    return st;
}

/* The shortest duration in a bin. */
static trk_duration_text describe(unsigned bin)
{
    const uint64_t resolution = (uint64_t)10 * TRK_NANOSECONDS;
    uint64_t ticks = 0;

    trk_decimal_scale(trk_bin_bound(bin - TRK_BIN_SHORTEST - 1), resolution, &ticks);
    return trk_describe_duration(ticks, resolution);
}

trk_status trk_fit_size(const trk_filtering *filtering, const trk_duration_bins *bins,
                        unsigned *least_bin, trk_error *err)
{
    trk_context *ctx = filtering->pipeline->ctx;
    trk_setting limit = trk_settings_last(&ctx->settings, "max-size");
    candidate list[1 + TRK_BIN_BOUNDS];
    /* The last two that were tried. At first the line goes through zero and a usual event. */
    candidate latest = { 0 }, before = { .events = 1, .bytes = USUAL_EVENT_BYTES };
    /* Those below `low` are too large, and those from `high` on fit. */
    unsigned count = list_candidates(bins, list), low = 0, high = count;

    for (unsigned round = 0; low < high; round++) {
        unsigned at = round < ESTIMATED_ROUNDS ? low : (low + high) / 2;
        while (round < ESTIMATED_ROUNDS && at + 1 < high &&
               estimate(latest, before, list[at].events) > (double)limit.number)
            at++;
        *least_bin = list[at].least_bin;
        TRK_TRY(measure(*filtering, &list[at].bytes, err));
        before = latest;
        latest = list[at];
        if (latest.bytes <= limit.number)
            high = at;
        else
            low = at + 1;
    }
    if (high == count)
        return trk_fail(err, TRK_E_USAGE,
                        "--max-size %s: nothing fits, since no --min-duration makes the output "
                        "smaller than %" PRIu64 " bytes; cut it with --time, --ranks or --drop too",
                        limit.text, list[count - 1].bytes);
    *least_bin = list[high].least_bin;
    if (high == 0)
        trk_note(ctx, "--max-size %s: the output fits as it is", limit.text);
    else
        trk_note(ctx, "--max-size %s: picked --min-duration %s", limit.text,
                 describe(*least_bin).text);
    return TRK_OK;
}
