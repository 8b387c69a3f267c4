/* From a name to a reader: finding the format by content. */
#include <strings.h>

#include "lib/pipeline/format.h"

#define PROBE_SIZE (4 * TRK_KIB)
#define MAIN_FILE_PIECE (128 * TRK_KIB)

static bool can(const trk_format *format, bool writing)
{
    return writing ? format->write != NULL : format->read != NULL;
}

static void list_formats(bool writing, trk_error *err)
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
    list_formats(writing, err);
    return TRK_ERROR;
}

static int best_probe(const char *path, const trk_source *source, const trk_format **best)
{
    int best_score = TRK_PROBE_NO;

    for (const trk_format *const *format = trk_formats; *format; format++) {
        size_t len = TRK_MIN(source->len, PROBE_SIZE);
        int score = (*format)->probe ? (*format)->probe(path, source->data, len) : TRK_PROBE_NO;
        if (score > best_score) {
            best_score = score;
            *best = *format;
        }
    }
    return best_score;
}

static trk_status recognise(const char *path, trk_source *source, const trk_format **format,
                            trk_error *err)
{
    int score;

    while ((score = best_probe(path, source, format)) < TRK_PROBE_SURE && !source->ended &&
           source->len < PROBE_SIZE)
        TRK_TRY(trk_source_more(source, err));
    if (score > TRK_PROBE_NO)
        return TRK_OK;
    trk_error_place(err, TRK_E_CORRUPT, source->file.name, "byte", 0,
                    "this is not the start of a trace in a known format: ");
    list_formats(false, err);
    return TRK_ERROR;
}

static trk_status read_main_file(trk_pipeline *pipeline, trk_source *source, trk_error *err)
{
    TRK_TRY(trk_source_open(source, pipeline->path, MAIN_FILE_PIECE, NULL, err));
    TRK_TRY(trk_source_decompress(source, err));
    TRK_TRY(trk_source_need(source, 1, err));
    if (source->len == 0)
        return trk_fail_at(err, TRK_E_TRUNCATED, source->file.name, 0, "the input is empty");
    if (!pipeline->format)
        TRK_TRY(recognise(pipeline->path, source, &pipeline->format, err));
    return pipeline->format->read(pipeline->ctx, pipeline->path, source, &pipeline->input, err);
}

trk_status trk_pipeline_open(trk_pipeline *pipeline, trk_context *ctx, const char *path,
                             const char *format, trk_error *err)
{
    bool standard = strcmp(path, "-") == 0;

    *pipeline = (trk_pipeline){ .ctx = ctx };
    if (format)
        TRK_TRY(trk_format_find(format, false, &pipeline->format, err));
    if (!standard && trk_is_folder(path))
        TRK_TRY(trk_locate_trace(path, pipeline->format, &pipeline->path, err));
    else if (!(pipeline->path = strdup(path)))
        return trk_fail_memory(err);
    pipeline->name = standard ? "standard input" : pipeline->path;

    trk_source source = { 0 };
    trk_status st = read_main_file(pipeline, &source, err);
    trk_source_close(&source);
    return st;
}
