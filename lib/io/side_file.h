/* What a survey finds out about each call or event, for a later pass to read back: a row of
 * bytes for each location, in the scratch store. Lanes use their own rows at the same time. */
#ifndef TRK_IO_SIDE_FILE_H
#define TRK_IO_SIDE_FILE_H

#include "lib/io/scratch.h"

typedef struct {
    trk_scratch scratch;
    trk_chain *rows;
    uint32_t block_size;
} trk_side_file;

/* A position in a row, for either writing or reading. A zeroed one is at the start. */
typedef struct {
    uint8_t *block;
    uint64_t offset; /* of the block */
    uint32_t used, size;
} trk_side_cursor;

/* memory is that of the whole run. A zeroed side file is closed. */
trk_status trk_side_file_open(trk_side_file *file, size_t memory, uint32_t rows, trk_error *err);
void trk_side_file_close(trk_side_file *file);

/* These move a cursor to its next block, for trk_side_file_put and trk_side_file_get. */
trk_status trk_side_file_extend(trk_side_file *file, trk_side_cursor *c, uint32_t row,
                                trk_error *err);
trk_status trk_side_file_advance(trk_side_file *file, trk_side_cursor *c, uint32_t row,
                                 trk_error *err);

/* Appends a byte, and stores where it is in *position. */
static inline trk_status trk_side_file_put(trk_side_file *file, trk_side_cursor *c, uint32_t row,
                                           uint8_t byte, uint64_t *position, trk_error *err)
{
    if (TRK_UNLIKELY(c->used == c->size))
        TRK_TRY(trk_side_file_extend(file, c, row, err));
    *position = c->offset + c->used;
    c->block[c->used++] = byte;
    return TRK_OK;
}

/* Changes a byte that this cursor has put. That is cheap for a recent one. */
static inline trk_status trk_side_file_set(trk_side_file *file, trk_side_cursor *c,
                                           uint64_t position, uint8_t byte, trk_error *err)
{
    if (TRK_UNLIKELY(position < c->offset)) {
        uint8_t copy = byte;
        return trk_scratch_write(&file->scratch, position, &copy, 1, err);
    }
    c->block[position - c->offset] = byte;
    return TRK_OK;
}

/* Call this after a row's last byte. */
trk_status trk_side_file_finish(trk_side_file *file, trk_side_cursor *c, trk_error *err);

static inline trk_status trk_side_file_get(trk_side_file *file, trk_side_cursor *c, uint32_t row,
                                           uint8_t *byte, trk_error *err)
{
    if (TRK_UNLIKELY(c->used == c->size))
        TRK_TRY(trk_side_file_advance(file, c, row, err));
    *byte = c->block[c->used++];
    return TRK_OK;
}

void trk_side_cursor_free(trk_side_cursor *c);

#endif
