/* --time, --during and --ranks. They mean what they do to tfilter, but only choose what is reported
 * on, and the analysis still sees the whole trace. */
#include "cmd/tanalyze/report.h"
#include "lib/filter/lists.h"
#include "lib/filter/window.h"

static trk_status read_window(trk_waits *w, trk_pipeline *pipeline, trk_error *err)
{
    trk_filtering filtering = { .pipeline = pipeline };
    trk_window window = { 0, UINT64_MAX }, calls;

    if (trk_settings_get(&pipeline->ctx->settings, "time"))
        TRK_TRY(trk_read_time(&filtering, &window, err));
    TRK_EACH_SETTING(during, &pipeline->ctx->settings, "during") {
        TRK_TRY(trk_read_during(pipeline, during->text, &calls, err));
        window = (trk_window){ TRK_MAX(window.from, calls.from), TRK_MIN(window.to, calls.to) };
        if (window.from >= window.to)
            return trk_fail(err, TRK_E_USAGE,
                            "--during '%s': these calls lie outside the time that is chosen",
                            during->text);
    }
    w->part.from = window.from;
    w->part.to = window.to;
    return TRK_OK;
}

trk_status report_choose_part(trk_waits *w, trk_pipeline *pipeline, trk_error *err)
{
    if (trk_settings_get(&pipeline->ctx->settings, "ranks")) {
        bool *named = trk_arena_alloc(&w->arena, (size_t)w->locations + 1);
        if (!named)
            return trk_fail_memory(err);
        TRK_TRY(trk_read_lists(pipeline, "ranks", TRK_LIST_OF_RANKS, named, err));
        w->part.locations = named;
    }
    return read_window(w, pipeline, err);
}
