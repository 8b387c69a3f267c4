/* time_view TRACE SECONDS...: for a trace with an index and windows of each length, prints the mean
 * microseconds of each query of a view. The windows lie at the same shares of any trace, and each
 * counts with its best of two runs. A timeline has 2,000 pixels and all rows, and a selection is
 * two locations in three. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "lib/analysis/view/view.h"
#include "lib/index/index.h"
#include "lib/model/ranks.h"

enum { PIXELS = 2000, GROUPS = 64, WINDOWS = 21, RUNS = 2 };
enum { TIMELINE, PROFILE, SELECTION, ARROWS, MATRIX, STACK, QUERIES };

static const char *const names[QUERIES] = { "timeline", "profile", "selection",
                                            "arrows",   "matrix",  "stack" };

typedef struct {
    trk_view *view;
    uint32_t locations;
    bool *all, *selected;
    uint64_t busy;
    trk_view_cost *costs;
    uint32_t *group_of;
    trk_view_traffic matrix[GROUPS * GROUPS];
    trk_view_messages messages;
    trk_view_calls calls;
    trk_error err;
} display;

static void take_row(void *self, uint32_t location, const trk_view_cell *cells)
{
    (void)location;
    ((display *)self)->busy += cells->busy;
}

static trk_status ask(display *d, int query, uint64_t from, uint64_t to)
{
    uint64_t total;

    switch (query) {
    case TIMELINE:
        return trk_view_timeline(d->view, trk_view_bins(from, to, PIXELS), d->all, take_row, d,
                                 &d->err);
    case PROFILE:
    case SELECTION:
        return trk_view_profile(d->view, from, to, query == PROFILE ? d->all : d->selected,
                                d->costs, &d->err);
    case ARROWS:
        return trk_view_arrows(d->view, from, to, d->all, d->all, PIXELS, &d->messages, &total,
                               &d->err);
    case MATRIX:
        return trk_view_matrix(d->view, from, to, d->group_of, GROUPS, d->matrix, &d->err);
    default:
        return trk_view_stack(d->view, (trk_view_moment){ (from + to) / 2, d->locations / 2, 0 },
                              &d->calls, &d->err);
    }
}

static double microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static trk_status time_query(display *d, int query, const char *seconds)
{
    const trk_view_facts *facts = trk_view_about(d->view);
    double length = (double)facts->length, sum = 0;
    double width = fmin(strtod(seconds, NULL) * (double)facts->defs->clock.resolution, length);

    /* Evenly spaced windows would keep step with the blocks. */
    for (int window = 0; window < WINDOWS; window++) {
        double from = (length - width) * fmod(sqrt(window + 0.5) * 1000, 1), best = INFINITY;
        for (int run = 0; run < RUNS; run++) {
            double start = microseconds();
            TRK_TRY(ask(d, query, (uint64_t)from, (uint64_t)(from + width)));
            best = fmin(best, microseconds() - start);
        }
        sum += best;
    }
    printf("%s %s %.0f\n", names[query], seconds, ceil(sum / WINDOWS));
    return TRK_OK;
}

static trk_status open_display(display *d, trk_pipeline *pipeline)
{
    double start = microseconds();

    TRK_TRY(trk_index_use(pipeline, &d->err));
    TRK_TRY(trk_index_add_blocks(pipeline, &d->err));
    TRK_TRY(trk_view_open(pipeline, &d->view, &d->err));
    TRK_TRY(trk_view_summarise(d->view, &d->err));
    printf("open - %.0f\n", microseconds() - start);

    const trk_view_facts *facts = trk_view_about(d->view);
    d->locations = trk_defs_count(facts->defs, TRK_LOCATIONS);
    d->all = trk_zeroed(d->locations, sizeof *d->all);
    d->selected = trk_zeroed(d->locations, sizeof *d->selected);
    d->costs = trk_zeroed(facts->profile->rows.count, sizeof *d->costs);
    d->group_of = trk_nones((size_t)d->locations + facts->defs->ranks->process_count);
    if (!d->all || !d->selected || !d->costs || !d->group_of)
        return trk_fail_memory(&d->err);
    for (uint32_t i = 0; i < d->locations; i++) {
        d->all[i] = true;
        d->selected[i] = i % 3;
        d->group_of[i] = (uint32_t)((uint64_t)i * GROUPS / d->locations);
    }
    return d->locations ? TRK_OK : trk_fail(&d->err, TRK_E_USAGE, "the trace has no locations");
}

int main(int argc, char **argv)
{
    static display d;
    trk_context ctx;
    trk_pipeline pipeline;

    if (argc < 2)
        return fputs("usage: time_view TRACE SECONDS...\n", stderr), 2;
    trk_context_init(&ctx);

    trk_status st = trk_pipeline_open(&pipeline, &ctx, argv[1], NULL, &d.err);
    if (st == TRK_OK)
        st = open_display(&d, &pipeline);
    for (int query = 0; query < QUERIES; query++)
        for (int i = 2; i < argc && st == TRK_OK; i++)
            st = time_query(&d, query, argv[i]);
    if (st != TRK_OK)
        fprintf(stderr, "time_view: %s\n", d.err.message);
    trk_view_close(d.view);
    trk_pipeline_close(&pipeline);
    trk_context_free(&ctx);
    return st == TRK_OK ? 0 : 2;
}
