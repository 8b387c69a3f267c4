#include "formats/trk/index.h"

enum { END_FRAME_SIZE = TRKF_HEADER_SIZE + 8 };

static void get_lead(trk_cursor *c, trkf_entry *entry)
{
    if (entry->type == TRKF_EVENTS)
        entry->extent = trkf_get_extent(c);
    if (entry->type == TRKF_SLAB_END)
        entry->reach = trk_trk_get_reach(c);
}

bool trk_trk_index_frame(trkf_index *index, trkf_frame frame)
{
    trkf_entry entry = {
        .type = frame.type, .band = frame.band, .offset = frame.offset, .size = frame.payload.len
    };

    get_lead(&frame.payload, &entry);
    return trk_vec_push(index, entry);
}

void trk_trk_add_index(trk_buf *out, const trkf_index *index)
{
    for (size_t i = 0; i < index->count; i++) {
        const trkf_entry *entry = &index->items[i];
        trk_add_num(out, entry->type);
        trk_add_num(out, entry->band);
        trk_add_num(out, entry->size);
        if (entry->type == TRKF_EVENTS)
            trkf_add_extent(out, entry->extent);
        if (entry->type == TRKF_SLAB_END)
            trk_trk_add_reach(out, entry->reach);
    }
}

trk_status trk_trk_read_entry(trk_source *source, const trkf_entry *entry, trkf_frame *frame,
                              trk_error *err)
{
    TRK_TRY(trk_source_seek(source, entry->offset, err));
    TRK_TRY(trk_trk_read_frame(source, frame, err));
    if (frame->type != entry->type || frame->payload.len != entry->size)
        return trk_trk_bad_frame(source, frame, "what the index says", err);
    return TRK_OK;
}

trk_status trk_trk_read_end(trk_source *source, uint64_t *index_offset, trk_error *err)
{
    trkf_frame frame;

    TRK_TRY(trk_trk_read_frame(source, &frame, err));
    *index_offset = trk_get_uint(&frame.payload, 8);
    if (frame.type != TRKF_END || frame.payload.failed)
        return trk_trk_bad_frame(source, &frame, "the end marker", err);
    TRK_TRY(trk_source_need(source, 1, err));
    if (trk_source_left(source))
        return trk_fail_at(err, TRK_E_CORRUPT, source->file.name, trk_source_offset(source),
                           "more follows the end of the trace; tmerge joins traces");
    return TRK_OK;
}

/* Without an end marker in its place, going through the frames shows what is wrong and where. */
static trk_status explain(trk_source *source, uint64_t first, trk_error *err)
{
    trkf_frame frame = { 0 };
    uint64_t unused;

    TRK_TRY(trk_source_seek(source, first, err));
    while (frame.type != TRKF_INDEX)
        TRK_TRY(trk_trk_read_frame(source, &frame, err));
    TRK_TRY(trk_trk_read_end(source, &unused, err));
    return trk_trk_bad_frame(source, &frame, "the index that the end marker names", err);
}

/* The frames have to fill the file exactly. */
static void get_entries(trk_cursor *c, uint64_t offset, uint64_t end, trkf_index *index,
                        bool *failed)
{
    while (trk_cursor_left(c) && !c->failed && !*failed) {
        trkf_entry entry = { .offset = offset };
        entry.type = (unsigned)trkf_get_up_to(c, UINT16_MAX);
        entry.band = (unsigned)trkf_get_up_to(c, UINT16_MAX);
        entry.size = trkf_get_up_to(c, UINT32_MAX);
        get_lead(c, &entry);
        offset += TRKF_HEADER_SIZE + entry.size;
        c->failed |= offset > end;
        *failed = !trk_vec_push(index, entry);
    }
    c->failed |= offset != end;
}

trk_status trk_trk_read_index(trk_source *source, uint64_t first, trkf_index *index, trk_error *err)
{
    uint64_t size = source->file.length, offset;
    trkf_frame frame;

    if (size < first + END_FRAME_SIZE ||
        trk_source_seek(source, size - END_FRAME_SIZE, err) != TRK_OK ||
        trk_trk_read_end(source, &offset, err) != TRK_OK || offset >= size)
        return explain(source, first, err);
    TRK_TRY(trk_source_seek(source, offset, err));
    TRK_TRY(trk_trk_read_frame(source, &frame, err));

    trk_buf room = { 0 };
    trk_cursor entries = trk_trk_get_section(&frame.payload, &room);
    bool out_of_memory = room.failed;
    get_entries(&entries, first, offset, index, &out_of_memory);
    trk_buf_free(&room);
    if (out_of_memory)
        return trk_fail_memory(err);
    if (frame.type != TRKF_INDEX || entries.failed ||
        trk_source_offset(source) != size - END_FRAME_SIZE)
        return trk_trk_bad_frame(source, &frame, "the index", err);
    return TRK_OK;
}
