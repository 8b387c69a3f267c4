/* What a survey finds out about each of countless things, for a later pass to read back: a row of
 * bytes for each location, in a scratch file. Lanes use their own rows at the same time. */
#ifndef TRK_PIPELINE_TAPE_H
#define TRK_PIPELINE_TAPE_H

#include "lib/io/file.h"
#include "lib/pipeline/context.h"

/* A row is a chain of chunks. Each starts with the offset of the next, or 0 if it is the last. The
 * first chunks of all rows lie at the start of the file. */
typedef struct {
    trk_file file;
    size_t chunk_size;
    _Atomic uint64_t end;
} trk_tape;

/* A place in a row, for either writing or reading. A zeroed one is at the start. */
typedef struct {
    uint8_t *chunk;
    uint64_t offset; /* of the chunk */
    uint32_t used, size;
} trk_tape_head;

/* Call trk_tape_close whatever the result; a zeroed tape is closed. */
trk_status trk_tape_open(trk_tape *tape, const trk_context *ctx, uint32_t rows, trk_error *err);
void trk_tape_close(trk_tape *tape);

trk_status trk_tape_extend(trk_tape *tape, trk_tape_head *head, uint32_t row, trk_error *err);
trk_status trk_tape_advance(trk_tape *tape, trk_tape_head *head, uint32_t row, trk_error *err);

/* Appends a byte, and stores where it is in *position. */
static inline trk_status trk_tape_put(trk_tape *tape, trk_tape_head *head, uint32_t row,
                                      uint8_t byte, uint64_t *position, trk_error *err)
{
    if (TRK_UNLIKELY(head->used == head->size))
        TRK_TRY(trk_tape_extend(tape, head, row, err));
    *position = head->offset + head->used;
    head->chunk[head->used++] = byte;
    return TRK_OK;
}

/* Changes a byte that this head has put. That is cheap for a recent one. */
static inline trk_status trk_tape_set(trk_tape *tape, trk_tape_head *head, uint64_t position,
                                      uint8_t byte, trk_error *err)
{
    if (TRK_UNLIKELY(position < head->offset)) {
        uint8_t copy = byte;
        return trk_file_write(&tape->file, position, &copy, 1, err);
    }
    head->chunk[position - head->offset] = byte;
    return TRK_OK;
}

/* After a row's last byte. */
trk_status trk_tape_finish(trk_tape *tape, trk_tape_head *head, trk_error *err);

static inline trk_status trk_tape_get(trk_tape *tape, trk_tape_head *head, uint32_t row,
                                      uint8_t *byte, trk_error *err)
{
    if (TRK_UNLIKELY(head->used == head->size))
        TRK_TRY(trk_tape_advance(tape, head, row, err));
    *byte = head->chunk[head->used++];
    return TRK_OK;
}

void trk_tape_head_free(trk_tape_head *head);

#endif
