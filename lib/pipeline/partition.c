/* Which rank of a cluster takes which streams, and what the ranks have to tell each other of any
 * pass.
 *
 * Streams that share a process go together. The partition is made before the first pass, by what
 * that will read, and then stays, since a survey may leave its findings about a location with the
 * rank that made them. */
#include "lib/model/ranks.h"
#include "lib/order/merge.h"
#include "lib/pipeline/placeholder_scan.h"
#include "lib/pipeline/plan.h"

/* Opening and creating a stream's files takes about as long as converting this many bytes. */
#define COST_OF_A_STREAM (16 * TRK_KIB)

/* TRK_NONE for a stream that has nothing of the reader's. The index may be TRK_NONE too. */
static uint32_t rank_of_stream(const trk_input *input, uint32_t index)
{
    trk_lane lane = index == TRK_NONE ? (trk_lane){ 0 } : trk_input_lane(input, index, 0);
    uint32_t rank = TRK_NONE;

    /* A stage may have given the locations other ids. */
    for (uint32_t slot = 0; slot < lane.count && rank == TRK_NONE; slot++)
        rank =
            input->upstream
                ? rank_of_stream(input->upstream, trk_upstream_index(input, lane.locations[slot]))
                : (uint32_t)trk_map_get(&input->ctx->cluster->rank_of,
                                        trk_location_id(input->defs, lane.locations[slot]),
                                        TRK_NONE);
    return rank;
}

bool trk_takes_stream(const trk_input *input, uint32_t index)
{
    const trk_cluster *cluster = input->ctx->cluster;

    if (!cluster || !cluster->partitioned)
        return !cluster || index % cluster->size == cluster->rank;

    uint32_t rank = rank_of_stream(input, index);
    return cluster->rank == (rank == TRK_NONE ? 0 : rank);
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
    load *ranks;       /* a heap, with the lightest first */
    uint32_t *rank_of; /* by group */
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

/* From the largest down, each group goes to the rank that has least. Returns the largest share. */
static uint64_t balance(partition *p, unsigned ranks)
{
    uint64_t most = 0;

    for (unsigned rank = 0; rank < ranks; rank++)
        p->ranks[rank].index = rank;
    qsort(p->groups, p->count, sizeof *p->groups, trk_compare_keys);
    for (uint32_t i = p->count; i-- > 0;) {
        p->rank_of[p->groups[i].index] = (uint32_t)p->ranks->index;
        p->ranks->key += p->groups[i].key;
        most = TRK_MAX(most, p->ranks->key);
        trk_heap_put(p->ranks, ranks, 0, *p->ranks);
    }
    return most;
}

/* Cuts the groups, in their order, into shares of about one size. Returns the largest share. */
static uint64_t cut_in_order(const partition *p, unsigned ranks, uint32_t *rank_of)
{
    uint64_t total = 1, before = 0, share = 0, most = 0;

    for (uint32_t i = 0; i < p->count; i++)
        total += p->groups[i].key;
    for (uint32_t i = 0; i < p->count; before += p->groups[i++].key) {
        rank_of[i] = (uint32_t)((trk_u128)(before + p->groups[i].key / 2) * ranks / total);
        share = p->groups[i].key + (i && rank_of[i] == rank_of[i - 1] ? share : 0);
        most = TRK_MAX(most, share);
    }
    return most;
}

static trk_status assign_groups(const trk_pipeline *pipeline, const trk_input *grouped,
                                trk_arena *arena, trk_error *err)
{
    trk_cluster *cluster = pipeline->ctx->cluster;
    partition p = { .count = grouped->stream_count,
                    .groups = trk_arena_alloc(arena, grouped->stream_count * sizeof(load)),
                    .ranks = trk_arena_alloc(arena, cluster->size * sizeof(load)),
                    .rank_of = trk_arena_alloc(arena, grouped->stream_count * sizeof(uint32_t)) };
    uint32_t *in_order = trk_arena_alloc(arena, p.count * sizeof *in_order), parts = 0;

    if (!p.groups || !p.ranks || !p.rank_of || !in_order)
        return trk_fail_memory(err);
    TRK_TRY(weigh(&p, pipeline, grouped, err));

    /* Most messages go to a neighbour, so it is worth a little imbalance to keep those together. */
    uint64_t most = cut_in_order(&p, cluster->size, in_order);
    if (most - most / 16 <= balance(&p, cluster->size))
        p.rank_of = in_order;
    for (uint32_t i = 0; i < p.count; i++)
        parts += p.groups[i].key > 0;
    if (parts < cluster->size)
        trk_note(pipeline->ctx, "the input has work for only %u of the %u ranks", parts,
                 cluster->size);
    for (uint32_t i = 0; i < trk_defs_count(grouped->defs, TRK_LOCATIONS); i++)
        if (grouped->stream_of[i] != TRK_NONE &&
            !trk_map_put(&cluster->rank_of, trk_location_id(grouped->defs, i),
                         p.rank_of[grouped->stream_of[i]]))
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

trk_status trk_pipeline_owners(const trk_pipeline *pipeline, uint32_t **owners, trk_error *err)
{
    const trk_input *input = pipeline->input;
    const trk_ranks *ranks = input->defs->ranks;

    *owners = NULL;
    if (!pipeline->ctx->cluster)
        return TRK_OK;
    TRK_TRY(trk_plan_split(pipeline, err));
    if (!(*owners = trk_zeroed(trk_defs_count(input->defs, TRK_LOCATIONS), sizeof **owners)))
        return trk_fail_memory(err);
    for (const trk_process *p = ranks->processes; p < ranks->processes + ranks->process_count;
         p++) {
        uint32_t rank = TRK_NONE;
        for (uint32_t i = 0; i < p->count && rank == TRK_NONE; i++)
            rank = rank_of_stream(input, input->stream_of[p->locations[i]]);
        for (uint32_t i = 0; i < p->count && rank != TRK_NONE; i++)
            (*owners)[p->locations[i]] = rank;
    }
    return TRK_OK;
}

static void combine_stage(trk_stage *stage, trk_reduce_buffer *buffer)
{
    trk_combine_number(buffer, TRK_SUM, &stage->events_in);
    trk_combine_number(buffer, TRK_SUM, &stage->events_out);
    trk_combine_results(buffer, stage->ops->results.reductions, trk_stage_results(stage),
                        stage->input_defs);
    if (stage->ops->combine && !stage->ops->only_for_root)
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
    if (outcome.consumer->ops->only_for_root)
        TRK_TRY(
            trk_reduce(pipeline->ctx, outcome.consumer->ops->combine, outcome.consumer->self, err));
    for (trk_input *input = pipeline->input; input; input = input->upstream)
        if (input->after_pass)
            input->after_pass(input);
    if (outcome.final) {
        pipeline->events += outcome.consumer->events_in;
        pipeline->bytes += outcome.bytes - own_bytes;
    }
    return TRK_OK;
}
