#include "lib/order/spool.h"

/* A run is a chain of blocks. In each, events and arena words follow this. */
typedef struct {
    uint64_t next, events, words;
} block_header;

trk_status trk_spool_append(trk_scratch *scratch, trk_chain *run, const trk_batch *batch,
                            trk_error *err)
{
    block_header header = { 0, batch->count, batch->arena.count };
    size_t events = header.events * sizeof(trk_event), words = header.words * sizeof(uint64_t);

    if (batch->failed)
        return trk_fail_memory(err);
    if (batch->count == 0)
        return TRK_OK;
    TRK_TRY(trk_chain_extend(scratch, run, sizeof header + events + words, err));

    uint64_t at = run->last;
    TRK_TRY(trk_scratch_write(scratch, at, &header, sizeof header, err));
    TRK_TRY(trk_scratch_write(scratch, at + sizeof header, batch->events, events, err));
    return trk_scratch_write(scratch, at + sizeof header + events, batch->arena.items, words, err);
}

typedef struct {
    trk_stream stream;
    trk_scratch *scratch;
    uint64_t block;
} run_reader;

static trk_status run_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    run_reader *r = (run_reader *)stream;
    block_header header;

    if (r->block == 0)
        return TRK_END;
    TRK_TRY(trk_scratch_read(r->scratch, r->block, &header, sizeof header, err));
    if (!trk_batch_reserve(batch, header.events, header.words))
        return TRK_OK;

    uint64_t events = r->block + sizeof header, words = events + header.events * sizeof(trk_event);
    TRK_TRY(trk_scratch_read(r->scratch, events, batch->events, words - events, err));
    TRK_TRY(trk_scratch_read(r->scratch, words, batch->arena.items, header.words * 8, err));
    batch->count = header.events;
    batch->arena.count = header.words;
    r->block = header.next;
    return TRK_OK;
}

trk_status trk_spool_open(trk_scratch *scratch, trk_chain run, trk_stream **out, trk_error *err)
{
    run_reader *r = trk_stream_new(sizeof *r, run_fill, NULL);

    if (!r)
        return trk_fail_memory(err);
    r->scratch = scratch;
    r->block = run.first;
    *out = &r->stream;
    return TRK_OK;
}

typedef struct {
    trk_input input;
    trk_scratch scratch;
    trk_chain runs[]; /* by location */
} spooled_input;

static trk_status spooled_open(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                               trk_error *err)
{
    spooled_input *s = (spooled_input *)input;

    (void)memory;
    return trk_spool_open(&s->scratch, s->runs[index], out, err);
}

static void spooled_release(trk_input *input)
{
    trk_scratch_free(&((spooled_input *)input)->scratch);
}

static const trk_input_ops spooled_ops = { spooled_open, spooled_release, NULL };

/* Distributes a stream's events to their locations' runs, through a batch for each. */
static trk_status distribute(spooled_input *s, trk_stream *stream, const trk_lane *lane,
                             trk_batch *pending, trk_batch *batch, trk_error *err)
{
    trk_status st;

    while ((st = trk_stream_next(stream, batch, err)) == TRK_OK) {
        for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
            trk_batch *own = &pending[trk_slot(lane, ev)];
            trk_batch_copy(own, batch, ev);
            if (trk_batch_full(own)) {
                TRK_TRY(trk_spool_append(&s->scratch, &s->runs[trk_location(ev)], own, err));
                trk_batch_clear(own);
            }
        }
    }
    for (uint32_t slot = 0; slot < lane->count && st != TRK_ERROR; slot++)
        st = trk_spool_append(&s->scratch, &s->runs[lane->locations[slot]], &pending[slot], err);
    return st == TRK_ERROR ? TRK_ERROR : TRK_OK;
}

static trk_status spool_stream(spooled_input *s, uint32_t index, trk_error *err)
{
    trk_input *upstream = s->input.upstream;
    size_t memory = upstream->ctx->memory / 4;
    trk_lane lane = trk_input_lane(upstream, index, memory);
    /* A later merge holds a block of each location. */
    size_t share = memory / ((size_t)trk_defs_count(upstream->defs, TRK_LOCATIONS) + 1);
    trk_batch batch = { .limit = 4096 }, *pending = trk_zeroed(lane.count, sizeof *pending);
    trk_stream *stream = NULL;

    if (!pending)
        return trk_fail_memory(err);
    for (uint32_t slot = 0; slot < lane.count; slot++)
        pending[slot].limit = TRK_CLAMP(share / TRK_BATCH_BYTES_PER_EVENT, 8, 2048);

    trk_status st = upstream->ops->open(upstream, index, memory, &stream, err);
    if (st == TRK_OK)
        st = distribute(s, stream, &lane, pending, &batch, err);
    trk_stream_close(stream);
    for (uint32_t slot = 0; slot < lane.count; slot++)
        trk_batch_free(&pending[slot]);
    free(pending);
    trk_batch_free(&batch);
    return st;
}

trk_status trk_spool_input(trk_input *upstream, bool (*takes)(const trk_input *, uint32_t index),
                           trk_input **out, trk_error *err)
{
    size_t runs = trk_defs_count(upstream->defs, TRK_LOCATIONS) * sizeof(trk_chain);
    spooled_input *s = trk_input_over(sizeof *s + runs, &spooled_ops, upstream);

    if (!s)
        return trk_fail_memory(err);
    s->input.once = s->input.unordered = false;
    s->input.overhead = 0;

    trk_status st = trk_input_set_own_streams(&s->input, err);
    for (uint32_t index = 0; index < upstream->stream_count && st == TRK_OK; index++)
        if (takes(upstream, index))
            st = spool_stream(s, index, err);
    if (st == TRK_OK)
        *out = &s->input;
    else
        trk_input_close(&s->input);
    return st;
}
