/* How streams are merged. A whole trace goes in slabs, which all threads share, and a part of it in
 * a tournament. If there are too many streams for either, groups of them first have their own
 * tournaments. */
#include "lib/order/merge.h"

#include "lib/base/thread_pool.h"
#include "lib/order/parts.h"
#include "lib/order/slabs.h"
#include "lib/order/spool.h"

/* With less than this for each location, reads get so small that a second pass is cheaper. */
#define LEAST_MEMORY_PER_LOCATION (8 * TRK_KIB)

/* A tournament of more would miss the cache at every event, and a slab at every short run. */
enum { MOST_CONTESTANTS = 64, MOST_IN_SLABS = 256 };

/* Long enough to make a refill cheap, and short enough for many of them to stay in the cache. */
enum { LONGEST_STREAM_BATCH = 64, LONGEST_GROUP_BATCH = 4096, SHORTEST_BATCH = 16 };

/* Streams that are divided evenly among the contestants of one merge. */
typedef struct {
    trk_input *input;
    const uint32_t *streams;
    uint32_t count, contestants;
    size_t share; /* of memory, for each location */
} group;

static size_t batch_limit(size_t memory, size_t longest)
{
    return TRK_CLAMP(memory / TRK_BATCH_BYTES_PER_EVENT, SHORTEST_BATCH, longest);
}

/* How many shares of memory some streams need. A stream gets one for each of its locations, since
 * it may itself be a merge of them. */
static size_t weight(const trk_input *input, const uint32_t *streams, uint32_t count)
{
    size_t total = count * (input->overhead / LEAST_MEMORY_PER_LOCATION);

    for (uint32_t i = 0; i < count; i++)
        total += TRK_MAX(trk_input_lane(input, streams[i], 0).count, 1);
    return total;
}

static trk_status open_one(trk_input *input, uint32_t stream, size_t memory, trk_stream **out,
                           trk_error *err)
{
    memory -= TRK_MIN(input->overhead, memory / 4 * 3);
    if (trk_input_lane(input, stream, 0).count <= 1)
        return trk_open_in_parts(input, stream, memory, out, err);
    TRK_TRY(input->ops->open(input, stream, memory / 4 * 3, out, err));
    return trk_order_equal_times(out, memory / 4, err);
}

static trk_status open_group(trk_input *input, const uint32_t *streams, uint32_t count,
                             size_t memory, bool in_slabs, trk_stream **out, trk_error *err);

static trk_status open_part(void *self, uint32_t index, trk_stream **out, size_t *limit,
                            trk_error *err)
{
    const group *g = self;
    uint32_t first = (uint32_t)((uint64_t)g->count * index / g->contestants);
    uint32_t count = (uint32_t)((uint64_t)g->count * (index + 1) / g->contestants) - first;
    size_t memory = g->share * weight(g->input, g->streams + first, count), own = memory / 8;

    *limit = batch_limit(own, count > 1 ? LONGEST_GROUP_BATCH : LONGEST_STREAM_BATCH);
    return open_group(g->input, g->streams + first, count, memory - own, false, out, err);
}

/* Past a few hundred streams they form groups, enough of them to keep the threads busy. */
static uint32_t slab_contestants(uint32_t count, size_t memory)
{
    uint32_t groups =
        TRK_MAX((count + MOST_CONTESTANTS - 1) / MOST_CONTESTANTS, 2 * trk_thread_count());
    uint32_t wanted = count <= MOST_IN_SLABS ? count : TRK_MIN(groups, MOST_IN_SLABS);

    return TRK_MIN(wanted, trk_slabs_most_streams(memory));
}

static trk_status open_group(trk_input *input, const uint32_t *streams, uint32_t count,
                             size_t memory, bool in_slabs, trk_stream **out, trk_error *err)
{
    if (count == 1)
        return open_one(input, streams[0], memory, out, err);

    uint32_t groups = (count + MOST_CONTESTANTS - 1) / MOST_CONTESTANTS;
    uint32_t for_slabs = in_slabs ? slab_contestants(count, memory / 4) : 0;
    group g = { .input = input,
                .streams = streams,
                .count = count,
                .contestants = groups > 1 ? TRK_MIN(groups, MOST_CONTESTANTS) : count,
                .share = count ? memory / weight(input, streams, count) : 0 };

    if (for_slabs < 2)
        return trk_tournament_open(g.contestants, open_part, &g, sizeof g, NULL, out, err);
    g.contestants = for_slabs;
    g.share = g.share / 8 * 7;
    return trk_slabs_open(for_slabs, open_part, &g, sizeof g, count, memory / 4, out, err);
}

/* How many of the streams fit into memory together, at least one. */
static uint32_t fitting(const trk_input *input, const uint32_t *streams, uint32_t count,
                        size_t memory)
{
    size_t total = 0;

    for (uint32_t taken = 0; taken < count; taken++)
        if ((total += weight(input, streams + taken, 1)) > memory / LEAST_MEMORY_PER_LOCATION)
            return TRK_MAX(taken, 1);
    return count;
}

static trk_status spool_run(trk_scratch *spool, trk_chain *run, trk_stream *stream, size_t limit,
                            trk_error *err)
{
    trk_batch batch = { .limit = limit };
    trk_status st;

    while ((st = trk_stream_next(stream, &batch, err)) == TRK_OK)
        if ((st = trk_spool_append(spool, run, &batch, err)) != TRK_OK)
            break;
    trk_batch_free(&batch);
    trk_stream_close(stream);
    return st;
}

/* Streams that do not fit into memory together. Each contestant is a run of the spool. */
typedef struct {
    trk_input *input;
    const uint32_t *streams; /* those that are left */
    uint32_t count, runs;
    size_t memory;
    bool in_slabs;
    trk_scratch spool;
} overflow;

static trk_status open_run(void *self, uint32_t index, trk_stream **out, size_t *limit,
                           trk_error *err)
{
    overflow *o = self;
    uint32_t taken = fitting(o->input, o->streams, o->count, o->memory);
    trk_stream *part;
    trk_chain run = { 0 };

    (void)index;
    *limit = batch_limit(o->memory / 4 / o->runs, LONGEST_GROUP_BATCH);
    TRK_TRY(open_group(o->input, o->streams, taken, o->memory / 4 * 3, o->in_slabs, &part, err));
    TRK_TRY(spool_run(&o->spool, &run, part, *limit, err));
    o->streams += taken;
    o->count -= taken;
    return trk_spool_open(&o->spool, run, out, err);
}

static void free_overflow(void *self)
{
    trk_scratch_free(&((overflow *)self)->spool);
}

trk_status trk_merge_open(trk_input *input, const uint32_t *streams, uint32_t count, size_t memory,
                          trk_stream **out, trk_error *err)
{
    /* The merge of a process is one lane of many, which keep the threads busy. Slabs read ahead,
     * and in a pipe such a read may never return. */
    bool in_slabs = count == input->stream_count && !input->once;
    uint32_t runs = 0;

    for (uint32_t done = 0; done < count; runs++)
        done += fitting(input, streams + done, count - done, memory);
    if (runs <= 1)
        return open_group(input, streams, count, memory, in_slabs, out, err);

    overflow o = { input, streams, count, runs, memory, .in_slabs = in_slabs };
    return trk_tournament_open(runs, open_run, &o, sizeof o, free_overflow, out, err);
}
