#include "lib/index/block_stream.h"

static trk_status group_by_location(trk_batch *from, const trk_lane *lane, trk_batch *to,
                                    trk_error *err)
{
    size_t *next = trk_zeroed((size_t)lane->count + 1, sizeof *next);

    trk_batch_clear(to);
    if (!next || !trk_batch_reserve(to, from->count, 0)) {
        free(next);
        return trk_fail_memory(err);
    }
    for (size_t i = 0; i < from->count; i++)
        next[trk_slot(lane, &from->events[i]) + 1]++;
    for (uint32_t slot = 0; slot < lane->count; slot++)
        next[slot + 1] += next[slot];
    for (size_t i = 0; i < from->count; i++)
        to->events[next[trk_slot(lane, &from->events[i])]++] = from->events[i];
    free(next);

    trk_u64_vec arena = to->arena;
    to->count = from->count;
    to->arena = from->arena;
    from->arena = arena;
    return TRK_OK;
}

trk_status trk_deliver_block(trk_block_stream *s, const trk_block *block, trk_batch *batch,
                             trk_error *err)
{
    trk_lane lane = trk_input_lane(s->input, block->stream, 0);

    if (lane.count > 1)
        return group_by_location(&s->all, &lane, batch, err);
    trk_batch_swap(&s->all, batch);
    return TRK_OK;
}

static trk_status fill_from_source(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    return trk_stream_next(stream->source, batch, err);
}

static void release_stream(trk_stream *stream)
{
    trk_batch_free(&((trk_block_stream *)stream)->part);
    trk_batch_free(&((trk_block_stream *)stream)->all);
}

trk_status trk_add_block_stream(trk_input *input, trk_stream **stream, trk_error *err)
{
    trk_block_stream *s = trk_stream_over(stream, sizeof *s, fill_from_source, release_stream);

    if (!s)
        return trk_fail_memory(err);
    s->input = input;
    s->part.limit = 1024;
    return TRK_OK;
}
