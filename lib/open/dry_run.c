#include "lib/open/dry_run.h"

#include "lib/pipeline/plan.h"

trk_status trk_dry_run_begin(trk_dry_run *run, trk_pipeline *pipeline, trk_error *err)
{
    trk_context *ctx = pipeline->ctx;

    TRK_TRY(trk_plan_rereading(pipeline, err));
    *run = (trk_dry_run){ pipeline, pipeline->input, trk_set_remarks_aside(ctx), ctx->strict };
    ctx->strict = false; /* the real output may not have the same losses */
    pipeline->dry_run = true;
    trk_plan_expect_final_pass(pipeline);
    return TRK_OK;
}

void trk_dry_run_end(const trk_dry_run *run)
{
    trk_pipeline *pipeline = run->pipeline;

    trk_plan_cut_back(pipeline, run->end);
    pipeline->dry_run = false;
    trk_plan_expect_final_pass(pipeline);
    pipeline->ctx->strict = run->strict;
    trk_context_forget(pipeline->ctx);
    trk_restore_remarks(pipeline->ctx, run->remarks);
}
