#include "formats/otf2/reader.h"

#include "formats/otf2/seek.h"

static uint64_t events_size(const trk_input *input, uint32_t location)
{
    return trk_file_size(trk_otf2_location_path((const otf2_reader *)input, location, "evt").text);
}

static void release(trk_input *input)
{
    otf2_reader *reader = (otf2_reader *)input;

    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        free(reader->direct[table].index_of);
    trk_ids_free(&reader->ids);
}

static const trk_input_ops reader_ops = { trk_otf2_open_events, release, events_size };

static trk_status read_anchor(otf2_reader *reader, const char *path, trk_source *source,
                              trk_error *err)
{
    TRK_TRY(trk_otf2_read_anchor(source, &reader->anchor, reader->input.defs, err));
    if (strcmp(path, "-") == 0 || !source->file.seekable)
        return trk_fail(err, TRK_E_USAGE,
                        "%s: an OTF2 archive has several files and cannot come from a pipe; name "
                        "its .otf2 file",
                        source->file.name);
    return TRK_OK;
}

static const trk_reduction flags[] = {
    TRK_REDUCE(TRK_UNION, otf2_reader, found_local_file),
    TRK_REDUCE(TRK_UNION, otf2_reader, missed_local_file),
    { 0 },
};

trk_status trk_otf2_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                         trk_error *err)
{
    otf2_reader *reader = trk_input_new_reader(sizeof *reader, &reader_ops, ctx, out);
    const char *suffix = strrchr(trk_base_name(path), '.');

    if (!reader)
        return trk_fail_memory(err);
    reader->stem = trk_pathf("%.*s", (int)(suffix ? (size_t)(suffix - path) : strlen(path)), path);
    reader->ids.numbered_strings = true;

    trk_defs *defs = reader->input.defs;
    reader->input.resumes = true;
    reader->input.seeking = &trk_otf2_seeking;
    reader->input.parts = &trk_otf2_parts;
    reader->input.flags = flags;
    reader->input.after_pass = trk_otf2_note_missing_files;
    TRK_TRY(source->file.name ? read_anchor(reader, path, source, err)
                              : trk_otf2_guess_anchor(reader, err));
    trk_lose(ctx, reader->anchor.snapshots, "snapshots, which otf2-snapshots can make anew");
    trk_lose(ctx, reader->anchor.thumbnails, "thumbnails, which otf2-snapshots can make anew");

    TRK_TRY(trk_otf2_read_definitions(reader, err));
    TRK_TRY(trk_defs_link(defs, &reader->ids, err));
    TRK_TRY(trk_defs_seal(defs, err));
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        if (!trk_otf2_id_table(reader, table, NULL, &reader->direct[table]))
            return trk_fail_memory(err);
    trk_otf2_compile(&reader->plans);
    TRK_TRY(trk_input_set_own_streams(&reader->input, err));
    return trk_placeholder_scan_start(&reader->scan, &reader->input, trk_otf2_enlist, err);
}
