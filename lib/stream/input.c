#include "lib/stream/input.h"

trk_status trk_stream_next(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    do {
        trk_batch_clear(batch);
        if (stream->ended)
            return TRK_END;
        trk_status st = stream->fill(stream, batch, err);
        if (st == TRK_ERROR)
            return TRK_ERROR;
        if (batch->failed)
            return trk_fail_memory(err);
        stream->ended = st == TRK_END;
    } while (batch->count == 0);
    return TRK_OK;
}

void *trk_stream_new(size_t size, trk_fill_fn *fill, void (*release)(trk_stream *))
{
    trk_stream *stream = calloc(1, size);

    if (stream)
        *stream = (trk_stream){ .fill = fill, .release = release };
    return stream;
}

void trk_stream_close(trk_stream *stream)
{
    if (!stream)
        return;
    if (stream->release)
        stream->release(stream);
    trk_stream_close(stream->source);
    free(stream);
}

trk_status trk_stream_opened(trk_stream *stream, trk_status st, trk_stream **out)
{
    if (st == TRK_OK)
        *out = stream;
    else
        trk_stream_close(stream);
    return st;
}

void *trk_stream_over(trk_stream **stream, size_t size, trk_fill_fn *fill,
                      void (*release)(trk_stream *))
{
    trk_stream *over = trk_stream_new(size, fill, release);

    if (over)
        over->source = *stream;
    else
        trk_stream_close(*stream);
    return *stream = over;
}

trk_status trk_stream_wrap(trk_stream **stream, trk_fill_fn *fill, void *self, trk_error *err)
{
    if (!trk_stream_over(stream, sizeof **stream, fill, NULL))
        return trk_fail_memory(err);
    (*stream)->self = self;
    return TRK_OK;
}

void *trk_input_new(size_t size, const trk_input_ops *ops, trk_context *ctx)
{
    trk_input *input = calloc(1, size);

    if (input)
        *input = (trk_input){ .ops = ops, .ctx = ctx, .pass = TRK_FINAL_PASS };
    return input;
}

void *trk_input_new_reader(size_t size, const trk_input_ops *ops, trk_context *ctx, trk_input **out)
{
    trk_input *input = *out = trk_input_new(size, ops, ctx);

    return input && (input->defs = trk_defs_new()) ? input : NULL;
}

void *trk_input_over(size_t size, const trk_input_ops *ops, trk_input *upstream)
{
    trk_input *input = trk_input_new(size, ops, upstream->ctx);

    if (input) {
        input->upstream = upstream;
        input->defs = upstream->defs;
        input->overhead = upstream->overhead;
        input->once = upstream->once;
        input->unordered = upstream->unordered;
    }
    return input;
}

trk_status trk_input_set_streams(trk_input *input, uint32_t count, uint32_t *stream_of,
                                 trk_error *err)
{
    uint32_t locations = trk_defs_count(input->defs, TRK_LOCATIONS);

    input->stream_count = count;
    input->stream_of = stream_of;
    input->slot_of = trk_zeroed(locations, sizeof(uint32_t));
    input->members = trk_zeroed(locations, sizeof(uint32_t));
    input->first = trk_zeroed((size_t)count + 1, sizeof(uint32_t));
    if (!stream_of || !input->slot_of || !input->members || !input->first)
        return trk_fail_memory(err);

    for (uint32_t location = 0; location < locations; location++)
        if (stream_of[location] != TRK_NONE)
            input->slot_of[location] = input->first[stream_of[location] + 1]++;
    for (uint32_t stream = 0; stream < count; stream++)
        input->first[stream + 1] += input->first[stream];
    for (uint32_t location = 0; location < locations; location++)
        if (stream_of[location] != TRK_NONE)
            input->members[input->first[stream_of[location]] + input->slot_of[location]] = location;
    return TRK_OK;
}

trk_status trk_input_set_one_stream(trk_input *input, trk_error *err)
{
    uint32_t locations = trk_defs_count(input->defs, TRK_LOCATIONS);

    return trk_input_set_streams(input, 1, trk_zeroed(locations, sizeof(uint32_t)), err);
}

trk_status trk_input_set_own_streams(trk_input *input, trk_error *err)
{
    uint32_t locations = trk_defs_count(input->defs, TRK_LOCATIONS);
    uint32_t *stream_of = trk_zeroed(locations, sizeof *stream_of);

    for (uint32_t location = 0; stream_of && location < locations; location++)
        stream_of[location] = location;
    return trk_input_set_streams(input, locations, stream_of, err);
}

trk_status trk_input_keep_streams(trk_input *input, trk_error *err)
{
    uint32_t locations = trk_defs_count(input->defs, TRK_LOCATIONS);
    uint32_t *stream_of = trk_zeroed(locations, sizeof *stream_of);

    if (stream_of)
        memcpy(stream_of, input->upstream->stream_of, locations * sizeof *stream_of);
    return trk_input_set_streams(input, input->upstream->stream_count, stream_of, err);
}

void trk_input_set_pass(trk_input *input, trk_pass pass)
{
    for (; input; input = input->upstream) {
        input->pass = pass;
        if (input->forward_pass)
            input->forward_pass(input);
        /* The last events that come out may depend on all that go in. */
        pass.last_events_only = false;
        if (input->removes_cuts)
            pass.cuts_until = 0;
    }
}

void trk_input_close(trk_input *input)
{
    if (!input)
        return;
    if (input->ops->release)
        input->ops->release(input);
    if (!input->upstream)
        trk_defs_free(input->defs);
    free(input->stream_of);
    free(input->slot_of);
    free(input->first);
    free(input->members);
    free(input);
}

trk_lane trk_input_lane(const trk_input *input, uint32_t index, size_t memory)
{
    return (trk_lane){ .index = index,
                       .count = input->first[index + 1] - input->first[index],
                       .locations = input->members + input->first[index],
                       .slot_of = input->slot_of,
                       .memory = memory };
}
