/* A trace without an index, copied to the scratch store in blocks for a view. Each rank of a
 * cluster copies its own processes. A block is one batch of a spool's run. */
#include "lib/index/block_stream.h"
#include "lib/index/index.h"
#include "lib/order/spool.h"

typedef struct {
    trk_input input;
    trk_index offered;
    trk_scratch scratch;
    trk_chain runs[]; /* by stream */
} block_copy;

typedef struct {
    trk_profiler profiler;
    TRK_VEC(trk_block) blocks;
    uint64_t latest;
} copy_lane;

static trk_status begin_lane(trk_lane *lane)
{
    copy_lane *own = lane->state;

    trk_profiler_init(&own->profiler, lane->defs, lane->count);
    return trk_lane_status(lane, own->profiler.failed);
}

/* The events of a block gather in the lane's spare batch. */
static trk_status end_block(trk_lane *lane)
{
    block_copy *copy = lane->self;
    copy_lane *own = lane->state;
    trk_chain *run = &copy->runs[lane->index];

    TRK_TRY(trk_spool_append(&copy->scratch, run, lane->spare, lane->err));

    trk_block block = { lane->index, lane->spare->count, own->latest, run->last };
    trk_batch_clear(lane->spare);
    return trk_lane_status(lane, block.events && !trk_vec_push(&own->blocks, block));
}

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    copy_lane *own = lane->state;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        trk_profiler_take(&own->profiler, trk_slot(lane, ev), batch, ev, 0);
        trk_batch_copy(lane->spare, batch, ev);
        own->latest = TRK_MAX(own->latest, ev->time);
        if (lane->spare->count == TRK_BLOCK_EVENTS)
            TRK_TRY(end_block(lane));
    }
    return trk_lane_status(lane, own->profiler.failed);
}

static trk_status finish_lane(trk_lane *lane)
{
    block_copy *copy = lane->self;
    copy_lane *own = lane->state;

    for (uint32_t slot = 0; slot < lane->count; slot++)
        copy->offered.ends[lane->locations[slot]] = own->profiler.locations[slot].now;
    trk_profiler_finish(&own->profiler);
    return own->profiler.failed ? trk_fail_memory(lane->err) : end_block(lane);
}

static trk_status gather_lane(trk_lane *lane)
{
    trk_index *index = &((block_copy *)lane->self)->offered;
    const copy_lane *own = lane->state;
    bool sound = trk_profile_add(&index->profile, lane->defs, &own->profiler.profile);

    for (size_t i = 0; i < own->blocks.count && sound; i++)
        sound = trk_vec_push(&index->blocks, own->blocks.items[i]);
    return trk_lane_status(lane, !sound);
}

static void end_lane(trk_lane *lane)
{
    trk_profiler_free(&((copy_lane *)lane->state)->profiler);
    trk_vec_free(&((copy_lane *)lane->state)->blocks);
}

static void combine_profile(void *self, trk_reduce_buffer *buffer)
{
    block_copy *copy = self;

    trk_combine_profile(buffer, &copy->offered.profile, copy->input.defs);
}

static trk_status read_block(trk_stream *stream, const trk_block *block, trk_batch *batch,
                             trk_error *err)
{
    trk_block_stream *s = (trk_block_stream *)stream;
    trk_stream *run;

    TRK_TRY(trk_spool_open(&((block_copy *)s->input)->scratch, (trk_chain){ .first = block->key },
                           &run, err));

    trk_status st = trk_stream_next(run, &s->all, err);
    trk_stream_close(run);
    return st == TRK_ERROR ? st : trk_deliver_block(s, block, batch, err);
}

static trk_status open_run(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                           trk_error *err)
{
    block_copy *copy = (block_copy *)input;

    (void)memory;
    TRK_TRY(trk_spool_open(&copy->scratch, copy->runs[index], out, err));
    return trk_add_block_stream(input, out, err);
}

static void release_copy(trk_input *input)
{
    block_copy *copy = (block_copy *)input;

    trk_profile_free(&copy->offered.profile);
    free(copy->offered.ends);
    trk_vec_free(&copy->offered.blocks);
    trk_scratch_free(&copy->scratch);
}

static int by_time(const void *left, const void *right)
{
    const trk_block *a = left, *b = right;

    TRK_ORDER_BY(a->latest, b->latest);
    return trk_compare_u64(&a->key, &b->key);
}

trk_status trk_index_copy_blocks(trk_pipeline *pipeline, trk_error *err)
{
    static const trk_input_ops ops = { .open = open_run, .release = release_copy };
    static const trk_reduction reductions[] = {
        TRK_REDUCE_BY(TRK_LOCATIONS, TRK_MAXIMUM, trk_index, ends), { 0 }
    };
    static const trk_stage_ops copier = { .order = TRK_BY_LANE,
                                          .lane_size = sizeof(copy_lane),
                                          .results = TRK_RESULTS(block_copy, offered, reductions),
                                          .begin = begin_lane,
                                          .batch = take_batch,
                                          .finish = finish_lane,
                                          .gather = gather_lane,
                                          .end = end_lane,
                                          .combine = combine_profile };

    TRK_TRY(trk_pipeline_complete(pipeline, err));
    TRK_TRY(trk_pipeline_settle_start(pipeline, err));
    TRK_TRY(trk_pipeline_arrange(pipeline, TRK_BY_PROCESS, err));

    block_copy *copy = trk_input_over(
        sizeof *copy + pipeline->input->stream_count * sizeof *copy->runs, &ops, pipeline->input);
    if (!copy)
        return trk_fail_memory(err);

    trk_status st = trk_pipeline_run(pipeline, &copier, copy, err);
    trk_vec_sort(&copy->offered.blocks, by_time);
    copy->offered.read_block = read_block;
    copy->input.index = &copy->offered;
    pipeline->input = &copy->input;
    return st == TRK_OK ? trk_input_keep_streams(&copy->input, err) : st;
}
