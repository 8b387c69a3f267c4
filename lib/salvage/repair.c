/* The repair of the filters, with its summary as a note. */
#include "lib/repair/repair.h"
#include "lib/salvage/stages.h"

typedef struct {
    trk_stage stage;
    trk_buf summary;
} report_stage;

static trk_status report_conclude(trk_stage *stage, trk_error *err)
{
    trk_buf *summary = &((report_stage *)stage)->summary;

    if (summary->len && !summary->failed)
        trk_note(stage->ctx, "with those, %s", trk_buf_string(summary) + strlen("; "));
    return summary->failed ? trk_fail_memory(err) : TRK_OK;
}

static trk_status report_prepare(trk_stage *stage, trk_error *err)
{
    trk_cuts cuts[TRK_EV_COUNT] = { TRK_CUTS_NONE };
    trk_repair repair = { stage->pipeline, &((report_stage *)stage)->summary, .cuts = cuts };

    trk_may_cut_groups(cuts);
    return trk_add_repair(&repair, err);
}

static void report_release(trk_stage *stage)
{
    trk_buf_free(&((report_stage *)stage)->summary);
}

trk_status trk_salvage_repair(trk_pipeline *pipeline, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(report_stage),
                                       .prepare = report_prepare,
                                       .conclude = report_conclude,
                                       .release = report_release };

    return trk_pipeline_add(pipeline, &ops, NULL, err);
}
