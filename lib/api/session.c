#include "lib/api/session.h"

#include "lib/salvage/salvage.h"
#include "lib/stream/limits.h"

extern const trk_filter trk_filter_size;

const char *trk_version(void)
{
    return TRK_VERSION;
}

trk_status trk_session_init(trk_session *s, const trk_config *config, trk_error *err)
{
    *s = (trk_session){ 0 };
    trk_context_init(&s->ctx);
    TRK_TRY(trk_config_copy(&s->config, config, err));
    for (size_t i = 0; i < s->config.settings.count; i++)
        if (!trk_vec_push(&s->ctx.settings, s->config.settings.items[i]))
            return trk_fail_memory(err);
    return trk_set_limits(&s->ctx, err);
}

static trk_status check_path(const char *path, const char *role, trk_error *err)
{
    return path ? TRK_OK : trk_fail(err, TRK_E_USAGE, "the name of the %s is NULL", role);
}

trk_status trk_session_open_input(trk_session *s, const char *path, trk_error *err)
{
    const char *format = trk_settings_get(&s->ctx.settings, "from");

    TRK_TRY(check_path(path, "input", err));
    TRK_TRY(trk_pipeline_open(&s->pipeline, &s->ctx, path, format, err));
    return s->ctx.salvage ? trk_pipeline_salvage(&s->pipeline, err) : TRK_OK;
}

trk_status trk_session_open_output(trk_session *s, const char *path, trk_error *err)
{
    const char *format = trk_settings_get(&s->ctx.settings, "to");

    TRK_TRY(check_path(path, "output", err));
    return trk_target_open(&s->target, &s->ctx, path, format, s->pipeline.path, err);
}

trk_status trk_session_add_filters(trk_session *s, trk_error *err)
{
    trk_filtering filtering = { .pipeline = &s->pipeline,
                                .format = s->target.format,
                                .target = &s->target,
                                .summary = &s->summary };

    if (!s->target.format && trk_settings_get(&s->ctx.settings, "max-size"))
        return trk_fail(err, TRK_E_USAGE, "the option 'max-size' needs an output to measure");
    for (const trk_filter *const *filter = trk_filters; *filter; filter++) {
        /* That filter tries out all that follow it, and a user's stage runs only once. */
        for (size_t i = 0; *filter == &trk_filter_size && i < s->config.stages.count; i++)
            TRK_TRY(trk_add_user_stage(&filtering, &s->config.stages.items[i], err));
        TRK_TRY((*filter)->add(&filtering, err));
    }
    return TRK_OK;
}

trk_status trk_session_report(trk_session *s, trk_status st, trk_error *err)
{
    const trk_config *config = &s->config;

    if (st == TRK_ERROR)
        trk_context_show_paths(&s->ctx, err);
    if (st == TRK_ERROR || !config->note)
        return st;
    for (size_t i = 0; i < s->ctx.remarks.count; i++)
        config->note(config->note_self, s->ctx.remarks.items[i].count,
                     s->ctx.remarks.items[i].text);

    const char *summary = trk_buf_string(&s->summary);
    if (*summary)
        config->note(config->note_self, 0, summary + strspn(summary, "; "));
    return st;
}

void trk_session_free(trk_session *s)
{
    trk_target_close(&s->target);
    trk_pipeline_close(&s->pipeline);
    trk_buf_free(&s->summary);
    trk_context_free(&s->ctx);
    trk_config_clear(&s->config);
}

static trk_status convert(trk_session *s, const char *input, const char *output,
                          const trk_config *config, trk_error *err)
{
    TRK_TRY(trk_session_init(s, config, err));
    TRK_TRY(trk_session_open_input(s, input, err));
    TRK_TRY(trk_session_open_output(s, output, err));
    TRK_TRY(trk_session_add_filters(s, err));
    return trk_target_write(&s->target, &s->pipeline, err);
}

trk_status trk_convert(const char *input, const char *output, const trk_config *config,
                       trk_error *err)
{
    locale_t before = trk_enter_c_locale();
    trk_session session;
    trk_status st =
        trk_session_report(&session, convert(&session, input, output, config, err), err);

    trk_session_free(&session);
    trk_leave_locale(before);
    return st;
}
