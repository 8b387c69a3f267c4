/* Opening an index, and reading its sections. */
#include <unistd.h>
#include <zstd.h>

#include "lib/index/file.h"
#include "lib/model/placeholder.h"
#include "lib/pipeline/placeholder_scan.h"

#define LARGEST_FRAME (256 * TRK_MIB)

static trk_status fail_unfit(const trk_indexed_input *index, const char *why, trk_error *err)
{
    return trk_fail(err, TRK_E_CORRUPT, "%s: %s, so it is not used; run tindex again",
                    index->file.name, why);
}

static trk_status fail_damaged(const trk_indexed_input *index, trk_error *err)
{
    return fail_unfit(index, "this index is damaged", err);
}

trk_status trk_ignore_damaged_index(trk_context *ctx, trk_status st, const trk_error *err)
{
    if (st != TRK_ERROR || !trk_is_damage(err))
        return st;
    trk_note(ctx, "%s", err->message);
    return TRK_END;
}

static trk_status read_bytes(trk_indexed_input *index, uint64_t offset, void *bytes, size_t size,
                             trk_error *err)
{
    for (size_t done = 0, got; done < size; done += got) {
        TRK_TRY(trk_file_read(&index->file, offset + done, (char *)bytes + done, size - done, &got,
                              err));
        if (got == 0)
            return fail_damaged(index, err);
    }
    return TRK_OK;
}

/* The cursor's bytes lie in `room`, behind those of the frame. */
static trk_status read_frame(trk_indexed_input *index, uint64_t offset, uint64_t size,
                             trk_buf *room, trk_cursor *c, trk_error *err)
{
    if (size > TRK_MIN(index->file.length, LARGEST_FRAME))
        return fail_damaged(index, err);
    if (!trk_buf_room(room, (size_t)size))
        return trk_fail_memory(err);
    TRK_TRY(read_bytes(index, offset, room->data, room->len = (size_t)size, err));

    unsigned long long length = ZSTD_getFrameContentSize(room->data, room->len);
    if (length > LARGEST_FRAME)
        return fail_damaged(index, err);

    char *content = trk_buf_room(room, (size_t)length + 8);
    if (!content)
        return trk_fail_memory(err);
    *c = (trk_cursor){ .data = (const uint8_t *)content, .len = (size_t)length };
    return ZSTD_decompress(content, c->len, room->data, room->len) == length
               ? TRK_OK
               : fail_damaged(index, err);
}

static bool is_sound(const trk_input *input, const trk_entry *e)
{
    bool has_event = e->type <= TRK_ENTRY_FRAME;

    return e->type < TRK_ENTRY_TYPES && e->kind < TRK_EV_COUNT && e->stream < input->stream_count &&
           e->location < trk_defs_count(input->defs, TRK_LOCATIONS) &&
           (!has_event || (input->stream_of[e->location] == e->stream &&
                           e->size >= trk_schema_fixed_words(&trk_event_schema[e->kind])));
}

trk_status trk_read_section(trk_indexed_input *index, const trk_section *section,
                            trk_entry_visitor *visit, void *self, trk_error *err)
{
    trk_buf room = { 0 };
    trk_cursor c = { 0 };
    trk_entry e = { 0 };
    trk_status st = read_frame(index, section->offset, section->size, &room, &c, err);

    while (st == TRK_OK && trk_cursor_left(&c)) {
        e = trk_get_entry(&c, &e);
        if (c.failed || !is_sound(&index->input, &e))
            st = fail_damaged(index, err);
        else
            visit(self, &e);
    }
    trk_buf_free(&room);
    return st;
}

static trk_status get_sections(trk_indexed_input *index, trk_cursor *c, trk_error *err)
{
    trk_section section = { .offset = strlen(TRK_INDEX_HEAD) };

    for (uint64_t left = trk_get_num(c); left && !c->failed; left--) {
        section.offset += section.size;
        section.key += trk_get_num(c);
        section.size = trk_get_num(c);
        section.lacks_state = section.size & 1;
        section.size >>= 1;
        section.first = (uint32_t)trk_get_num(c);
        section.last = section.first + (uint32_t)trk_get_num(c);
        if (!trk_vec_push(&index->sections, section))
            return trk_fail_memory(err);
    }
    return TRK_OK;
}

/* They are those that the reader would make, in its order. */
static trk_status get_placeholders(const trk_input *input, trk_cursor *c, trk_error *err)
{
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        for (uint64_t left = trk_get_num(c); left && !c->failed; left--) {
            uint64_t id = trk_get_num(c);
            uint32_t ref;
            TRK_TRY(trk_late_add(input->defs, table, id, trk_get_string(c), &ref, err));
            if (input->placeholder_scan)
                input->placeholder_scan->done = true;
        }
    }
    return TRK_OK;
}

static trk_status get_profile(trk_profile *profile, const trk_defs *defs, trk_cursor *c,
                              trk_error *err)
{
    profile->first = trk_get_num(c);
    profile->last = trk_get_num(c);
    for (size_t kind = 0; kind < TRK_EV_COUNT; kind++)
        profile->events += profile->kinds[kind] = trk_get_num(c);
    for (uint64_t left = trk_get_num(c); left && !c->failed; left--) {
        uint32_t number = trk_profile_row_for(profile, defs, (uint32_t)trk_get_num(c));
        if (number == TRK_NONE)
            return trk_fail_memory(err);

        trk_profile_row *row = &profile->rows.items[number];
        row->calls = trk_get_num(c);
        row->events = trk_get_num(c);
        row->inclusive = trk_get_wide(c);
        row->exclusive = trk_get_wide(c);
    }
    return TRK_OK;
}

static trk_status get_summary(trk_indexed_input *index, const trk_pipeline *pipeline, trk_cursor *c,
                              trk_error *err)
{
    trk_defs *defs = index->input.defs;
    uint64_t fingerprint;

    TRK_TRY(trk_index_fingerprint(pipeline, &fingerprint, err));
    if (trk_get_num(c) != fingerprint)
        return fail_unfit(index, "this index does not fit the files of the trace as they are now",
                          err);

    uint64_t start = trk_get_num(c);
    index->slabs.second = trk_get_num(c);
    index->slabs.width = trk_get_num(c);
    index->slabs.count = (uint32_t)trk_get_num(c);
    index->complete = trk_get_num(c);
    TRK_TRY(get_sections(index, c, err));
    TRK_TRY(get_placeholders(&index->input, c, err));
    TRK_TRY(get_profile(&index->offered.profile, defs, c, err));
    if (c->failed || !index->slabs.width || !index->slabs.count)
        return fail_damaged(index, err);
    trk_clock_settle(&defs->clock, start);
    return TRK_OK;
}

static trk_status read_summary(trk_indexed_input *index, const trk_pipeline *pipeline,
                               trk_buf *room, trk_error *err)
{
    char head[sizeof TRK_INDEX_HEAD - 1];
    uint8_t tail[8];
    trk_cursor c = { 0 };

    if (!index->file.seekable || !trk_is_index_file(index->file.name))
        return fail_unfit(index, "this is not an index", err);
    TRK_TRY(read_bytes(index, 0, head, sizeof head, err));
    if (memcmp(head, TRK_INDEX_HEAD, sizeof head) != 0)
        return fail_unfit(index, "another release of tracekit has made this index", err);

    uint64_t end = index->file.length - sizeof tail;
    TRK_TRY(read_bytes(index, end, tail, sizeof tail, err));

    uint64_t offset = trk_load(tail, sizeof tail, false);
    if (offset > end)
        return fail_damaged(index, err);
    TRK_TRY(read_frame(index, offset, end - offset, room, &c, err));
    return get_summary(index, pipeline, &c, err);
}

bool trk_is_index_file(const char *path)
{
    char head[sizeof TRK_INDEX_MAGIC - 1];
    trk_file file = { 0 };
    trk_error ignored;
    size_t got = 0;

    if (trk_file_size(path) && trk_file_open(&file, path, NULL, &ignored) == TRK_OK &&
        trk_file_read(&file, 0, head, sizeof head, &got, &ignored) != TRK_OK)
        got = 0;
    trk_file_close(&file);
    return got == sizeof head && memcmp(head, TRK_INDEX_MAGIC, sizeof head) == 0;
}

static trk_status open_stream(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                              trk_error *err)
{
    return input->upstream->ops->open(input->upstream, index, memory, out, err);
}

static void release_index(trk_input *input)
{
    trk_indexed_input *index = (trk_indexed_input *)input;

    trk_profile_free(&index->offered.profile);
    trk_file_close(&index->file);
    trk_vec_free(&index->sections);
}

static const trk_input_ops indexed_ops = { .open = open_stream, .release = release_index };

trk_indexed_input *trk_as_indexed(trk_input *input)
{
    return input->ops == &indexed_ops ? (trk_indexed_input *)input : NULL;
}

static trk_status open_index(trk_indexed_input *index, const trk_pipeline *pipeline,
                             const char *path, trk_error *err)
{
    trk_input *reader = index->input.upstream;
    trk_buf room = { 0 };

    index->input.index = &index->offered;
    index->input.seeking = reader->seeking;
    index->input.placeholder_scan = reader->placeholder_scan;
    TRK_TRY(trk_input_keep_streams(&index->input, err));
    TRK_TRY(trk_read_files_add(&pipeline->ctx->read_files, path, NULL, err));
    TRK_TRY(trk_file_open(&index->file, path, NULL, err));

    trk_status st = read_summary(index, pipeline, &room, err);
    trk_buf_free(&room);
    return trk_ignore_damaged_index(pipeline->ctx, st, err);
}

trk_status trk_index_use(trk_pipeline *pipeline, trk_error *err)
{
    const char *named = trk_settings_get(&pipeline->ctx->settings, "index");

    if (!trk_can_have_index(pipeline)) {
        if (named)
            trk_note(pipeline->ctx, "%s: this index is not used for %s", named, pipeline->name);
        return TRK_OK;
    }

    trk_path path = trk_index_path(pipeline);
    if (!named && (!trk_file_size(path.text) || access(path.text, R_OK) != 0))
        return TRK_OK;

    trk_indexed_input *index = trk_input_over(sizeof *index, &indexed_ops, pipeline->input);
    trk_status st = index ? open_index(index, pipeline, path.text, err) : trk_fail_memory(err);
    if (st == TRK_OK)
        pipeline->input = &index->input;
    else if (index)
        trk_input_close(&index->input);
    return st == TRK_ERROR ? TRK_ERROR : TRK_OK;
}
