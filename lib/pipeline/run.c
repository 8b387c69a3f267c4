/* Passes that hand whole lanes to a pool of threads. */
#include "lib/base/thread_pool.h"
#include "lib/pipeline/plan.h"

/* 64 KiB of entries, which stay in the cache from the reader to the consumer. */
enum { LANE_BATCH = 4096 };

/* What a thread needs for its batch and for reads and writes of a useful size. */
#define MEMORY_PER_THREAD (512 * TRK_KIB)

typedef struct {
    trk_input *input;
    trk_stage *consumer;
    size_t memory; /* for each thread */
    atomic_uint next_lane;
    pthread_mutex_t lock;
    /* The lowest lane that failed. Lower ones go on, so the error is that of a single thread. */
    _Atomic uint32_t failed_lane;
    trk_error *err;
} lane_queue;

static trk_status run_lane(lane_queue *q, uint32_t index, trk_batch *batch, trk_error *err)
{
    /* Threads that find no lane left help with those that still run, by reading ahead. */
    size_t most_ahead = q->input->stream_count > 1 ? 2 * TRK_MIB : SIZE_MAX;
    trk_lane_request request = { .stage = q->consumer,
                                 .input = q->input,
                                 .index = index,
                                 .counts = true,
                                 .lane_memory = q->memory / 4,
                                 .stream_memory = q->memory / 2,
                                 .ahead_memory = TRK_MIN(q->memory / 4, most_ahead) };
    trk_stream *lane;
    trk_status st = TRK_OK;

    TRK_TRY(trk_lane_open(request, &lane, err));
    while (st == TRK_OK && index < q->failed_lane)
        st = trk_stream_next(lane, batch, err);
    trk_stream_close(lane);
    return st;
}

static void take_lanes(void *shared)
{
    lane_queue *q = shared;
    trk_batch batch = { .limit = LANE_BATCH };
    trk_error err;

    for (uint32_t index;
         (index = q->next_lane++) < q->input->stream_count && index < q->failed_lane;) {
        if (!trk_takes_stream(q->input, index) || run_lane(q, index, &batch, &err) != TRK_ERROR)
            continue;
        pthread_mutex_lock(&q->lock);
        if (index < q->failed_lane) {
            q->failed_lane = index;
            *q->err = err;
        }
        pthread_mutex_unlock(&q->lock);
    }
    trk_batch_free(&batch);
}

/* Runs this rank's lanes. */
static trk_status run_lanes(trk_input *input, trk_pass_outcome *outcome, trk_error *err)
{
    const trk_context *ctx = input->ctx;
    size_t useful = TRK_MIN(input->stream_count, ctx->memory / MEMORY_PER_THREAD);
    unsigned threads = (unsigned)TRK_CLAMP(useful, 1, ctx->threads);
    lane_queue queue = { .input = input,
                         .consumer = outcome->consumer,
                         .memory = ctx->memory / threads,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .failed_lane = TRK_NONE,
                         .err = err };
    trk_thread_pool pool;

    trk_thread_pool_begin(&pool, ctx->threads);
    trk_run_parallel(threads, take_lanes, &queue);
    trk_thread_pool_end(&pool);
    outcome->failed_lane = queue.failed_lane;
    if (outcome->failed_lane != TRK_NONE)
        return TRK_ERROR;
    return outcome->consumer->failed ? trk_fail_memory(err) : TRK_OK;
}

/* Makes a stage drop the locations of other ranks, so that a merge after it leaves them out. */
static trk_status keep_own_locations(const trk_pipeline *pipeline, trk_stage *stage, trk_error *err)
{
    uint32_t count = trk_defs_count(stage->input_defs, TRK_LOCATIONS), *owners;

    TRK_TRY(trk_pipeline_owners(pipeline, &owners, err));
    if (!owners)
        return TRK_OK;
    stage->location_map = trk_arena_alloc(&stage->arena, count * sizeof *stage->location_map);
    for (uint32_t i = 0; stage->location_map && i < count; i++)
        stage->location_map[i] = trk_owns(stage->ctx, owners, i) ? i : TRK_NONE;
    free(owners);
    return stage->location_map ? TRK_OK : trk_fail_memory(err);
}

/* Appends the stage that sifts for a consumer, and stores it in *out. */
static trk_status add_sifter(trk_pipeline *pipeline, const trk_stage *consumer, trk_stage **out,
                             trk_error *err)
{
    TRK_TRY(trk_pipeline_arrange(pipeline, TRK_BY_LANE, err));
    if (!(*out = malloc(sizeof **out)))
        return trk_fail_memory(err);
    **out = (trk_stage){ .order = pipeline->input->stream_count == 1 ? TRK_BY_TIME : TRK_BY_LANE,
                         .ops = consumer->ops->sifter,
                         .self = consumer->self,
                         .ctx = consumer->ctx,
                         .input_defs = consumer->input_defs,
                         .lock = PTHREAD_MUTEX_INITIALIZER };
    if (keep_own_locations(pipeline, *out, err) != TRK_OK) {
        trk_stage_free(*out);
        return TRK_ERROR;
    }
    return trk_stage_input(*out, pipeline->input, &pipeline->input, err);
}

static trk_status consume(trk_pipeline *pipeline, trk_pass pass, trk_stage *consumer,
                          trk_error *err)
{
    trk_pass_outcome outcome = { pipeline, consumer, .final = !pass.survey && !pipeline->dry_run };
    trk_order order = consumer->ops->order;
    trk_remarks earlier = { 0 };
    trk_stage *sifter = NULL;

    if (consumer->ops->sifter)
        TRK_TRY(add_sifter(pipeline, consumer, &sifter, err));
    TRK_TRY(trk_pipeline_arrange(pipeline, order, err));
    TRK_TRY(trk_plan_split(pipeline, err));
    trk_plan_begin_pass(pipeline);
    if (pass.survey)
        earlier = trk_plan_begin_survey(pipeline, pass);

    trk_status st = run_lanes(pipeline->input, &outcome, err);
    if (pass.survey)
        trk_plan_end_survey(pipeline, earlier);
    /* The merge for this order would hold up a later pass that does not need it. */
    if (order > TRK_BY_LANE)
        trk_plan_cut_back(pipeline, pipeline->input->upstream);
    if (sifter) {
        consumer->events_in = sifter->events_in;
        trk_plan_cut_back(pipeline, pipeline->input->upstream);
    }
    return trk_plan_rejoin(outcome, st, err);
}

trk_status trk_pipeline_pass(trk_pipeline *pipeline, trk_pass pass, const trk_stage_ops *ops,
                             void *self, trk_error *err)
{
    trk_context *ctx = pipeline->ctx;
    trk_stage consumer = { .ops = ops,
                           .self = self,
                           .ctx = ctx,
                           .input_defs = pipeline->input->defs,
                           .lock = PTHREAD_MUTEX_INITIALIZER };

    if (ctx->cluster && !ops->combine && (ops->order == TRK_BY_TIME || ops->gather))
        return trk_fail(err, TRK_E_USAGE, "several ranks cannot share this job; run it on one");
    if (pass.survey)
        TRK_TRY(trk_plan_rereading(pipeline, err));
    if (!trk_results_start(ops->results.reductions, trk_stage_results(&consumer),
                           consumer.input_defs))
        return trk_fail_memory(err);
    TRK_TRY(consume(pipeline, pass, &consumer, err));
    if (!pass.survey)
        TRK_TRY(trk_plan_conclude(pipeline, err));
    return ops->write_once && trk_is_root_rank(ctx) ? ops->write_once(self, err) : TRK_OK;
}
