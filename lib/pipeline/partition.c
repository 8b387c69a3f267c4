/* Which rank of a cluster takes which streams, and what the ranks have to tell each other of any
 * pass.
 *
 * Streams that share a process go together. The shares are dealt before the first pass, by what
 * that will read, and then stay, since a survey may leave its findings about a location with the
 * rank that made them. */
#include "lib/order/merge.h"
#include "lib/pipeline/placeholder_scan.h"
#include "lib/pipeline/plan.h"

/* Opening and creating a stream's files takes about as long as converting this many bytes. */
#define COST_OF_A_STREAM (16 * TRK_KIB)

bool trk_takes_stream(const trk_input *input, uint32_t index)
{
    const trk_cluster *cluster = input->ctx->cluster;

    if (!cluster || !cluster->dealt)
        return !cluster || index % cluster->size == cluster->rank;

    trk_lane lane = trk_input_lane(input, index, 0);
    return lane.count
               ? trk_map_find(&cluster->own, trk_location_id(input->defs, *lane.locations)) != NULL
               : cluster->rank == 0;
}

/* A group of streams, or the share of a rank. */
typedef struct {
    uint64_t bytes;
    uint32_t number;
} load;

typedef struct {
    uint32_t count;
    load *groups;
    load *ranks; /* a heap, with the lightest first */
    bool *own;   /* by group */
} dealing;

static int compare_loads(const void *first, const void *second)
{
    const load *a = first, *b = second;

    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static void combine_sizes(void *self, trk_reduce_buffer *buffer)
{
    dealing *d = self;

    for (uint32_t i = 0; i < d->count; i++)
        d->groups[i].bytes = trk_combine_sum(buffer, d->groups[i].bytes);
}

/* Each rank asks the file system about some of the streams. */
static trk_status weigh(dealing *d, const trk_pipeline *pipeline, const trk_input *grouped,
                        trk_error *err)
{
    const trk_input *reader = grouped->upstream;

    for (uint32_t i = 0; i < d->count; i++)
        d->groups[i].number = i;
    for (uint32_t index = 0; index < reader->stream_count; index++) {
        trk_lane lane = trk_input_lane(reader, index, 0);
        if (lane.count && trk_takes_stream(reader, index) &&
            trk_plan_reads(pipeline, reader, index))
            d->groups[grouped->stream_of[*lane.locations]].bytes +=
                COST_OF_A_STREAM + (reader->ops->size ? reader->ops->size(reader, index) : 0);
    }
    return trk_allreduce(pipeline->ctx, combine_sizes, d, err);
}

static void sink_first(load *heap, size_t count)
{
    for (size_t at = 0, child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && compare_loads(&heap[child + 1], &heap[child]) < 0;
        if (compare_loads(&heap[at], &heap[child]) < 0)
            break;
        load parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

/* From the largest down, each group goes to the rank that has least. Returns how many are read. */
static uint32_t balance(dealing *d, const trk_cluster *cluster)
{
    uint32_t read = 0;

    for (unsigned rank = 0; rank < cluster->size; rank++)
        d->ranks[rank].number = rank;
    qsort(d->groups, d->count, sizeof *d->groups, compare_loads);
    for (uint32_t i = d->count; i-- > 0;) {
        read += d->groups[i].bytes > 0;
        d->own[d->groups[i].number] = d->ranks->number == cluster->rank;
        d->ranks->bytes += d->groups[i].bytes;
        sink_first(d->ranks, cluster->size);
    }
    return read;
}

static trk_status deal_groups(dealing *d, const trk_pipeline *pipeline, const trk_input *grouped,
                              trk_error *err)
{
    trk_cluster *cluster = pipeline->ctx->cluster;

    if (!d->groups || !d->ranks || !d->own)
        return trk_fail_memory(err);
    TRK_TRY(weigh(d, pipeline, grouped, err));

    uint32_t parts = balance(d, cluster);
    if (parts < cluster->size)
        trk_note(pipeline->ctx, "the input has work for only %u of the %u ranks", parts,
                 cluster->size);
    for (uint32_t i = 0; i < trk_defs_count(grouped->defs, TRK_LOCATIONS); i++)
        if (grouped->stream_of[i] != TRK_NONE && d->own[grouped->stream_of[i]] &&
            !trk_map_put(&cluster->own, trk_location_id(grouped->defs, i), 0))
            return trk_fail_memory(err);
    cluster->dealt = true;
    return TRK_OK;
}

static trk_status deal(const trk_pipeline *pipeline, trk_error *err)
{
    trk_input *grouped;

    TRK_TRY(trk_regroup(trk_plan_reader(pipeline), TRK_BY_PROCESS, &grouped, err));

    dealing d = { .count = grouped->stream_count,
                  .groups = trk_zeroed(grouped->stream_count, sizeof(load)),
                  .ranks = trk_zeroed(pipeline->ctx->cluster->size, sizeof(load)),
                  .own = trk_zeroed(grouped->stream_count, sizeof(bool)) };
    trk_status st = deal_groups(&d, pipeline, grouped, err);
    free(d.groups);
    free(d.ranks);
    free(d.own);
    trk_input_close(grouped);
    return st;
}

trk_status trk_plan_split(const trk_pipeline *pipeline, trk_error *err)
{
    trk_cluster *cluster = pipeline->ctx->cluster;

    if (!cluster)
        return TRK_OK;
    /* Either way the ranks meet, so none starts on a long pass after another has failed. */
    TRK_TRY(cluster->dealt ? trk_allreduce(pipeline->ctx, NULL, NULL, err) : deal(pipeline, err));
    cluster->in_pass = true;
    return TRK_OK;
}

static void combine_input(trk_input *input, bool final, trk_reduce_buffer *buffer)
{
    trk_stage *stage = trk_input_stage(input);

    /* Placeholders are made in a fixed order, so each rank has the first so many. */
    if (!input->upstream || input->upstream->defs->late != input->defs->late)
        trk_combine_placeholders(input->defs, buffer);
    if (input->combine)
        input->combine(input, buffer);
    if (!stage || !final)
        return;
    stage->events_in = trk_combine_sum(buffer, stage->events_in);
    stage->events_out = trk_combine_sum(buffer, stage->events_out);
    if (stage->ops->combine)
        stage->ops->combine(stage, buffer);
}

typedef struct {
    trk_pipeline *pipeline;
    const trk_pass_result *result;
    uint64_t bytes;
} reunion;

static void combine_pass(void *self, trk_reduce_buffer *buffer)
{
    reunion *r = self;
    trk_pipeline *pipeline = r->pipeline;

    r->bytes = trk_combine_sum(buffer, r->bytes);
    for (trk_input *input = pipeline->input; input; input = input->upstream)
        combine_input(input, r->result->final, buffer);
    if (r->result->combine)
        r->result->combine(r->result->self, buffer);
    if (r->result->final) {
        pipeline->events = trk_combine_sum(buffer, pipeline->events);
        trk_combine_remarks(pipeline->ctx, buffer);
    }
}

trk_status trk_plan_rejoin(trk_pipeline *pipeline, trk_pass_result result, trk_error *err)
{
    trk_context *ctx = pipeline->ctx;
    uint64_t own = trk_bytes_read() - ctx->pass_first_byte;
    reunion r = { pipeline, &result, own };

    if (ctx->cluster)
        ctx->cluster->in_pass = false;
    TRK_TRY(trk_allreduce_status(ctx, result.status, result.failed_lane, combine_pass, &r, err));
    if (result.final)
        pipeline->bytes += r.bytes - own;
    return TRK_OK;
}
