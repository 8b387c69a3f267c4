/* Passes that hand whole lanes to a pool of threads. */
#include "lib/base/thread_pool.h"
#include "lib/order/read_ahead.h"
#include "lib/pipeline/plan.h"

/* 64 KiB of entries, which stay in the cache from the reader to the consumer. */
enum { LANE_BATCH = 4096 };

/* What a thread needs for its batch and for reads and writes of a useful size. */
#define MEMORY_PER_THREAD (512 * TRK_KIB)

typedef struct {
    trk_pipeline *pipeline;
    const trk_consumer *consumer;
    void *self;
    size_t memory; /* for each thread */
    atomic_uint next_lane;
    pthread_mutex_t lock;
    /* The lowest lane that failed. Lower ones go on, so the error is that of a single thread. */
    _Atomic uint32_t failed_lane;
    trk_error *err;
} pass;

static trk_status consume(pass *p, trk_lane *lane, trk_stream *stream, trk_batch *batch,
                          trk_error *err)
{
    const trk_consumer *consumer = p->consumer;
    trk_status st = consumer->begin ? consumer->begin(p->self, lane, err) : TRK_OK;
    uint64_t events = 0;

    while (st == TRK_OK && (st = trk_stream_next(stream, batch, err)) == TRK_OK) {
        if (p->failed_lane < lane->index)
            return TRK_OK;
        events += batch->count;
        if (consumer->batch)
            st = consumer->batch(p->self, lane, batch, err);
    }
    if (st == TRK_ERROR)
        return st;
    if (!p->pipeline->ctx->surveying)
        p->pipeline->events += events;
    if (consumer->finish)
        TRK_TRY(consumer->finish(p->self, lane, err));
    if (!consumer->gather)
        return TRK_OK;
    pthread_mutex_lock(&p->lock);
    st = consumer->gather(p->self, lane, err);
    pthread_mutex_unlock(&p->lock);
    return st;
}

static trk_status run_lane(pass *p, uint32_t index, trk_batch *batch, trk_error *err)
{
    trk_input *input = p->pipeline->input;
    trk_lane lane = trk_input_lane(input, index, p->memory / 4);
    trk_stream *stream;

    TRK_TRY(input->ops->open(input, index, p->memory / 2, &stream, err));
    /* Threads that find no lane left help with those that still run. */
    size_t ahead = TRK_MIN(p->memory / 4, input->stream_count > 1 ? 2 * TRK_MIB : SIZE_MAX);
    TRK_TRY(trk_read_ahead(input, &stream, ahead, err));

    trk_status st = trk_lane_allocate(&lane, p->consumer->lane_size, p->consumer->slot_size, err);
    if (st == TRK_OK)
        st = consume(p, &lane, stream, batch, err);
    if (lane.state && p->consumer->end)
        p->consumer->end(p->self, &lane);
    trk_lane_free(&lane);
    trk_stream_close(stream);
    return st;
}

static void take_lanes(void *shared)
{
    pass *p = shared;
    trk_batch batch = { .limit = LANE_BATCH };
    trk_error err;

    for (uint32_t index;
         (index = p->next_lane++) < p->pipeline->input->stream_count && index < p->failed_lane;) {
        if (!trk_takes_stream(p->pipeline->input, index) ||
            run_lane(p, index, &batch, &err) != TRK_ERROR)
            continue;
        pthread_mutex_lock(&p->lock);
        if (index < p->failed_lane) {
            p->failed_lane = index;
            *p->err = err;
        }
        pthread_mutex_unlock(&p->lock);
    }
    trk_batch_free(&batch);
}

static trk_status run_pass(trk_pipeline *pipeline, const trk_consumer *consumer, void *self,
                           bool survey, trk_error *err)
{
    trk_context *ctx = pipeline->ctx;

    if (ctx->cluster &&
        (consumer->order == TRK_BY_TIME || (consumer->gather && !consumer->combine)))
        return trk_fail(err, TRK_E_USAGE, "several ranks cannot share this job; run it on one");
    TRK_TRY(trk_pipeline_arrange(pipeline, consumer->order, err));
    TRK_TRY(trk_plan_split(pipeline, err));
    trk_plan_begin_pass(pipeline);

    size_t useful = TRK_MIN(pipeline->input->stream_count, ctx->memory / MEMORY_PER_THREAD);
    unsigned threads = (unsigned)TRK_CLAMP(useful, 1, ctx->threads);
    pass p = { .pipeline = pipeline,
               .consumer = consumer,
               .self = self,
               .memory = ctx->memory / threads,
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .failed_lane = TRK_NONE,
               .err = err };
    bool in_trial = ctx->surveying;
    ctx->surveying = survey || in_trial;
    trk_thread_pool pool;
    trk_thread_pool_begin(&pool, ctx->threads);
    trk_run_parallel(threads, take_lanes, &p);
    trk_thread_pool_end(&pool);
    ctx->surveying = in_trial;
    trk_plan_undo_order(pipeline, consumer->order);

    trk_pass_result result = { .status = p.failed_lane == TRK_NONE ? TRK_OK : TRK_ERROR,
                               .failed_lane = p.failed_lane,
                               .final = !survey && !in_trial,
                               .combine = consumer->combine,
                               .self = self };
    return trk_plan_rejoin(pipeline, result, err);
}

trk_status trk_pipeline_survey(trk_pipeline *pipeline, const trk_consumer *consumer, void *self,
                               trk_error *err)
{
    TRK_TRY(trk_plan_rereading(pipeline, err));
    TRK_TRY(trk_pipeline_settle_start(pipeline, err));
    return run_pass(pipeline, consumer, self, true, err);
}

trk_status trk_pipeline_run(trk_pipeline *pipeline, const trk_consumer *consumer, void *self,
                            trk_error *err)
{
    TRK_TRY(run_pass(pipeline, consumer, self, false, err));
    return trk_plan_conclude(pipeline, err);
}
