#include "lib/order/read_ahead.h"

#include "lib/base/thread_pool.h"

/* A batch from another thread has to be long, to be worth handing over. */
enum { LONGEST_BATCH = 65536, SHORTEST_BATCH = 64 };

typedef struct {
    trk_job job;
    trk_stream *source;
    trk_batch batch;
    size_t asked, longest; /* the limits for the consumer's thread and for another */
    trk_status st;
    trk_error err;
} reading;

typedef struct {
    trk_stream stream;
    bool offered;
    reading next;
} ahead;

static void read_batch(trk_job *job, bool by_owner)
{
    reading *r = (reading *)job;

    r->batch.limit = by_owner ? r->asked : r->longest;
    r->st = trk_stream_next(r->source, &r->batch, &r->err);
}

static trk_status ahead_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    ahead *a = (ahead *)stream;
    reading *r = &a->next;

    r->asked = batch->limit;
    if (!a->offered)
        trk_job_offer(&r->job);
    trk_job_finish(&r->job);
    a->offered = false;
    trk_batch_swap(batch, &r->batch);
    if (r->st == TRK_ERROR) {
        *err = r->err;
        return TRK_ERROR;
    }
    if (r->source->ended)
        return TRK_END;
    a->offered = true;
    trk_job_offer(&r->job); /* from here on, r is another thread's */
    return TRK_OK;
}

static void ahead_release(trk_stream *stream)
{
    reading *r = &((ahead *)stream)->next;

    trk_job_withdraw(&r->job);
    trk_batch_free(&r->batch);
}

trk_status trk_read_ahead(const trk_input *input, trk_stream **stream, size_t memory,
                          trk_error *err)
{
    if (input->once || trk_thread_count() == 1 || (*stream)->fill == ahead_fill)
        return TRK_OK;

    ahead *a = trk_stream_over(stream, sizeof *a, ahead_fill, ahead_release);
    if (!a)
        return trk_fail_memory(err);
    a->next.job.run = read_batch;
    a->next.source = a->stream.source;
    a->next.longest =
        TRK_CLAMP(memory / 2 / TRK_BATCH_BYTES_PER_EVENT, SHORTEST_BATCH, LONGEST_BATCH);
    return TRK_OK;
}
