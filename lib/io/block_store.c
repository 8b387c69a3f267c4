#include "lib/io/block_store.h"

#include <stdlib.h>
#include <string.h>

bool trk_block_store_init(trk_block_store *store, size_t memory)
{
    *store = (trk_block_store){ .memory = malloc(memory), .memory_size = memory };
    return store->memory;
}

void trk_block_store_free(trk_block_store *store)
{
    free(store->memory);
    trk_scratch_free(&store->scratch);
}

/* How many of a block's first bytes are in memory. */
static size_t in_memory(const trk_block_store *store, trk_block_place block)
{
    return block.offset < store->memory_size
               ? (size_t)TRK_MIN(block.size, store->memory_size - block.offset)
               : 0;
}

trk_status trk_block_store_write(trk_block_store *store, trk_block_place block, const void *bytes,
                                 trk_error *err)
{
    size_t kept = in_memory(store, block);

    if (kept)
        memcpy(store->memory + block.offset, bytes, kept);
    return kept == block.size
               ? TRK_OK
               : trk_scratch_write(&store->scratch, block.offset + kept, (const char *)bytes + kept,
                                   block.size - kept, err);
}

trk_status trk_block_store_read(trk_block_store *store, trk_block_place block, void *bytes,
                                trk_error *err)
{
    size_t kept = in_memory(store, block);

    if (kept)
        memcpy(bytes, store->memory + block.offset, kept);
    return kept == block.size ? TRK_OK
                              : trk_scratch_read(&store->scratch, block.offset + kept,
                                                 (char *)bytes + kept, block.size - kept, err);
}
