#include "lib/io/scratch.h"

#include <stdlib.h>
#include <string.h>

static void free_file(trk_file *file)
{
    if (file)
        trk_file_close(file);
    free(file);
}

/* If two threads get here together, the file of the first is kept. */
static trk_status make_file(trk_scratch *scratch, trk_error *err)
{
    trk_file *file = calloc(1, sizeof *file), *none = NULL;
    trk_status st = file ? trk_file_scratch(file, err) : trk_fail_memory(err);

    if (st != TRK_OK || !atomic_compare_exchange_strong(&scratch->file, &none, file))
        free_file(file);
    return st;
}

trk_status trk_scratch_write(trk_scratch *scratch, uint64_t offset, const void *bytes, size_t size,
                             trk_error *err)
{
    if (!scratch->file)
        TRK_TRY(make_file(scratch, err));
    return trk_file_write(scratch->file, offset, bytes, size, err);
}

trk_status trk_scratch_read(trk_scratch *scratch, uint64_t offset, void *bytes, size_t size,
                            trk_error *err)
{
    trk_file *file = scratch->file;
    size_t done = 0;

    for (size_t got = 1; file && got && done < size; done += got)
        TRK_TRY(trk_file_read(file, offset + done, (char *)bytes + done, size - done, &got, err));
    if (done < size)
        memset((char *)bytes + done, 0, size - done);
    return TRK_OK;
}

void trk_scratch_free(trk_scratch *scratch)
{
    free_file(atomic_exchange(&scratch->file, NULL));
    scratch->reserved = 0;
}

trk_status trk_chain_extend(trk_scratch *scratch, trk_chain *chain, size_t size, trk_error *err)
{
    uint64_t before = chain->last;

    chain->last = trk_scratch_reserve(scratch, size);
    if (before)
        return trk_scratch_write(scratch, before, &chain->last, sizeof chain->last, err);
    chain->first = chain->last;
    return TRK_OK;
}
