/* A round has three exchanges. Each rank offers what it has for each other one, hears which offers
 * are accepted, and sends those. The rest waits in its outbox. */
#include "lib/cluster/all_to_all.h"

#define ROUND_SIZE TRK_MIB

typedef struct {
    trk_cluster *cluster;
    trk_outbox outbox;
    bool gave_all;
    trk_buf out, in;
    /* By rank. `numbers` is the layout of one int for each. */
    trk_portions numbers, sending, receiving;
} exchange;

static bool prepare(exchange *x)
{
    size_t ranks = x->cluster->size;
    int *room = trk_zeroed(6 * ranks, sizeof *room);

    x->numbers.sizes = room;
    if (!room || !(x->outbox.to = trk_zeroed(ranks, sizeof *x->outbox.to)))
        return false;
    x->numbers.starts = room + ranks;
    x->sending = (trk_portions){ room + 2 * ranks, room + 3 * ranks };
    x->receiving = (trk_portions){ room + 4 * ranks, room + 5 * ranks };
    for (size_t rank = 0; rank < ranks; rank++) {
        x->numbers.sizes[rank] = sizeof *room;
        x->numbers.starts[rank] = (int)(rank * sizeof *room);
    }
    return true;
}

/* Returns the bytes of the offers that it accepts, and sets the sizes of the others to 0. */
static size_t accept_offers(exchange *x)
{
    size_t total = 0;

    for (unsigned i = 0; i < x->cluster->size; i++) {
        unsigned rank = (x->cluster->rank + i) % x->cluster->size;
        int *size = &x->receiving.sizes[rank];
        if (total >= ROUND_SIZE || !trk_buf_room(&x->in, total + (size_t)*size))
            *size = 0;
        x->receiving.starts[rank] = (int)total;
        total += (size_t)*size;
    }
    return total;
}

/* Returns the number of bytes that have arrived. `out` has room for the whole outbox. */
static size_t swap(exchange *x)
{
    trk_cluster *cluster = x->cluster;

    for (unsigned rank = 0; rank < cluster->size; rank++)
        x->sending.sizes[rank] = (int)x->outbox.to[rank].len;
    cluster->all_to_all(cluster, x->sending.sizes, x->numbers, x->receiving.sizes, x->numbers);

    size_t arriving = accept_offers(x);
    cluster->all_to_all(cluster, x->receiving.sizes, x->numbers, x->sending.sizes, x->numbers);
    for (unsigned rank = 0; rank < cluster->size; rank++) {
        x->sending.starts[rank] = (int)x->out.len;
        if (x->sending.sizes[rank]) {
            trk_buf_add(&x->out, x->outbox.to[rank].data, x->outbox.to[rank].len);
            trk_buf_free(&x->outbox.to[rank]);
        }
    }
    cluster->all_to_all(cluster, x->out.data, x->sending, x->in.data, x->receiving);
    x->outbox.bytes -= x->out.len;
    x->out.len = 0;
    return arriving;
}

/* TRK_END once no rank has records left. */
static trk_status run_round(exchange *x, trk_context *ctx, const trk_all_to_all_ops *ops,
                            void *self, trk_error *err)
{
    while (!x->gave_all && !x->outbox.failed && x->outbox.bytes < ROUND_SIZE) {
        trk_status st = ops->give(self, &x->outbox, err);
        TRK_TRY(st);
        x->gave_all = st == TRK_END;
    }

    uint64_t most = x->outbox.bytes;
    if (x->outbox.failed || !trk_buf_room(&x->out, x->outbox.bytes))
        return trk_fail_memory(err);
    TRK_TRY(trk_allreduce_number(ctx, TRK_MAXIMUM, &most, err));
    if (!most)
        return TRK_END;

    size_t size = swap(x);
    return x->in.failed ? trk_fail_memory(err)
                        : ops->take(self, (void *)x->in.data, size / sizeof(uint64_t), err);
}

trk_status trk_all_to_all(trk_context *ctx, const trk_all_to_all_ops *ops, void *self,
                          trk_error *err)
{
    exchange x = { .cluster = ctx->cluster };
    trk_status st = prepare(&x) ? TRK_OK : trk_fail_memory(err);

    while (st == TRK_OK)
        st = run_round(&x, ctx, ops, self, err);
    for (unsigned rank = 0; x.outbox.to && rank < x.cluster->size; rank++)
        trk_buf_free(&x.outbox.to[rank]);
    free(x.outbox.to);
    free(x.numbers.sizes);
    trk_buf_free(&x.out);
    trk_buf_free(&x.in);
    return st == TRK_END ? TRK_OK : st;
}
