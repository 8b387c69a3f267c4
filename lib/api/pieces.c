#include "lib/api/pieces.h"

#include "lib/model/placeholder.h"
#include "lib/split/rejoin.h"
#include "lib/split/split.h"

/* Each may read the one before it. */
enum { STORED, UNITED, STORED_AGAIN, PIPELINES };

/* Stores the trace with the location ids and the definitions that all pieces have in common. A
 * union of one trace has ordinary definitions in place of its late placeholders. */
static trk_status store_whole(trk_driver *d, const trk_format *format, trk_pipeline *pipelines,
                              trk_pipeline **whole, trk_error *err)
{
    trk_filtering filtering = { &d->pipeline, format, &d->target, .summary = &d->summary };

    TRK_TRY(trk_add_filters(&filtering, TRK_FILTER_COUNT - 1, TRK_FILTER_COUNT, err));
    TRK_TRY(trk_store_trace(&d->pipeline, *whole = &pipelines[STORED], err));
    if (!trk_late_count((*whole)->input->defs, TRK_STRINGS)) /* each has a late string */
        return TRK_OK;
    TRK_TRY(trk_join_open(*whole, 1, TRK_ALIGN_CLOCK, &pipelines[UNITED], err));
    pipelines[UNITED].name = d->pipeline.name;
    return trk_store_trace(&pipelines[UNITED], *whole = &pipelines[STORED_AGAIN], err);
}

static trk_status split(trk_driver *d, const trk_split_rule *rule, const char *pattern,
                        trk_pipeline *pipelines, trk_error *err)
{
    trk_pipeline *whole;

    /* A mistake in the name shows before the work. */
    TRK_TRY(trk_open_piece(&d->target, &d->ctx, pattern, 0, err));

    const trk_format *format = d->target.format;
    trk_target_close(&d->target);
    TRK_TRY(store_whole(d, format, pipelines, &whole, err));
    return trk_write_pieces(whole, rule, pattern, &d->summary, err);
}

trk_status trk_driver_split(trk_driver *d, const char *input, const trk_split_rule *rule,
                            const char *pattern, trk_error *err)
{
    trk_pipeline pipelines[PIPELINES] = { 0 };
    trk_status st = trk_driver_open_input(d, &d->pipeline, input, err);

    if (st == TRK_OK)
        st = split(d, rule, pattern, pipelines, err);
    for (size_t i = PIPELINES; i-- > 0;)
        trk_pipeline_close(&pipelines[i]);
    return st;
}

trk_status trk_driver_rejoin(trk_driver *d, char *const *pieces, size_t count, const char *output,
                             trk_error *err)
{
    if (d->ctx.salvage)
        return trk_fail(err, TRK_E_USAGE,
                        "--join needs the pieces as they were written; leave out --salvage");
    TRK_TRY(trk_target_open(&d->target, &d->ctx, output, trk_settings_get(&d->ctx.settings, "to"),
                            err));
    TRK_TRY(trk_rejoin_open(&d->ctx, pieces, count, &d->pipeline, err));
    return trk_driver_write(d, err);
}
