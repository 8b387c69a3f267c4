/* Which rank of a cluster takes which streams, and what the ranks have to tell each other of any
 * pass.
 *
 * Streams that share a process go together. The partition is made before the first pass, by what
 * that will read, and then stays, since a survey may leave its findings about a location with the
 * rank that made them. */
#include "lib/order/merge.h"
#include "lib/pipeline/placeholder_scan.h"
#include "lib/pipeline/plan.h"

/* Opening and creating a stream's files takes about as long as converting this many bytes. */
#define COST_OF_A_STREAM (16 * TRK_KIB)

bool trk_takes_stream(const trk_input *input, uint32_t index)
{
    const trk_cluster *cluster = input->ctx->cluster;

    if (!cluster || !cluster->partitioned)
        return !cluster || index % cluster->size == cluster->rank;

    trk_lane lane = trk_input_lane(input, index, 0);
    if (lane.count == 0)
        return cluster->rank == 0;
    /* A stage may have given the locations other ids. */
    return input->upstream
               ? trk_takes_stream(input->upstream, trk_upstream_index(input, index))
               : trk_map_find(&cluster->own, trk_location_id(input->defs, *lane.locations)) != NULL;
}

trk_status trk_least_of_streams(const trk_input *input, trk_stream_look *look, void *self,
                                uint64_t *least, trk_error *err)
{
    for (uint32_t index = 0; index < input->stream_count; index++)
        if (trk_takes_stream(input, index) && look(self, index, least, err) == TRK_ERROR)
            return trk_allreduce_status(input->ctx, TRK_ERROR, index, NULL, NULL, err);
    return trk_allreduce_number(input->ctx, TRK_MINIMUM, least, err);
}

/* A group of streams, or the share of a rank. Its key is its bytes. */
typedef trk_sort_key load;

typedef struct {
    uint32_t count;
    load *groups;
    load *ranks; /* a heap, with the lightest first */
    bool *own;   /* by group */
} partition;

static void combine_sizes(void *self, trk_reduce_buffer *buffer)
{
    partition *p = self;

    for (uint32_t i = 0; i < p->count; i++)
        trk_combine_number(buffer, TRK_SUM, &p->groups[i].key);
}

/* Each rank asks the file system about some of the streams. */
static trk_status weigh(partition *p, const trk_pipeline *pipeline, const trk_input *grouped,
                        trk_error *err)
{
    const trk_input *reader = grouped->upstream;

    for (uint32_t i = 0; i < p->count; i++)
        p->groups[i].index = i;
    for (uint32_t index = 0; index < reader->stream_count; index++) {
        trk_lane lane = trk_input_lane(reader, index, 0);
        if (lane.count && trk_takes_stream(reader, index) &&
            trk_plan_reads(pipeline, reader, index))
            p->groups[grouped->stream_of[*lane.locations]].key +=
                COST_OF_A_STREAM + (reader->ops->size ? reader->ops->size(reader, index) : 0);
    }
    return trk_allreduce(pipeline->ctx, combine_sizes, p, err);
}

static void sink_first(load *heap, size_t count)
{
    for (size_t at = 0, child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && trk_compare_keys(&heap[child + 1], &heap[child]) < 0;
        if (trk_compare_keys(&heap[at], &heap[child]) < 0)
            break;
        load parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

/* From the largest down, each group goes to the rank that has least. Returns how many are read. */
static uint32_t balance(partition *p, const trk_cluster *cluster)
{
    uint32_t read = 0;

    for (unsigned rank = 0; rank < cluster->size; rank++)
        p->ranks[rank].index = rank;
    qsort(p->groups, p->count, sizeof *p->groups, trk_compare_keys);
    for (uint32_t i = p->count; i-- > 0;) {
        read += p->groups[i].key > 0;
        p->own[p->groups[i].index] = p->ranks->index == cluster->rank;
        p->ranks->key += p->groups[i].key;
        sink_first(p->ranks, cluster->size);
    }
    return read;
}

static trk_status assign_groups(const trk_pipeline *pipeline, const trk_input *grouped,
                                trk_arena *arena, trk_error *err)
{
    trk_cluster *cluster = pipeline->ctx->cluster;
    partition p = { .count = grouped->stream_count,
                    .groups = trk_arena_alloc(arena, grouped->stream_count * sizeof(load)),
                    .ranks = trk_arena_alloc(arena, cluster->size * sizeof(load)),
                    .own = trk_arena_alloc(arena, grouped->stream_count) };

    if (!p.groups || !p.ranks || !p.own)
        return trk_fail_memory(err);
    TRK_TRY(weigh(&p, pipeline, grouped, err));

    uint32_t parts = balance(&p, cluster);
    if (parts < cluster->size)
        trk_note(pipeline->ctx, "the input has work for only %u of the %u ranks", parts,
                 cluster->size);
    for (uint32_t i = 0; i < trk_defs_count(grouped->defs, TRK_LOCATIONS); i++)
        if (grouped->stream_of[i] != TRK_NONE && p.own[grouped->stream_of[i]] &&
            !trk_map_put(&cluster->own, trk_location_id(grouped->defs, i), 0))
            return trk_fail_memory(err);
    cluster->partitioned = true;
    return TRK_OK;
}

static trk_status make_partition(const trk_pipeline *pipeline, trk_error *err)
{
    trk_input *grouped = NULL;
    trk_arena arena = { 0 };
    trk_status st = trk_regroup(trk_plan_reader(pipeline), TRK_BY_PROCESS, &grouped, err);

    if (st == TRK_OK)
        st = assign_groups(pipeline, grouped, &arena, err);
    trk_arena_free(&arena);
    trk_input_close(grouped);
    return st;
}

trk_status trk_plan_split(const trk_pipeline *pipeline, trk_error *err)
{
    trk_cluster *cluster = pipeline->ctx->cluster;

    if (!cluster)
        return TRK_OK;
    /* Between passes every rank finds the same losses, and only those of the root count. */
    if (!trk_is_root_rank(pipeline->ctx))
        trk_context_forget_losses(pipeline->ctx);
    /* Either way there is an allreduce, so no rank starts a long pass after another has failed. */
    return cluster->partitioned ? trk_allreduce(pipeline->ctx, NULL, NULL, err)
                                : make_partition(pipeline, err);
}

static void combine_stage(trk_stage *stage, trk_reduce_buffer *buffer)
{
    trk_combine_number(buffer, TRK_SUM, &stage->events_in);
    trk_combine_number(buffer, TRK_SUM, &stage->events_out);
    trk_combine_results(buffer, stage->ops->results.reductions, trk_stage_results(stage),
                        stage->input_defs);
    if (stage->ops->combine)
        stage->ops->combine(stage->self, buffer);
}

static void combine_pass(void *self, trk_reduce_buffer *buffer)
{
    trk_pass_outcome *pass = self;

    trk_combine_number(buffer, TRK_SUM, &pass->bytes);
    for (trk_input *input = pass->pipeline->input; input; input = input->upstream) {
        /* Placeholders are made in a fixed order, so each rank has the first so many. */
        if (!input->upstream || input->upstream->defs->late != input->defs->late)
            trk_combine_placeholders(input->defs, buffer);
        trk_combine_results(buffer, input->flags, input, input->defs);
        if (pass->final && trk_input_stage(input))
            combine_stage(trk_input_stage(input), buffer);
    }
    combine_stage(pass->consumer, buffer);
    if (pass->final)
        trk_combine_remarks(buffer, pass->pipeline->ctx);
}

trk_status trk_plan_rejoin(trk_pass_outcome outcome, trk_status st, trk_error *err)
{
    trk_pipeline *pipeline = outcome.pipeline;
    uint64_t own_bytes = outcome.bytes = trk_bytes_read() - pipeline->ctx->pass_first_byte;

    TRK_TRY(
        trk_allreduce_status(pipeline->ctx, st, outcome.failed_lane, combine_pass, &outcome, err));
    for (trk_input *input = pipeline->input; input; input = input->upstream)
        if (input->after_pass)
            input->after_pass(input);
    if (outcome.final) {
        pipeline->events += outcome.consumer->events_in;
        pipeline->bytes += outcome.bytes - own_bytes;
    }
    return TRK_OK;
}
