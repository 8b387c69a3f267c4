#include "lib/io/side_file.h"

#include <string.h>

#include "lib/base/vec.h"

trk_status trk_side_file_open(trk_side_file *file, size_t memory, uint32_t rows, trk_error *err)
{
    /* A pass may have a block of every row in memory. */
    size_t share = memory / 64 / TRK_MAX(rows, 1);

    file->block_size = (uint32_t)TRK_CLAMP(share, 64, 16 * TRK_KIB);
    file->rows = trk_zeroed(rows, sizeof *file->rows);
    return file->rows ? TRK_OK : trk_fail_memory(err);
}

void trk_side_file_close(trk_side_file *file)
{
    trk_scratch_free(&file->scratch);
    free(file->rows);
    file->rows = NULL;
}

static trk_status enter_block(const trk_side_file *file, trk_side_cursor *c, uint64_t offset,
                              trk_error *err)
{
    uint8_t *block = c->block ? c->block : calloc(1, file->block_size);

    if (!block)
        return trk_fail_memory(err);
    *c = (trk_side_cursor){ block, offset, sizeof offset, file->block_size };
    return TRK_OK;
}

trk_status trk_side_file_finish(trk_side_file *file, trk_side_cursor *c, trk_error *err)
{
    return c->block ? trk_scratch_write(&file->scratch, c->offset, c->block, c->used, err) : TRK_OK;
}

trk_status trk_side_file_extend(trk_side_file *file, trk_side_cursor *c, uint32_t row,
                                trk_error *err)
{
    TRK_TRY(trk_side_file_finish(file, c, err));
    TRK_TRY(trk_chain_extend(&file->scratch, &file->rows[row], file->block_size, err));
    return enter_block(file, c, file->rows[row].last, err);
}

trk_status trk_side_file_advance(trk_side_file *file, trk_side_cursor *c, uint32_t row,
                                 trk_error *err)
{
    uint64_t next = file->rows[row].first;

    if (c->block)
        memcpy(&next, c->block, sizeof next);
    if (next == 0)
        return trk_fail(err, TRK_E_CORRUPT, "the input has grown since its first reading");
    TRK_TRY(enter_block(file, c, next, err));
    return trk_scratch_read(&file->scratch, next, c->block, c->size, err);
}

void trk_side_cursor_free(trk_side_cursor *c)
{
    free(c->block);
    *c = (trk_side_cursor){ 0 };
}
