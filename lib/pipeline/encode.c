/* The pass that turns the merged trace into one stream of bytes.
 *
 * Each thread goes round three steps: it takes the next batch, encodes it, and writes it when its
 * turn comes. The first and the last step are for one thread at a time, so merging, encoding and
 * writing overlap without a queue, and a batch stays in one thread's cache. */
#include "lib/base/thread_pool.h"
#include "lib/order/slabs.h"
#include "lib/pipeline/plan.h"

/* With large batches a thread seldom waits for its turn. BYTES_PER_EVENT includes the text. */
enum { LONGEST_BATCH = 65536, SHORTEST_BATCH = 256, BYTES_PER_EVENT = 192 };

/* About the length of a batch from the merge, whatever its limit. */
enum { MERGED_BATCH = 16384 };

typedef struct {
    trk_pipeline *pipeline;
    const trk_encoder *encoder;
    void *self;
    trk_sink sink;
    size_t limit;

    _Atomic uint64_t turns; /* that have been handed out */
    uint64_t read, written; /* whose turn it is */

    trk_stream *stream;
    trk_batch rest; /* from rest_start on, the events that did not fit into the last slab */
    size_t rest_start;

    atomic_bool stopped; /* no more batches are to be taken */
    /* These belong to the thread whose turn it is. */
    bool has_head, failed;
    trk_error *err;
} encoding;

static trk_status write_part(encoding *e, trk_status (*part)(void *, trk_buf *, trk_error *),
                             trk_error *err)
{
    trk_buf buf = { 0 };
    trk_status st = part ? part(e->self, &buf, err) : TRK_OK;

    if (st == TRK_OK)
        st = trk_sink_drain(&e->sink, &buf, err);
    trk_buf_free(&buf);
    return st;
}

static trk_status encode_batch(encoding *e, const trk_batch *batch, trk_buf *buf, trk_error *err)
{
    return e->encoder->batch ? e->encoder->batch(e->self, batch, buf, err) : TRK_OK;
}

static trk_status write_batch(encoding *e, const trk_batch *batch, trk_buf *buf, trk_error *err)
{
    if (!e->has_head)
        TRK_TRY(write_part(e, e->encoder->head, err));
    e->has_head = true;
    if (e->encoder->serial)
        TRK_TRY(encode_batch(e, batch, buf, err));
    if (e->encoder->in_turn)
        TRK_TRY(e->encoder->in_turn(e->self, batch, buf, err));
    if (!e->pipeline->dry_run)
        e->pipeline->events += batch->count;
    return trk_sink_drain(&e->sink, buf, err);
}

/* Appends all of a batch with its arena in one piece, if the slab is then as full as it would be
 * event by event. The words of a location stay together that way. */
static bool append_whole(trk_batch *slab, const trk_batch *from)
{
    size_t words = 0;

    if (from->count == 0 || slab->count + from->count > slab->limit ||
        slab->arena.count + from->arena.count >= slab->limit * TRK_ARENA_WORDS_PER_EVENT ||
        !trk_batch_reserve(slab, from->count, from->arena.count))
        return false;
    (void)TRK_ASSUME(slab->events && (slab->arena.items || from->arena.count == 0));
    if (from->arena.count == 0) {
        memcpy(slab->events + slab->count, from->events, from->count * sizeof *from->events);
    } else {
        const uint64_t *arena = from->arena.items;
        const uint32_t shift = (uint32_t)slab->arena.count;
        trk_event *to = slab->events + slab->count;
        memcpy(slab->arena.items + shift, arena, from->arena.count * sizeof *arena);
        for (const trk_event *ev = from->events, *end = ev + from->count; ev < end; ev++, to++) {
            uint32_t wide = -(uint32_t)trk_is_wide(ev);
            words += trk_wide_words(arena[ev->data & wide]) & wide;
            *to = (trk_event){ ev->time, ev->head, ev->data + (shift & wide) };
        }
    }
    if (words != from->arena.count)
        return false;
    slab->count += from->count;
    slab->arena.count += words;
    return true;
}

static trk_status next_slab(encoding *e, trk_batch *slab, trk_error *err)
{
    trk_status st = TRK_OK;

    trk_batch_clear(slab);
    while (st == TRK_OK && !trk_batch_full(slab)) {
        if (e->rest_start == e->rest.count) {
            st = trk_stream_next(e->stream, &e->rest, err);
            e->rest_start = st == TRK_OK && append_whole(slab, &e->rest) ? e->rest.count : 0;
        }
        while (st == TRK_OK && e->rest_start < e->rest.count && !trk_batch_full(slab))
            trk_batch_copy(slab, &e->rest, &e->rest.events[e->rest_start++]);
    }
    if (slab->failed)
        return trk_fail_memory(err);
    return st == TRK_END && slab->count ? TRK_OK : st;
}

static trk_status take_batch(encoding *e, trk_slab *slab, uint64_t turn, trk_error *err)
{
    trk_status st = TRK_END;

    trk_turn_await(&e->read, turn);
    if (!e->stopped)
        st = e->encoder->slab ? next_slab(e, &slab->batch, err)
                              : trk_slab_claim(e->stream, slab, err);
    if (st != TRK_OK)
        e->stopped = true;
    trk_turn_end(&e->read);
    return st == TRK_OK && !e->encoder->slab ? trk_slab_complete(slab, err) : st;
}

static void go_round(void *shared)
{
    encoding *e = shared;
    trk_slab slab = { .batch.limit = e->limit };
    trk_buf buf = { 0 };
    trk_error err;

    for (;;) {
        uint64_t turn = e->turns++;
        trk_status st = take_batch(e, &slab, turn, &err);
        if (st == TRK_END)
            break;
        if (st == TRK_OK && slab.batch.count && !e->encoder->serial)
            st = encode_batch(e, &slab.batch, &buf, &err);
        /* An error waits for its turn too, so all that came before it is written. */
        trk_turn_await(&e->written, turn);
        if (st == TRK_OK && slab.batch.count && !e->failed)
            st = write_batch(e, &slab.batch, &buf, &err);
        if (st == TRK_ERROR && !e->failed) {
            *e->err = err;
            e->failed = true;
            e->stopped = true;
        }
        trk_turn_end(&e->written);
    }
    trk_batch_free(&slab.batch);
    trk_batch_free(&slab.scratch);
    trk_buf_free(&buf);
}

static trk_status encode_all(encoding *e, unsigned threads, trk_error *err)
{
    trk_input *input = e->pipeline->input;

    TRK_TRY(input->ops->open(input, 0, input->ctx->memory / 2, &e->stream, err));
    trk_run_parallel(threads, go_round, e);
    trk_stream_close(e->stream);
    trk_batch_free(&e->rest);
    if (e->failed)
        return TRK_ERROR;
    TRK_TRY(trk_plan_conclude(e->pipeline, err));
    if (!e->has_head)
        TRK_TRY(write_part(e, e->encoder->head, err));
    for (trk_status st = TRK_OK; e->encoder->appendix && st == TRK_OK;)
        TRK_TRY(st = write_part(e, e->encoder->appendix, err));
    TRK_TRY(write_part(e, e->encoder->tail, err));
    return trk_sink_finish(&e->sink, err);
}

trk_status trk_pipeline_encode(trk_pipeline *pipeline, const trk_encoder *encoder, void *self,
                               trk_output *out, trk_error *err)
{
    size_t events = pipeline->ctx->memory / 4 / BYTES_PER_EVENT; /* that all threads may hold */
    size_t most = encoder->slab ? events * 4 / encoder->slab : events / MERGED_BATCH + 1;
    unsigned threads =
        (unsigned)TRK_CLAMP(TRK_MIN(most, TRK_MAX_THREADS), 1, pipeline->ctx->threads);
    size_t limit = TRK_CLAMP(events / threads, SHORTEST_BATCH, LONGEST_BATCH);
    encoding e = { .pipeline = pipeline,
                   .encoder = encoder,
                   .self = self,
                   .limit = encoder->slab ? encoder->slab : limit,
                   .rest = { .limit = SHORTEST_BATCH * 8 },
                   .err = err };

    TRK_TRY(trk_pipeline_settle_start(pipeline, err));
    TRK_TRY(trk_pipeline_arrange(pipeline, TRK_BY_TIME, err));
    trk_plan_begin_pass(pipeline);
    if (encoder->sink)
        *encoder->sink = &e.sink;

    trk_thread_pool pool;
    trk_thread_pool_begin(&pool, pipeline->ctx->threads);
    trk_status st = trk_output_create(out, NULL, &e.sink, err);
    if (st == TRK_OK)
        st = encode_all(&e, threads, err);
    trk_sink_close(&e.sink);
    trk_thread_pool_end(&pool);
    return st;
}
