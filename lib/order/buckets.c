/* In a writer's chunk, a word before each record has its length and the position of the bucket's
 * next record. A flush makes one block for each bucket, which starts with the place of the block
 * before it, and writes them all at once. */
#include "lib/order/buckets.h"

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

trk_status trk_bucket_read(trk_buckets *buckets, size_t bucket, trk_external_sort *sort,
                           trk_buf *bytes, trk_error *err)
{
    for (trk_block_place place = buckets->newest[bucket]; place.size;) {
        if (!trk_buf_room(bytes, place.size + TRK_PACKING_SLACK))
            return trk_fail_memory(err);
        TRK_TRY(trk_block_store_read(buckets->store, place, bytes->data, err));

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
