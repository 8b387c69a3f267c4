/* Formats from outside the tree. One reads by using a writer, and writes by using a reader. */
#define _GNU_SOURCE /* fopencookie */
#include <errno.h>
#include <strings.h>

#include "lib/api/callback.h"
#include "lib/api/reader.h"
#include "lib/api/writer.h"
#include "lib/io/bundle.h"

typedef struct {
    trk_format format;
    trk_read_fn *read;
    trk_write_fn *write;
    char strings[]; /* the name, and "*" with the suffix */
} user_format;

/* A source or a sink as a FILE. */
typedef struct {
    trk_source *source;
    trk_sink *sink;
    FILE *file;
    trk_error failure; /* which stdio can only flag, and which is the cause of any other */
} user_file;

static ssize_t take_bytes(void *cookie, char *bytes, size_t size)
{
    user_file *stdio = cookie;
    trk_source *source = stdio->source;

    if (stdio->failure.code != TRK_E_NONE ||
        trk_source_need(source, 1, &stdio->failure) != TRK_OK) {
        errno = EIO;
        return -1;
    }
    size = TRK_MIN(size, trk_source_left(source));
    memcpy(bytes, source->data + source->pos, size);
    source->pos += size;
    return (ssize_t)size;
}

static ssize_t give_bytes(void *cookie, const char *bytes, size_t size)
{
    user_file *stdio = cookie;

    if (stdio->failure.code == TRK_E_NONE &&
        trk_sink_write(stdio->sink, bytes, size, &stdio->failure) == TRK_OK)
        return (ssize_t)size;
    errno = EIO;
    return 0;
}

static trk_status open_stdio(user_file *stdio, trk_error *err)
{
    cookie_io_functions_t functions = { .read = take_bytes, .write = give_bytes };

    stdio->file = fopencookie(stdio, stdio->source ? "r" : "w", functions);
    return stdio->file ? TRK_OK : trk_fail_memory(err);
}

/* A program that registers a format has no context but those of its drivers. */
static const trk_driver *driver_of(const trk_context *ctx)
{
    return (const trk_driver *)ctx;
}

static trk_status call_reader(trk_writer *writer, trk_source *source, trk_error *err)
{
    const user_format *user = (const user_format *)driver_of(writer->input.ctx)->pipeline.format;
    user_file from = { .source = source };

    TRK_TRY(open_stdio(&from, err));
    trk_callback_begin(err);

    trk_status st = trk_callback_end(user->read(from.file, writer, err), user->format.name, err);
    if (st == TRK_OK)
        st = trk_writer_check(writer, err);
    if (st != TRK_OK)
        trk_raise(err, err->code, "%s: %s", source->file.name, err->message);
    fclose(from.file);
    return trk_error_repeat(&from.failure, st, err);
}

static trk_status user_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                            trk_error *err)
{
    trk_writer *writer = trk_writer_new(ctx, out);
    trk_error ignored;

    (void)path;
    if (!writer)
        return trk_fail_memory(err);
    if (call_reader(writer, source, err) != TRK_OK) {
        if (!ctx->salvage || !trk_is_damage(err) || !writer->latest)
            return TRK_ERROR;
        writer->damage = *err;
        (void)!trk_writer_check(writer, &ignored); /* the damage may lie in the last record */
    }
    return trk_writer_seal(writer, err);
}

static void report_losses(trk_context *ctx, const trk_map *losses, const trk_schema *schemas,
                          size_t count)
{
    for (const trk_schema *schema = schemas; schema < schemas + count; schema++) {
        const uint64_t *lost = trk_map_find(losses, (uintptr_t)schema);
        if (lost)
            trk_lose(ctx, *lost, "%s %s", schema->name, schema->classes ? "events" : "definitions");
    }
}

/* Events that the format does not ask for are lost. */
static trk_status drain(trk_reader *reader, trk_error *err)
{
    const trk_record *event;
    trk_status st;

    while ((st = trk_reader_next(reader, &event, err)) == TRK_OK)
        trk_record_lose(event);
    return st == TRK_END ? TRK_OK : st;
}

static trk_status call_writer(trk_reader *reader, trk_sink *sink, trk_error *err)
{
    const user_format *user = (const user_format *)driver_of(reader->pipeline->ctx)->target.format;
    user_file to = { .sink = sink };

    TRK_TRY(open_stdio(&to, err));
    trk_callback_begin(err);

    trk_status st = user->write(reader, to.file, err);
    /* It is natural to hand on the last result of trk_reader_next. */
    st = trk_callback_end(st == TRK_END ? TRK_OK : st, user->format.name, err);
    fclose(to.file);
    TRK_TRY(trk_error_repeat(&to.failure, st, err));
    TRK_TRY(drain(reader, err));
    return trk_sink_finish(sink, err);
}

static trk_status user_write(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    trk_map losses = { 0 };
    trk_reader reader = { .event.losses = &losses, .definition.losses = &losses };
    trk_sink sink = { 0 };

    TRK_TRY(trk_pipeline_settle_start(pipeline, err));
    trk_reader_start(&reader, pipeline);

    trk_status st = trk_output_create(out, NULL, &sink, err);
    if (st == TRK_OK)
        st = call_writer(&reader, &sink, err);
    report_losses(pipeline->ctx, &losses, trk_event_schema, TRK_EV_COUNT);
    report_losses(pipeline->ctx, &losses, trk_def_schema, TRK_DEF_COUNT);
    report_losses(pipeline->ctx, &losses, &trk_clock_schema, 1);
    trk_sink_close(&sink);
    trk_reader_stop(&reader);
    trk_map_free(&losses);
    return st;
}

static bool has_suffix(const trk_format *format, const char *suffix)
{
    for (size_t i = 0; suffix && i < TRK_COUNT(format->suffixes) && format->suffixes[i]; i++)
        if (strcasecmp(format->suffixes[i], suffix) == 0)
            return true;
    return false;
}

static trk_status check_names(const char *name, const char *suffix, trk_error *err)
{
    if (!name || !*name)
        return trk_fail(err, TRK_E_USAGE, "a format needs a name");
    if (suffix && (*suffix != '.' || !suffix[1] || strpbrk(suffix, "/*?[\\")))
        return trk_fail(err, TRK_E_USAGE, "%s: '%s' is not a suffix such as .log", name, suffix);
    if (suffix && (trk_codec_by_name(suffix) || trk_other_compression_by_name(suffix) ||
                   trk_bundle_by_name(suffix)))
        return trk_fail(err, TRK_E_USAGE, "%s: the suffix %s stands for compression or a bundle",
                        name, suffix);
    for (const trk_format *const *format = trk_formats; *format; format++) {
        if (strcasecmp((*format)->name, name) == 0)
            return trk_fail(err, TRK_E_USAGE, "%s: there is a format of this name already", name);
        if (has_suffix(*format, suffix))
            return trk_fail(err, TRK_E_USAGE, "%s: the suffix %s belongs to %s", name, suffix,
                            (*format)->name);
    }
    if (trk_formats[TRK_MOST_FORMATS - 1])
        return trk_fail(err, TRK_E_UNSUPPORTED, "%s: the limit is %d formats", name,
                        TRK_MOST_FORMATS);
    return TRK_OK;
}

trk_status trk_register_format(const char *name, const char *suffix, trk_probe_fn *probe,
                               trk_read_fn *read, trk_write_fn *write, trk_error *err)
{
    locale_t before = trk_enter_c_locale();
    trk_status st = check_names(name, suffix, err);

    trk_leave_locale(before);
    TRK_TRY(st);
    if (!read && !write)
        return trk_fail(err, TRK_E_USAGE, "%s: a format has to read or to write", name);

    user_format *user = calloc(1, sizeof *user + strlen(name) + (suffix ? strlen(suffix) : 0) + 3);
    if (!user)
        return trk_fail_memory(err);

    char *pattern = stpcpy(user->strings, name) + 1;
    stpcpy(stpcpy(pattern, "*"), suffix ? suffix : "");
    user->read = read;
    user->write = write;
    user->format = (trk_format){ .name = user->strings,
                                 .summary = "",
                                 .suffixes = { suffix ? pattern + 1 : NULL },
                                 .main_file = suffix && read && probe ? pattern : NULL,
                                 .probe = read ? probe : NULL,
                                 .read = read ? user_read : NULL,
                                 .write = write ? user_write : NULL };
    /* In front it wins a tie of probes, and ".my.json" is looked at before ".json". */
    for (size_t i = TRK_MOST_FORMATS - 1; i > 0; i--)
        trk_formats[i] = trk_formats[i - 1];
    trk_formats[0] = &user->format;
    return TRK_OK;
}
