#include "lib/api/writer.h"

trk_status trk_writer_open(const char *path, const trk_config *config, trk_writer **out,
                           trk_error *err)
{
    trk_writer writer = { 0 };
    trk_status st = trk_driver_new(config, path, true, &writer.driver, err);

    if (st == TRK_OK && (st = trk_draft_new(&writer.driver->ctx, &writer.draft, err)) == TRK_OK)
        trk_pipeline_start(&writer.driver->pipeline, &writer.draft->input, "the trace");
    if (!(*out = st == TRK_OK ? malloc(sizeof writer) : NULL)) {
        trk_driver_delete(writer.driver);
        return st == TRK_OK ? trk_fail_memory(err) : st;
    }
    **out = writer;
    return TRK_OK;
}

void trk_writer_close(trk_writer *writer)
{
    if (!writer || !writer->driver)
        return;
    trk_driver_delete(writer->driver);
    free(writer);
}

trk_record *trk_writer_define(trk_writer *writer, const char *kind, const char *name)
{
    if (!writer)
        return NULL;
    trk_draft_define(writer->draft, kind, name);
    return &writer->draft->record;
}

trk_record *trk_writer_event(trk_writer *writer, const char *kind, uint64_t time, uint64_t location)
{
    if (!writer)
        return NULL;
    trk_draft_event(writer->draft, kind, time, location);
    return &writer->draft->record;
}

trk_status trk_writer_check(trk_writer *writer, trk_error *err)
{
    return writer ? trk_draft_settle(writer->draft, err)
                  : trk_fail(err, TRK_E_USAGE, "the writer is not open");
}

static trk_status write_trace(trk_driver *d, trk_draft *draft, trk_error *err)
{
    TRK_TRY(trk_draft_settle(draft, err));
    TRK_TRY(trk_draft_seal(draft, err));
    return trk_driver_write(d, err);
}

trk_status trk_writer_finish(trk_writer *writer, trk_error *err)
{
    static const trk_error finished = { TRK_E_USAGE, "the trace is finished already" };

    if (!writer)
        return trk_writer_check(writer, err);
    if (!writer->driver)
        return trk_fail(err, TRK_E_USAGE, "the library finishes the writer that a format is given");

    locale_t before = trk_enter_c_locale();
    trk_driver *d = writer->driver;
    trk_status st = trk_driver_conclude(d, write_trace(d, writer->draft, err), err);
    trk_catalog_keep(&writer->draft->catalog, st == TRK_OK ? &finished : err);
    trk_target_close(&d->target);
    d->target = (trk_target){ 0 };
    trk_leave_locale(before);
    return st;
}
