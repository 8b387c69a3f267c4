/* An allreduce runs up a binomial tree to the root rank, and down again. */
#include "lib/cluster/cluster.h"

#define PIECE (64 * TRK_KIB)

/* Precedes each buffer. Its size is fixed, so a rank can report a failure without allocating. */
typedef struct {
    uint64_t failure; /* lane << 32 | rank, or NO_FAILURE */
    trk_error error;
} header;

#define NO_FAILURE UINT64_MAX

typedef struct {
    trk_cluster *cluster;
    trk_combiner *combine;
    void *self;
    enum { BOTH_WAYS, UP, DOWN } way; /* of the results; news of a failure always goes both */
    header news;
    trk_reduce_buffer buffer;
} allreduce;

static void send_buffer(trk_cluster *cluster, unsigned to, const trk_buf *bytes)
{
    cluster->send(cluster, to, &bytes->len, sizeof bytes->len);
    for (size_t at = 0; at < bytes->len; at += PIECE)
        cluster->send(cluster, to, bytes->data + at, TRK_MIN(bytes->len - at, PIECE));
}

/* Takes all of the bytes even if memory runs out. */
static void receive_buffer(trk_cluster *cluster, unsigned from, trk_buf *bytes)
{
    char piece[PIECE];
    size_t len;

    cluster->receive(cluster, from, &len, sizeof len);
    bytes->len = 0;
    for (size_t at = 0; at < len; at += PIECE) {
        cluster->receive(cluster, from, piece, TRK_MIN(len - at, PIECE));
        trk_buf_add(bytes, piece, TRK_MIN(len - at, PIECE));
    }
}

static void send_to(allreduce *a, unsigned rank)
{
    a->cluster->send(a->cluster, rank, &a->news, sizeof a->news);
    send_buffer(a->cluster, rank, &a->buffer.bytes);
}

static void receive_from(allreduce *a, unsigned rank)
{
    header news;

    a->cluster->receive(a->cluster, rank, &news, sizeof news);
    if (news.failure < a->news.failure)
        a->news = news;
    receive_buffer(a->cluster, rank, &a->buffer.bytes);
}

/* An error of the system may be peculiar to one machine, so its message names the rank. */
static void announce(allreduce *a, uint32_t lane, const trk_error *err)
{
    a->news.failure = (uint64_t)lane << 32 | a->cluster->rank;
    a->news.error = *err;
    if (a->cluster->rank && (err->code == TRK_E_SYSTEM || err->code == TRK_E_MEMORY))
        trk_error_append(&a->news.error, " (on rank %u)", a->cluster->rank);
}

static trk_status use_buffer(allreduce *a, unsigned use, trk_error *err)
{
    trk_reduce_buffer *buffer = &a->buffer;

    buffer->use = use;
    buffer->taken = 0;
    if (use == TRK_PACKING)
        buffer->bytes.len = 0;
    if (a->combine && !buffer->bytes.failed)
        a->combine(a->self, buffer);
    if (buffer->failed || buffer->bytes.failed)
        return trk_fail_memory(err);
    if (use != TRK_PACKING && (buffer->exhausted || buffer->taken != buffer->bytes.len))
        return trk_fail(err, TRK_E_USAGE,
                        "the ranks disagree; all need the same program, options and input");
    return TRK_OK;
}

static void contribute(allreduce *a, unsigned use)
{
    trk_error err;

    if (a->news.failure == NO_FAILURE && use_buffer(a, use, &err) != TRK_OK)
        announce(a, TRK_NONE, &err);
}

/* The children of a rank differ from it in one bit below its lowest. */
static void go_up_and_down(allreduce *a)
{
    unsigned rank = a->cluster->rank, size = a->cluster->size, bit = 1;

    for (; bit < size && !(rank & bit); bit *= 2) {
        if (rank + bit < size) {
            receive_from(a, rank + bit);
            if (a->way != DOWN)
                contribute(a, TRK_ADDING);
        }
    }
    if (a->way != (rank ? DOWN : UP))
        contribute(a, TRK_PACKING);
    else
        a->buffer.bytes.len = 0;
    if (rank) {
        send_to(a, rank - bit);
        receive_from(a, rank - bit);
    }
    while (bit /= 2)
        if (rank + bit < size)
            send_to(a, rank + bit);
}

static trk_status reduce(allreduce a, trk_status st, uint32_t lane, trk_error *err)
{
    trk_cluster *cluster = a.cluster;

    if (!cluster)
        return st;
    if (cluster->failure.code == TRK_E_NONE) {
        if (st == TRK_ERROR)
            announce(&a, lane, err);
        go_up_and_down(&a);
        cluster->failure = a.news.error;
        if (a.news.failure == NO_FAILURE && cluster->rank && a.way != UP)
            st = use_buffer(&a, TRK_ADOPTING, err);
        trk_buf_free(&a.buffer.bytes);
        if (a.news.failure == NO_FAILURE)
            return st;
    }
    *err = cluster->failure;
    return TRK_ERROR;
}

trk_status trk_allreduce_status(trk_context *ctx, trk_status st, uint32_t lane,
                                trk_combiner *combine, void *self, trk_error *err)
{
    return reduce((allreduce){ ctx->cluster, combine, self, .news.failure = NO_FAILURE }, st, lane,
                  err);
}

trk_status trk_reduce(trk_context *ctx, trk_combiner *combine, void *self, trk_error *err)
{
    return reduce((allreduce){ ctx->cluster, combine, self, UP, .news.failure = NO_FAILURE },
                  TRK_OK, TRK_NONE, err);
}

trk_status trk_broadcast(trk_context *ctx, trk_combiner *transfer, void *self, trk_error *err)
{
    return reduce((allreduce){ ctx->cluster, transfer, self, DOWN, .news.failure = NO_FAILURE },
                  TRK_OK, TRK_NONE, err);
}

trk_status trk_allreduce(trk_context *ctx, trk_combiner *combine, void *self, trk_error *err)
{
    return trk_allreduce_status(ctx, TRK_OK, TRK_NONE, combine, self, err);
}

trk_status trk_relay(trk_context *ctx, trk_status (*work)(void *self, trk_error *err),
                     trk_combiner *transfer, void *self, trk_error *err)
{
    allreduce a = { ctx->cluster, transfer, self, .news.failure = NO_FAILURE };

    if (!a.cluster)
        return work(self, err);
    TRK_TRY(trk_allreduce(ctx, NULL, NULL, err));
    if (a.cluster->rank) {
        receive_from(&a, a.cluster->rank - 1);
        contribute(&a, TRK_ADOPTING);
    }
    if (a.news.failure == NO_FAILURE && work(self, err) == TRK_ERROR)
        announce(&a, TRK_NONE, err);
    if (a.cluster->rank + 1 < a.cluster->size) {
        contribute(&a, TRK_PACKING);
        send_to(&a, a.cluster->rank + 1);
    }
    trk_buf_free(&a.buffer.bytes);
    return reduce((allreduce){ a.cluster, .news = a.news }, TRK_OK, TRK_NONE, err);
}

typedef struct {
    trk_reduction list[2];
    void *values;
} plain_values;

static void combine_values(void *self, trk_reduce_buffer *buffer)
{
    trk_combine_results(buffer, ((plain_values *)self)->list, ((plain_values *)self)->values, NULL);
}

trk_status trk_allreduce_values(trk_context *ctx, trk_reducer how, void *values, size_t size,
                                trk_error *err)
{
    plain_values own = { { { how, 0, size, TRK_NO_TABLE } }, values };

    return trk_allreduce(ctx, combine_values, &own, err);
}

trk_status trk_allreduce_number(trk_context *ctx, trk_reducer how, uint64_t *value, trk_error *err)
{
    return trk_allreduce_values(ctx, how, value, sizeof *value, err);
}
