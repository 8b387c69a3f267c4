/* A meeting runs up a binomial tree to the leader, and down again. */
#include "lib/cluster/cluster.h"

#include <sys/stat.h>

#define PIECE (64 * TRK_KIB)

/* It has a fixed size, so news of a failure needs no memory. */
typedef struct {
    uint64_t failure; /* lane << 32 | rank, or NO_FAILURE */
    uint64_t size;    /* of the buffer that follows */
    trk_error error;
} header;

#define NO_FAILURE UINT64_MAX

typedef struct {
    trk_cluster *cluster;
    trk_combiner *combine;
    void *self;
    header news;
    trk_reduce_buffer buffer;
} meeting;

static void send_to(meeting *m, unsigned rank)
{
    const trk_buf *bytes = &m->buffer.bytes;

    m->news.size = m->news.failure == NO_FAILURE ? bytes->len : 0;
    m->cluster->send(m->cluster, rank, &m->news, sizeof m->news);
    for (size_t at = 0; at < m->news.size; at += PIECE)
        m->cluster->send(m->cluster, rank, bytes->data + at, TRK_MIN(m->news.size - at, PIECE));
}

static void receive_from(meeting *m, unsigned rank)
{
    char piece[PIECE];
    header news;

    m->cluster->receive(m->cluster, rank, &news, sizeof news);
    if (news.failure < m->news.failure)
        m->news = news;
    m->buffer.bytes.len = 0;
    for (size_t left = news.size, size; left; left -= size) {
        size = TRK_MIN(left, PIECE);
        m->cluster->receive(m->cluster, rank, piece, size);
        trk_buf_add(&m->buffer.bytes, piece, size);
    }
}

/* What the system refuses may have to do with the machine that a rank runs on. */
static void announce(meeting *m, uint32_t lane, const trk_error *err)
{
    m->news.failure = (uint64_t)lane << 32 | m->cluster->rank;
    m->news.error = *err;
    if (m->cluster->rank && (err->code == TRK_E_SYSTEM || err->code == TRK_E_MEMORY))
        trk_error_append(&m->news.error, " (on rank %u)", m->cluster->rank);
}

static trk_status use_parcel(meeting *m, unsigned use, trk_error *err)
{
    trk_reduce_buffer *buffer = &m->buffer;

    buffer->use = use;
    buffer->taken = 0;
    if (use == TRK_PACKING)
        buffer->bytes.len = 0;
    if (m->combine && !buffer->bytes.failed)
        m->combine(m->self, buffer);
    if (buffer->failed || buffer->bytes.failed)
        return trk_fail_memory(err);
    if (use != TRK_PACKING && (buffer->exhausted || buffer->taken != buffer->bytes.len))
        return trk_fail(err, TRK_E_USAGE,
                        "the ranks disagree; all need the same program, options and input");
    return TRK_OK;
}

static void contribute(meeting *m, unsigned use)
{
    trk_error err;

    if (m->news.failure == NO_FAILURE && use_parcel(m, use, &err) != TRK_OK)
        announce(m, TRK_NONE, &err);
}

/* The children of a rank differ from it in one bit below its lowest. */
static void go_up_and_down(meeting *m)
{
    unsigned rank = m->cluster->rank, size = m->cluster->size, bit = 1;

    for (; bit < size && !(rank & bit); bit *= 2) {
        if (rank + bit < size) {
            receive_from(m, rank + bit);
            contribute(m, TRK_ADDING);
        }
    }
    contribute(m, TRK_PACKING);
    if (rank) {
        send_to(m, rank - bit);
        receive_from(m, rank - bit);
    }
    while (bit /= 2)
        if (rank + bit < size)
            send_to(m, rank + bit);
}

trk_status trk_allreduce_status(trk_context *ctx, trk_status st, uint32_t lane,
                                trk_combiner *combine, void *self, trk_error *err)
{
    trk_cluster *cluster = ctx->cluster;

    if (!cluster)
        return st;
    if (cluster->failure.code == TRK_E_NONE) {
        meeting m = { cluster, combine, self, .news.failure = NO_FAILURE };
        if (st == TRK_ERROR)
            announce(&m, lane, err);
        go_up_and_down(&m);
        cluster->failure = m.news.error;
        if (m.news.failure == NO_FAILURE && cluster->rank)
            st = use_parcel(&m, TRK_ADOPTING, err);
        trk_buf_free(&m.buffer.bytes);
        if (m.news.failure == NO_FAILURE)
            return st;
    }
    *err = cluster->failure;
    return TRK_ERROR;
}

trk_status trk_allreduce(trk_context *ctx, trk_combiner *combine, void *self, trk_error *err)
{
    return trk_allreduce_status(ctx, TRK_OK, TRK_NONE, combine, self, err);
}

static void combine_one_sum(void *value, trk_reduce_buffer *buffer)
{
    trk_combine_sums(buffer, value, 1);
}

trk_status trk_allreduce_sum(trk_context *ctx, uint64_t *value, trk_error *err)
{
    return trk_allreduce(ctx, combine_one_sum, value, err);
}

trk_status trk_cluster_check_file(const trk_context *ctx, const char *path, trk_error *err)
{
    bool standard = strcmp(path, "-") == 0;
    struct stat info;

    if (ctx->cluster &&
        (standard || (stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode))))
        return trk_fail(err, TRK_E_USAGE, "%s: several ranks cannot read a pipe; name a file",
                        standard ? "standard input" : path);
    return TRK_OK;
}
