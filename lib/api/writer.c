#include "lib/api/writer.h"

static trk_status open_trace(trk_writer *writer, const char *path, const trk_config *config,
                             trk_error *err)
{
    trk_session *s = writer->session;

    TRK_TRY(trk_session_init(s, config, err));
    TRK_TRY(trk_session_open_output(s, path, err));
    TRK_TRY(trk_draft_new(&s->ctx, &writer->draft, err));
    trk_pipeline_start(&s->pipeline, &writer->draft->input, "the trace");
    return TRK_OK;
}

trk_status trk_writer_open(const char *path, const trk_config *config, trk_writer **out,
                           trk_error *err)
{
    trk_writer *writer = calloc(1, sizeof *writer);

    *out = NULL;
    if (!writer || !(writer->session = malloc(sizeof *writer->session))) {
        free(writer);
        return trk_fail_memory(err);
    }

    locale_t before = trk_enter_c_locale();
    trk_status st = open_trace(writer, path, config, err);
    if (st == TRK_OK) {
        *out = writer;
    } else {
        trk_session_report(writer->session, st, err);
        trk_writer_close(writer);
    }
    trk_leave_locale(before);
    return st;
}

void trk_writer_close(trk_writer *writer)
{
    if (!writer || !writer->session)
        return;
    trk_session_free(writer->session);
    free(writer->session);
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

static trk_status write_trace(trk_session *s, trk_draft *draft, trk_error *err)
{
    TRK_TRY(trk_draft_settle(draft, err));
    TRK_TRY(trk_draft_seal(draft, err));
    TRK_TRY(trk_session_add_filters(s, err));
    return trk_target_write(&s->target, &s->pipeline, err);
}

trk_status trk_writer_finish(trk_writer *writer, trk_error *err)
{
    static const trk_error finished = { TRK_E_USAGE, "the trace is finished already" };

    if (!writer)
        return trk_writer_check(writer, err);
    if (!writer->session)
        return trk_fail(err, TRK_E_USAGE, "the library finishes the writer that a format is given");

    locale_t before = trk_enter_c_locale();
    trk_session *s = writer->session;
    trk_status st = trk_session_report(s, write_trace(s, writer->draft, err), err);
    trk_catalog_keep(&writer->draft->catalog, st == TRK_OK ? &finished : err);
    trk_target_close(&s->target);
    s->target = (trk_target){ 0 };
    trk_leave_locale(before);
    return st;
}
