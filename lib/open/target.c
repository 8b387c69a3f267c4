#include "lib/open/target.h"

#include <strings.h>
#include <unistd.h>

#include "lib/base/thread_pool.h"

static const trk_layout single_file;

static bool has_own_suffix(const trk_format *format, const char *name, size_t len)
{
    for (size_t i = 0; i < TRK_COUNT(format->suffixes) && format->suffixes[i]; i++) {
        size_t size = strlen(format->suffixes[i]);
        if (len >= size && strncasecmp(name + len - size, format->suffixes[i], size) == 0)
            return true;
    }
    return false;
}

/* wrapping is the suffix of the bundle or the codec, or "". */
static trk_status format_by_name(const char *path, const char *wrapping, const trk_format **out,
                                 trk_error *err)
{
    size_t end = strlen(path) - strlen(wrapping), start;

    while (end > 1 && path[end - 1] == '/')
        end--;
    for (start = end; start > 0 && path[start - 1] != '/';)
        start--;
    for (const trk_format *const *format = trk_formats; *format; format++) {
        const char *prefix = (*format)->prefix;
        if (!(*format)->write)
            continue;
        if (has_own_suffix(*format, path + start, end - start)) {
            *out = *format;
            return TRK_OK;
        }
        if (prefix && strncmp(path + start, prefix, strlen(prefix)) == 0)
            *out = *format;
    }
    if (!*out && (strcmp(path, "-") == 0 || strncmp(path, "/dev/", 5) == 0))
        *out = trk_default_format;
    if (*out)
        return TRK_OK;
    trk_error_set(err, TRK_E_USAGE, "%s: the name tells no format; give -t, or end it in", path);
    for (const trk_format *const *format = trk_formats; *format; format++)
        if ((*format)->write && (*format)->suffixes[0])
            trk_error_append(err, " %s%s", (*format)->suffixes[0], wrapping);
    return TRK_ERROR;
}

/* An option of another format would be ignored in silence. */
static trk_status check_options(const trk_format *chosen, const trk_settings *settings,
                                trk_error *err)
{
    for (size_t i = 0; i < settings->count; i++) {
        const char *name = settings->items[i].option->name;
        if (trk_option_find(chosen->options, name))
            continue;

        size_t takers = 0;
        for (const trk_format *const *format = trk_formats; *format; format++) {
            if (!trk_option_find((*format)->options, name))
                continue;
            if (takers++ == 0)
                trk_error_set(err, TRK_E_USAGE, "--%s is for %s", name, (*format)->name);
            else
                trk_error_append(err, " or %s", (*format)->name);
        }
        if (takers) {
            trk_error_append(err, " output, and this output is %s", chosen->name);
            return TRK_ERROR;
        }
    }
    return TRK_OK;
}

static trk_status read_level(const trk_context *ctx, const trk_bundle_kind *bundle,
                             trk_output_request *request, trk_error *err)
{
    trk_setting level = trk_settings_last(&ctx->settings, "level");
    uint64_t highest = (uint64_t)(request->codec ? request->codec : &trk_codec_zstd)->highest_level;

    if (bundle && bundle->shape != TRK_BUNDLE_TAR)
        highest = TRK_BUNDLE_HIGHEST_LEVEL;
    if (level.text && (level.number < 1 || level.number > highest))
        return trk_fail(err, TRK_E_USAGE, "--level '%s': expected a number from 1 to %u",
                        level.text, (unsigned)highest);
    request->level = (int)level.number;
    return TRK_OK;
}

/* The tools of a format with several files find them by the main file's suffix. */
static trk_status check_name(const trk_format *format, const char *path, const trk_codec *codec,
                             trk_error *err)
{
    const char *suffix = format->suffixes[0], *name = trk_base_name(path);

    if (!format->layout.owns)
        return TRK_OK;
    if (codec)
        return trk_fail(
            err, TRK_E_USAGE,
            "%s: an %s trace has several files, and %s holds one; end the name in .tar%s", path,
            format->name, codec->name, codec->suffix);
    if (strcmp(path, "-") == 0)
        return trk_fail(err, TRK_E_USAGE,
                        "an %s trace has several files and cannot go to a pipe; name it with -o",
                        format->name);
    if (suffix && (strlen(name) <= strlen(suffix) ||
                   strcmp(name + strlen(name) - strlen(suffix), suffix) != 0))
        return trk_fail(err, TRK_E_USAGE, "%s: the name of an %s trace has the form NAME%s", path,
                        format->name, suffix);
    return TRK_OK;
}

/* The root rank's folder for unfinished members; empty on the other ranks. */
static void combine_staging(void *self, trk_reduce_buffer *buffer)
{
    trk_buf *staging = self;
    const char *passed = trk_transfer_text(buffer, trk_buf_string(staging));

    if (passed && buffer->use == TRK_ADOPTING)
        trk_buf_text(staging, passed);
    buffer->failed |= staging->failed;
}

static trk_status open_output(trk_context *ctx, trk_output *out, const char *path,
                              const trk_output_request *request, trk_error *err)
{
    trk_buf staging = { 0 };

    if (trk_is_root_rank(ctx))
        TRK_TRY(trk_output_open(out, path, request, err));
    if (out->stream || !ctx->cluster)
        return TRK_OK;
    trk_buf_text(&staging, trk_is_root_rank(ctx) ? out->staging.path : "");

    trk_status st = trk_allreduce(ctx, combine_staging, &staging, err);
    if (st == TRK_OK && !trk_is_root_rank(ctx))
        st = trk_output_join(out, path, request, trk_buf_string(&staging), err);
    trk_buf_free(&staging);
    return st;
}

static trk_status open_plain(trk_target *target, trk_context *ctx, const char *path,
                             trk_output_request request, trk_error *err)
{
    TRK_TRY(check_name(target->format, path, request.codec, err));
    request.layout = &target->format->layout;
    TRK_TRY(open_output(ctx, &target->output, path, &request, err));

    if (target->output.stream && request.layout->owns)
        return trk_fail(err, TRK_E_USAGE, "%s: an %s trace has several files; this is a stream",
                        path, target->format->name);
    if (target->format->binary && target->output.stream && strcmp(target->output.path, "-") == 0 &&
        isatty(STDOUT_FILENO))
        return trk_fail(err, TRK_E_USAGE,
                        "%s is binary and not for a terminal; name a file with -o",
                        target->format->name);
    return TRK_OK;
}

/* The trace in a bundle has the bundle's name, with the format's suffix in place of that one's. */
static trk_status open_bundle(trk_target *target, trk_context *ctx, const char *path,
                              trk_output_request request, trk_error *err)
{
    const trk_format *format = target->format;
    const char *name = trk_base_name(path), *suffix = format->suffixes[0];
    size_t len = strlen(name) - strlen(target->bundle_kind->suffix);

    if (strspn(name, ".") >= len)
        return trk_fail(err, TRK_E_USAGE, "%s: the trace in a bundle needs a name", path);
    request.layout = &single_file;
    TRK_TRY(trk_output_open(&target->bundle, path, &request, err));
    TRK_TRY(trk_context_add_folder(ctx, path, &target->folder, err));

    char *inner = trk_strf("%s/%.*s%s", target->folder, (int)len, name,
                           suffix && !has_own_suffix(format, name, len) ? suffix : "");
    trk_status st =
        inner ? open_plain(target, ctx, inner, (trk_output_request){ .level = request.level }, err)
              : trk_fail_memory(err);
    free(inner);
    return st;
}

trk_status trk_target_open(trk_target *target, trk_context *ctx, const char *path,
                           const char *format, trk_error *err)
{
    const trk_bundle_kind *bundle = trk_bundle_by_name(path);
    trk_output_request request = { .force = trk_settings_get(&ctx->settings, "force") != NULL,
                                   .inputs = &ctx->read_files,
                                   .codec = bundle ? bundle->codec : trk_codec_by_name(path),
                                   .cache = ctx->output_folder };
    const char *wrapping = bundle ? bundle->suffix : request.codec ? request.codec->suffix : "";

    *target = (trk_target){ .bundle_kind = bundle };
    if (!bundle && trk_other_compression_by_name(path))
        return trk_fail(err, TRK_E_USAGE,
                        "%s: a trace cannot be written with %s; end the name in .gz, .zst or "
                        ".tar.xz",
                        path, trk_other_compression_by_name(path));
    TRK_TRY(format ? trk_format_find(format, true, &target->format, err)
                   : format_by_name(path, wrapping, &target->format, err));
    TRK_TRY(check_options(target->format, &ctx->settings, err));
    if (target->format->discards)
        return TRK_OK;
    TRK_TRY(trk_cluster_check_format(ctx, path, bundle ? NULL : target->format, true, err));
    TRK_TRY(read_level(ctx, bundle, &request, err));
    return bundle ? open_bundle(target, ctx, path, request, err)
                  : open_plain(target, ctx, path, request, err);
}

trk_status trk_target_open_report(trk_target *target, trk_context *ctx, const char *path,
                                  trk_error *err)
{
    const char *other =
        trk_bundle_by_name(path) ? "tar or zip" : trk_other_compression_by_name(path);
    trk_output_request request = { .layout = &single_file,
                                   .force = trk_settings_get(&ctx->settings, "force") != NULL,
                                   .inputs = &ctx->read_files,
                                   .codec = trk_codec_by_name(path) };

    if (other)
        return trk_fail(err, TRK_E_USAGE,
                        "%s: a report cannot be written with %s; use .gz or .zst alone", path,
                        other);
    return trk_is_root_rank(ctx) ? trk_output_open(&target->output, path, &request, err) : TRK_OK;
}

static trk_status write_bundle(trk_target *target, unsigned threads, trk_error *err)
{
    trk_sink sink = { 0 };
    trk_thread_pool pool;

    trk_thread_pool_begin(&pool, threads);
    trk_status st = trk_output_create(&target->bundle, NULL, &sink, err);
    if (st == TRK_OK)
        st = trk_bundle_pack(target->bundle_kind, target->bundle.request.level, target->folder,
                             &sink, err);
    if (st == TRK_OK)
        st = trk_sink_finish(&sink, err);
    trk_sink_close(&sink);
    trk_thread_pool_end(&pool);
    return st;
}

/* The folder itself lasts as long as the context, and a run may pack many bundles. */
static trk_status remove_packed_files(const trk_target *target, trk_error *err)
{
    trk_names names = { 0 };
    trk_status st = trk_list_folder(target->folder, &names, err);

    for (size_t i = 0; i < names.count; i++)
        trk_remove_tree(trk_join_path(target->folder, names.items[i]).text);
    trk_names_free(&names);
    return st;
}

trk_status trk_target_fill(trk_target *target, trk_pipeline *pipeline, trk_error *err)
{
    uint64_t before = trk_bytes_written();

    /* The filters may have read files of their own since the target was opened. */
    TRK_TRY(trk_output_check_inputs(target->bundle_kind ? &target->bundle : &target->output, err));
    TRK_TRY(target->format->write(pipeline, &target->output, err));
    TRK_TRY(trk_check_loss(pipeline->ctx, err));
    /* This allreduce also shows that all ranks have finished their files. */
    pipeline->written = trk_bytes_written() - before;
    TRK_TRY(trk_allreduce_number(pipeline->ctx, TRK_SUM, &pipeline->written, err));
    if (target->format->discards || !target->bundle_kind)
        return TRK_OK;
    TRK_TRY(trk_output_commit(&target->output, err));
    /* This removes the output's empty staging folder, which is not to be packed. */
    trk_output_close(&target->output);
    before = trk_bytes_written();
    TRK_TRY(write_bundle(target, pipeline->ctx->threads, err));
    pipeline->written = trk_bytes_written() - before;
    return remove_packed_files(target, err);
}

trk_status trk_target_measure(const trk_target *target, trk_pipeline *pipeline, uint64_t *bytes,
                              trk_error *err)
{
    _Atomic uint64_t sum = 0;
    trk_output counter = target->output;

    counter.size_sum = &sum;
    TRK_TRY(target->format->write(pipeline, &counter, err));
    *bytes = sum;
    return trk_allreduce_number(pipeline->ctx, TRK_SUM, bytes, err);
}

trk_status trk_target_measure_packed(const trk_target *target, trk_pipeline *pipeline,
                                     const char *path, uint64_t *bytes, trk_error *err)
{
    trk_target trial;
    trk_status st = trk_target_open(&trial, pipeline->ctx, path, target->format->name, err);

    if (st == TRK_OK)
        st = trk_target_fill(&trial, pipeline, err);
    *bytes = pipeline->written;
    trk_target_close(&trial);
    return st;
}

trk_status trk_target_commit(trk_target *targets, size_t count, const trk_context *ctx,
                             trk_error *err)
{
    if (targets->format->discards || !trk_is_root_rank(ctx))
        return TRK_OK;

    trk_output **outs = trk_zeroed(count, sizeof(trk_output *));
    if (!outs)
        return trk_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        outs[i] = targets[i].bundle_kind ? &targets[i].bundle : &targets[i].output;

    trk_status st = trk_output_commit_all(outs, count, err);
    free(outs);
    return st;
}

trk_status trk_target_write(trk_target *target, trk_pipeline *pipeline, trk_error *err)
{
    TRK_TRY(trk_target_fill(target, pipeline, err));
    return trk_target_commit(target, 1, pipeline->ctx, err);
}

void trk_target_close(trk_target *target)
{
    trk_output_close(&target->output);
    trk_output_close(&target->bundle);
    *target = (trk_target){ 0 };
}
