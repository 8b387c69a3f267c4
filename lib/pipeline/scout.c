#include "lib/pipeline/scout.h"

#include "lib/model/placeholder.h"

/* Damage is left to the real pass, which may not even come to it. */
static void read_streams(trk_scout *scout, uint64_t first, uint64_t end)
{
    trk_input *reader = scout->reader;
    trk_batch batch = { .limit = 4096 };
    trk_error ignored;

    for (uint32_t index = (uint32_t)first; index < end; index++) {
        trk_stream *stream;
        if (reader->ops->open(reader, index, TRK_MIB, &stream, &ignored) != TRK_OK)
            continue;
        scout->enlist(stream);
        for (trk_status st; (st = trk_stream_next(stream, &batch, &ignored)) != TRK_END;)
            if (st == TRK_ERROR && !(reader->ctx->salvage && ignored.code == TRK_E_CORRUPT))
                break;
        trk_stream_close(stream);
    }
    trk_batch_free(&batch);
    scout->done = true;
}

static void combine_table(const trk_defs *defs, trk_table table, trk_parcel *parcel)
{
    uint64_t count = trk_pass_word(parcel, trk_late_count(defs, table));
    bool packing = parcel->use == TRK_PACKING;
    trk_error ignored;

    for (uint32_t ref = TRK_LATE_FIRST, added; ref < TRK_LATE_FIRST + count; ref++) {
        bool has_id = packing && table != TRK_STRINGS;
        uint64_t id = trk_pass_word(parcel, has_id ? trk_late_def(defs, table, ref)->id : 0);
        const char *name = trk_pass_text(parcel, packing ? trk_late_name(defs, table, ref) : NULL);
        if (!name)
            return;
        parcel->failed |= trk_late_add(defs, table, id, name, &added, &ignored) != TRK_OK;
    }
}

void trk_combine_placeholders(const trk_defs *defs, trk_parcel *parcel)
{
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        combine_table(defs, table, parcel);
}

/* The leader ends up with those of all ranks in the order of the streams. The others drop theirs.
 */
static void combine_findings(void *self, trk_parcel *parcel)
{
    trk_defs *defs = self;

    if (parcel->use == TRK_ADOPTING) {
        struct trk_late *fresh = trk_late_new();
        parcel->failed = !fresh;
        if (!fresh)
            return;
        trk_late_free(defs->late);
        defs->late = fresh;
    }
    trk_combine_placeholders(defs, parcel);
}

trk_status trk_scout_start(trk_scout *scout, trk_input *reader, void (*enlist)(trk_stream *stream),
                           trk_error *err)
{
    const trk_team *team = reader->ctx->team;
    uint64_t streams = reader->stream_count;

    *scout = (trk_scout){ reader, enlist, PTHREAD_MUTEX_INITIALIZER, false };
    if (!team || !team->started_over)
        return TRK_OK;
    read_streams(scout, streams * team->rank / team->size, streams * (team->rank + 1) / team->size);
    return trk_team_combine(reader->ctx, combine_findings, reader->defs, err);
}

trk_status trk_scout_ahead(trk_scout *scout, trk_error *err)
{
    if (scout->reader->ctx->team)
        return scout->done ? TRK_OK
                           : trk_fail(err, TRK_E_START_OVER, "an event needs a placeholder");
    pthread_mutex_lock(&scout->lock);
    if (!scout->done)
        read_streams(scout, 0, scout->reader->stream_count);
    pthread_mutex_unlock(&scout->lock);
    return TRK_OK;
}

bool trk_starts_over(trk_context *ctx, const trk_error *err)
{
    if (err->code != TRK_E_START_OVER)
        return false;
    ctx->team->failure.code = TRK_E_NONE;
    ctx->team->started_over = true;
    trk_context_forget(ctx);
    return true;
}
