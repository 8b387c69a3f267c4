/* Which formats and files a run can read and write. */
#include "lib/open/format.h"

#include <strings.h>
#include <sys/stat.h>

static bool can(const trk_format *format, bool writing)
{
    return writing ? format->write != NULL : format->read != NULL;
}

void trk_list_formats(bool writing, trk_error *err)
{
    const char *separator = "";

    for (const trk_format *const *format = trk_formats; *format; format++) {
        if (can(*format, writing)) {
            trk_error_append(err, "%s%s", separator, (*format)->name);
            separator = ", ";
        }
    }
}

trk_status trk_format_find(const char *name, bool writing, const trk_format **out, trk_error *err)
{
    for (const trk_format *const *format = trk_formats; *format; format++) {
        if (strcasecmp((*format)->name, name) == 0 && can(*format, writing)) {
            *out = *format;
            return TRK_OK;
        }
    }
    trk_error_set(err, TRK_E_USAGE, "'%s' is not an %s format; choose from ", name,
                  writing ? "output" : "input");
    trk_list_formats(writing, err);
    return TRK_ERROR;
}

static bool is_divisible(const trk_format *format, bool writing)
{
    return writing ? format->discards || (format->divisible && format->layout.owns)
                   : format->divisible;
}

trk_status trk_cluster_check_format(const trk_context *ctx, const char *path,
                                    const trk_format *format, bool writing, trk_error *err)
{
    if (!ctx->cluster || (format && is_divisible(format, writing)))
        return TRK_OK;
    trk_error_set(err, TRK_E_USAGE, "%s: several ranks cannot %s %s; run this on one, or %s",
                  strcmp(path, "-") == 0 ? "standard output" : path, writing ? "write" : "read",
                  format ? format->name : "a bundle",
                  format    ? "use one of:"
                  : writing ? "pack the trace afterwards"
                            : "unpack it first");
    for (const trk_format *const *other = trk_formats; format && *other; other++)
        if (is_divisible(*other, writing) && !(*other)->discards)
            trk_error_append(err, " %s", (*other)->name);
    return TRK_ERROR;
}

trk_status trk_check_input_path(trk_context *ctx, const char *path, trk_error *err)
{
    bool standard = strcmp(path, "-") == 0;
    struct stat info;

    if (ctx->cluster &&
        (standard || (stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode))))
        return trk_fail(err, TRK_E_USAGE, "%s: several ranks cannot read a pipe; name a file",
                        standard ? "standard input" : path);
    return trk_read_files_add(&ctx->read_files, path, NULL, err);
}
