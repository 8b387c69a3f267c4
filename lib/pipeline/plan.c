/* Building the chain of inputs. */
#include "lib/pipeline/plan.h"

#include "lib/order/merge.h"
#include "lib/order/spool.h"

void trk_pipeline_start(trk_pipeline *pipeline, trk_input *input, const char *name)
{
    *pipeline = (trk_pipeline){ .ctx = input->ctx, .input = input, .name = name };
}

static void drop_last(trk_pipeline *pipeline)
{
    trk_input *last = pipeline->input;

    pipeline->input = last->upstream;
    trk_input_close(last);
}

void trk_pipeline_close(trk_pipeline *pipeline)
{
    while (pipeline->input)
        drop_last(pipeline);
    free(pipeline->path);
    free(pipeline->unpacked);
    pipeline->path = pipeline->unpacked = NULL;
}

trk_input *trk_plan_reader(const trk_pipeline *pipeline)
{
    trk_input *input = pipeline->input;

    while (input->upstream)
        input = input->upstream;
    return input;
}

static trk_status spool(trk_pipeline *pipeline, trk_error *err)
{
    trk_plan_begin_pass(pipeline);
    TRK_TRY(trk_spool_input(pipeline->input, &pipeline->input, err));
    pipeline->bytes += trk_bytes_read() - pipeline->ctx->pass_first_byte;
    return TRK_OK;
}

trk_status trk_plan_rereading(trk_pipeline *pipeline, trk_error *err)
{
    return pipeline->input->once ? spool(pipeline, err) : TRK_OK;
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
    if (!reader->index || !reader->index->narrow)
        return TRK_OK;
    TRK_TRY(reader->index->narrow(reader, from, to, err));
    reader->index->narrow = NULL;
    *index = reader->index;
    return TRK_OK;
}

void trk_plan_undo_order(trk_pipeline *pipeline, trk_order order)
{
    if (order > TRK_BY_LANE)
        drop_last(pipeline);
}

static bool lane_is_kept(const trk_input *input, uint32_t index, const uint32_t *location_map)
{
    trk_lane lane = trk_input_lane(input, index, 0);

    for (uint32_t slot = 0; location_map && slot < lane.count; slot++)
        if (location_map[lane.locations[slot]] != TRK_NONE)
            return true;
    return !location_map;
}

/* Lowers *first to the first event of the streams that location_map keeps, or of the others. */
static trk_status peek(trk_input *input, const uint32_t *location_map, bool kept, uint64_t *first,
                       trk_error *err)
{
    trk_batch batch = { .limit = 1 };
    trk_status st = TRK_OK;
    uint32_t index = 0;

    input->ctx->surveying = true;
    for (; index < input->stream_count && st != TRK_ERROR; index++) {
        trk_stream *stream = NULL;
        if (lane_is_kept(input, index, location_map) != kept || !trk_takes_stream(input, index))
            continue;
        st = input->ops->open(input, index, 0, &stream, err);
        if (st == TRK_OK && (st = trk_stream_next(stream, &batch, err)) == TRK_OK)
            *first = TRK_MIN(*first, batch.events[0].time);
        trk_stream_close(stream);
    }
    input->ctx->surveying = false;
    trk_batch_free(&batch);
    return trk_allreduce_status(input->ctx, st == TRK_ERROR ? TRK_ERROR : TRK_OK, index,
                                trk_combine_least, first, err);
}

/* The files of dropped locations stay closed, unless those of the kept ones show that the clock's
 * offset is not to be believed. */
static trk_status settle(trk_pipeline *pipeline, const uint32_t *location_map, trk_error *err)
{
    trk_clock *clock = &pipeline->input->defs->clock;
    uint64_t first = UINT64_MAX;

    if (clock->settled)
        return TRK_OK;
    if (pipeline->input->once || pipeline->input->unordered)
        TRK_TRY(spool(pipeline, err));
    TRK_TRY(peek(pipeline->input, location_map, true, &first, err));
    if (first < clock->start || clock->start == UINT64_MAX)
        TRK_TRY(peek(pipeline->input, location_map, false, &first, err));
    trk_clock_settle(clock, first);
    return TRK_OK;
}

trk_status trk_pipeline_settle_start(trk_pipeline *pipeline, trk_error *err)
{
    return settle(pipeline, NULL, err);
}

static trk_status prepare(trk_pipeline *pipeline, trk_stage *stage, trk_error *err)
{
    stage->ctx = pipeline->ctx;
    stage->input_defs = pipeline->input->defs;
    if (stage->ops->prepare)
        TRK_TRY(stage->ops->prepare(stage, pipeline, err));
    /* The start must not depend on which events the stage drops. */
    TRK_TRY(settle(pipeline, stage->location_map, err));
    if (stage->defs)
        trk_clock_settle(&stage->defs->clock, stage->input_defs->clock.start);
    return trk_pipeline_arrange(pipeline, stage->order, err);
}

trk_status trk_pipeline_add(trk_pipeline *pipeline, trk_stage *stage, trk_error *err)
{
    if (!stage)
        return trk_fail_memory(err);
    if (prepare(pipeline, stage, err) == TRK_OK)
        return trk_stage_input(stage, pipeline->input, &pipeline->input, err);
    trk_stage_free(stage);
    return TRK_ERROR;
}

bool trk_plan_reads(const trk_pipeline *pipeline, const trk_input *reader, uint32_t index)
{
    const trk_input *last = pipeline->input;
    trk_lane lane = trk_input_lane(reader, index, 0);

    for (uint32_t slot = 0; slot < lane.count; slot++) {
        uint64_t id = trk_location_id(reader->defs, lane.locations[slot]);
        uint32_t location = trk_find_location(last->defs, id);
        if (location != TRK_NONE && last->stream_of[location] != TRK_NONE)
            return true;
    }
    return lane.count == 0;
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
    return stage && stage->ops->conclude ? stage->ops->conclude(stage, err) : TRK_OK;
}

trk_status trk_plan_conclude(trk_pipeline *pipeline, trk_error *err)
{
    /* The final pass of a trial has counted nothing. */
    if (pipeline->ctx->surveying)
        return TRK_OK;
    pipeline->bytes += trk_bytes_read() - pipeline->ctx->pass_first_byte;
    TRK_TRY(conclude_stages(pipeline->input, err));
    return trk_check_loss(pipeline->ctx, err);
}
