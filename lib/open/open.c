/* From a name to a reader: finding the format by content, and the trace in a bundle. */
#include <unistd.h>

#include "lib/io/bundle.h"
#include "lib/open/locate.h"
#include "lib/pipeline/plan.h"

#define PROBE_SIZE (4 * TRK_KIB)
#define MAIN_FILE_PIECE (128 * TRK_KIB)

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

/* Opens a file, and reads until its start tells what it is, or cannot tell more. */
static trk_status look_at(const trk_context *ctx, const char *path, trk_source *source,
                          trk_error *err)
{
    const trk_format *format;

    TRK_TRY(trk_source_open(source, path, MAIN_FILE_PIECE, NULL, err));
    source->memory = ctx->memory;
    TRK_TRY(trk_source_decompress(source, err));
    TRK_TRY(trk_source_need(source, 1, err));
    if (source->len == 0)
        return trk_fail_at(err, TRK_E_TRUNCATED, source->file.name, 0, "the input is empty");
    while (best_probe(path, source, &format) < TRK_PROBE_SURE && !source->ended &&
           source->len < PROBE_SIZE)
        TRK_TRY(trk_source_more(source, err));

    const char *other = trk_other_compression(source->data, source->len);
    return other ? trk_fail_compression(err, source->file.name, other) : TRK_OK;
}

static trk_status read_main_file(trk_pipeline *pipeline, const char *path, trk_source *source,
                                 trk_error *err)
{
    if (pipeline->format || best_probe(path, source, &pipeline->format) > TRK_PROBE_NO) {
        TRK_TRY(trk_cluster_check_format(pipeline->ctx, path, pipeline->format, false, err));
        TRK_TRY(
            trk_read_files_add(&pipeline->ctx->read_files, path, &pipeline->format->layout, err));
        return pipeline->format->read(pipeline->ctx, path, source, &pipeline->input, err);
    }
    trk_error_place(err, TRK_E_CORRUPT, source->file.name, "byte", 0,
                    "this is not the start of a trace in a known format: ");
    trk_list_formats(false, err);
    return TRK_ERROR;
}

static bool is_surely_a_trace(const trk_pipeline *pipeline, const char *path)
{
    trk_source source = { 0 };
    const trk_format *format = NULL;
    trk_error ignored;
    bool sure = look_at(pipeline->ctx, path, &source, &ignored) == TRK_OK &&
                best_probe(path, &source, &format) == TRK_PROBE_SURE;

    trk_source_close(&source);
    return sure && (!pipeline->format || format == pipeline->format);
}

/* The user cannot name a member of a bundle. So if the names do not show the main file, it is found
 * by its content. */
static trk_status find_main_member(trk_pipeline *pipeline, const char *folder,
                                   const trk_names *files, trk_error *err)
{
    const char *found = files->count == 1 ? files->items[0] : NULL;

    if (trk_locate_trace(folder, pipeline->format, &pipeline->unpacked, err) == TRK_OK)
        return TRK_OK;
    for (size_t i = 0; files->count > 1 && i < files->count; i++) {
        if (!is_surely_a_trace(pipeline, files->items[i]))
            continue;
        if (found)
            return trk_fail(err, TRK_E_USAGE,
                            "%s: this bundle holds several traces, such as %s and %s; unpack it "
                            "and name one",
                            folder, found + strlen(folder) + 1,
                            files->items[i] + strlen(folder) + 1);
        found = files->items[i];
    }
    if (!found)
        return trk_fail(err, TRK_E_USAGE, "%s: this bundle holds no trace", folder);
    pipeline->unpacked = strdup(found);
    return pipeline->unpacked ? TRK_OK : trk_fail_memory(err);
}

/* Fails if a skipped member belongs to the trace. The reader would not notice an optional one. */
static trk_status check_skipped(const trk_pipeline *pipeline, const trk_names *skipped,
                                trk_error *err)
{
    const trk_layout *layout = &pipeline->format->layout;
    char *trace = strdup(pipeline->unpacked);
    trk_status st = trace ? TRK_OK : trk_fail_memory(err);

    if (trace && layout->key)
        *strrchr(trace, '/') = '\0';
    for (size_t i = 0; layout->owns && i < skipped->count && st == TRK_OK; i++) {
        const char *name = trk_base_name(trace), *path = skipped->items[i];
        size_t folder = (size_t)(name - trace);
        if (strncmp(path, trace, folder) == 0 && layout->owns(name, path + folder))
            st = trk_fail(err, TRK_E_CORRUPT,
                          "%s: this part of the trace is a link or a device; pack the file itself",
                          path);
    }
    free(trace);
    return st;
}

/* Stores the folder that holds the members in *unpacked_to. */
static trk_status read_bundle(trk_pipeline *pipeline, trk_source *source,
                              trk_bundle_listing *listing, const char **unpacked_to, trk_error *err)
{
    const char *folder;

    TRK_TRY(trk_cluster_check_format(pipeline->ctx, pipeline->name, NULL, false, err));
    TRK_TRY(trk_context_add_folder(pipeline->ctx, pipeline->name, &folder, err));
    if (trk_bundle_unpack(source, folder, listing, err) != TRK_OK &&
        (listing->files.count == 0 || !trk_salvages(pipeline->ctx, err)))
        return TRK_ERROR;
    pipeline->ctx->salvage_helps = false;
    *unpacked_to = folder;
    trk_source_close(source);
    TRK_TRY(find_main_member(pipeline, folder, &listing->files, err));
    TRK_TRY(look_at(pipeline->ctx, pipeline->unpacked, source, err));
    TRK_TRY(read_main_file(pipeline, pipeline->unpacked, source, err));
    return check_skipped(pipeline, &listing->skipped, err);
}

static trk_status open_trace(trk_pipeline *pipeline, const char *path, const char **unpacked_to,
                             trk_error *err)
{
    bool standard = strcmp(path, "-") == 0;

    if (!standard && trk_is_folder(path))
        TRK_TRY(trk_locate_trace(path, pipeline->format, &pipeline->path, err));
    else if (!(pipeline->path = strdup(path)))
        return trk_fail_memory(err);
    TRK_TRY(trk_read_files_add(&pipeline->ctx->read_files, pipeline->path, NULL, err));
    pipeline->name = standard ? "standard input" : pipeline->path;

    trk_source source = { 0 };
    trk_bundle_listing listing = { 0 };
    trk_status st = look_at(pipeline->ctx, pipeline->path, &source, err);
    if (st == TRK_OK)
        st = trk_is_bundle(source.data, source.len)
                 ? read_bundle(pipeline, &source, &listing, unpacked_to, err)
                 : read_main_file(pipeline, pipeline->path, &source, err);
    trk_names_free(&listing.files);
    trk_names_free(&listing.skipped);
    trk_source_close(&source);
    return st;
}

/* A trace has failed to open with *err. This salvages its event files, if they are there. */
static trk_status open_event_files(trk_pipeline *pipeline, const char *name, bool is_bundle,
                                   const trk_format *format, trk_error *err)
{
    trk_context *ctx = pipeline->ctx;
    trk_source none = { 0 };
    trk_event_files found;

    if (!trk_locate_event_files(name, format, &found))
        return TRK_ERROR;
    if (access(found.main_file, F_OK) != 0)
        trk_error_set(err, TRK_E_TRUNCATED,
                      "%s: cannot open: No such file or directory; only event files are there",
                      found.main_file);
    char *path = is_bundle ? pipeline->path : found.event_file;
    if (is_bundle)
        pipeline->path = found.event_file;
    trk_pipeline_close(pipeline);
    *pipeline = (trk_pipeline){ .ctx = ctx,
                                .format = found.format,
                                .path = path,
                                .unpacked = found.main_file,
                                .name = found.main_file };
    if (!trk_salvages(ctx, err))
        return TRK_ERROR;
    TRK_TRY(trk_read_files_add(&ctx->read_files, found.main_file, &found.format->layout, err));
    return found.format->read(ctx, found.main_file, &none, &pipeline->input, err);
}

trk_status trk_pipeline_open_reader(trk_pipeline *pipeline, trk_context *ctx, const char *path,
                                    const char *format, trk_error *err)
{
    *pipeline = (trk_pipeline){ .ctx = ctx };
    TRK_TRY(trk_check_input_path(ctx, path, err));
    if (format)
        TRK_TRY(trk_format_find(format, false, &pipeline->format, err));

    const trk_format *wanted = pipeline->format;
    const char *folder = NULL;
    if (open_trace(pipeline, path, &folder, err) == TRK_OK)
        return TRK_OK;
    return err->code == TRK_E_MEMORY || ctx->salvage_helps
               ? TRK_ERROR
               : open_event_files(pipeline, folder ? folder : path, folder != NULL, wanted, err);
}

trk_status trk_pipeline_complete(trk_pipeline *pipeline, trk_error *err)
{
    trk_input *reader = trk_plan_reader(pipeline);
    trk_status (*complete)(trk_input *, trk_pipeline *, trk_error *) = reader->complete;

    if (!complete)
        return TRK_OK;
    reader->complete = NULL;
    TRK_TRY(complete(reader, pipeline, err));
    pipeline->narrowed = true;
    return TRK_OK;
}

trk_status trk_pipeline_open(trk_pipeline *pipeline, trk_context *ctx, const char *path,
                             const char *format, trk_error *err)
{
    TRK_TRY(trk_pipeline_open_reader(pipeline, ctx, path, format, err));
    return trk_pipeline_complete(pipeline, err);
}
