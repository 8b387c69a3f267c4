#include "lib/api/driver.h"

#include "lib/index/index.h"
#include "lib/pipeline/placeholder_scan.h"
#include "lib/salvage/salvage.h"
#include "lib/split/label.h"

const char *trk_version(void)
{
    return TRK_VERSION;
}

trk_status trk_driver_init(trk_driver *d, const trk_config *config, trk_error *err)
{
    *d = (trk_driver){ 0 };
    trk_context_init(&d->ctx);
    TRK_TRY(trk_config_copy(&d->config, config, err));
    d->ctx.settings = d->config.settings;
    d->config.settings = (trk_settings){ 0 };
    return trk_driver_apply_settings(d, err);
}

trk_status trk_driver_apply_settings(trk_driver *d, trk_error *err)
{
    trk_context *ctx = &d->ctx;

    TRK_TRY(trk_settings_parse(&ctx->settings, err));

    uint64_t threads = trk_settings_number(&ctx->settings, "jobs", ctx->threads);
    ctx->threads = (unsigned)TRK_MIN(threads, TRK_MAX_THREADS);
    ctx->memory = (size_t)trk_settings_number(&ctx->settings, "memory", ctx->memory);
    ctx->strict = trk_settings_get(&ctx->settings, "strict");
    ctx->salvage = trk_settings_get(&ctx->settings, "salvage");
    return TRK_OK;
}

static void close_traces(trk_driver *d)
{
    trk_target_close(&d->target);
    trk_pipeline_close(&d->pipeline);
    trk_buf_free(&d->summary);
    d->pipeline = (trk_pipeline){ 0 };
}

void trk_driver_free(trk_driver *d)
{
    trk_sink_close(&d->report);
    close_traces(d);
    trk_context_free(&d->ctx);
    trk_config_clear(&d->config);
}

static trk_status open_reader(trk_driver *d, trk_pipeline *pipeline, const char *path,
                              trk_error *err)
{
    trk_context *ctx = &d->ctx;

    if (!path)
        return trk_fail(err, TRK_E_USAGE, "the name of the input is NULL");
    /* While a trace opens, its reader says what can be salvaged. Later, everything can. */
    ctx->salvage_helps = false;
    TRK_TRY(trk_pipeline_open_reader(pipeline, ctx, path, trk_settings_get(&ctx->settings, "from"),
                                     err));
    ctx->salvage_helps = true;
    if (!ctx->salvage)
        return TRK_OK;
    TRK_TRY(trk_pipeline_complete(pipeline, err));
    return trk_pipeline_salvage(pipeline, err);
}

trk_status trk_driver_open_input(trk_driver *d, trk_pipeline *pipeline, const char *path,
                                 trk_error *err)
{
    TRK_TRY(open_reader(d, pipeline, path, err));
    return trk_pipeline_complete(pipeline, err);
}

trk_status trk_driver_open_for_index(trk_driver *d, const char *path, trk_error *err)
{
    return open_reader(d, &d->pipeline, path, err);
}

static bool has_filter(const trk_settings *settings)
{
    for (size_t i = 0; i < TRK_FILTER_COUNT; i++)
        for (const trk_option *option = trk_filters[i]->options; option->name; option++)
            if (strcmp(option->name, "index") != 0 && trk_settings_get(settings, option->name))
                return true;
    return false;
}

/* A window completes the events itself, for its part only. That will not do with --raw, where a
 * receive stays although its send lies outside the window. */
trk_status trk_driver_open_to_filter(trk_driver *d, trk_pipeline *pipeline, const char *path,
                                     bool summarises, trk_error *err)
{
    const trk_settings *settings = &d->ctx.settings;
    bool has_window = trk_settings_get(settings, "time") || trk_settings_get(settings, "during");

    summarises &= !has_filter(settings);
    TRK_TRY(open_reader(d, pipeline, path, err));
    if (has_window || summarises)
        TRK_TRY(trk_index_use(pipeline, err));
    if (has_window ? !trk_settings_get(settings, "raw") : summarises && pipeline->input->index)
        return TRK_OK;
    return trk_pipeline_complete(pipeline, err);
}

trk_status trk_driver_index(trk_driver *d, trk_error *err)
{
    trk_target target = { 0 };
    const char *folder;

    TRK_TRY(trk_pipeline_complete(&d->pipeline, err));
    TRK_TRY(trk_context_add_folder(&d->ctx, trk_scratch_folder(), &folder, err));

    trk_path path = trk_join_path(folder, "index.trk");
    trk_status st = trk_target_open(&target, &d->ctx, path.text, NULL, err);
    if (st == TRK_OK)
        st = trk_target_write(&target, &d->pipeline, err);
    trk_target_close(&target);
    TRK_TRY(st);

    /* Messages go on naming the trace, and not its copy. */
    char *name = strdup(d->pipeline.name);
    if (!name)
        return trk_fail_memory(err);
    trk_pipeline_close(&d->pipeline);
    st = trk_pipeline_open(&d->pipeline, &d->ctx, path.text, NULL, err);
    free(d->pipeline.path);
    d->pipeline.name = d->pipeline.path = name;
    return st;
}

static trk_status open_target(trk_driver *d, const char *path, trk_error *err)
{
    const char *format = trk_settings_get(&d->ctx.settings, "to");

    if (!path)
        return trk_fail(err, TRK_E_USAGE, "the name of the output is NULL");
    return trk_target_open(&d->target, &d->ctx, path, format, err);
}

static trk_status add_filters(trk_driver *d, trk_error *err)
{
    trk_filtering filtering = { .pipeline = &d->pipeline,
                                .format = d->target.format,
                                .target = &d->target,
                                .summary = &d->summary };

    if (!d->target.format && trk_settings_get(&d->ctx.settings, "max-size"))
        return trk_fail(err, TRK_E_USAGE, "the option 'max-size' needs an output to measure");
    d->pipeline.bytes = trk_bytes_read(); /* the definitions */
    /* The size filter runs all later stages several times, so a user's stage has to precede it. */
    TRK_TRY(trk_add_filters(&filtering, 0, TRK_SIZE_FILTER, err));
    for (size_t i = 0; i < d->config.stages.count; i++)
        TRK_TRY(trk_add_user_stage(&filtering, &d->config.stages.items[i], err));
    return trk_add_filters(&filtering, TRK_SIZE_FILTER, TRK_FILTER_COUNT, err);
}

trk_status trk_driver_select(trk_driver *d, trk_pipeline *pipeline, trk_error *err)
{
    trk_filtering filtering = { .pipeline = pipeline,
                                .target = &d->target,
                                .summary = &d->summary };

    return trk_add_filters(&filtering, 0, TRK_SELECTING_FILTERS, err);
}

trk_status trk_driver_write(trk_driver *d, trk_error *err)
{
    TRK_TRY(add_filters(d, err));
    return trk_target_write(&d->target, &d->pipeline, err);
}

trk_status trk_driver_convert(trk_driver *d, const char *input, const char *output, trk_error *err)
{
    TRK_TRY(trk_driver_open_to_filter(d, &d->pipeline, input, false, err));
    TRK_TRY(open_target(d, output, err));
    return trk_driver_write(d, err);
}

bool trk_driver_starts_over(trk_driver *d, trk_error *err)
{
    /* The root rank must not discard the output while other ranks still write to it. */
    trk_allreduce_status(&d->ctx, TRK_ERROR, TRK_NONE, NULL, NULL, err);
    if (!trk_starts_over(&d->ctx, err))
        return false;
    close_traces(d);
    return true;
}

static trk_status merge(trk_driver *d, trk_pipeline *parts, char *const *inputs, size_t count,
                        trk_alignment alignment, const char *output, trk_error *err)
{
    for (size_t i = 0; i < count; i++) {
        TRK_TRY(trk_driver_open_input(d, &parts[i], inputs[i], err));
        if (i == 0)
            TRK_TRY(open_target(d, output, err));
        if (i && trk_is_piece(parts[i - 1].input->defs) && trk_is_piece(parts[i].input->defs))
            trk_note(&d->ctx, "these are pieces from tsplit; --join puts them together again");
    }
    TRK_TRY(trk_join_open(parts, count, alignment, &d->pipeline, err));
    /* One input whose ids need not stay is enough to renumber the whole. */
    for (size_t i = 0; i < count; i++)
        if (!d->pipeline.format || d->pipeline.format->keeps_ids)
            d->pipeline.format = parts[i].format;
    return trk_driver_write(d, err);
}

trk_status trk_driver_merge(trk_driver *d, char *const *inputs, size_t count,
                            trk_alignment alignment, const char *output, trk_error *err)
{
    trk_pipeline *parts = trk_zeroed(count, sizeof *parts);

    if (!parts)
        return trk_fail_memory(err);

    trk_status st = merge(d, parts, inputs, count, alignment, output, err);
    close_traces(d);
    for (size_t i = 0; i < count; i++)
        trk_pipeline_close(&parts[i]);
    free(parts);
    return st;
}

uint64_t trk_driver_events_read(const trk_driver *d)
{
    uint64_t events = d->pipeline.events;

    for (const trk_input *input = d->pipeline.input; input; input = input->upstream)
        if (trk_input_stage(input))
            events = trk_input_stage(input)->events_in;
    return events;
}

trk_status trk_driver_open_report(trk_driver *d, const char *path, trk_error *err)
{
    return trk_target_open_report(&d->target, &d->ctx, path, err);
}

trk_status trk_driver_write_report(trk_driver *d, trk_buf *text, trk_error *err)
{
    if (!d->report.file.name)
        TRK_TRY(trk_output_create(&d->target.output, NULL, &d->report, err));
    return trk_sink_drain(&d->report, text, err);
}

trk_status trk_driver_commit_report(trk_driver *d, trk_buf *text, trk_error *err)
{
    TRK_TRY(trk_allreduce(&d->ctx, NULL, NULL, err));
    if (!trk_is_root_rank(&d->ctx))
        return TRK_OK;
    TRK_TRY(trk_driver_write_report(d, text, err));
    TRK_TRY(trk_sink_finish(&d->report, err));
    return trk_output_commit(&d->target.output, err);
}

trk_status trk_driver_conclude(trk_driver *d, trk_status st, trk_error *err)
{
    const trk_config *config = &d->config;

    st = trk_allreduce_status(&d->ctx, st, TRK_NONE, NULL, NULL, err);
    if (st == TRK_ERROR)
        trk_context_show_paths(&d->ctx, err);
    if (st == TRK_ERROR || !config->note || !trk_is_root_rank(&d->ctx))
        return st;
    for (size_t i = 0; i < d->ctx.remarks.count; i++)
        config->note(config->note_self, d->ctx.remarks.items[i].count,
                     d->ctx.remarks.items[i].text);

    const char *summary = trk_buf_string(&d->summary);
    if (*summary)
        config->note(config->note_self, 0, summary + strspn(summary, "; "));
    return st;
}

static trk_status open_filtered(trk_driver *d, const char *path, trk_error *err)
{
    TRK_TRY(trk_driver_open_to_filter(d, &d->pipeline, path, false, err));
    TRK_TRY(add_filters(d, err));
    return trk_pipeline_settle_start(&d->pipeline, err);
}

trk_driver *trk_driver_new(const trk_config *config, const char *path, bool writing, trk_error *err)
{
    trk_driver *d = malloc(sizeof *d);
    locale_t before = trk_enter_c_locale();
    trk_status st = d ? trk_driver_init(d, config, err) : trk_fail_memory(err);

    if (st == TRK_OK)
        st = writing ? open_target(d, path, err) : open_filtered(d, path, err);
    if (st != TRK_OK && d) {
        trk_driver_conclude(d, st, err);
        trk_driver_delete(d);
    }
    trk_leave_locale(before);
    return st == TRK_OK ? d : NULL;
}

void trk_driver_delete(trk_driver *d)
{
    if (d)
        trk_driver_free(d);
    free(d);
}

trk_status trk_convert(const char *input, const char *output, const trk_config *config,
                       trk_error *err)
{
    locale_t before = trk_enter_c_locale();
    trk_driver d;
    trk_status st = trk_driver_init(&d, config, err);

    if (st == TRK_OK)
        st = trk_driver_conclude(&d, trk_driver_convert(&d, input, output, err), err);
    trk_driver_free(&d);
    trk_leave_locale(before);
    return st;
}
