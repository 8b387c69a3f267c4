#include "cmd/cli/report.h"

#include <strings.h>
#include <unistd.h>

#include "cmd/cli/watch.h"

const trk_option cli_report_options[] = {
    { "to", "FORMAT", "write text (the default), csv, json or parquet", 0 },
    { "json", NULL, "the same as -t json", 0 },
    { "output", "FILE", "write to FILE; its suffix tells the format", 0 },
    { "force", NULL, "replace FILE if it exists", 0 },
    { 0 },
};

bool cli_has_suffix(const char *path, const char *suffix)
{
    const trk_codec *codec = trk_codec_by_name(path);
    size_t len = strlen(path) - (codec ? strlen(codec->suffix) : 0), size = strlen(suffix);

    return len >= size && strncasecmp(path + len - size, suffix, size) == 0;
}

static trk_status choose_format(const cli_call *call, const trk_table_format **out, trk_error *err)
{
    const char *name = trk_settings_get(call->settings, "to"), *path = cli_output(call);
    bool json = trk_settings_get(call->settings, "json");

    if (json && name && strcmp(name, trk_table_as_json.name) != 0)
        return trk_fail(err, TRK_E_USAGE, "--json and -t %s ask for two formats", name);
    if (json)
        name = trk_table_as_json.name;
    if (!name && (strcmp(path, "-") == 0 || strncmp(path, "/dev/", 5) == 0))
        name = trk_table_as_text.name;
    for (size_t i = 0; (*out = trk_table_formats[i]); i++)
        if (name ? strcmp(name, (*out)->name) == 0 : cli_has_suffix(path, (*out)->suffix))
            return TRK_OK;
    if (name)
        trk_error_set(err, TRK_E_USAGE, "a report cannot be written as '%s'; the formats are",
                      name);
    else
        trk_error_set(err, TRK_E_USAGE, "%s: the name tells no format; give -t, or end it in",
                      path);
    for (const trk_table_format *const *format = trk_table_formats; *format; format++)
        trk_error_append(err, " %s", name ? (*format)->name : (*format)->suffix);
    return TRK_ERROR;
}

trk_status cli_open_report(cli_call *call, const trk_table_format **format, trk_error *err)
{
    TRK_TRY(choose_format(call, format, err));
    TRK_TRY(trk_driver_open_report(&call->driver, cli_output(call), err));
    if ((*format)->binary && trk_is_root_rank(&call->driver.ctx) &&
        strcmp(call->driver.target.output.path, "-") == 0 && isatty(STDOUT_FILENO))
        return trk_fail(err, TRK_E_USAGE,
                        "%s is binary and not for a terminal; name a file with -o",
                        (*format)->name);
    return TRK_OK;
}

trk_status cli_write_table(cli_call *call, const trk_table_format *format, trk_rows *rows,
                           trk_error *err)
{
    size_t texts = rows->texts.keys.count;
    trk_buf bytes = { 0 };

    if (!rows->failed)
        format->encode(rows, &bytes);
    bytes.failed |= rows->failed;
    trk_lose(&call->driver.ctx, texts - rows->texts.keys.count,
             "differences between names, which %s cannot show", format->name);
    trk_rows_free(rows);
    return cli_write_report(call, &bytes, err);
}

trk_status cli_write_report(cli_call *call, trk_buf *text, trk_error *err)
{
    cli_stop_progress();

    trk_status st = trk_driver_commit_report(&call->driver, text, err);
    trk_buf_free(text);
    return st;
}
