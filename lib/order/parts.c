#include "lib/order/parts.h"

#include "lib/base/thread_pool.h"

/* A part is decoded ahead as far as its batches go. The stream's consumer reads what is left. */
enum { BATCH_EVENTS = 8192, MOST_BATCHES = 256 };

#define LEAST_FILE (512 * TRK_KIB)
#define BATCH_BYTES ((size_t)BATCH_EVENTS * TRK_BATCH_BYTES_PER_EVENT)

typedef struct {
    trk_job job;
    const trk_parts *ops;
    uint64_t number;
    trk_stream *stream;
    uint32_t room, count, taken; /* of the batches */
    trk_status st;               /* after them */
    trk_error err;
    trk_batch batches[MOST_BATCHES];
} part;

typedef struct {
    trk_stream stream;
    uint32_t count;
    uint64_t current;
    bool alone;  /* the current part's stream reads all the rest */
    part ring[]; /* part n is at n % count */
} part_reader;

static void decode_ahead(trk_job *job, bool by_owner)
{
    part *p = (part *)job;

    (void)by_owner;
    p->count = p->taken = 0;
    p->stream->ended = false;
    p->st = p->ops->enter(p->stream, p->number, &p->err);
    while (p->st == TRK_OK && p->count < p->room) {
        p->batches[p->count].limit = BATCH_EVENTS;
        p->st = trk_stream_next(p->stream, &p->batches[p->count], &p->err);
        p->count += p->st == TRK_OK;
    }
}

static void next_part(part_reader *r)
{
    part *ended = &r->ring[r->current % r->count], *next = &r->ring[(r->current + 1) % r->count];

    trk_job_finish(&next->job);
    r->alone = !ended->ops->join(ended->stream, next->st == TRK_ERROR ? NULL : next->stream);
    if (r->alone) {
        ended->st = TRK_OK;
        ended->stream->ended = false;
        for (part *p = r->ring; p < r->ring + r->count; p++)
            trk_job_withdraw(&p->job);
        return;
    }
    r->current++;
    ended->number += r->count;
    trk_job_offer(&ended->job);
}

static trk_status parts_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    part_reader *r = (part_reader *)stream;
    part *p = &r->ring[r->current % r->count];

    if (p->taken < p->count) {
        trk_batch_swap(batch, &p->batches[p->taken++]);
        return TRK_OK;
    }
    if (p->st == TRK_OK)
        return (p->st = trk_stream_next(p->stream, batch, err)) == TRK_END ? TRK_OK : p->st;
    if (r->alone)
        return p->st;
    next_part(r);
    return TRK_OK;
}

static void parts_release(trk_stream *stream)
{
    part_reader *r = (part_reader *)stream;

    for (part *p = r->ring; p < r->ring + r->count; p++) {
        trk_job_withdraw(&p->job);
        trk_stream_close(p->stream);
        for (uint32_t i = 0; i < p->room; i++)
            trk_batch_free(&p->batches[i]);
    }
}

static trk_status start(part_reader *r, trk_input *input, uint32_t index, size_t memory,
                        trk_error *err)
{
    for (uint32_t i = 0; i < r->count; i++) {
        part *p = &r->ring[i];
        p->job.run = decode_ahead;
        p->ops = input->parts;
        p->number = i;
        p->room = (uint32_t)TRK_MIN(memory / 4 * 3 / BATCH_BYTES, MOST_BATCHES);
        TRK_TRY(input->ops->open(input, index, memory / 4, &p->stream, err));
    }
    for (uint32_t i = 1; i < r->count; i++)
        trk_job_offer(&r->ring[i].job);
    return input->parts->enter(r->ring[0].stream, 0, err);
}

trk_status trk_open_in_parts(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                             trk_error *err)
{
    enum { LEAST_BATCHES = 16 };
    uint32_t threads = (trk_thread_count() + input->stream_count - 1) / input->stream_count;
    uint32_t count = (uint32_t)TRK_MIN(threads + 2, memory / LEAST_BATCHES / BATCH_BYTES);

    if (!input->parts || threads < 2 || count < 2 || input->ctx->salvage ||
        input->pass.last_events_only || input->ops->size(input, index) < LEAST_FILE)
        return input->ops->open(input, index, memory, out, err);

    part_reader *r = trk_stream_new(sizeof *r + count * sizeof(part), parts_fill, parts_release);
    if (!r)
        return trk_fail_memory(err);
    r->count = count;
    return trk_stream_opened(&r->stream, start(r, input, index, memory / count, err), out);
}
