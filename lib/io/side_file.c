#include "lib/io/side_file.h"

#include <string.h>

enum { LINK_SIZE = sizeof(uint64_t) };

trk_status trk_side_file_open(trk_side_file *tape, const trk_context *ctx, uint32_t rows,
                              trk_error *err)
{
    /* A pass may have a chunk of every row in memory. */
    size_t share = ctx->memory / 64 / TRK_MAX(rows, 1);

    tape->chunk_size = TRK_CLAMP(share, 64, 16 * TRK_KIB);
    tape->end = (uint64_t)rows * tape->chunk_size;
    return trk_file_scratch(&tape->file, err);
}

void trk_side_file_close(trk_side_file *tape)
{
    trk_file_close(&tape->file);
}

static trk_status start(const trk_side_file *tape, trk_side_cursor *head, uint32_t row,
                        trk_error *err)
{
    head->chunk = calloc(1, tape->chunk_size);
    if (!head->chunk)
        return trk_fail_memory(err);
    head->offset = (uint64_t)row * tape->chunk_size;
    head->size = (uint32_t)tape->chunk_size;
    head->used = LINK_SIZE;
    return TRK_OK;
}

static trk_status store(trk_side_file *tape, trk_side_cursor *head, uint64_t next, trk_error *err)
{
    memcpy(head->chunk, &next, LINK_SIZE);
    TRK_TRY(trk_file_write(&tape->file, head->offset, head->chunk, head->size, err));
    head->offset = next;
    head->used = LINK_SIZE;
    return TRK_OK;
}

trk_status trk_side_file_extend(trk_side_file *tape, trk_side_cursor *head, uint32_t row,
                                trk_error *err)
{
    return head->chunk ? store(tape, head, atomic_fetch_add(&tape->end, tape->chunk_size), err)
                       : start(tape, head, row, err);
}

trk_status trk_side_file_finish(trk_side_file *tape, trk_side_cursor *head, trk_error *err)
{
    return head->chunk ? store(tape, head, 0, err) : TRK_OK;
}

trk_status trk_side_file_advance(trk_side_file *tape, trk_side_cursor *head, uint32_t row,
                                 trk_error *err)
{
    if (head->chunk) {
        memcpy(&head->offset, head->chunk, LINK_SIZE);
        if (head->offset == 0)
            return trk_fail(err, TRK_E_CORRUPT, "the input has grown since its first reading");
        head->used = LINK_SIZE;
    } else {
        TRK_TRY(start(tape, head, row, err));
    }
    return trk_file_read_all(&tape->file, head->offset, head->chunk, head->size, err);
}

void trk_side_cursor_free(trk_side_cursor *head)
{
    free(head->chunk);
    *head = (trk_side_cursor){ 0 };
}
