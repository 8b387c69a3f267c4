/* What a survey finds out about each of countless things, for a later pass to read back: a row of
 * bytes for each location, in a scratch file. Lanes use their own rows at the same time. */
#ifndef TRK_IO_SIDE_FILE_H
#define TRK_IO_SIDE_FILE_H

#include "lib/io/file.h"
#include "lib/stream/context.h"

/* A row is a chain of chunks. Each starts with the offset of the next, or 0 if it is the last. The
 * first chunks of all rows lie at the start of the file. */
typedef struct {
    trk_file file;
    size_t chunk_size;
    _Atomic uint64_t end;
} trk_side_file;

/* A place in a row, for either writing or reading. A zeroed one is at the start. */
typedef struct {
    uint8_t *chunk;
    uint64_t offset; /* of the chunk */
    uint32_t used, size;
} trk_side_cursor;

/* Call trk_side_file_close whatever the result; a zeroed tape is closed. */
trk_status trk_side_file_open(trk_side_file *tape, const trk_context *ctx, uint32_t rows,
                              trk_error *err);
void trk_side_file_close(trk_side_file *tape);

trk_status trk_side_file_extend(trk_side_file *tape, trk_side_cursor *head, uint32_t row,
                                trk_error *err);
trk_status trk_side_file_advance(trk_side_file *tape, trk_side_cursor *head, uint32_t row,
                                 trk_error *err);

/* Appends a byte, and stores where it is in *position. */
static inline trk_status trk_side_file_put(trk_side_file *tape, trk_side_cursor *head, uint32_t row,
                                           uint8_t byte, uint64_t *position, trk_error *err)
{
    if (TRK_UNLIKELY(head->used == head->size))
        TRK_TRY(trk_side_file_extend(tape, head, row, err));
    *position = head->offset + head->used;
    head->chunk[head->used++] = byte;
    return TRK_OK;
}

/* Changes a byte that this head has put. That is cheap for a recent one. */
static inline trk_status trk_side_file_set(trk_side_file *tape, trk_side_cursor *head,
                                           uint64_t position, uint8_t byte, trk_error *err)
{
    if (TRK_UNLIKELY(position < head->offset)) {
        uint8_t copy = byte;
        return trk_file_write(&tape->file, position, &copy, 1, err);
    }
    head->chunk[position - head->offset] = byte;
    return TRK_OK;
}

/* After a row's last byte. */
trk_status trk_side_file_finish(trk_side_file *tape, trk_side_cursor *head, trk_error *err);

static inline trk_status trk_side_file_get(trk_side_file *tape, trk_side_cursor *head, uint32_t row,
                                           uint8_t *byte, trk_error *err)
{
    if (TRK_UNLIKELY(head->used == head->size))
        TRK_TRY(trk_side_file_advance(tape, head, row, err));
    *byte = head->chunk[head->used++];
    return TRK_OK;
}

void trk_side_cursor_free(trk_side_cursor *head);

#endif
