/* Blocks of bytes that are written once and read later, by any threads. The first ones stay in
 * memory, so that a small job needs no file, and the rest go to the scratch store. */
#ifndef TRK_IO_BLOCK_STORE_H
#define TRK_IO_BLOCK_STORE_H

#include "lib/io/scratch.h"

typedef struct {
    trk_scratch scratch; /* reserve room for a block there */
    char *memory;
    size_t memory_size;
} trk_block_store;

/* Where a block is. A size of 0 stands for none. */
typedef struct {
    uint64_t offset, size;
} trk_block_place;

/* False if memory runs out. Call trk_block_store_free whatever the result. */
bool trk_block_store_init(trk_block_store *store, size_t memory);
void trk_block_store_free(trk_block_store *store);

trk_status trk_block_store_write(trk_block_store *store, trk_block_place block, const void *bytes,
                                 trk_error *err);
trk_status trk_block_store_read(trk_block_store *store, trk_block_place block, void *bytes,
                                trk_error *err);

#endif
