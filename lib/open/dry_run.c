#include "lib/open/dry_run.h"

#include "lib/pipeline/plan.h"

trk_status trk_dry_run(const trk_target *target, trk_pipeline *pipeline,
                       trk_status (*extend)(void *self, trk_error *err), void *self,
                       uint64_t *bytes, trk_error *err)
{
    TRK_TRY(trk_plan_rereading(pipeline, err));
    TRK_TRY(trk_pipeline_settle_start(pipeline, err));

    trk_context *ctx = pipeline->ctx;
    const trk_input *end = pipeline->input;
    __typeof__(ctx->remarks) remarks = ctx->remarks;
    _Atomic uint64_t tally = 0;
    trk_output counter = target->output;

    counter.tally = &tally;
    ctx->remarks = (__typeof__(remarks)){ 0 };
    ctx->surveying = true;

    trk_status st = extend(self, err);
    if (st == TRK_OK)
        st = target->format->write(pipeline, &counter, err);
    *bytes = tally;
    if (st == TRK_OK)
        st = trk_allreduce_sum(ctx, bytes, err);

    while (pipeline->input != end) {
        trk_input *last = pipeline->input;
        pipeline->input = last->upstream;
        trk_input_close(last);
    }
    ctx->surveying = false;
    for (size_t i = 0; i < ctx->remarks.count; i++)
        free(ctx->remarks.items[i].text);
    trk_vec_free(&ctx->remarks);
    ctx->remarks = remarks;
    return st;
}
