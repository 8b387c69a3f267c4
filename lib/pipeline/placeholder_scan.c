#include "lib/pipeline/placeholder_scan.h"

#include "lib/model/placeholder.h"

/* Damage is left to the real pass, which may not even come to it. */
static void read_streams(trk_placeholder_scan *scan, uint64_t first, uint64_t end)
{
    trk_input *reader = scan->reader;
    trk_batch batch = { .limit = 4096 };
    trk_error ignored;

    for (uint32_t index = (uint32_t)first; index < end; index++) {
        trk_stream *stream;
        if (reader->ops->open(reader, index, TRK_MIB, &stream, &ignored) != TRK_OK)
            continue;
        scan->enlist(stream);
        for (trk_status st; (st = trk_stream_next(stream, &batch, &ignored)) != TRK_END;)
            if (st == TRK_ERROR && !(reader->ctx->salvage && ignored.code == TRK_E_CORRUPT))
                break;
        trk_stream_close(stream);
    }
    trk_batch_free(&batch);
    scan->done = true;
}

static void combine_table(const trk_defs *defs, trk_table table, trk_reduce_buffer *buffer)
{
    uint64_t count = trk_transfer_word(buffer, trk_late_count(defs, table));
    bool packing = buffer->use == TRK_PACKING;
    trk_error ignored;

    for (uint32_t ref = TRK_LATE_FIRST, added; ref < TRK_LATE_FIRST + count; ref++) {
        bool has_id = packing && table != TRK_STRINGS;
        uint64_t id = trk_transfer_word(buffer, has_id ? trk_late_def(defs, table, ref)->id : 0);
        const char *name =
            trk_transfer_text(buffer, packing ? trk_late_name(defs, table, ref) : NULL);
        if (!name)
            return;
        buffer->failed |= trk_late_add(defs, table, id, name, &added, &ignored) != TRK_OK;
    }
}

void trk_combine_placeholders(const trk_defs *defs, trk_reduce_buffer *buffer)
{
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        combine_table(defs, table, buffer);
}

/* The root rank collects those of all ranks in the order of the streams, and the others then take
 * its list in place of their own. */
static void combine_findings(void *self, trk_reduce_buffer *buffer)
{
    trk_defs *defs = self;

    if (buffer->use == TRK_ADOPTING) {
        struct trk_late *fresh = trk_late_new();
        buffer->failed = !fresh;
        if (!fresh)
            return;
        trk_late_free(defs->late);
        defs->late = fresh;
    }
    trk_combine_placeholders(defs, buffer);
}

trk_status trk_placeholder_scan_start(trk_placeholder_scan *scan, trk_input *reader,
                                      void (*enlist)(trk_stream *stream), trk_error *err)
{
    const trk_cluster *cluster = reader->ctx->cluster;
    uint64_t streams = reader->stream_count;

    *scan = (trk_placeholder_scan){ reader, enlist, PTHREAD_MUTEX_INITIALIZER, false };
    reader->placeholder_scan = scan;
    if (!cluster || !cluster->started_over)
        return TRK_OK;
    read_streams(scan, streams * cluster->rank / cluster->size,
                 streams * (cluster->rank + 1) / cluster->size);
    return trk_allreduce(reader->ctx, combine_findings, reader->defs, err);
}

trk_status trk_placeholder_scan_now(trk_placeholder_scan *scan, trk_error *err)
{
    if (scan->reader->ctx->cluster)
        return scan->done ? TRK_OK
                          : trk_fail(err, TRK_E_START_OVER, "an event needs a placeholder");
    pthread_mutex_lock(&scan->lock);
    if (!scan->done)
        read_streams(scan, 0, scan->reader->stream_count);
    pthread_mutex_unlock(&scan->lock);
    return TRK_OK;
}

bool trk_starts_over(trk_context *ctx, const trk_error *err)
{
    if (err->code != TRK_E_START_OVER)
        return false;
    ctx->cluster->failure.code = TRK_E_NONE;
    ctx->cluster->started_over = true;
    trk_context_forget(ctx);
    return true;
}
