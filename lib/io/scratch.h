/* The store for whatever does not fit into memory: a file in TMPDIR without a name, which no kind
 * of exit can leave behind. Threads may read and write different bytes at the same time. */
#ifndef TRK_IO_SCRATCH_H
#define TRK_IO_SCRATCH_H

#include <stdatomic.h>

#include "lib/io/file.h"

/* A zeroed store is empty. Its file is made at the first write. */
typedef struct {
    trk_file *_Atomic file;
    _Atomic uint64_t reserved;
} trk_scratch;

trk_status trk_scratch_write(trk_scratch *scratch, uint64_t offset, const void *bytes, size_t size,
                             trk_error *err);

/* Bytes that were never written read as zeros. */
trk_status trk_scratch_read(trk_scratch *scratch, uint64_t offset, void *bytes, size_t size,
                            trk_error *err);

/* Leaves the store empty. */
void trk_scratch_free(trk_scratch *scratch);

/* Returns the offset of that many bytes behind all that were reserved before. It is never 0. */
static inline uint64_t trk_scratch_reserve(trk_scratch *scratch, uint64_t size)
{
    return sizeof(uint64_t) + atomic_fetch_add(&scratch->reserved, size);
}

/* Blocks that are read back in order, while those of other chains lie between them. The first word
 * of a block is the offset of the next, or 0, so memory does not grow with the chain. A zeroed
 * chain is empty. */
typedef struct {
    uint64_t first, last;
} trk_chain;

/* Reserves a block of that size, first word included, as the chain's `last`. The caller writes the
 * block, with 0 as its first word, before it extends the chain again. */
trk_status trk_chain_extend(trk_scratch *scratch, trk_chain *chain, size_t size, trk_error *err);

#endif
