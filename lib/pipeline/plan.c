/* Building the chain of inputs. */
#include "lib/pipeline/plan.h"

#include "lib/order/merge.h"
#include "lib/order/spool.h"

static void combine_remarks(void *self, trk_reduce_buffer *buffer)
{
    trk_combine_remarks(buffer, self);
}

trk_status trk_plan_spool(trk_pipeline *pipeline, trk_error *err)
{
    TRK_TRY(trk_plan_split(pipeline, err));
    trk_plan_begin_pass(pipeline);
    TRK_TRY(trk_spool_input(pipeline->input, trk_takes_stream, &pipeline->input, err));
    return trk_allreduce(pipeline->ctx, combine_remarks, pipeline->ctx, err);
}

static trk_status spool(trk_pipeline *pipeline, trk_error *err)
{
    TRK_TRY(trk_plan_spool(pipeline, err));

    uint64_t bytes = trk_bytes_read() - pipeline->ctx->pass_first_byte;
    TRK_TRY(trk_allreduce_number(pipeline->ctx, TRK_SUM, &bytes, err));
    pipeline->bytes += bytes;
    return TRK_OK;
}

trk_status trk_pipeline_arrange(trk_pipeline *pipeline, trk_order order, trk_error *err)
{
    if (order == TRK_BY_LOCATION)
        return TRK_OK;
    if (pipeline->input->unordered)
        TRK_TRY(spool(pipeline, err));
    trk_plan_reader(pipeline)->order_matters = true;
    return order == TRK_BY_LANE ? TRK_OK
                                : trk_regroup(pipeline->input, order, &pipeline->input, err);
}

trk_status trk_pipeline_narrow(trk_pipeline *pipeline, uint64_t from, uint64_t to,
                               const trk_index **index, trk_error *err)
{
    trk_input *reader = trk_plan_reader(pipeline);

    *index = NULL;
    for (const trk_input *input = pipeline->input; input; input = input->upstream)
        if (trk_input_stage(input) && trk_input_stage(input)->ops->moves_processes) {
            pipeline->narrowed = true;
            return TRK_OK;
        }
    if (!reader->index || !reader->index->narrow)
        return TRK_OK;
    TRK_TRY(reader->index->narrow(reader, from, to, err));
    reader->index->narrow = NULL;
    *index = reader->index;
    return TRK_OK;
}

static bool lane_is_kept(const trk_input *input, uint32_t index, const uint32_t *location_map)
{
    trk_lane lane = trk_input_lane(input, index, 0);

    for (uint32_t slot = 0; location_map && slot < lane.count; slot++)
        if (location_map[lane.locations[slot]] != TRK_NONE)
            return true;
    return !location_map;
}

/* Which streams to peek into: those that location_map keeps, or the others. */
typedef struct {
    trk_input *input;
    const uint32_t *location_map;
    bool kept;
    trk_batch batch;
} peeking;

static trk_status peek_stream(void *self, uint32_t index, uint64_t *first, trk_error *err)
{
    peeking *p = self;
    trk_stream *stream;

    if (lane_is_kept(p->input, index, p->location_map) != p->kept)
        return TRK_OK;
    TRK_TRY(p->input->ops->open(p->input, index, 0, &stream, err));

    trk_status st = trk_stream_next(stream, &p->batch, err);
    if (st == TRK_OK)
        *first = TRK_MIN(*first, p->batch.events[0].time);
    trk_stream_close(stream);
    return st;
}

/* Lowers *first to the first event of those streams. */
static trk_status peek(trk_pipeline *pipeline, const uint32_t *location_map, bool kept,
                       uint64_t *first, trk_error *err)
{
    peeking p = { pipeline->input, location_map, kept, .batch.limit = 1 };
    trk_remarks earlier = trk_plan_begin_survey(pipeline, TRK_SURVEY);
    trk_status st = trk_least_of_streams(p.input, peek_stream, &p, first, err);

    trk_plan_end_survey(pipeline, earlier);
    trk_batch_free(&p.batch);
    return st;
}

/* The files of dropped locations stay closed, unless the clock has no offset or a kept location has
 * an event before it. */
static trk_status settle(trk_pipeline *pipeline, const uint32_t *location_map, trk_error *err)
{
    trk_clock *clock = &pipeline->input->defs->clock;
    uint64_t first = UINT64_MAX;

    if (clock->settled)
        return TRK_OK;
    if (pipeline->input->once || pipeline->input->unordered)
        TRK_TRY(spool(pipeline, err));
    TRK_TRY(peek(pipeline, location_map, true, &first, err));
    if (first < clock->start || clock->start == UINT64_MAX)
        TRK_TRY(peek(pipeline, location_map, false, &first, err));
    trk_clock_settle(clock, first);
    if (!location_map) {
        pipeline->input->extent.first = first;
        pipeline->input->extent.known[TRK_FIRST_EVENT] = true;
    }
    return TRK_OK;
}

trk_status trk_pipeline_settle_start(trk_pipeline *pipeline, trk_error *err)
{
    return settle(pipeline, NULL, err);
}

trk_status trk_plan_rereading(trk_pipeline *pipeline, trk_error *err)
{
    if (pipeline->input->once)
        TRK_TRY(spool(pipeline, err));
    return trk_pipeline_settle_start(pipeline, err);
}

/* TRK_END if the stage has nothing to do. */
static trk_status prepare(trk_pipeline *pipeline, trk_stage *stage, trk_error *err)
{
    const trk_stage_ops *ops = stage->ops;

    stage->pipeline = pipeline;
    stage->input_defs = pipeline->input->defs;

    trk_status st = ops->prepare ? ops->prepare(stage, err) : TRK_OK;
    if (st != TRK_OK)
        return st;
    stage->pipeline = NULL;
    stage->input_defs = pipeline->input->defs; /* it may have added other stages */
    if (stage->defs)
        TRK_TRY(trk_defs_seal(stage->defs, err));
    if (!trk_results_start(ops->results.reductions, trk_stage_results(stage), stage->input_defs))
        return trk_fail_memory(err);
    /* The start must not depend on which events the stage drops. */
    TRK_TRY(settle(pipeline, stage->location_map, err));
    if (stage->defs)
        trk_clock_settle(&stage->defs->clock, stage->input_defs->clock.start);
    return trk_pipeline_arrange(pipeline, stage->order, err);
}

trk_status trk_pipeline_add(trk_pipeline *pipeline, const trk_stage_ops *ops, const void *initial,
                            trk_error *err)
{
    trk_stage *stage = calloc(1, ops->size);

    if (!stage)
        return trk_fail_memory(err);
    if (initial)
        memcpy(stage, initial, ops->size);
    *stage = (trk_stage){ .order = TRK_MAX(ops->order, stage->order),
                          .ops = ops,
                          .self = stage,
                          .ctx = pipeline->ctx,
                          .lock = PTHREAD_MUTEX_INITIALIZER };

    trk_status st = prepare(pipeline, stage, err);
    if (st != TRK_OK) {
        trk_stage_free(stage);
        return st == TRK_END ? TRK_OK : st;
    }
    TRK_TRY(trk_stage_input(stage, pipeline->input, &pipeline->input, err));
    trk_plan_expect_final_pass(pipeline);
    return TRK_OK;
}

void trk_plan_begin_pass(const trk_pipeline *pipeline)
{
    const trk_input *reader = trk_plan_reader(pipeline);
    uint64_t bytes = 0;

    pipeline->ctx->pass_first_byte = trk_bytes_read();
    if (!pipeline->ctx->wants_progress || !reader->ops->size)
        return;
    for (uint32_t index = 0; index < reader->stream_count; index++)
        if (trk_takes_stream(reader, index) && trk_plan_reads(pipeline, reader, index))
            bytes += reader->ops->size(reader, index);
    pipeline->ctx->pass_bytes = bytes;
}

static trk_status conclude_stages(const trk_input *input, trk_error *err)
{
    if (input->upstream)
        TRK_TRY(conclude_stages(input->upstream, err));

    trk_stage *stage = trk_input_stage(input);
    if (stage && stage->failed)
        return trk_fail_memory(err);
    return stage && stage->ops->conclude ? stage->ops->conclude(stage, err) : TRK_OK;
}

trk_status trk_plan_conclude(trk_pipeline *pipeline, trk_error *err)
{
    /* The final pass of a dry run has counted nothing. */
    if (pipeline->dry_run)
        return TRK_OK;
    pipeline->bytes += trk_bytes_read() - pipeline->ctx->pass_first_byte;
    TRK_TRY(conclude_stages(pipeline->input, err));
    return trk_check_loss(pipeline->ctx, err);
}
