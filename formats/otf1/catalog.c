#include "formats/otf1/catalog.h"

#include <inttypes.h>

#include "formats/otf1/mapping.h"
#include "lib/io/path.h"
#include "lib/open/gaps.h"

#define DEFINITIONS_PIECE (64 * TRK_KIB)

trk_status trk_otf1_open_lines(const otf1_catalog *catalog, otf1_file file, size_t piece,
                               otf1_lines *lines, trk_error *err)
{
    TRK_TRY(trk_open_member(&lines->source, trk_otf1_file_name(catalog->master, file).text, piece,
                            NULL, err));
    return file.compressed ? trk_source_decode(&lines->source, &trk_otf1_codec, err) : TRK_OK;
}

/* Reads a process of a stream's line, and the comma after it. */
static bool take_process(const char **at, uint64_t *process)
{
    if (!trk_otf1_number(at, UINT32_MAX, process))
        return false;
    if (**at != ',')
        return !**at || **at == '\n';
    *at = otf1_skip_blanks(*at + 1);
    return true;
}

static bool take_stream(const char **at, uint64_t *stream)
{
    return trk_otf1_number(at, UINT32_MAX, stream) && *(*at)++ == ':' && *stream != 0;
}

bool trk_otf1_is_stream_line(const char *text)
{
    uint64_t number;

    return take_stream(&text, &number) && take_process(&text, &number);
}

typedef struct {
    otf1_catalog *catalog;
    trk_context *ctx;
    trk_map position_of; /* by stream id */
    trk_u64_vec texts;   /* the files of definitions and markers, in an order for sorting */
    otf1_lines lines;    /* of the one at hand */
    uint64_t counts[OTF1_FILE_KINDS];
} loader;

static trk_status read_stream_line(loader *l, const char *at, const char *name, uint64_t line,
                                   trk_error *err)
{
    otf1_catalog *catalog = l->catalog;
    uint64_t stream, process;

    if (*at == 'i')
        return trk_fail_line(err, TRK_E_UNSUPPORTED, name, line,
                             "the IOFSL layout is not supported; expected STREAM:PROCESS,...");
    if (!take_stream(&at, &stream))
        return trk_fail_line(err, TRK_E_CORRUPT, name, line,
                             "expected STREAM:PROCESS,... in hexadecimal, with a stream above 0");
    /* It is compressed only if the folder turns out to have nothing but that form. */
    if (!trk_map_find(&l->position_of, stream) &&
        (!trk_map_put(&l->position_of, stream, catalog->streams.count) ||
         !trk_vec_push(&catalog->streams,
                       (otf1_file){ (uint32_t)stream, OTF1_EVENT_FILES, false })))
        return trk_fail_memory(err);
    do {
        if (!take_process(&at, &process))
            return trk_fail_line(err, TRK_E_CORRUPT, name, line,
                                 "expected hexadecimal process ids with commas between them");
        if (trk_map_find(&catalog->stream_of, process))
            return trk_fail_line(err, TRK_E_CORRUPT, name, line,
                                 "process %" PRIx64 " is listed a second time", process);
        if (!trk_map_put(&catalog->stream_of, process, *trk_map_find(&l->position_of, stream)))
            return trk_fail_memory(err);
    } while (*at && *at != '\n');
    return TRK_OK;
}

static trk_status read_master(loader *l, trk_source *master, trk_error *err)
{
    const char *text;
    size_t len;
    trk_status st;

    for (uint64_t line = 1; (st = trk_source_line(master, &text, &len, err)) == TRK_OK; line++) {
        const char *at = otf1_skip_blanks(text);
        if (at < text + len && *at != '\n')
            TRK_TRY(read_stream_line(l, at, master->file.name, line, err));
    }
    if (st == TRK_END && l->catalog->streams.count == 0)
        return trk_fail_line(err, TRK_E_TRUNCATED, master->file.name, 1,
                             "no stream is listed; expected STREAM:PROCESS,...");
    return st == TRK_END ? TRK_OK : st;
}

static bool note_file(loader *l, otf1_file file)
{
    const uint64_t *position = trk_map_find(&l->position_of, file.stream);

    if (!position && file.kind == OTF1_EVENT_FILES)
        trk_note(l->ctx, "%s does not list all events files of its name; those are not read",
                 l->catalog->master);
    if (!position && file.stream != 0)
        return true;
    l->counts[file.kind]++;
    if (file.kind == OTF1_EVENT_FILES && position)
        l->catalog->streams.items[*position] = file;
    if (file.kind != OTF1_DEF_FILES && file.kind != OTF1_MARKER_FILES)
        return true;
    return trk_vec_push(&l->texts, (uint64_t)file.stream << 8 | file.kind << 1 | file.compressed);
}

/* One listing is far cheaper than trying ten names for each stream. */
static trk_status find_files(loader *l, trk_error *err)
{
    const char *path = l->catalog->master, *master = trk_base_name(path);
    char *folder = strndup(path, (size_t)(master - path));
    trk_names names = { 0 };
    trk_status st = folder ? trk_list_folder(folder, &names, err) : trk_fail_memory(err);
    otf1_file file, last = { .kind = OTF1_FILE_KINDS };

    for (size_t i = 0; st == TRK_OK && i < names.count; i++) {
        /* As in libotf, a plain file hides the compressed one, which follows it in the list. */
        if (!trk_otf1_identify(master, names.items[i], &file) ||
            (file.stream == last.stream && file.kind == last.kind))
            continue;
        last = file;
        if (!note_file(l, file))
            st = trk_fail_memory(err);
    }
    trk_names_free(&names);
    free(folder);
    return st;
}

static const void *keep(otf1_catalog *catalog, const void *bytes, size_t size)
{
    uint32_t index = trk_intern_add(&catalog->blobs, size ? bytes : "", size);

    return index == TRK_NONE ? NULL : catalog->blobs.keys.items[index].bytes;
}

static bool add_entry(otf1_entries *all, otf1_entry entry)
{
    return trk_map_put(&all->position_of, entry.id, all->entries.count) &&
           trk_vec_push(&all->entries, entry);
}

static trk_status define(loader *l, const otf1_record *record, uint32_t stream, trk_error *err)
{
    otf1_catalog *catalog = l->catalog;
    otf1_entries *all = &catalog->kinds[record->kind];
    const trk_substr *strings = record->strings;
    otf1_entry entry = {
        .id = record->at[OTF1_ID],
        .ref = record->at[OTF1_REF],
        .value = record->at[OTF1_VALUE],
        .type = (uint32_t)record->at[OTF1_TYPE],
        .stream = stream,
        .name = keep(catalog, strings[OTF1_NAME].at, strings[OTF1_NAME].len),
        .text = keep(catalog, strings[OTF1_TEXT].at, strings[OTF1_TEXT].len),
        .list = keep(catalog, record->list, record->list_count * sizeof *record->list),
        .list_count = record->list_count,
    };
    uint32_t position = otf1_position(catalog, record->kind, entry.id);

    if (!entry.name || !entry.text || !entry.list)
        return trk_fail_memory(err);
    if (record->kind == OTF1_DEF_COLLECTIVE)
        entry.value = trk_otf1_op(entry.name, entry.type);
    if (record->kind >= OTF1_DEF_TRAITS_OF || position == TRK_NONE)
        return add_entry(all, entry) ? TRK_OK : trk_fail_memory(err);

    otf1_entry *earlier = &all->entries.items[position];
    if (earlier->ref == entry.ref && earlier->value == entry.value && earlier->type == entry.type &&
        earlier->name == entry.name && earlier->text == entry.text && earlier->list == entry.list)
        return TRK_OK;
    if (earlier->stream != stream)
        return trk_fail_line(err, TRK_E_UNSUPPORTED, l->lines.source.file.name, l->lines.line,
                             "%s %" PRIx64 " differs from that of stream %" PRIx32
                             "; expected one set of ids, as vtunify makes",
                             trk_otf1_rows[record->kind].long_keyword, entry.id, earlier->stream);
    trk_lose(l->ctx, 1, "OTF1 definitions whose id is defined again");
    *earlier = entry;
    return TRK_OK;
}

static trk_status read_definitions(loader *l, uint64_t key, trk_error *err)
{
    otf1_file file = { (uint32_t)(key >> 8), (otf1_file_kind)((key & 255) >> 1), key & 1 };
    otf1_lines *lines = &l->lines;
    otf1_record record;
    const char *text;
    trk_status st;

    trk_otf1_lines_close(lines);
    *lines = (otf1_lines){ 0 };
    TRK_TRY(trk_otf1_open_lines(l->catalog, file, DEFINITIONS_PIECE, lines, err));
    while ((st = trk_otf1_next_line(lines, &text, err)) == TRK_OK) {
        if (trk_otf1_parse(lines, text, &record, err) != TRK_OK) {
            if (!trk_salvages(l->ctx, err))
                return TRK_ERROR;
        } else if (record.kind >= OTF1_EVENT_KINDS && record.kind < OTF1_SNAPSHOT)
            TRK_TRY(define(l, &record, file.stream, err));
        else if (record.kind == OTF1_PAIR)
            trk_lose(l->ctx, 1, "key-value pairs on OTF1 definitions and markers");
        else if (record.kind != OTF1_BLANK)
            trk_lose(l->ctx, 1, "unknown OTF1 records");
    }
    return st == TRK_END || trk_salvages(l->ctx, err) ? TRK_OK : st;
}

static bool finish(otf1_catalog *catalog)
{
    for (size_t i = 0; i < catalog->stream_of.capacity; i++) {
        const trk_map_slot *listed = &catalog->stream_of.slots[i];
        if (listed->used && !otf1_find(catalog, OTF1_DEF_PROCESS, listed->key) &&
            !add_entry(&catalog->kinds[OTF1_DEF_PROCESS],
                       (otf1_entry){ .id = listed->key, .name = "", .text = "" }))
            return false;
    }
    for (otf1_kind kind = OTF1_EVENT_KINDS; kind < OTF1_DEF_TRAITS_OF; kind++) {
        otf1_entries *all = &catalog->kinds[kind];
        trk_vec_sort(&all->entries, trk_compare_u64);
        for (size_t i = 0; i < all->entries.count; i++)
            *trk_map_find(&all->position_of, all->entries.items[i].id) = i;
    }
    return true;
}

static trk_status load(loader *l, trk_source *master, trk_error *err)
{
    TRK_TRY(read_master(l, master, err));
    TRK_TRY(find_files(l, err));
    trk_vec_sort(&l->texts, trk_compare_u64);
    for (size_t i = 0; i < l->texts.count; i++)
        TRK_TRY(read_definitions(l, l->texts.items[i], err));
    if (!l->counts[OTF1_DEF_FILES])
        trk_note(l->ctx, "%s has no .def file, so nothing has a name", l->catalog->master);
    trk_lose(l->ctx, l->counts[OTF1_SNAPSHOT_FILES], "OTF1 snapshot files");
    trk_lose(l->ctx, l->counts[OTF1_STATISTICS_FILES], "OTF1 statistics files");
    trk_lose(l->ctx, l->counts[OTF1_THUMBNAILS], "OTF1 thumbnails");
    return finish(l->catalog) ? TRK_OK : trk_fail_memory(err);
}

trk_status trk_otf1_catalog_load(otf1_catalog *catalog, trk_context *ctx, const char *path,
                                 trk_source *master, trk_error *err)
{
    loader l = { .catalog = catalog, .ctx = ctx };
    trk_status st = (catalog->master = strdup(path)) ? load(&l, master, err) : trk_fail_memory(err);

    trk_map_free(&l.position_of);
    trk_vec_free(&l.texts);
    trk_otf1_lines_close(&l.lines);
    return st;
}

void trk_otf1_catalog_free(otf1_catalog *catalog)
{
    for (otf1_kind kind = 0; kind < OTF1_KIND_COUNT; kind++) {
        trk_vec_free(&catalog->kinds[kind].entries);
        trk_map_free(&catalog->kinds[kind].position_of);
    }
    free(catalog->master);
    trk_vec_free(&catalog->streams);
    trk_map_free(&catalog->stream_of);
    trk_intern_free(&catalog->blobs);
}
