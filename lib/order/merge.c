/* How streams are merged. A tournament of many would miss the cache at every event, so they are
 * merged in groups, and the groups again. Spare threads work on the outermost groups. */
#include "lib/order/merge.h"

#include "lib/base/thread_pool.h"
#include "lib/order/read_ahead.h"
#include "lib/order/spool.h"

/* With less than this for each location, reads get so small that a second pass is cheaper. */
#define LEAST_MEMORY_PER_LOCATION (8 * TRK_KIB)

#define MOST_AHEAD (2 * TRK_MIB)

enum { MOST_CONTESTANTS = 64 };

/* Long enough to make a refill cheap, and short enough for many of them to stay in the cache. */
enum { LONGEST_STREAM_BATCH = 64, LONGEST_GROUP_BATCH = 4096, SHORTEST_BATCH = 16 };

/* Streams that are dealt out evenly to the contestants of one tournament. */
typedef struct {
    trk_input *input;
    const uint32_t *streams;
    uint32_t count, contestants;
    size_t share; /* of memory, for each location */
    bool ahead;
} group;

static size_t batch_limit(size_t memory, size_t longest)
{
    return TRK_CLAMP(memory / TRK_BATCH_BYTES_PER_EVENT, SHORTEST_BATCH, longest);
}

/* The claim of streams on memory. Each may be a merge of as many streams as it has locations. */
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
        return input->ops->open(input, stream, memory, out, err);
    TRK_TRY(input->ops->open(input, stream, memory / 4 * 3, out, err));
    return trk_order_equal_times(out, memory / 4, err);
}

static trk_status open_group(trk_input *input, const uint32_t *streams, uint32_t count,
                             size_t memory, unsigned threads, trk_stream **out, trk_error *err);

static trk_status open_part(void *self, uint32_t index, trk_stream **out, size_t *limit,
                            trk_error *err)
{
    const group *g = self;
    uint32_t first = (uint32_t)((uint64_t)g->count * index / g->contestants);
    uint32_t count = (uint32_t)((uint64_t)g->count * (index + 1) / g->contestants) - first;
    size_t memory = g->share * weight(g->input, g->streams + first, count), own = memory / 8;

    *limit = batch_limit(own, count > 1 || g->ahead ? LONGEST_GROUP_BATCH : LONGEST_STREAM_BATCH);
    TRK_TRY(open_group(g->input, g->streams + first, count, memory - own, 1, out, err));
    return g->ahead ? trk_read_ahead(g->input, out, TRK_MIN(own, MOST_AHEAD), err) : TRK_OK;
}

static trk_status open_group(trk_input *input, const uint32_t *streams, uint32_t count,
                             size_t memory, unsigned threads, trk_stream **out, trk_error *err)
{
    if (count == 1)
        return open_one(input, streams[0], memory, out, err);

    uint32_t groups = (count + MOST_CONTESTANTS - 1) / MOST_CONTESTANTS;
    /* Handing events to another thread has its price. With two, one can merge all by itself. */
    if (threads > 2)
        groups = TRK_MAX(groups, TRK_MIN(threads - 1, count));

    group g = { .input = input,
                .streams = streams,
                .count = count,
                .contestants = groups > 1 ? TRK_MIN(groups, MOST_CONTESTANTS) : count,
                .share = count ? memory / weight(input, streams, count) : 0,
                .ahead = threads > 1 && groups > 1 };
    return trk_tournament_open(g.contestants, open_part, &g, sizeof g, NULL, out, err);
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
    unsigned threads;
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
    TRK_TRY(open_group(o->input, o->streams, taken, o->memory / 4 * 3, o->threads, &part, err));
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
    /* The merge of a process is one lane of many, which keep the threads busy. */
    unsigned threads = count == input->stream_count && !input->once ? trk_thread_count() : 1;
    uint32_t runs = 0;

    for (uint32_t done = 0; done < count; runs++)
        done += fitting(input, streams + done, count - done, memory);
    if (runs <= 1)
        return open_group(input, streams, count, memory, threads, out, err);

    overflow o = { input, streams, count, runs, memory, .threads = threads };
    return trk_tournament_open(runs, open_run, &o, sizeof o, free_overflow, out, err);
}
