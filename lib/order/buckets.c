/* In a writer's chunk, a word before each record has its length and the position of the bucket's
 * next record. A flush makes one block for each bucket, which starts with the place of the block
 * before it, and writes them all at once. */
#include "lib/order/buckets.h"

#include "lib/cluster/all_to_all.h"
#include "lib/order/packed_words.h"

typedef struct trk_bucket_block {
    size_t bucket, first;  /* the position of its first record */
    trk_block_place place; /* within `packed` */
} block;

uint64_t *trk_bucket_add(trk_bucket_writer *w, size_t bucket, size_t words)
{
    if (w->chunk.count + words + 1 > w->chunk_words)
        trk_bucket_writer_flush(w);
    if (!w->last)
        w->last = trk_zeroed(w->buckets->count, sizeof *w->last);
    if (TRK_UNLIKELY(!w->last || !trk_vec_reserve(&w->chunk, words + 1) ||
                     !trk_vec_reserve(&w->blocks, 1))) {
        trk_spill_expect(w->spill, false);
        return NULL;
    }

    size_t position = w->chunk.count + 1;
    if (w->last[bucket])
        w->chunk.items[w->last[bucket] - 1] |= (uint64_t)position << 32;
    else
        w->blocks.items[w->blocks.count++] = (block){ bucket, .first = position };
    w->last[bucket] = (uint32_t)position;
    w->chunk.items[position - 1] = words;
    w->chunk.count = position + words;
    return w->chunk.items + position;
}

static void pack_block(trk_bucket_writer *w, block *b)
{
    trk_packing packing = { 0 };

    b->place.offset = w->packed.len;
    trk_buf_add(&w->packed, &b->place, sizeof b->place);
    for (size_t position = b->first; position; position = w->chunk.items[position - 1] >> 32) {
        size_t words = (uint32_t)w->chunk.items[position - 1];
        char *at = trk_buf_room(&w->packed, trk_packed_size_limit(words));
        if (at)
            trk_buf_commit(&w->packed,
                           trk_pack_words(&packing, at, w->chunk.items + position, words));
    }
    b->place.size = w->packed.len - b->place.offset;
    w->last[b->bucket] = 0;
}

static void write_blocks(trk_bucket_writer *w)
{
    trk_buckets *all = w->buckets;
    trk_block_place whole = { trk_scratch_reserve(&all->store->scratch, w->packed.len),
                              w->packed.len };

    pthread_mutex_lock(&all->lock);
    for (const block *b = w->blocks.items; b < w->blocks.items + w->blocks.count; b++) {
        memcpy(w->packed.data + b->place.offset, &all->newest[b->bucket], sizeof(trk_block_place));
        all->newest[b->bucket] = (trk_block_place){ whole.offset + b->place.offset, b->place.size };
    }
    pthread_mutex_unlock(&all->lock);
    TRK_SPILL_TRY(w->spill,
                  trk_block_store_write(all->store, whole, w->packed.data, &w->spill->error));
}

void trk_bucket_writer_flush(trk_bucket_writer *w)
{
    for (size_t i = 0; i < w->blocks.count; i++)
        pack_block(w, &w->blocks.items[i]);
    if (w->blocks.count && trk_spill_expect(w->spill, !w->packed.failed))
        write_blocks(w);
    w->chunk.count = w->blocks.count = w->packed.len = 0;
}

void trk_bucket_writer_free(trk_bucket_writer *w)
{
    trk_vec_free(&w->chunk);
    trk_vec_free(&w->blocks);
    trk_buf_free(&w->packed);
    free(w->last);
}

static trk_status load_block(trk_buckets *buckets, trk_block_place place, trk_buf *bytes,
                             trk_error *err)
{
    if (!trk_buf_room(bytes, place.size + TRK_PACKING_SLACK))
        return trk_fail_memory(err);
    return trk_block_store_read(buckets->store, place, bytes->data, err);
}

trk_status trk_bucket_read(trk_buckets *buckets, size_t bucket, trk_external_sort *sort,
                           trk_buf *bytes, trk_error *err)
{
    for (trk_block_place place = buckets->newest[bucket]; place.size;) {
        TRK_TRY(load_block(buckets, place, bytes, err));

        trk_cursor c = { .data = (uint8_t *)bytes->data, .pos = sizeof place, .len = place.size };
        trk_packing packing = { 0 };
        while (c.pos < c.len) {
            size_t words = trk_get_num(&c);
            uint64_t *record;
            TRK_TRY(trk_external_sort_add(sort, words, &record, err));
            trk_unpack_words(&packing, &c, record, words);
        }
        memcpy(&place, bytes->data, sizeof place);
    }
    return TRK_OK;
}

/* Blocks travel as they are stored, each filled up to whole words. The place at its start then
 * holds its bucket and its size. */
typedef struct {
    trk_bucket_writer writer;
    trk_bucket_routes routes;
    unsigned rank;
    size_t bucket; /* the next to send */
    trk_buf block;
    trk_u64_vec record;
} exchange;

/* Appends the block at hand to the writer's bytes, and returns its place among those. */
static trk_block_place translate_block(exchange *x, size_t bucket, size_t size, bool leaves)
{
    trk_cursor c = { .data = (uint8_t *)x->block.data,
                     .pos = x->routes.translate ? sizeof(trk_block_place) : size,
                     .len = size };
    trk_buf *out = &x->writer.packed;
    trk_packing from = { 0 }, to = { 0 };
    size_t start = out->len;

    trk_buf_add(out, x->block.data, c.pos);
    while (x->routes.translate && c.pos < c.len && !out->failed) {
        size_t words = trk_get_num(&c);
        char *at = trk_buf_room(out, trk_packed_size_limit(words));
        if ((out->failed = !at || !trk_vec_reserve(&x->record, words)))
            break;
        trk_unpack_words(&from, &c, x->record.items, words);
        x->routes.translate(x->routes.self, bucket, x->record.items, words, leaves);
        trk_buf_commit(out, trk_pack_words(&to, at, x->record.items, words));
    }
    return (trk_block_place){ start, out->len - start };
}

static trk_status send_block(void *self, trk_outbox *outbox, trk_error *err)
{
    exchange *x = self;
    trk_buckets *all = x->writer.buckets;
    trk_buf *packed = &x->writer.packed;
    unsigned rank = x->rank;

    while (x->bucket < all->count &&
           (trk_bucket_is_empty(all, x->bucket) ||
            (rank = x->routes.rank_of(x->routes.self, x->bucket)) == x->rank))
        x->bucket++;
    if (x->bucket == all->count)
        return TRK_END;

    trk_block_place place = all->newest[x->bucket];
    TRK_TRY(load_block(all, place, &x->block, err));
    memcpy(&all->newest[x->bucket], x->block.data, sizeof place);
    packed->len = 0;
    place = (trk_block_place){ x->bucket, translate_block(x, x->bucket, place.size, true).size };
    trk_buf_fixed(packed, 0, (unsigned)(-place.size % sizeof(uint64_t)));
    if (packed->failed)
        return trk_fail_memory(err);
    memcpy(packed->data, &place, sizeof place);
    trk_outbox_add(outbox, rank, packed->data, packed->len);
    return TRK_OK;
}

static trk_status take_blocks(void *self, uint64_t *words, size_t count, trk_error *err)
{
    exchange *x = self;
    trk_bucket_writer *w = &x->writer;

    w->blocks.count = w->packed.len = 0;
    for (size_t at = 0; at < count; at += (words[at + 1] + sizeof *words - 1) / sizeof *words) {
        size_t bucket = words[at], size = words[at + 1];
        if (!trk_buf_room(&x->block, size + TRK_PACKING_SLACK))
            return trk_fail_memory(err);
        memcpy(x->block.data, words + at, size);
        if (!trk_vec_push(&w->blocks,
                          (block){ bucket, 0, translate_block(x, bucket, size, false) }) ||
            w->packed.failed)
            return trk_fail_memory(err);
    }
    if (count)
        write_blocks(w);
    return trk_spill_check(w->spill, err);
}

trk_status trk_buckets_exchange(trk_buckets *buckets, trk_context *ctx, trk_bucket_routes routes,
                                trk_error *err)
{
    trk_spill spill = { 0 };
    exchange x = { { buckets, &spill, .chunk_words = 0 }, routes, .rank = ctx->cluster->rank };
    trk_status st = trk_all_to_all(ctx, &(trk_all_to_all_ops){ send_block, take_blocks }, &x, err);

    trk_bucket_writer_free(&x.writer);
    trk_buf_free(&x.block);
    trk_vec_free(&x.record);
    return st;
}
